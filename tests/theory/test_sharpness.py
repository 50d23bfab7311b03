"""The top eigenvalue along a run, against whole Hessians."""

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from numpy.testing import assert_allclose
from scipy.special import expit
from tables import uncentred

import descentlab as dl


def test_on_a_table_it_is_the_hessians_and_the_threshold_follows_the_schedule():
    X, y = uncentred(200, 30)
    problem = dl.regression(X, y > np.median(y), loss="logistic", ridge=0.01)
    why = dl.explain(problem, "momentum", 0.3, 40, "linear", momentum=0.5)
    rows, table = problem.rows[0], why.sharpness.set_index("step")
    for step in (0, 7, 40):
        chance = expit(rows @ why.run.path.loc[step])
        hessian = rows.T * (chance * (1 - chance)) @ rows / 200 + 0.01 * np.diag(
            problem.is_penalised
        )
        assert_allclose(table["sharpness"][step], np.linalg.eigvalsh(hessian)[-1], rtol=1e-6)
    assert_allclose(table["threshold"][20], 2 * 1.5 / 0.15)


def test_it_is_the_top_eigenvalue_not_the_largest_in_size():
    problem = dl.objective(lambda p: p[0] ** 2 / 2 - 5 * p[1:] @ p[1:], np.full(40, 1e-3))
    table = dl.explain(problem, "adam", 1e-3, 5).sharpness
    assert_allclose(table["sharpness"], 1)
    assert table["threshold"].isna().all()


@pytest.mark.slow
def test_a_model_too_large_for_a_path():
    problem = dl.regression(*uncentred(40, 3), hidden=[32, 32])
    why = dl.explain(problem, "adam", 0.01, 30, batch_size=8)
    with jax.enable_x64(True):
        point, unravel = ravel_pytree(why.run.params)
        data = problem.task.data._replace(rows=problem.rows)
        hessian = jax.hessian(lambda at: problem.task.cost(unravel(at), data))(point)
    assert why.run.path is None
    assert_allclose(why.sharpness["sharpness"].iloc[-1], np.linalg.eigvalsh(hessian)[-1], rtol=1e-5)
