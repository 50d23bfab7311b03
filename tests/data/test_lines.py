"""Every line of a file is data, the header, or a skip that the notes name."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import descentlab as dl
from descentlab.data.loading import load_table
from descentlab.data.reading import records
from descentlab.data.reading.cells import ReadOptions

SHOPS = "shop,staff,sales\nA,2,61\nB,5,72\nC,3,60\nD,8,85\nE,6,79\nF,4,70\nG,9,84\nH,7,76\n"
NUMBERED = "no," + "\n".join(f"{i or ''},{r}".lstrip(",") for i, r in enumerate(SHOPS.split()))


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return dl.load(tmp_path / "t.csv", **options)

    return load


KINDS = ["row"] * 6 + ["gap", "two lines", "empty", "commas", "comment", "header", "text", "sum"]


@settings(max_examples=120)
@given(
    kinds=st.lists(st.sampled_from(KINDS), max_size=40),
    title=st.sampled_from([[], ["Report for May", ""], ["# exported", "# by hand"]]),
    label=st.sampled_from(["Total", "Yhteensä", "合计", "Σύνολο", ""]),
    ending=st.sampled_from(["\n", "\r\n"]),
    seed=st.integers(0, 999),
)
def test_every_line_is_accounted_for_at_any_block_size(
    kinds, title, label, ending, seed, tmp_path_factory
):
    rng, header = np.random.default_rng(seed), "town,area,price"
    lines, rows, group = [*title, header], {}, []
    skips = {number for number, line in enumerate(title, 1) if line}
    for kind in ["row"] * 8 + kinds:
        number, values = len(lines) + 1, rng.uniform(10, 99, 2).round(2)
        if kind in ("row", "gap", "two lines"):
            town = '"Old\nTown"' if kind == "two lines" else rng.choice(["max", "Total", "all"])
            values[1] = np.nan if kind == "gap" else values[1]
            lines += f"{town},{values[0]},{values[1]}".replace("nan", "").split("\n")
            rows[number] = values
            group.append(values)
        elif kind in ("empty", "commas"):
            lines.append(",," * (kind == "commas"))
        elif kind != "sum" or len(group) > 1:
            sums = "{},{:.2f},{:.2f}".format(label, *np.nansum([*group, [0, 0]], axis=0))
            asides = {"comment": "# a, b, c", "header": header, "text": "Source: the registry"}
            lines.append(asides.get(kind, sums))
            skips.add(number)
            group = [] if kind == "sum" else group
    file = tmp_path_factory.mktemp("lines") / "t.csv"
    file.write_bytes(ending.join(lines).encode())

    notes = []
    for size in (2**21, 150):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(records, "BLOCK_BYTES", size)
            table = load_table(file, ReadOptions())
        read = np.vstack(list(table.blocks([1, 2])))
        is_data = ~np.isnan(read).all(axis=1)
        assert table.lines[is_data].tolist() == list(rows)
        assert_allclose(read[is_data], list(rows.values()))
        assert set(table.sheet.skipped) == skips
        notes.append(table.notes)
    assert notes[0] == notes[1]
    named = re.findall(r"(\d+)( more)?", " ".join(n for n in notes[0] if n.startswith("Skipped")))
    assert sum(int(number) if more else 1 for number, more in named) == len(skips)


@pytest.mark.parametrize(
    "text",
    [
        NUMBERED + "\nTotal,,44,587\nUnaudited,,,\n",
        NUMBERED + "\n9,Összesen,44,587\n",
        SHOPS + "Razem,44,587\nŚrednia,5.5,73.4\n",
        SHOPS + "Mean,5.5,73.375\nMedian,5.5,74\nMax,9,85\nSD,2.45,9.5\nTotal,44,587\n",
        SHOPS + "\n,44,587\n",
        SHOPS + "Total,5.5,587\n",
        SHOPS.replace("A,", "Всё,44,587\nA,"),
        SHOPS.replace("E,", "Nord,18,278\nE,") + "Süd,26,309\nAlle,44,587\n",
        SHOPS.replace("A,", "Nord,18,278\nA,").replace("E,", "Süd,26,309\nE,"),
    ],
)
def test_a_summary_is_known_by_its_numbers(text, load):
    fit = dl.solve(load(text))
    assert fit.problem.n_rows == 8
    assert [fit.intercept, *fit.coefficients] == pytest.approx([53.0119, 3.70238], rel=1e-5)


def test_a_total_under_many_rows_and_in_a_frame(load):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(9000, 2)).round(3), columns=["x", "y"]
    )
    frame.loc["Total"] = frame.sum().round(3)
    assert load(frame.to_csv(index=False)).n_rows == dl.load(frame).n_rows == 9000


@pytest.mark.parametrize(
    "text",
    [
        "g,x,y\nnone,0,0\nlow,1,2\nlow,2,4\nnone,3,6\nhigh,4,8\nhigh,5,10\nlow,6,12\nmax,7,14\n",
        SHOPS + "Total,12,101\n",
        SHOPS + "Average,3,64\n",
        SHOPS + "I,9,85\n",
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n10,100\n20,200\n30,300\n40,400\n",
        "t,y\n0,0\n5,10\n10,20\n15,30\n30,60\n",
        "x,y\n1,3\n" + "".join(f"{2**k},{3 * 2**k}\n" for k in range(20)),
        "a,b,y\n-1,-1,3.1\n1,-1,5.2\n-1,1,6.9\n1,1,9.2\n0,0,6.1\n",
        "x,y\n12.34,56.78\n12.34,56.78\n1,2\n3,5\n",
    ],
)
def test_a_row_that_only_looks_like_one_stays(text, load):
    assert load(text).n_rows == text.count("\n") - 1


def test_rows_of_small_whole_numbers_are_not_taken_for_totals():
    rng = np.random.default_rng(0)
    for low, high, shape in [
        (0, 2, (30, 3)),
        (-3, 4, (60, 2)),
        (1, 6, (8, 2)),
        (-500, 500, (900, 1)),
    ]:
        for _ in range(40):
            frame = pd.DataFrame(rng.integers(low, high, shape)).assign(g="a")
            assert load_table(frame, ReadOptions()).n_filled_rows == shape[0]


@pytest.mark.parametrize("header", ["2023,2022", "2022,2023", "1995,2020"])
def test_years_as_names(header, load):
    rows = "A,12,15\nB,30,29\nC,45,49\nD,51,50\nE,68,75\nF,77,80\nG,83,90\nH,95,97\n"
    fit = dl.solve(load(f"place,{header}\n{rows}"))
    assert [fit.intercept, *fit.coefficients] == pytest.approx([0.62131, 1.04128], rel=1e-5)
    assert load(f"place,{header}\n{rows}", header=False).n_rows == 9
    assert load(f"place,7,3\n{rows}").n_rows == 9
    assert load(f"place,7,3\n{rows}", header=True).parameter_names == ["intercept", "7"]


@pytest.mark.parametrize("size", [2**21, 64])
@pytest.mark.parametrize(("first", "last"), [(12, 152), (5, 6), (199, 201), (1, 30)])
@pytest.mark.parametrize("closing", ['"{}', '{}"'])
def test_a_stray_quote_is_named_by_its_line(first, last, closing, size, load, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", size)
    lines = ["t,x,y", *(f"{'ab'[x % 2]},{x},{2 * x + x % 2}" for x in range(200))]
    lines[first - 1] = f'"{lines[first - 1]}'
    lines[last - 1] = closing.format(lines[last - 1][0]) + lines[last - 1][1:]
    with pytest.raises(ValueError, match=f"line {first}: a quote opens"):
        load("\n".join(lines))


@pytest.mark.parametrize("rows", [4, 7, 10, 50])
def test_rows_on_a_grid_are_not_taken_for_totals(rows):
    for first, last in [(0, 1), (1, rows), (1, 0), (-1, 1), (0, np.pi), (0.1, 100)]:
        x = np.linspace(first, last, rows)
        for y in (2 * x + 1, 3.7 * x, x**2, np.sin(x), np.exp(x / 50), np.cumsum(x)):
            for frame in (pd.DataFrame({"x": x, "y": y}), pd.DataFrame({"x": x, "y": y}).round(4)):
                assert load_table(frame, ReadOptions()).n_filled_rows == rows, frame


def grouped(groups, size, spoil=lambda sums, group: sums, label="Subtotal"):
    rng, lines = np.random.default_rng(0), ["shop,staff,area,sales"]
    for group in range(groups):
        rows = np.column_stack([rng.integers(1, 50, size), rng.uniform(1, 300, (size, 2)).round(1)])
        lines += [f"s{group}-{i},{a},{b},{c}" for i, (a, b, c) in enumerate(rows)]
        lines.append("{},{},{:.1f},{:.1f}".format(label, *spoil(rows.sum(axis=0), group)))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("label", ["Subtotal", "Välisumma"])
def test_a_chance_match_in_one_column_ends_no_group(label, load):
    text = grouped(3, 4, label=label).split("\n")
    area = sum(float(line.split(",")[2]) for line in text[6:9])
    cells, subtotal = text[9].split(","), text[10].split(",")
    subtotal[2], cells[2] = f"{2 * area:.1f}", f"{area:.1f}"
    text[9:11] = map(",".join, (cells, subtotal))
    assert load("\n".join(text)).n_rows == 12


def test_a_subtotal_that_does_not_add_up_stays_alone_and_is_named(load):
    problem = load(grouped(40, 4, lambda sums, group: sums / 3 if group == 2 else sums))
    assert problem.n_rows == 161
    assert "Kept line 16, labelled 'Subtotal'" in " ".join(problem.notes)


@pytest.mark.parametrize("size", [24, 21_000])
def test_totals_that_are_rough_repeated_or_among_statistics(size, load):
    header, *rows, total = grouped(1, size, label="Total").splitlines()
    described = pd.read_csv(io.StringIO("\n".join([header, *rows]))).describe()
    for lines in (
        grouped(1, size, lambda sums, _: sums * 1.03, "Total").splitlines(),
        [header, total, *rows, total],
        [header, *rows, *described.to_csv(header=False).splitlines()],
    ):
        assert load("\n".join(lines)).n_rows == size


def test_a_mean_under_each_group(load):
    assert load(grouped(5, 6, lambda sums, _: (sums / 6).round(1), "Average")).n_rows == 30


def test_a_cell_of_several_lines_may_hold_a_list_of_numbers(load):
    text = SHOPS.replace("C,", '"Shop\nsizes 1,2,3\nend",') + "(8 rows)\nExported on,2024-03-01\n"
    assert load(text).n_rows == 8
