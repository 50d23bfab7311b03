"""The loss over a whole table, in the forms that run fastest under JAX."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import lax

from descentlab.maths.losses import LOSSES, Loss, magnitude
from descentlab.models.linear.expansions import Expansion, Pieces, Quartic, item_of, whitened
from descentlab.models.solvers.program import ConvexProgram
from descentlab.problems.task import most_of_any_trial
from descentlab.support.types import Array, Floats, Integers

#: The scores of this many rows, for a block of trials, stay in the processor's cache.
BLOCK_ROWS = 2048
#: While no score has moved further than this, what a parabola leaves out is under float64's
#: rounding: it is of the order of this number's square.
EXACT_REACH = 1e-8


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
    #: For a surrogate: what is added to the scores, and to the gradient.
    offset: Array | None = None
    tilt: Array | None = None
    #: On a tall table, one of two ways to go further from `near.point`.
    pieces: Pieces | None = None
    quartic: Quartic | None = None

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "RowBlocks":
        return cls(in_blocks(X).swapaxes(1, 2).copy(), in_blocks(y), _shares(len(y)))

    @classmethod
    def by_piece(cls, program: ConvexProgram, optimum: Floats) -> tuple["RowBlocks", Integers]:
        """With their `pieces`; and the order that the rows are in."""
        loss, X, y = LOSSES[program.loss], program.X, program.y
        assert loss.to_next_piece
        # |x·move| ≤ ‖x in whitened coordinates‖ · ‖root @ move‖, by Cauchy and Schwarz.
        white, root = whitened(X)
        lengths = np.linalg.norm(white, axis=1) + 1e-300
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
        pieces = Pieces(root, in_blocks(distances[order])[:, 0], rest)
        return rows._replace(pieces=pieces), order

    def with_expansion(self, near: Expansion, delta: float | None) -> "RowBlocks":
        largest = np.maximum(self.X.max(axis=(0, 2)), -self.X.min(axis=(0, 2)))
        return self._replace(near=near, reach=largest / (EXACT_REACH * (delta or 1.0)))

    def value_and_gradient(self, loss: Loss, theta: Array, delta: Array) -> tuple[Array, Array]:
        def share(X: Array, y: Array, weight: Array, offset: Array | None) -> tuple[Array, Array]:
            scores = theta @ X if offset is None else theta @ X + offset
            value, grads = loss.value(scores, y, delta) @ weight, loss.grad(scores, y, delta)
            # A table of one block has no padding, so its rows weigh the same: one pass is saved.
            is_even = len(self.y) == 1 and offset is None
            return value, X @ grads / len(y) if is_even else X @ (weight * grads)

        blocks = self.X, self.y, self.weight, self.offset
        if len(self.y) == 1:
            value, grad = share(*jax.tree.map(lambda all_: all_[0], blocks))
        elif self.pieces:
            count, rest = self.pieces.split(theta)

            def add(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
                value, grad = share(*item_of(blocks, index))
                return sums[0] + value, sums[1] + grad

            value, grad = lax.fori_loop(0, count, add, rest.value_and_gradient(theta))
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
type RowForm = tuple[Array, Array] | RowBlocks | Expansion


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
    if quartic := rows.quartic:
        is_far = most_of_any_trial(~quartic.holds(theta - rows.near.point))
        return lax.cond(is_far, over_rows, partial(quartic.value_and_gradient, rows.near), theta)
    is_far = most_of_any_trial(~(rows.reach @ magnitude(theta - rows.near.point) <= 1))
    return lax.cond(is_far, over_rows, rows.near.value_and_gradient, theta)
