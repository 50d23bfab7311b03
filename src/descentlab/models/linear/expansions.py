"""Forms of the mean loss near the optimum that are exact to rounding, and read few rows or none."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from descentlab.maths.losses import LOSSES
from descentlab.models.solvers.factor import column_norms
from descentlab.models.solvers.program import ConvexProgram
from descentlab.problems.task import most_of_any_trial
from descentlab.support.types import Array, Floats

#: While the scores' moves have a 4-norm under this, what a quartic leaves out of the gradient is
#: under float64's rounding: it is about this number to the fourth, over 200.
QUARTIC_REACH = 4e-4
#: The loss's third and fourth derivatives come from its curvature at scores this far apart.
SPACING = 3e-3
#: Products of pairs of features are made for this many rows at a time.
PIECE_ROWS = 4096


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
        return count, item_of(self.rest, count)


class Quartic(NamedTuple):
    """A smooth loss's terms of third and fourth order, in z = root @ (θ − optimum) and z ⊗ z."""

    root: Array
    third: Array
    fourth: Array
    #: The same as `fourth` for the scores themselves, which says how far they have moved.
    moments: Array

    @classmethod
    def of(cls, program: ConvexProgram, optimum: Floats) -> "Quartic":
        (rows, root), scores = whitened(program.X), program.X @ optimum
        curvatures = np.array(
            [
                LOSSES[program.loss].curvature(scores + k * SPACING, program.y, program.delta)
                for k in range(-2, 3)
            ]
        )
        third = np.array([1, -8, 0, 8, -1]) / (12 * SPACING) @ curvatures
        fourth = np.array([-1, 16, -30, 16, -1]) / (12 * SPACING**2) @ curvatures
        size = rows.shape[1]
        sums = np.zeros((size + 2 * size**2, size**2))
        for first in range(0, len(rows), PIECE_ROWS):
            own = rows[part := slice(first, first + PIECE_ROWS)]
            pairs = (own[:, :, None] * own[:, None]).reshape(len(own), -1)
            sums += np.vstack(
                [own.T * third[part] @ pairs, pairs.T * fourth[part] @ pairs, pairs.T @ pairs]
            )
        return cls(root, *np.split(sums / len(rows), [size, size + size**2]))

    def holds(self, move: Array) -> Array:
        pairs = _pairs(self.root @ move)
        return pairs @ self.moments @ pairs <= QUARTIC_REACH**4

    def value_and_gradient(self, near: Expansion, theta: Array) -> tuple[Array, Array]:
        (value, grad), z = near.value_and_gradient(theta), self.root @ (theta - near.point)
        cubic = self.third @ _pairs(z) / 2
        quartic = (self.fourth @ _pairs(z)).reshape(len(z), -1) @ z / 6
        return value + z @ (cubic / 3 + quartic / 4), grad + (cubic + quartic) @ self.root


def _pairs(z: Array) -> Array:
    return (z[:, None] * z[None]).ravel()


def whitened(X: Floats) -> tuple[Floats, Floats]:
    """(rows, root), where X = rows @ root and the rows' columns are uncorrelated and of size 1."""
    sizes = (column_norms(X) + ~X.any(axis=0)) / np.sqrt(len(X))
    scaled = X / sizes
    squares, axes = np.linalg.eigh(scaled.T @ scaled / len(X))
    spreads = np.sqrt(np.maximum(squares, 1e-14))
    return scaled @ (axes / spreads), (axes * spreads).T * sizes


def item_of(stacked: Any, index: Array) -> Any:
    return jax.tree.map(lambda all_: lax.dynamic_index_in_dim(all_, index, keepdims=False), stacked)
