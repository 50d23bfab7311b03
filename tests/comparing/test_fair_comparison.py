"""One test for each of the twelve ways in which comparisons mislead, and the search's quality."""

import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from tables import as_given, conditioned

import descentlab as dl
from descentlab.comparing.search import HyperparameterSearch

X, Y = load_diabetes(return_X_y=True)
DIABETES = dl.regression(X, Y)


@pytest.fixture(scope="module")
def race():
    return dl.compare(DIABETES)


@pytest.fixture(scope="module")
def noisy():
    return dl.compare(DIABETES, "gd", ["constant", "cosine", "linear"], batch_size=16, trials=64)


def row(race, optimizer, schedule="constant"):
    return race.leaderboard.set_index(["optimizer", "schedule"]).loc[optimizer, schedule]


@pytest.mark.slow
def test_the_best_rate_is_never_on_the_edge(race):
    for _, trials in race.trials.groupby(["optimizer", "schedule"]):
        rates = trials["learning_rate"]
        assert rates.min() < rates[trials["is_best"]].item() < rates.max()


@pytest.mark.parametrize("best", [-9.0, 7.5])
def test_the_search_widens_to_a_best_outside_its_range(best):
    search = HyperparameterSearch((-2, 2), {}, seed=0)
    search.explore(lambda rates, _: np.abs(np.log10([rates]) - best), 256)
    rates, _ = search.tried(search.order)
    assert len(rates) == 256
    assert np.log10(rates[0]) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1e-2), (1, 1e5), (1e3, 1), (1e-2, 1)])
def test_units_do_not_change_the_result(x_unit, y_unit):
    features, y = conditioned(100)
    plain, rescaled = (
        dl.compare(problem, ["gd", "momentum", "adagrad", "adam"], "constant")
        .leaderboard.set_index("optimizer")["steps_to_tolerance"]
        .sort_index()
        for problem in (as_given(features, y), as_given(features * x_unit, y * y_unit))
    )
    np.testing.assert_allclose(rescaled, plain, rtol=0.3)


def test_every_baseline_is_tuned_alike(race):
    assert set(race.leaderboard["trials"]) == {256}
    momentum = race.trials.query("optimizer == 'momentum' and schedule == 'constant'")
    at_default = momentum.query("momentum == 0.9")["steps_to_tolerance"].min()
    assert row(race, "momentum")["steps_to_tolerance"] < at_default


def test_touching_the_tolerance_once_does_not_count():
    runs = [dl.train(DIABETES, "adam", rate, 3000) for rate in np.geomspace(0.5, 50, 8)]
    touched = [run for run in runs if run.history["gap"].min() < 1e-10 < run.gap]
    assert touched
    assert all(run.status != "converged" and run.steps_to_tolerance is None for run in touched)


def test_an_oscillation_does_not_stop_a_run():
    run = dl.train(DIABETES, "momentum", 0.3)
    gaps = run.history["gap"]
    assert (gaps.diff()[:30] > 0).any()
    assert run.steps_to_tolerance == gaps[gaps > 1e-10].index[-1] + 1


def test_the_verdict_names_the_budget_and_the_change_of_lead(race):
    assert "budget of 1,000 steps" in race.verdict
    assert "The lead changes hands" in race.verdict
    assert race.leaderboard["optimizer"][0] in race.verdict


def test_seed_luck_does_not_separate_equals(noisy):
    assert row(noisy, "gd", "cosine")["rank"] == 1
    assert row(noisy, "gd", "constant")["rank"] == 3
    twins = {"one": "cosine", "other": lambda t: (1 + np.cos(np.pi * float(t) / 1001)) / 2}
    board = dl.compare(DIABETES, "gd", twins, batch_size=16, trials=64).leaderboard
    assert list(board["rank"]) == [1, 1]


def test_scores_come_from_fresh_seeds(noisy):
    best = row(noisy, "gd", "linear")
    fresh = [
        dl.train(
            DIABETES, "gd", best["learning_rate"], 1000, "linear", batch_size=16, seed=seed
        ).gap
        for seed in range(9)
    ]
    assert best["final_gap"] == pytest.approx(np.median(fresh))
    assert best["final_gap"] == fresh[best["seed"]]
    assert [best["gap_low"], best["gap_high"]] == pytest.approx(np.percentile(fresh, [10, 90]))
    while_tuning = noisy.trials.query("schedule == 'linear' and is_best")["final_gap"].item()
    assert not np.isclose(fresh, while_tuning).any()


def test_decay_gets_under_the_noise_floor(noisy):
    assert noisy.leaderboard["final_gap"][0] < noisy.noise_floor
    assert "noise floor" in noisy.verdict


@pytest.mark.slow
def test_precision_past_the_tolerance_earns_nothing():
    board = dl.compare(dl.load("students"), tolerance=0.5, trials=32).leaderboard
    same_steps = board.groupby("steps_to_tolerance")
    assert same_steps["final_gap"].nunique().max() > 1
    assert same_steps["rank"].nunique().max() == 1


def test_failures_stay_in_the_table_and_come_last():
    entries = {"uphill": lambda rate: optax.scale(1 + rate), "gd": "gd"}
    race = dl.compare(DIABETES, entries, "constant", 100, trials=32)
    assert list(race.leaderboard["status"]) == ["slow", "diverged"]
    assert "uphill · constant (diverged)" in [
        text.get_text() for text in race.plot().legends[0].texts
    ]


def test_nobody_wins_if_nobody_reaches_the_tolerance():
    race = dl.compare(DIABETES, steps=10, trials=32)
    assert race.verdict.startswith("Nobody reached the tolerance")
    assert race.leaderboard["steps_to_tolerance"].isna().all()


@pytest.mark.slow
def test_work_is_counted_in_gradients_and_never_in_compile_time():
    board = dl.compare(DIABETES, ["lbfgs", "gd"], "constant", 60, trials=8).leaderboard
    assert board["gradient_evaluations"][0] > board["steps_to_tolerance"][0]
    assert board["gradient_evaluations"][1] == 60
    assert (board["seconds"] > 0).all()


def test_the_same_call_gives_the_same_result(race):
    boards = dl.compare(DIABETES).leaderboard, race.leaderboard
    pd.testing.assert_frame_equal(*(board.drop(columns="seconds") for board in boards))


@pytest.mark.parametrize("condition", [10, 100, 1000, 10_000])
@pytest.mark.slow
def test_the_search_is_close_to_a_dense_one(condition):
    problem, steps = as_given(*conditioned(condition, 5, seed=condition + 1)), 10 * condition
    board = dl.compare(problem, ["gd", "momentum", "adam"], "constant", steps).leaderboard
    tuned = board.set_index("optimizer")["steps_to_tolerance"]

    def dense(name, rates, budget=steps, **settings):
        table = dl.sweep(problem, name, learning_rates=rates, steps=budget, **settings).table
        return table["steps_to_tolerance"].fillna(np.inf).min()

    memories = 1 - np.geomspace(0.8, 0.01, 40)
    short = min(steps, 3000)
    assert tuned["gd"] <= 1.2 * dense("gd", np.linspace(1.6, 2.01, 256))
    assert tuned["momentum"] <= 1.45 * min(
        dense("momentum", np.linspace(1, 4, 64), short, momentum=beta) for beta in memories
    )
    assert tuned["adam"] <= 2 * min(
        dense("adam", np.geomspace(0.01, 30, 32), b1=b1, b2=b2)
        for b1 in memories[::5]
        for b2 in (0.999, 0.99999)
    )
