"""From a table to features, with a line on each decision."""

import numpy as np
import pandas as pd
import pytest

import descentlab as dl

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "PassengerId": RNG.permutation(40) + 100,
        "No.": range(1, 41),
        "name": [f"Person {number}" for number in range(40)],
        "joined": pd.date_range("2020-01-01", periods=40),
        "day": range(1, 41),
        "sex": RNG.choice(["f", "m"], 40),
        "cabin": [np.nan] * 35 + [1, 2, 3, 4, 5],
        "age": np.append(RNG.uniform(20, 60, 38), [np.nan, np.nan]),
        "fare": RNG.uniform(5, 90, 40),
    }
)


@pytest.mark.parametrize("is_file", [False, True])
def test_what_is_left_out_is_said(is_file, tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    problem = dl.load(tmp_path / "people.csv" if is_file else PEOPLE)
    assert problem.parameter_names == ["intercept", "day", "sex=m", "age"]
    assert (problem.n_rows, problem.origin.rows_dropped) == (38, 2)
    for words in (
        "last column, 'fare'",
        "'PassengerId'",
        "'No.'",
        "'name'",
        "'joined'",
        "'cabin'",
        "2 rows",
        "Encoded 'sex'",
    ):
        assert sum(words in note for note in problem.notes) == 1


def test_a_column_that_is_asked_for_is_used():
    assert dl.load(PEOPLE, "fare", ["no.", "cabin"]).n_rows == 5
    assert dl.load(PEOPLE, "fare", "day", categories="day").encoding.width == 39


def test_none_and_na_are_categories_among_words_and_missing_among_numbers(tmp_path):
    (tmp_path / "t.csv").write_text(
        "g,x,y\nNone,1,1\nNA,2,2\nEU,3,4\nNA,NA,5\nEU,None,6\nNone,7,3\n"
    )
    problem = dl.load(tmp_path / "t.csv")
    assert problem.parameter_names == ["intercept", "g=NA", "g=None", "x"]
    assert problem.n_rows == 4


def test_a_missing_value_drops_its_row(command, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,3\n,5\n3,7\n4,9\n")
    got = command("fit", "t.csv", "--json").json
    assert (got["rows_dropped"], got["intercept"], got["coefficients"]) == (1, 1, {"x": 2})


def test_the_dummy_trap():
    frame = pd.DataFrame({"g": list("aabb"), "y": [1, 3, 5, 7]})
    fit = dl.solve(dl.load(frame))
    assert (fit.intercept, fit.coefficients.to_dict()) == (2, {"g=b": 4})
    assert dl.solve(dl.load(frame, intercept=False)).coefficients.to_dict() == {"g=a": 2, "g=b": 6}


def test_limits_are_refused_at_once():
    with pytest.raises(ValueError, match="limit is 20,000"):
        dl.regression(np.zeros((3, 2000)), np.zeros(3), degree=11)


def test_describe(command, tmp_path):
    people = PEOPLE.assign(months=PEOPLE["age"] * 12)
    people.loc[0, "fare"] = 900
    people.to_csv(tmp_path / "people.csv", index=False)
    seen = dl.describe(tmp_path / "people.csv", "fare")
    numbers = people.select_dtypes("number")
    statistics = seen.statistics.set_index("column")
    for name, wanted in {
        "mean": numbers.mean(),
        "std": numbers.std(),
        "median": numbers.median(),
        "correlation": numbers.corr()["fare"],
    }.items():
        np.testing.assert_allclose(statistics[name], wanted)
    assert statistics["outliers"]["fare"] == 1
    assert list(seen.columns["missing"]) == list(people.isna().sum())
    assert seen.collinear[0][:2] == ("age", "months")
    shown = command("describe", "people.csv", "--target", "fare", "--out", "out").out
    assert all(words in shown for words in ("Person 0", "collinear", "before scaling"))


def test_describe_gives_lesson_a_its_condition_number(reference):
    seen = dl.describe(reference / "StudentsPerformance.csv", "math score", ["reading score"])
    assert seen.condition_numbers == pytest.approx(
        {"unscaled": 117_315, "standardised": 1}, abs=0.5
    )


def test_describe_reports_what_would_stop_a_fit(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,b\noops,c\n4,c\n")
    notes = " ".join(dl.describe(tmp_path / "t.csv").notes)
    assert "'oops'" in notes
    assert "cannot be the target" in notes


def test_histograms_count_every_row_of_every_column():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(21_000, 26))).add_prefix("c")
    seen = dl.describe(frame.assign(c0=frame["c0"].round()))
    drawn = [axes for name in seen.plots for axes in seen.plot(name).axes]
    assert [axes.get_xlabel() for axes in drawn] == list(frame)
    assert {axes.patches[0].get_data().values.sum() for axes in drawn} == {21_000}
