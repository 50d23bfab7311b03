"""The loss over a whole table, in the forms that run fastest under JAX."""

from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
from jax import lax

from descentlab.maths.losses import LOSSES, Loss, magnitude
from descentlab.models.linear.solvers.program import ConvexProgram
from descentlab.problems.problem import in_every_trial
from descentlab.support.types import Array, Floats

#: The scores of this many rows, for a block of trials, stay in the processor's cache.
BLOCK_ROWS = 2048
#: While no score has moved further than this, what a parabola leaves out is under float64's
#: rounding: it is of the order of this number's square.
EXACT_REACH = 1e-8


class Expansion(NamedTuple):
    """The mean loss to second order around a point. A step on it reads no rows."""

    point: Array
    value: Array
    grad: Array
    hessian: Array

    @classmethod
    def of(cls, program: ConvexProgram, point: Floats) -> "Expansion":
        loss, X, y = LOSSES[program.loss], program.X, program.y
        at = X @ point, y, program.delta
        hessian = (X.T * loss.curvature(*at)) @ X / len(y)
        return cls(point, np.array(loss.value(*at).mean()), loss.grad(*at) @ X / len(y), hessian)

    def value_and_gradient(self, theta: Array) -> tuple[Array, Array]:
        move = theta - self.point
        bend = self.hessian @ move
        return self.value + move @ (self.grad + bend / 2), self.grad + bend


class RowBlocks(NamedTuple):
    """Rows in equal blocks. Each is transposed, so that a product runs along the rows."""

    #: (blocks, parameters, rows)
    X: Array
    #: (blocks, rows): the targets, and each row's share of the mean, which is 0 for padding.
    y: Array
    weight: Array
    #: The same loss, where `reach @ |θ − near.point|` is at most 1.
    near: Expansion | None = None
    reach: Array | None = None
    #: For a stand-in: what is added to the scores, and to the gradient.
    offset: Array | None = None
    tilt: Array | None = None

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "RowBlocks":
        return cls(in_blocks(X).swapaxes(1, 2).copy(), in_blocks(y), _shares(len(y)))

    def with_expansion(self, near: Expansion, delta: float | None) -> "RowBlocks":
        largest = np.maximum(self.X.max(axis=(0, 2)), -self.X.min(axis=(0, 2)))
        return self._replace(near=near, reach=largest / (EXACT_REACH * (delta or 1.0)))

    def value_and_gradient(self, loss: Loss, theta: Array, delta: Array) -> tuple[Array, Array]:
        def share(X: Array, y: Array, weight: Array, offset: Array | None) -> tuple[Array, Array]:
            scores = theta @ X if offset is None else theta @ X + offset
            return loss.value(scores, y, delta) @ weight, X @ (weight * loss.grad(scores, y, delta))

        blocks = self.X, self.y, self.weight, self.offset
        if len(self.y) == 1:
            value, grad = share(*jax.tree.map(lambda all_: all_[0], blocks))
        else:
            values, grads = lax.map(lambda block: share(*block), blocks)
            value, grad = values.sum(), grads.sum(axis=0)
        return (value, grad) if self.tilt is None else (value + self.tilt @ theta, grad + self.tilt)


def in_blocks(values: Floats) -> Floats:
    """Rows as (blocks, rows, …), padded with the last."""
    count = -(-len(values) // BLOCK_ROWS) if jax.default_backend() == "cpu" else 1
    padding = np.repeat(values[-1:], -len(values) % count, axis=0)
    return np.concatenate([values, padding]).reshape(count, -1, *values.shape[1:])


def _shares(count: int) -> Floats:
    shares = in_blocks(np.full(count, 1 / count))
    shares.flat[count:] = 0
    return shares


#: A minibatch or a few rows, as (X, y); a tall table; or all that matters of a quadratic one.
RowForm: TypeAlias = tuple[Array, Array] | RowBlocks | Expansion


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def mean_loss(loss: Loss, theta: Array, rows: RowForm, delta: Array) -> Array:
    """`loss.cost`, whose derivative in θ is the one by hand: that reads each row once, and keeps
    none of the arrays that automatic differentiation would."""
    return _value_and_gradient(loss, theta, rows, delta)[0]


@mean_loss.defjvp
def _change(
    loss: Loss, inputs: tuple[Array, RowForm, Array], changes: tuple[Array, ...]
) -> tuple[Array, Array]:
    value, gradient = _value_and_gradient(loss, *inputs)
    return value, (gradient * changes[0]).sum()


def _value_and_gradient(
    loss: Loss, theta: Array, rows: RowForm, delta: Array
) -> tuple[Array, Array]:
    if isinstance(rows, Expansion):
        return rows.value_and_gradient(theta)
    if not isinstance(rows, RowBlocks):
        return loss.cost(theta, *rows, delta), loss.gradient(theta, *rows, delta)
    over_rows = partial(rows.value_and_gradient, loss, delta=delta)
    if rows.near is None or rows.reach is None:
        return over_rows(theta)
    is_near = in_every_trial(rows.reach @ magnitude(theta - rows.near.point) <= 1)
    return lax.cond(is_near, rows.near.value_and_gradient, over_rows, theta)
