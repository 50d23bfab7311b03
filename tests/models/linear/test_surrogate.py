"""The cheaper forms of a table's cost, against the plain one on all its rows."""

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy import special
from tables import standardised, uncentred

import descentlab as dl
from descentlab.maths.losses import LOSSES

PLAIN = {
    "logistic": optax.sigmoid_binary_cross_entropy,
    "huber": optax.huber_loss,
    "squared": optax.l2_loss,
}


def table(loss, rows=5003, columns=4):
    X, y = uncentred(rows, columns)
    X[:, 0] = np.arange(rows) < 12  # a rare category
    noisy = y - y.mean() + y.std() * np.random.default_rng(1).logistic(size=rows)
    y = 1.0 * (noisy > 0) if loss == "logistic" else noisy
    problem = dl.regression(X, y, loss=loss, huber_delta=1.0 if loss == "huber" else None)
    return problem, lambda theta: PLAIN[loss](standardised(X) @ theta, y).mean()


@pytest.mark.parametrize("loss", ["logistic", "huber"])
def test_a_surrogate_has_the_tables_optimum_and_hessian(loss, float64):
    problem, plain = table(loss)
    task, optimum = problem.surrogate, problem.optimum
    assert task.data.rows.y.size == 256
    grad = jax.jit(jax.grad(lambda theta: task.cost(theta, task.data)))
    # Just far enough from the optimum that the rows are read.
    moves = 1e-6 * np.eye(len(optimum))
    ahead, behind = (np.array([grad(optimum + way * move) for move in moves]) for way in (1, -1))
    assert_allclose((ahead - behind) / 2e-6, jax.hessian(plain)(optimum), atol=1e-6)
    assert_allclose(ahead + behind, 0, atol=1e-9)
    assert float(task.cost(optimum + moves[0], task.data)) == pytest.approx(task.minimum, abs=1e-11)


@pytest.mark.parametrize(("loss", "columns"), [("logistic", 4), ("huber", 4), ("squared", 60)])
@pytest.mark.parametrize("distance", [3.0, 1e-7, 1e-10])
@pytest.mark.sampled(2)
def test_every_form_is_the_plain_cost_to_rounding(loss, columns, distance, float64):
    problem, plain = table(loss, columns=columns)
    task = problem.task
    theta = problem.optimum + distance * np.random.default_rng(2).normal(size=columns + 1)
    value, grad = jax.value_and_grad(task.cost)(theta, task.data)
    assert float(value) == pytest.approx(float(plain(theta)), rel=1e-13)
    assert_allclose(grad, jax.grad(plain)(theta), rtol=1e-10, atol=1e-13 * max(value, 1))


def test_some_tables_get_no_surrogate():
    assert table("huber", rows=500)[0].surrogate is None
    assert table("squared")[0].surrogate is None
    assert dl.regression(*uncentred(5000), loss="absolute").surrogate is None


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_quartic_is_the_plain_cost_to_rounding_as_far_as_it_is_used(loss, float64):
    rng = np.random.default_rng(2)
    features = rng.normal(size=(12_000, 3)) + rng.normal(50, 3, (12_000, 1))
    counts = rng.poisson(np.exp((features - 50) @ [0.3, -0.2, 0]))
    problem = dl.regression(
        features, counts > 1 if loss == "logistic" else counts, loss=loss, scale="none"
    )
    (X, y), task, entry = problem.rows, problem.task, LOSSES[loss]
    way = np.linalg.lstsq(X, rng.normal(size=len(X)))[0]
    way /= np.mean((X @ way) ** 4) ** 0.25
    assert [bool(task.data.rows.quartic.holds(own * way)) for own in (3.9e-4, 4.1e-4)] == [
        True,
        False,
    ]
    theta = problem.optimum + 3.9e-4 * way
    value, grad = jax.jit(jax.value_and_grad(task.cost))(theta, task.data)
    assert value == pytest.approx(entry.cost(theta, X, y), rel=1e-14)
    np.testing.assert_allclose(grad, entry.gradient(theta, X, y), atol=50 * 1e-14, rtol=0)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_a_tall_huber_run_skips_rows_and_still_takes_the_plain_steps(scale):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(9001, 3)) + rng.normal(1, 2, (9001, 1))
    features = np.column_stack([features, features[:, 0], rng.random(9001) < 0.001])
    y = features[:, :3] @ [1, -2, 0.5] + rng.standard_t(2, 9001)
    problem = dl.regression(features, y, loss="huber", huber_delta=0.7, scale=scale)
    (X, y), rows = problem.rows, problem.task.data.rows
    assert rows.pieces.split(problem.optimum + 1e-4)[0] < len(rows.y) / 2

    theta, velocity, costs = np.zeros(6), 0, []
    for _ in range(301):
        costs.append(special.huber(0.7, X @ theta - y).mean())
        velocity = 0.9 * velocity + (X @ theta - y).clip(-0.7, 0.7) @ X / len(y)
        theta = theta - 0.05 * velocity
    run = dl.train(problem, "momentum", 0.05, 300)
    np.testing.assert_allclose(run.history["cost"], costs, 1e-12)
    grid = dl.sweep(problem, "momentum", learning_rates=[0.001, 0.05], steps=300)
    assert grid.table["final_cost"][1] == pytest.approx(costs[-1], 1e-12)
