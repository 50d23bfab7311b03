"""The cheaper forms of a table's cost, against the plain one on all its rows."""

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from tables import standardised, uncentred

import descentlab as dl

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
def test_a_stand_in_has_the_tables_optimum_and_hessian(loss, float64):
    problem, plain = table(loss)
    task, optimum = problem.stand_in, problem.optimum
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
def test_every_form_is_the_plain_cost_to_rounding(loss, columns, distance, float64):
    problem, plain = table(loss, columns=columns)
    task = problem.task
    theta = problem.optimum + distance * np.random.default_rng(2).normal(size=columns + 1)
    value, grad = jax.value_and_grad(task.cost)(theta, task.data)
    assert float(value) == pytest.approx(float(plain(theta)), rel=1e-13)
    assert_allclose(grad, jax.grad(plain)(theta), rtol=1e-10, atol=1e-13 * max(value, 1))


def test_some_tables_get_no_stand_in():
    assert table("huber", rows=500)[0].stand_in is None
    assert table("squared")[0].stand_in is None
    assert dl.regression(*uncentred(5000), loss="absolute").stand_in is None
