"""Held-out scores, keys and precision in the loop, against a plain one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import descentlab as dl
from descentlab.problems import tracing
from descentlab.training.config import RunConfig
from descentlab.training.runner import block_width

X = np.random.default_rng(0).normal(size=(50, 3))
Y = X @ [1, -2, 0.5] + np.random.default_rng(1).normal(size=50)
TRAINING, HELD_OUT = (X[:30], Y[:30]), (X[30:], Y[30:])


def cost(w, rows):
    return jnp.mean((rows[0] @ w - rows[1]) ** 2) / 2


def problem_with(validation=HELD_OUT, **metrics):
    return dl.objective(cost, np.zeros(3), data=TRAINING, validation=validation, metrics=metrics)


def test_scores_are_those_of_the_path_at_each_checkpoint():
    problem = problem_with(worst=lambda w, rows: jnp.abs(rows[0] @ w - rows[1]).max())
    run = dl.train(problem, "momentum", 0.05, 300, batch_size=8)
    scored = run.history.dropna(subset="validation_cost")
    errors = run.path.loc[scored["step"]].to_numpy() @ X[30:].T - Y[30:]
    assert 30 < len(scored) < 150
    assert list(scored["step"].iloc[[0, -1]]) == [0, 300]
    assert_allclose(scored["validation_cost"], (errors**2).mean(axis=1) / 2)
    assert_allclose(scored["worst"], np.abs(errors).max(axis=1))
    grid = dl.sweep(problem, "momentum", learning_rates=[0.01, 0.05], steps=300, batch_size=8)
    assert grid.table["worst"][1] == pytest.approx(run.scores["worst"])


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_linear_model_scores_its_held_out_rows_too(loss):
    problem = dl.regression(
        X, Y > 0 if loss == "logistic" else Y, loss=loss, test_size=0.3, ridge=0.1
    )
    run = dl.train(problem, "gd", 0.3, 20)
    test = run.fit.test
    assert run.validation_cost == pytest.approx(
        test["mse"] / 2 if "mse" in test else test["log_loss"]
    )


def test_each_step_has_a_fresh_key_and_the_cost_is_measured_without_one():
    def noisy(w, key=None):
        return w**2 / 2 + (0 if key is None else w * jax.random.normal(key))

    run = dl.train(dl.objective(noisy, 3.0, minimum=0), "gd", 1.0, 2000)
    w = run.path.to_numpy()[:, 0]  # at this rate, each is just minus that step's noise
    assert len(set(w)) == 2001
    assert w[1:].std() == pytest.approx(1, abs=0.05)
    assert_allclose(run.history["cost"], w**2 / 2)


def test_float32_follows_float64_and_raises_the_tolerance():
    problem = dl.load("logistic")
    double, single = (
        dl.train(problem, "adam", 0.1, 300, precision=own) for own in ("float64", "float32")
    )
    assert single.params.dtype == np.float32
    assert_allclose(single.params, double.params, atol=1e-4)
    assert (single.status, 1e-7 < single.outcomes.tolerance < 1e-4) == ("converged", True)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: problem_with((X[30:], Y[30:, None])), r"shaped like data.*\(20, 1\)"),
        (lambda: problem_with((X[30:, :2], Y[30:])), "shaped like data"),
        (lambda: problem_with((X[30:], Y[31:])), "the same in each array"),
        (lambda: problem_with(X[30:]), "shaped like data"),
        (lambda: problem_with((X[30:], Y[30:] * np.nan)), "validation data is nan"),
        (
            lambda: problem_with(mine=lambda w, rows: 1 / 0),
            "metric 'mine' raised ZeroDivisionError",
        ),
        (lambda: problem_with(mine=lambda w, rows: float(w[0])), "cannot trace the metric 'mine'"),
        (lambda: problem_with(mine=lambda w, rows: w), "metric 'mine' must return one scalar"),
        (lambda: problem_with(cost=cost), "cannot be named 'cost'"),
        (lambda: problem_with(None, mine=cost), "give validation="),
        (lambda: dl.train(problem_with(), precision="half"), "Unknown precision"),
        (
            lambda: dl.objective(jnp.sum, lambda key: jax.random.normal(key, (10**6, 10**6))),
            "GB of memory",
        ),
        (lambda: dl.objective(lambda w: jnp.outer(w, w).sum(), np.ones(10**6)), "GB of memory"),
    ],
)
def test_bad_input(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_a_large_model_runs_fewer_trials_at_once():
    problem = dl.load("spirals", hidden=[2000, 1000])
    assert block_width(RunConfig.checked(problem, 10, 1e-10, 8, 0, None), 32) == 2


def test_a_mean_over_too_many_rows_is_measured_in_pieces(monkeypatch):
    whole = dl.train(problem_with(), "gd", 0.1, 20, batch_size=4)
    monkeypatch.setattr(tracing, "LARGE_SIZE", 115)
    problem = problem_with()
    assert problem.task.rows_at_once == 3
    pieces = dl.train(problem, "gd", 0.1, 20, batch_size=4)
    assert_allclose(pieces.history["cost"], whole.history["cost"])
    summed = dl.objective(lambda w, rows: cost(w, rows) * len(rows[1]), np.zeros(3), data=TRAINING)
    assert summed.task.rows_at_once is None


def test_an_edit_that_makes_a_cost_random_takes_effect():
    size = [0]

    def noisy(w, key=None):
        is_on = size[0] and key is not None
        return w**2 / 2 + (w * jax.random.normal(key) if is_on else 0)

    problem = dl.objective(noisy, 3.0)
    size[0] = 1
    assert dl.train(problem, "gd", 1.0, 9).path["θ"].nunique() == 10


def test_an_array_that_a_cost_closes_over_serves_both_precisions_and_its_owner():
    own = X.copy()

    def closing(w):
        return jnp.mean((jnp.dot(own, w) - 1) ** 2)

    problem = dl.objective(closing, np.zeros(3))
    costs = [dl.train(problem, "gd", 0.1, 9, precision=p).cost for p in ("float64", "float32")]
    assert costs[0] == pytest.approx(costs[1], 1e-5)
    assert jax.jit(closing)(jnp.zeros(3)) == 1
    assert jax.jit(jnp.sum)(own) == pytest.approx(X.sum(), abs=1e-4)
