"""Races that are decided by held-out rows, by a metric or by a goal."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import descentlab as dl

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 25)) * np.geomspace(1, 0.2, 25)
Y = np.sign(X[:, :4].sum(axis=1) + RNG.normal(size=240))
TERMS = {
    "optimizers": ["gd", "adam"],
    "schedules": "constant",
    "steps": 200,
    "trials": 32,
    "batch_size": 10,
}


def cost(w, rows):
    return jnp.mean((rows[0] @ w - rows[1]) ** 2)


def accuracy(w, rows):
    return jnp.mean(jnp.sign(rows[0] @ w) == rows[1])


@pytest.fixture(scope="module")
def problem():
    """With so few rows, the lowest training cost is far from the best model."""
    metrics = {"accuracy": accuracy, "hits": accuracy}
    return dl.objective(cost, np.zeros(25), None, (X[:40], Y[:40]), (X[40:], Y[40:]), metrics)


def again(problem, row, seed):
    terms = {"batch_size": 10, "seed": seed, **row.hyperparameters}
    return dl.train(problem, row.optimizer, row.learning_rate, 200, **terms)


def test_the_validation_cost_decides_and_each_row_repeats(problem):
    race, by_cost = (dl.compare(problem, **TERMS, rank_by=own) for own in (None, "cost"))
    board = race.leaderboard
    assert board["validation_cost"].is_monotonic_increasing
    assert board["validation_cost"].max() < 0.8 * by_cost.leaderboard["validation_cost"].min()
    for row in board.itertuples():
        assert again(problem, row, row.seed).validation_cost == row.validation_cost
        assert row.accuracy == pytest.approx(
            accuracy(race.run(row.optimizer).params, (X[40:], Y[40:]))
        )
    assert f"at {board['validation_cost'][0]:.4g}" in race.verdict


def test_a_metric_is_maximised_by_its_name_or_when_asked(problem):
    terms = TERMS | {"optimizers": "gd"}
    named, asked, lowest = (
        dl.compare(problem, **terms, rank_by=name, maximize=way).leaderboard["accuracy"][0]
        for name, way in [("accuracy", None), ("hits", True), ("hits", None)]
    )
    assert named == asked > lowest


def test_a_goal_ranks_by_steps_and_the_speedup_is_of_paired_seeds(problem):
    race = dl.compare(problem, **TERMS, goal=0.9)
    steps = {}
    for row in race.leaderboard.itertuples():
        histories = [again(problem, row, seed).history for seed in range(9)]
        own = [history.query("validation_cost <= 0.9")["step"].min() for history in histories]
        steps[row.optimizer] = np.nan_to_num(own, nan=np.inf)
        assert row.steps_to_goal == np.median(steps[row.optimizer]) < 200
    assert race.leaderboard["steps_to_goal"].is_monotonic_increasing
    ratios = np.sort(steps["adam"] / steps["gd"])
    found = race.speedups.set_index("optimizer").loc["gd"]
    assert list(found[["speedup", "low", "high"]]) == list(ratios[[4, 1, 7]])
    assert (
        f"speed-up of {ratios[4]:.3g}× (95% interval {ratios[1]:.3g}× to {ratios[7]:.3g}×"
        in race.verdict
    )


@pytest.mark.slow
def test_a_goal_that_the_start_meets_and_a_goal_that_is_met_exactly(problem):
    terms = TERMS | {"optimizers": "gd", "trials": 8}
    verdict = dl.compare(problem, **terms, rank_by="hits", goal=0.8).verdict
    assert "already meets the goal of at most 0.8" in verdict
    assert "maximize=True" in verdict
    best = dl.compare(problem, **terms, rank_by="accuracy").best
    assert best.scores["accuracy"] > 0.6  # even eight trials find a rate that learns
    nine = {"accuracy": lambda w, rows: jnp.mean(jnp.arange(200) < 180 * w.any())}
    exact = dl.objective(cost, np.zeros(25), None, (X, Y), (X, Y), nine)
    assert (
        dl.compare(exact, **terms, rank_by="accuracy", goal=0.9).leaderboard["steps_to_goal"][0]
        == 1
    )


def test_a_goal_that_nobody_reaches(problem):
    race = dl.compare(problem, **TERMS, rank_by="accuracy", goal=0.999)
    assert race.verdict.startswith("Nobody reached the goal of 0.999")
    assert race.leaderboard["accuracy"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"rank_by": "acuracy"}, "Did you mean 'accuracy'"),
        ({"rank_by": "gap"}, "needs a known minimum"),
        ({"maximize": True}, "A lower validation_cost is better"),
        ({"goal": "low"}, "goal must be a finite number"),
    ],
)
def test_bad_terms(problem, terms, words):
    with pytest.raises(ValueError, match=words):
        dl.compare(problem, **terms)


@pytest.mark.slow
def test_halving_finds_the_best_rate_of_a_dense_search_on_other_seeds(tmp_path):
    problem, terms = dl.load("spirals", hidden=[24, 24]), {"steps": 600, "batch_size": 32}
    race = dl.compare(problem, "adam", "cosine", tune="rate", **terms)
    assert race.trials["validation_cost"].count() < len(race.trials) / 4 == 64
    rates = [race.best.learning_rate, *np.geomspace(1e-4, 1, 23)]
    grids = [
        dl.sweep(problem, "adam", "cosine", rates, seed=seed, **terms) for seed in range(20, 32)
    ]
    tuned, *dense = np.median([grid.table["validation_cost"] for grid in grids], axis=0)
    assert tuned < 1.2 * np.nanmin(dense)
    race.save_report(tmp_path)
    assert (tmp_path / "held-out.png").exists()
    with jax.enable_x64(True):
        exec(race.script.replace("jax.config.update", "print"), scope := {})
    assert scope["held_out"] == pytest.approx(race.best.scores, 1e-4)
