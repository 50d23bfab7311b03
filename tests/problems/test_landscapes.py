"""The minimum that each built-in problem claims is the one that another method finds."""

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy import optimize

import descentlab as dl


@pytest.mark.parametrize(
    "name", ["matrix-regression", "factorization", "deep-linear", "noisy-quadratic"]
)
def test_the_minimum_is_exact(name):
    task = (problem := dl.load(name, seed=3)).task
    with jax.enable_x64(True):
        start, unflattened = ravel_pytree(problem.start)
        cost = task.noiseless or task.cost
        both = jax.jit(jax.value_and_grad(lambda point: cost(unflattened(point), task.data)))
        found = optimize.minimize(
            lambda point: jax.tree.map(np.array, both(point)), start, jac=True, tol=1e-12
        )
    assert found.fun == pytest.approx(task.minimum, rel=1e-9, abs=1e-15)
