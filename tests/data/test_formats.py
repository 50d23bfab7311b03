"""Encodings, archives, workbooks and dates; and files past the limits."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import descentlab as dl

LINE = b"x,y\n1,3\n2,5\n4,9\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return dl.load(tmp_path / "t", **options)

    return load


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name.replace("_", "."), member)
    return content.getvalue()


def workbook(rows, change=lambda sheet: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content)
    return content.getvalue()


def ods(*rows):
    names = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{names}:{name}:1.0"' for name in ("office", "table", "text"))
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(**{"mimetype": kind, "content_xml": content, "META-INF/manifest_xml": "<m/>"})


def ods_row(*cells, more=""):
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    written = [
        "<table:covered-table-cell/>" if value is None else cell.format(more * (not place), value)
        for place, value in enumerate(cells)
    ]
    return f"<table:table-row>{''.join(written)}</table:table-row>"


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(LINE),
        bz2.compress(LINE),
        lzma.compress(LINE),
        zipped(t_csv=LINE, README_md="About", _hidden_csv="x"),
        zipped(t_xlsx=workbook([["x", "y"], [1, 3], [2, 5], [4, 9]])),
        pd.read_csv(io.BytesIO(LINE)).to_parquet(),
        pd.read_csv(io.BytesIO(LINE), index_col="x").to_parquet(),
    ],
    ids=["gz", "bz2", "xz", "zip", "zipped workbook", "parquet", "parquet with an index"],
)
def test_archives_and_parquet(content, load):
    assert dl.solve(load(content)).coefficients.to_dict() == {"x": 2}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("% iris\n@RELATION iris\n@ATTRIBUTE x NUMERIC\n@DATA\n1,2\n", "ARFF"),
        (b"\x93NUMPY\x01\x00v\x00{'descr'", "NumPy"),
        (b"SQLite format 3\0", "SQLite"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data"),
        (zipped(a_csv=LINE, b_csv=LINE), "2 files.*'a.csv' and 'b.csv'"),
        (gzip.compress(LINE * 99)[:30], "cut short"),
        (b"PAR1\x15 and no more", "damaged"),
        ("x,y\n1,2\n" + "z" * 20_000_000 + ",3\n", "line 3: .* limit"),
        ("x,y\n" + "1,2\n" * 600_000 + "z" * 20_000_000 + ",3\n", "line 600,002: .* limit"),
        (
            (",".join(map("x{}".format, range(100_000))) + "\n") + ("1," * 99_999 + "2\n") * 9,
            "limit",
        ),
        (workbook([["x", "y"], [1, 2]], lambda s: s.cell(1048576, 16384, "far")), "row 1,048,576"),
        (
            ods(
                ods_row("x", "y"),
                '<table:table-row table:number-rows-repeated="999999"/>',
                ods_row(*"abcdefghij"),
            ),
            "row 1,000,001",
        ),
        (
            "x,y\n" + "".join(f"{x}.5 km/{'kg' if x == 7 else 'l'},{x}\n" for x in range(30)),
            "km/l on 29 rows, from line 2; km/kg on line 9",
        ),
        ("on,y\n09/28/46,1\n01/13/65,2\n05/17/80,3\n12/30/02,3\n", "two centuries"),
        ("on,y\n19/05/14,1\n19/06/03,2\n19/07/28,3\n20/01/02,3\n", "year first"),
        ("x,y\n3 days,1\n2 weeks,2\n10 days,3\n1 day,4\n", "mixes units"),
        ("on,y\n01/02/2024,1\n01/03/2024,2\n01/04/2024,4\n", "01/02/2024 could have its day or"),
        ("on,y\n" + "2024-01-02,1\n2024-01-03,2\n" * 3 + "2024-13-01,3\n", "line 8, .* not a date"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(content, words, load):
    with pytest.raises(ValueError, match=words):
        load(content)


def test_empty_cells_with_a_style_are_not_far_cells(load):
    def style(sheet):
        sheet.cell(1048576, 200).number_format = "0.0"

    assert load(workbook([["x", "y"], [1, 3], [2, 5]], style)).n_rows == 2


def test_merged_cells_give_each_row_their_value(load):
    rows = [["g", "y"], ["a", 1], [None, 2], [None, 3], ["b", 7], [None, 9]]
    spans = {"a": 'table:number-rows-spanned="3"', "b": 'table:number-rows-spanned="2"'}
    for content in (
        workbook(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("A2:A4", "A5:A6")]),
        ods(*(ods_row(*row, more=spans.get(row[0], "")) for row in rows)),
    ):
        fit = dl.solve(load(content))
        assert (fit.problem.n_rows, fit.intercept, fit.coefficients["g=b"]) == (5, 2, 6)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1251", "город площадь цена Москва Омск"), ("gbk", "城市 面积 价格 北京 上海")],
)
def test_an_encoding_is_named_and_can_be_given(encoding, words, command):
    town, area, price, *towns = words.split()
    rows = [f"{town},{area},{price}", *(f"{towns[x % 2]},{x},{x * x}" for x in range(8))]
    Path("t.csv").write_text("\n".join(rows), encoding)
    for flags in ([], ["--encoding", encoding]):
        got = command("fit", "t.csv", "--json", *flags).json
        assert got["target"] == price
        assert "Read the text as" in " ".join(got["notes"])
    assert "line 1" in command("fit", "t.csv", "--encoding", "utf-8").err
    assert "Unknown encoding" in command("fit", "t.csv", "--encoding", "russian").err


def test_windows_1252_is_not_taken_for_another_encoding(load):
    for word in [
        "größe",
        "Málaga",
        "süß",
        "m³",
        "µg/m³",
        "é",
        "½",
        "informações",
        "pää",
        "Ærø",
        "€",
        "naïve",
        "°C",
    ]:
        for text in (f"{word},y\n1,2\n3,5\n", "g,y\n" + f"{word},1\n0{word},2\n" * 20):
            problem = load(text.encode("cp1252"), categories=[text.partition(",")[0]])
            assert word in "".join(problem.parameter_names)


@pytest.mark.parametrize("typed", ["southwest.", "ｓｏｕｔｈｗｅｓｔ", "Southwest;", "SOUTHWEST"])
def test_a_level_typed_another_way_is_the_same(typed):
    frame = pd.DataFrame({"g": ["north", "southwest"] * 3 + [typed], "y": [1, 5, 1, 5, 1, 5, 5]})
    fit = dl.solve(dl.load(frame))
    assert fit.coefficients.to_dict() == pytest.approx({"g=southwest": 4})
    assert fit.predict(frame[-1:]) == pytest.approx([5])


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%Y %H:%M", "%b %d %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_count_in_days_from_fit_to_update(form, command):
    def write(name, first, prices):
        days = pd.date_range(first, periods=len(prices)).strftime(form)
        pd.DataFrame({"day": days, "price": prices}).to_csv(name, index=False)

    write("t.csv", "2024-01-11", [10, 12, 14, 16.5])
    for flags in ([], ["--feature", "day"]):
        got = command("fit", "t.csv", "--json", "--save", "m.json", *flags).json
        assert got["coefficients"] == pytest.approx({"day": 2.15})
    # These dates alone would not show whether the day comes first.
    write("new.csv", "2024-02-01", [55, 57])
    model = dl.load_model("m.json")
    assert_allclose(model.predict("new.csv"), 9.9 + 2.15 * np.array([21, 22]))
    slope, _ = np.polyfit([0, 1, 2, 3, 21, 22], [10, 12, 14, 16.5, 55, 57], 1)
    assert model.update("new.csv").coefficients["day"] == pytest.approx(slope)


def test_times_of_day_count_in_days_too(load):
    fit = dl.solve(load("at,y\n06:00,1\n12:00,2\n18:00:00,3\n"))
    assert [fit.intercept, fit.coefficients["at"]] == pytest.approx([0, 4])


@pytest.mark.parametrize("form", ["%b %Y", "%b-%y", "%m/%Y", "%B %Y", "%Y年%m月", "%Y年%m月%d日"])
def test_months_are_dates(form):
    months = pd.date_range("2019-11-01", periods=6, freq="MS")
    frame = pd.DataFrame(
        {"month": [m.strftime(form) for m in months], "y": (months - months[0]).days}
    )
    problem = dl.load(frame)
    assert dl.solve(problem).coefficients["month"] == pytest.approx(1)
    assert "from 2019-11-01 to 2020-04-01" in " ".join(problem.notes)
