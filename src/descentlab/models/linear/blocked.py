"""A loss over many rows, in the form that runs fastest under JAX."""

from functools import partial

import jax
from jax import lax

from descentlab.maths.losses import Loss
from descentlab.support.types import Array

#: The scores of this many rows, for a block of trials, stay in the processor's cache.
BLOCK_ROWS = 1024


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def blocked_cost(loss: Loss, theta: Array, X: Array, y: Array, delta: Array) -> Array:
    """`loss.cost`, whose derivative in θ is the one by hand: that reads each row once, and keeps
    none of the arrays that automatic differentiation would."""
    return _value_and_gradient(loss, theta, X, y, delta)[0]


@blocked_cost.defjvp
def _change(
    loss: Loss, inputs: tuple[Array, ...], changes: tuple[Array, ...]
) -> tuple[Array, Array]:
    value, gradient = _value_and_gradient(loss, *inputs)
    return value, (gradient * changes[0]).sum()


def _value_and_gradient(
    loss: Loss, theta: Array, X: Array, y: Array, delta: Array
) -> tuple[Array, Array]:
    def share(rows: Array, targets: Array) -> tuple[Array, Array]:
        weight = len(targets) / len(y)
        return weight * loss.cost(theta, rows, targets, delta), weight * loss.gradient(
            theta, rows, targets, delta
        )

    if len(y) < 4 * BLOCK_ROWS or jax.default_backend() != "cpu":
        return share(X, y)

    def add(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        block = (lax.dynamic_slice_in_dim(all_, index * BLOCK_ROWS, BLOCK_ROWS) for all_ in (X, y))
        return jax.tree.map(lax.add, sums, share(*block))

    whole = (len(y) - 1) // BLOCK_ROWS
    return lax.fori_loop(0, whole, add, share(X[whole * BLOCK_ROWS :], y[whole * BLOCK_ROWS :]))
