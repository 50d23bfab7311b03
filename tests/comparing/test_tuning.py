"""Tuned settings must survive being used: retyped, nudged, or run from another start."""

from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from tables import as_given, conditioned, uncentred

import descentlab as dl

MATRIX = np.random.default_rng(5).normal(size=(5, 2)) @ np.random.default_rng(6).normal(size=(2, 4))


def factorisation(start):
    return dl.objective(lambda p: ((p["u"] @ p["v"] - MATRIX) ** 2).mean() / 2, start, minimum=0)


def drawn(key):
    first, second = jax.random.split(key)
    return {"u": jax.random.normal(first, (5, 2)), "v": jax.random.normal(second, (2, 4))}


def tall(loss, rows=3000):
    X, y = uncentred(rows, 4, seed=3)
    noise = np.random.default_rng(0).logistic(size=rows)
    return dl.regression(
        X, y - y.mean() > y.std() * noise if loss == "logistic" else y + noise, loss=loss
    )


def trained(problem, row, factor=1.0, **options):
    rate = row.learning_rate * factor
    return dl.train(
        problem, row.optimizer, rate, schedule=row.schedule, **row.hyperparameters, **options
    )


def survives(problem, row):
    nudged = [
        trained(problem, row, factor).steps_to_tolerance for factor in (0.953, 0.98, 1.017, 1.05)
    ]
    return all(steps is not None and steps <= 1.5 * row.steps_to_tolerance for steps in nudged)


@pytest.fixture(scope="module")
def beale():
    return dl.compare(dl.load("beale"), ["momentum", "adagrad", "adam"])


def test_rows_repeat_as_they_are_printed(beale):
    lines = [line.split() for line in repr(beale).splitlines() if "converged" in line]
    assert len(lines) >= 4
    for words, row in zip(lines, beale.leaderboard.itertuples(), strict=False):
        first = next(index for index, word in enumerate(words) if "=" in word)
        pairs = (word.rstrip(",").split("=") for word in words[first:])
        settings = {name: float(value) for name, value in pairs}
        run = dl.train(beale.problem, words[1], float(words[first - 1]), 1000, words[2], **settings)
        assert (run.steps_to_tolerance, run.gap) == (row.steps_to_tolerance, row.final_gap)
        assert row.steps_low <= row.steps_to_tolerance <= row.steps_high


def test_converged_rows_survive_a_nudge(beale):
    rows = beale.leaderboard.query("status == 'converged'")
    assert np.mean([survives(beale.problem, row) for row in rows.itertuples()]) >= 0.8


def test_a_rate_that_arrives_only_by_luck_is_not_chosen():
    def cost(p):
        return (p[0] - 1) ** 2 + 8 * (p[1] - jnp.sin(2 * p[0])) ** 2

    problem = dl.objective(cost, np.array([-1.0, 1.0]), minimum=0)
    best = dl.compare(problem, "gd", "constant").best
    near = dl.sweep(problem, "gd", learning_rates=best.learning_rate * np.linspace(0.95, 1.05, 61))
    assert (near.table["steps_to_tolerance"] <= 1.5 * best.steps_to_tolerance).mean() > 0.95


def test_no_tuned_run_climbs_and_comes_back():
    problem = dl.load("quadratic")
    wild = dl.train(problem, "gd", 2.3, schedule="cosine").history["gap"]
    assert wild.iloc[-1] < 0.1 < 1e10 < wild.max()  # where it ends is a matter of rounding
    gaps = dl.train(problem, "gd", schedule="cosine").history["gap"]
    assert gaps.max() < 1000 * gaps[0]


def test_trials_that_cannot_win_stop_and_show_no_figures(beale):
    trials = beale.trials.query("optimizer == 'momentum' and schedule == 'constant'")
    is_screened = trials["status"] == "screened"
    assert is_screened.mean() > 0.5
    assert trials.loc[is_screened, ["steps_to_tolerance", "final_gap"]].isna().all(axis=None)
    for trial in trials.query("status == 'converged'").head(5).itertuples():
        run = dl.train(beale.problem, "momentum", trial.learning_rate, momentum=trial.momentum)
        assert run.steps_to_tolerance == trial.steps_to_tolerance


def test_a_few_trials_still_find_the_edge():
    problem = as_given(*conditioned(100))
    assert 1.5 < dl.compare(problem, "gd", "constant", trials=32).best.learning_rate < 2 / 1.1


def test_a_random_start_is_drawn_afresh():
    problem = factorisation(drawn)
    race = dl.compare(problem, "momentum", "constant", 400, trials=64)
    [row] = race.leaderboard.itertuples()
    runs = [trained(problem, row, steps=400, seed=seed) for seed in range(20, 28)]
    assert len({run.history["cost"][0] for run in runs}) == 8
    assert [run.status for run in runs].count("converged") >= 7
    assert trained(problem, row, steps=400, seed=row.seed).gap == row.final_gap
    fixed = dl.compare(problem, "momentum", "constant", 20, trials=8, start=problem.start)
    assert "seed" not in fixed.leaderboard


@pytest.mark.slow
def test_a_tall_table_is_searched_on_a_surrogate_and_scored_on_itself():
    problem = tall("logistic")
    race = dl.compare(problem, "momentum", "constant", 200)
    [row] = race.leaderboard.itertuples()
    assert row.trials == 256
    assert trained(problem, row, steps=200).steps_to_tolerance == row.steps_to_tolerance
    rates, momenta = np.geomspace(0.2, 3, 24) * row.learning_rate, list(np.linspace(0, 0.9, 16))
    dense = dl.sweep(problem, "momentum", learning_rates=rates, momentum=momenta, steps=60).table
    assert row.steps_to_tolerance <= 1.45 * dense["steps_to_tolerance"].min()


PROBLEMS = {
    "bowl": lambda: as_given(*conditioned(40, 8, seed=11)),
    "ridge": lambda: dl.regression(*uncentred(80, 6, seed=4), ridge=0.01),
    "huber": lambda: tall("huber"),
    "logistic": lambda: tall("logistic", 300),
    "factorisation": lambda: factorisation(jax.tree.map(np.array, drawn(jax.random.key(2)))),
    "valley": lambda: dl.objective(
        lambda p: (p[0] - 1) ** 2 + 8 * (p[1] - jnp.sin(p[0])) ** 2, np.array([-1.0, 1.0]), 0
    ),
}


@pytest.mark.slow
def test_verdicts_survive_a_nudge_and_another_seed():
    survivals, swaps = [], []
    for make in PROBLEMS.values():
        problem = make()
        races = [dl.compare(problem, seed=seed) for seed in range(4)]
        for race in races:
            for row in race.leaderboard.itertuples():
                survivals += [survives(problem, row)] if row.status == "converged" else []
                gaps = race.run(row.optimizer, row.schedule).history["gap"]
                assert gaps.max() < 1000 * gaps[0]
        boards = [race.leaderboard.set_index(["optimizer", "schedule"]) for race in races]
        ranks = pd.concat([board["rank"] for board in boards], axis=1).to_numpy()
        swaps += [(a < b).any() and (a > b).any() for a, b in combinations(ranks, 2)]
    assert np.mean(survivals) >= 0.95
    assert np.mean(swaps) <= 0.01
