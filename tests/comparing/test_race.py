"""What a race says of each contestant, checked by running it again."""

import re
from itertools import combinations

import jax
import numpy as np
import pytest
from tables import as_given, conditioned

import descentlab as dl

STUDENTS = dl.load("students")


@pytest.fixture(scope="module")
def race():
    return dl.compare(STUDENTS)


@pytest.fixture(scope="module")
def board(race):
    return race.leaderboard.set_index(["optimizer", "schedule"])


def test_holds_is_what_happens_when_the_run_goes_on(race, board):
    for (name, schedule), row in board.iterrows():
        if schedule != "constant":
            assert row["holds"] is None
            continue
        longer = dl.train(STUDENTS, name, row["learning_rate"], 2000, **row["hyperparameters"])
        assert row["holds"] == (longer.history["gap"][1000:] <= 1e-10).all()
    assert board.loc[("adam", "constant"), "holds"] is False
    assert re.search(r"as long again, .*adam · constant.* not hold", race.verdict)


@pytest.mark.parametrize("name", ["gd", "momentum"])
def test_the_window_is_that_of_a_dense_sweep(board, name):
    row = board.loc[name, "constant"]
    rates = row["learning_rate"] * np.geomspace(0.1, 3, 400)
    table = dl.sweep(STUDENTS, name, learning_rates=rates, **row["hyperparameters"]).table
    within = rates[table["steps_to_tolerance"] <= 2 * row["steps_to_tolerance"]]
    assert row["rate_window"] == pytest.approx(within.max() / within.min(), rel=0.1)


def test_the_band_is_that_of_rates_within_a_tenth(board):
    row = board.loc["gd", "constant"]
    rates = row["learning_rate"] * np.linspace(0.9, 1.1, 64)
    steps = dl.sweep(STUDENTS, "gd", learning_rates=rates).table["steps_to_tolerance"]
    fewest, most = steps.min(), steps.max()
    assert fewest <= row["steps_low"] < row["steps_to_tolerance"] < row["steps_high"] <= most


def test_close_results_tie_and_twice_as_quick_wins(race):
    rows = list(race.leaderboard.itertuples())
    for quicker, slower in combinations(rows, 2):
        if slower.steps_to_tolerance >= 2 * quicker.steps_to_tolerance:
            assert quicker.rank < slower.rank
    assert 1 < race.leaderboard["rank"].nunique() < len(rows)


def test_winning_on_every_seed_wins_however_wild_the_loser():
    # The starts spread over four decades, which would swamp a test of the mean difference.
    problem = dl.objective(
        lambda p: p**2 + 1, lambda key: jax.numpy.exp(2 * jax.random.normal(key))
    )
    entered = {
        label: dl.optimizer("gd", learning_rate=rate)
        for label, rate in [("slow", 0.01), ("quick", 0.02)]
    }
    board = dl.compare(problem, entered, "constant", 10).leaderboard
    assert list(zip(board["optimizer"], board["rank"], strict=True)) == [("quick", 1), ("slow", 2)]


def test_with_no_minimum_only_clear_differences_count():
    problem = dl.objective(lambda p: 5 + p[0] ** 2 + 30 * p[1] ** 2, np.ones(2))
    rates = {"quick": 0.03, "as quick": 0.0297, "slow": 0.005}
    entered = {label: dl.optimizer("gd", learning_rate=rate) for label, rate in rates.items()}
    board = dl.compare(problem, entered, "constant", 100).leaderboard
    assert list(zip(board["optimizer"], board["rank"], strict=True)) == [
        ("quick", 1),
        ("as quick", 1),
        ("slow", 3),
    ]


def test_every_claim_of_a_lead_is_true_of_the_curves(race):
    gaps = race.curves.pivot(index="step", columns=["optimizer", "schedule"], values="gap")
    claims = re.findall(r"(\w+) · (\w+) leads (?:at|from) step (\d+)(?: to (\d+))?", race.verdict)
    assert len(claims) >= 2
    for name, schedule, first, last in claims:
        during = gaps.loc[int(first) : int(last or first)]
        assert (during[name, schedule] == during.min(axis=1)).all()


def test_runs_come_out_of_a_race(race, board):
    assert race.best.steps_to_tolerance == race.leaderboard["steps_to_tolerance"][0]
    run = race.run("adam", "cosine")
    assert run.learning_rate == board.loc[("adam", "cosine"), "learning_rate"]
    np.testing.assert_allclose(run.coefficients, dl.solve(STUDENTS).coefficients, rtol=1e-4)
    with pytest.raises(ValueError, match="Did you mean 'cosine'"):
        race.run("adam", "cosin")


def test_a_row_says_what_it_ran_as():
    entered = {
        "muon": "muon",
        "stiff": dl.optimizer("adagrad", initial_accumulator_value=1e11),
        "supple": dl.optimizer("adagrad", initial_accumulator_value=1e-6),
    }
    race = dl.compare(as_given(*conditioned(10)), entered, "constant", 200, trials=32)
    ran_as = race.leaderboard.set_index("optimizer")["ran_as"].to_dict()
    assert ran_as == {"muon": "nadam", "stiff": "gd", "supple": None}
    assert "muon ran as nadam" in repr(race)


def test_a_method_that_cannot_leave_zero_repeats_from_its_row():
    [row] = dl.compare(STUDENTS, "lamb", "cosine", 50, trials=16).leaderboard.itertuples()
    run = dl.train(STUDENTS, "lamb", row.learning_rate, 50, "cosine", **row.hyperparameters)
    assert run.gap == row.final_gap
    assert run.path.iloc[0].all()


def test_a_suite_lets_equals_tie():
    suite = dl.suite(["ravine"], {"one": "gd", "other": "gd"}, "constant", trials=16)
    assert "one · constant and other · constant tie for best overall" in suite.verdict
