"""The loss over a whole table, in the forms that run fastest under JAX."""

from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from jax import lax

from descentlab.maths.losses import LOSSES, Loss, magnitude
from descentlab.models.linear.solvers.factor import column_norms
from descentlab.models.linear.solvers.program import ConvexProgram
from descentlab.problems.problem import most_of_any_trial
from descentlab.support.types import Array, Floats, Integers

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


class Pieces(NamedTuple):
    """For a loss made of parabolas and lines, with the rows nearest to another piece first.

    A row that is still on the piece that it has at the optimum is exactly its expansion there. So
    the nearer θ gets, the fewer blocks have to be read.
    """

    #: No score in block k leaves its piece while ‖root @ (θ − optimum)‖ is under `distances[k]`.
    root: Array
    distances: Array
    #: For each k, the blocks from k on; and last, none.
    rest: Expansion

    def split(self, theta: Array) -> tuple[Array, Expansion]:
        """How many blocks to read, and the expansion of the others."""
        moved = self.root @ (theta - self.rest.point[0])
        count = most_of_any_trial((~(moved @ moved < self.distances**2)).sum())
        return count, _at(self.rest, count)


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
    pieces: Pieces | None = None

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "RowBlocks":
        return cls(in_blocks(X).swapaxes(1, 2).copy(), in_blocks(y), _shares(len(y)))

    @classmethod
    def by_piece(cls, program: ConvexProgram, optimum: Floats) -> tuple["RowBlocks", Integers]:
        """With their `pieces`; and the order that the rows are in."""
        loss, X, y = LOSSES[program.loss], program.X, program.y
        assert loss.to_next_piece
        # |x·move| ≤ ‖x in whitened coordinates‖ · ‖root @ move‖, by Cauchy and Schwarz.
        sizes = column_norms(X) + ~X.any(axis=0)
        squares, axes = np.linalg.eigh((X / sizes).T @ (X / sizes))
        spreads = np.sqrt(np.maximum(squares, 1e-14))
        lengths = np.linalg.norm(X @ (axes / spreads / sizes[:, None]), axis=1) + 1e-300
        distances = np.minimum(loss.to_next_piece(X @ optimum, y, program.delta) / lengths, 1e150)
        rows = cls.of(X[order := distances.argsort()], y[order])
        at = optimum @ rows.X, rows.y, program.delta
        own = (
            (rows.weight * loss.value(*at)).sum(axis=1),
            np.einsum("bpr,br->bp", rows.X, rows.weight * loss.grad(*at)),
            (rows.X * (rows.weight * loss.curvature(*at))[:, None]) @ rows.X.swapaxes(1, 2),
        )
        sums = (np.concatenate([0 * all_[:1], all_[::-1]]).cumsum(axis=0)[::-1] for all_ in own)
        rest = Expansion(np.tile(optimum, (len(rows.y) + 1, 1)), *map(np.ascontiguousarray, sums))
        pieces = Pieces((axes * spreads).T * sizes, in_blocks(distances[order])[:, 0], rest)
        return rows._replace(pieces=pieces), order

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
        elif self.pieces:
            count, rest = self.pieces.split(theta)

            def add(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
                value, grad = share(*_at(blocks, index))
                return sums[0] + value, sums[1] + grad

            value, grad = lax.fori_loop(0, count, add, rest.value_and_gradient(theta))
        else:
            values, grads = lax.map(lambda block: share(*block), blocks)
            value, grad = values.sum(), grads.sum(axis=0)
        return (value, grad) if self.tilt is None else (value + self.tilt @ theta, grad + self.tilt)


def _at(stacked: Any, index: Array) -> Any:
    return jax.tree.map(lambda all_: lax.dynamic_index_in_dim(all_, index, keepdims=False), stacked)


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
    if rows.near is None or rows.reach is None or rows.pieces:
        return over_rows(theta)
    is_far = most_of_any_trial(~(rows.reach @ magnitude(theta - rows.near.point) <= 1))
    return lax.cond(is_far, over_rows, rows.near.value_and_gradient, theta)
