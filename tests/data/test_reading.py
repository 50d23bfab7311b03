"""One small table, saved and typed in the ways that people do."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import descentlab as dl
from descentlab.data.reading import records

CLEAN = """town,area,income,price
Köln,50.5,1200,-3.25
New York,61.25,950,1410.5
Köln,72,45000,2020
Paris,80.1,31000,1800.75
New York,95,8100,2550.5
Paris,104.5,12500,3100
Köln,118,2750,2890.25
Paris,66.75,990,1500.5
"""
FRAME = pd.read_csv(io.StringIO(CLEAN))
HEADER, *LINES = CLEAN.splitlines()


def least_squares(frame):
    design = pd.get_dummies(frame.iloc[:, :-1], drop_first=True, prefix_sep="=", dtype=float)
    theta = np.linalg.lstsq(design.assign(intercept=1.0), frame.iloc[:, -1])[0]
    return dict(zip([*design, "intercept"], theta, strict=True))


def fitted(path, content, encoding="utf-8", **options):
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    fit = dl.solve(dl.load(path, **options))
    return {**fit.coefficients, "intercept": fit.intercept}


def styled(number, separator=";"):
    cells = FRAME.map(lambda cell: cell if isinstance(cell, str) else number(cell))
    return cells.to_csv(sep=separator, index=False)


def with_lines(*lines):
    return "\n".join(lines) + "\n"


FORMS = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": FRAME.to_csv(sep=" ", index=False),
    "aligned": FRAME.to_string(index=False, col_space=12),
    "space after comma": FRAME.to_csv(index=False, quoting=2).replace(",", ", "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": styled(lambda x: str(x).replace(".", ","), ","),
    "thousands commas": styled("{:,}".format, ","),
    "thousands points": styled(lambda x: f"{x:,}".translate(str.maketrans(",.", ".,"))),
    "thousands spaces": styled(lambda x: f"{x:,}".translate(str.maketrans(",.", "\xa0,"))),
    "apostrophes": styled(lambda x: f"{x:,}".replace(",", "’")),
    "money": styled(lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})", ","),
    "units": styled("{} kg".format, ","),
    "minus sign": CLEAN.replace("-", "−"),
    "exponents": styled("{:.6E}".format),
    "title": "House prices, 2024\n\n" + CLEAN,
    "padded title": "House prices,,,\n,,,\n" + CLEAN,
    "details": "Exported:,2024-01-31\nRows:,8\n" + CLEAN,
    "comments": "# made by hand\n# in metres, and euros\n" + CLEAN,
    "group names": "Place,Size,,Money\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": with_lines(HEADER, ",m²,EUR,EUR", *LINES),
    "empty rows": with_lines(HEADER, "", *LINES[:3], ",,,", "  ", *LINES[3:], ",,,", ""),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": with_lines(HEADER, *(f"{line}," for line in LINES)),
    "total": CLEAN + "Total,648.1,102490,15269.25\n",
    "footnote": CLEAN + "\nSource: the land registry\n",
    "markdown": with_lines(
        *(f"| {r.replace(',', ' | ')} |" for r in [HEADER, "---,---,---,---", *LINES])
    ),
    "pandas index": FRAME.to_csv(),
    "R row names": with_lines(*FRAME.set_axis(range(1, 9)).to_csv(sep="\t").lstrip().splitlines()),
    "title with a comma": "Price report, 2024,,\n" + CLEAN,
    "summary rows": CLEAN
    + "Total sales,648.1,102490,15269.25\nAverage,81,12811,1908\nMax,118,45000,3100\n",
    "subtotals": with_lines(
        HEADER, "Total,648.1,102490,15269.25", *LINES[:4], "Subtotal,263.85,78150,5228", *LINES[4:]
    ),
    "joined files": with_lines(HEADER, *LINES[:4], HEADER, "# more, from, the, agent", *LINES[4:]),
    "notes beside": with_lines(
        *(
            f"{line},,{note}"
            for line, note in zip([HEADER, *LINES], ["", "slope", 2, *[""] * 6], strict=True)
        )
    ),
    "mixed case": CLEAN.replace("Paris,66", " paris ,66"),
    "decomposed accents": CLEAN.replace("Köln,72", "Ko\u0308ln,72"),
}


@pytest.fixture(params=["whole", "streamed"])
def path(request, tmp_path, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(records, "BLOCK_BYTES", 130)
        monkeypatch.setattr("descentlab.data.table.MAX_IN_MEMORY", 0)
    return tmp_path / "table [1].csv"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_fit(form, path):
    assert fitted(path, FORMS[form]) == pytest.approx(least_squares(FRAME), rel=1e-9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(encoding, path):
    assert fitted(path, CLEAN.replace("Paris", "Zürich"), encoding) == pytest.approx(
        least_squares(FRAME.replace("Paris", "Zürich")), rel=1e-9
    )


def test_a_workbook_with_a_cover_and_margins(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Prices"]}).to_excel(book, sheet_name="Cover", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        book.sheets["Data"]["C1"] = "House prices"
    content = (tmp_path / "book.xlsx").read_bytes()
    assert fitted(tmp_path / "book.xlsx", content) == pytest.approx(least_squares(FRAME), rel=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n1,3\n2,5\n",
        "0 1\n1.5 4\n2 5\n",
        "0;1\n1,5;4\n2,5;6\n",
        "0,0 1,0\n1,5 4,0\n2,5 6,0\n",
        "My readings\n0,1\n1,3\n2,5\n",
        "  0.0\t1e0\n  1.0\t3e0\n  2.0\t5e0\n",
    ],
)
def test_no_header(text, tmp_path):
    assert fitted(tmp_path / "t.txt", text) == pytest.approx({"column1": 2, "intercept": 1})


@pytest.mark.parametrize("text", ["# x y\n1 3\n2 5\n3 7\n", "Author,Ann\n\nx,y\n1,3\n2,5\n3,7\n"])
def test_a_header_among_other_text(text, tmp_path):
    assert fitted(tmp_path / "t.txt", text) == pytest.approx({"x": 2, "intercept": 1})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("country,1990,2005,2020\na,0.3,0.5,0.1\na,0.2,0.1,0.9\na,1,2,3\n", ["1990", "2005"]),
        ("400,450,y\n0.1,0.2,3\n0.3,0.1,4\n0.5,0.9,1\n", ["400", "450"]),
        ("5 min,10 min\n1,2\n2,5\n3,6\n", ["5 min"]),
        ("2000,2001\n2001,2003\n2002,2004\n", ["column1"]),
        ("time (s) dist (m)\n1 2\n2 5\n3 6\n", ["time (s)"]),
        ("Sample rate,100\nGain,2\nt,v\nseconds,volts\n1,2\n2,5\n3,6\n", ["t"]),
        ("   x  y\n0  1  2\n1  3  5\n2  4  6\n", ["x"]),
    ],
)
def test_headers_that_are_hard_to_see(text, names, tmp_path):
    (tmp_path / "t.txt").write_text(text)
    problem = dl.load(tmp_path / "t.txt")
    assert (problem.encoding.names, problem.n_rows) == (names, 3)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1\n1,1\n2,2\n4,4\n8,8\n16,16\n",
        "g,y\ngood,1\npoor,2\ngood,3\npoor,4\ngood,5\naverage,6\n",
    ],
)
def test_a_last_row_that_only_looks_like_a_summary(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    assert dl.load(tmp_path / "t.csv").n_rows == 6


def test_real_numbers_are_never_read_as_thousands():
    frame = pd.DataFrame({"a": [1.125, 2.125, 4.375], "b": ["1,5", "2,5", "2,0"]}, dtype=object)
    problem = dl.load(frame.assign(lists=[[1], [2], [3]]), "b", ["a"], scale="none")
    assert_allclose(np.column_stack(problem.rows)[:, 1:], [[1.125, 1.5], [2.125, 2.5], [4.375, 2]])


def test_a_large_file_whose_surprises_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 2**14)
    monkeypatch.setattr("descentlab.data.table.MAX_IN_MEMORY", 2**16)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": "None", "x": rng.integers(0, 99, 40_000).astype(float)})
    frame.loc[39_000:, "g"], frame.loc[39_500, "x"] = "Ähre", 1.5
    frame["y"] = 2 * frame["x"] + rng.normal(size=len(frame))
    text = frame.to_csv(index=False).replace(".0,", ",")
    for ending in ("", "\nSource: made up\n"):
        got = fitted(tmp_path / "t.csv", text + ending, "cp1252")
        assert got == pytest.approx(least_squares(frame), rel=1e-9)
    with pytest.raises(ValueError, match="line 40,002, column 'x': 'oops'"):
        fitted(tmp_path / "t.csv", text + "None,oops,1\n")
    with pytest.raises(ValueError, match="line 40,002 has 2 fields"):
        fitted(tmp_path / "t.csv", text + "None,1\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\n3\n5,6\n", "line 3 has 1 field"),
        ("x,y\n1,2\n3,4,5\n5,6\n", "line 3 has 3 fields"),
        ("x,y\n1,5,2\n3,5,4\n5,5,6\n", "line 2 has 3 fields"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3: a quote"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04 not really", "binary"),
        ('[{"x": 1, "y": 2}]', "another format"),
        ("x,y\n1,a\n2,b\n3,c\n", "'y', holds text.*target= from 'x'"),
        ("x,y\n1,5\n2,5\n3,5\n", "'y' is constant"),
        ("x,y\n1,2\n2,4\nabout 3,6\n4,8\n", "line 4, column 'x': 'about 3'"),
        ("x,y\nten,twenty\n2,4\n3,6\n4,8\n", "line 2, column 'x': 'ten'"),
        ("x,y\n1,2\n2,inf\n3,6\n", "line 3, column 'y': 'inf'"),
        ("x,y\n1 kg,2\n2 kg,4\n300 g,6\n", "'300 g' is not a finite number in kg"),
        ("x;y\n950;2\n1.200;4\n3.400;7\n", "1.200 could be a decimal or"),
        ("x\ty\n1\t800\n2\t950\n3\t1.100\n", "1.100 could be a decimal or"),
        ("x,y\n1,$900000\n2,$1.2m\n3,$1.5m\n", r"'\$900000' is not"),
        ("x,y\n1,100\n2,200\n3,300\n4,€600\n5,¥7000\n", "'¥7000' is not"),
        ("x,y\n<5,1\n<5,2\n<5,3\n6,4\n", "line 2, column 'x': '<5'"),
        ("price\n1\n2\n", "only one column"),
    ],
)
def test_a_bad_file_is_one_message_with_the_cause_and_place(content, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        fitted(tmp_path / "t.csv", content)


@given(
    rows=st.lists(st.tuples(*[st.integers(-(10**8), 10**8)] * 2), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Données\n", "Results, in full\n\n"]),
)
def test_any_numbers_come_back_as_written(
    rows, separator, marks, encoding, title, tmp_path_factory
):
    frame = pd.DataFrame([*rows, (1, 2), (3, 5)], columns=["größe", "y"]) / 100
    cells = frame.map(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", marks)))
    file = tmp_path_factory.mktemp("any") / "t.csv"
    file.write_bytes((title + cells.to_csv(sep=separator, index=False)).encode(encoding))
    problem = dl.load(file, scale="none", intercept=False)
    assert problem.parameter_names == ["größe"]
    assert_allclose(np.column_stack(problem.rows), frame, rtol=1e-15)


def test_every_reference_file(reference, command):
    for name, wanted in json.loads((reference / "reference-fits.json").read_text()).items():
        flags = [f"--feature={feature}" for feature in wanted["features"]] + wanted["options"]
        got = command(
            "fit", reference / wanted["file"], "--target", wanted["target"], *flags, "--json"
        ).json
        for key in ("rows_used", "intercept", "coefficients", "r2", "mse"):
            assert got[key] == pytest.approx(wanted[key], rel=1e-9), (name, key)
