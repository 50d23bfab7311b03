import numpy as np
import pytest

import descentlab as dl

STUDENTS = dl.load("students")


def test_every_row_of_crossed_lists_is_the_run_that_it_names():
    lists = {"momentum": [0.5, 0.9], "nesterov": [False, True], "warmup": (0.1, 0.5)}
    grid = dl.sweep(STUDENTS, "momentum", "wsd", [0.01, 0.1], 30, batch_size=[8, None], **lists)
    assert len(grid.table.drop_duplicates(["learning_rate", "batch_size", *lists])) == 32
    for index, row in grid.table.iterrows():
        own = row[["batch_size", *lists]].to_dict()
        run = dl.train(STUDENTS, "momentum", row["learning_rate"], 30, "wsd", **own)
        assert row["final_gap"] == pytest.approx(run.gap, rel=1e-9)
        assert grid.curves.query(f"trial == {index}")["gap"].iloc[-1] == row["final_gap"]


def test_a_list_goes_only_to_those_that_take_it():
    table = dl.sweep(
        STUDENTS, ["gd", "momentum"], learning_rates=[0.1], steps=5, momentum=[0, 0.5]
    ).table
    assert list(table["optimizer"]) == ["gd", "momentum", "momentum"]
    np.testing.assert_array_equal(table["momentum"], [np.nan, 0, 0.5])
    assert table["final_gap"][0] == pytest.approx(table["final_gap"][1])


def test_a_range_is_swept_evenly():
    entered = dl.optimizer("momentum", momentum=(0.0, 0.8))
    table = dl.sweep(STUDENTS, entered, learning_rates=[0.1], steps=5).table
    assert list(table["momentum"]) == [0, 0.2, 0.4, 0.6, 0.8]


def test_the_heat_map_has_each_result_in_its_cell():
    grid = dl.sweep(STUDENTS, "momentum", learning_rates=[0.3, 0.001, 30], momentum=[0.8, 0.5])
    axes = grid.plot("heatmap").axes[0]
    rates, momenta = (
        [float(t.get_text()) for t in ticks]
        for ticks in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    cells = {
        (rates[x], momenta[y]): text.get_text()
        for text in axes.texts
        for x, y in [text.get_position()]
    }
    assert rates == [0.001, 0.3, 30]
    for row in grid.table.itertuples():
        expected = {"converged": f"{row.steps_to_tolerance:.0f}", "diverged": "×"}
        assert cells[row.learning_rate, row.momentum] == expected.get(
            row.status, f"{row.final_gap:.2g}"
        )


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"momentum": []}, "momentum is empty"),
        ({"momentum": [0.5, 1.5]}, "less than 1, not 1.5"),
        ({"momentom": [0.5]}, "Did you mean 'momentum'"),
        ({"batch_size": [8, 0]}, "batch_size must be"),
        ({"learning_rate": [0.1]}, "learning_rates="),
    ],
)
def test_bad_lists_are_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        dl.sweep(STUDENTS, "momentum", **keywords)


def test_a_third_list_gets_a_panel_for_each_value():
    lists = {"momentum": [0.5, 0.9], "nesterov": [False, True]}
    figure = dl.sweep(STUDENTS, "momentum", learning_rates=[0.01, 0.1], steps=5, **lists).plot(
        "heatmap"
    )
    titles = [axes.get_title("left") for axes in figure.axes[:2]]
    assert titles == [f"momentum · constant, nesterov={value}" for value in lists["nesterov"]]
