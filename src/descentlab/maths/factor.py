"""A tall table reduced to a few rows with the same sums of squares and products.

If [X | y] = QR then ‖Xθ − y‖ = ‖R[θ, −1]‖ for every θ, so R can stand in for the table in
anything that depends on squared errors alone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from descentlab.support.types import Floats

#: Returns the table afresh, as (X, y) a block of rows at a time.
Blocks = Callable[[], Iterable[tuple[Floats, Floats]]]

#: Under this many multiplications, Householder QR is as quick as anything.
SMALL_WORK = 5e7
#: A piece of this many numbers stays in the processor's cache between its passes.
PIECE_SIZE = 2**16
#: XᵀX is trusted while it loses no more than three digits.
LARGEST_GRAM_CONDITION = 1e3


@dataclass(frozen=True, eq=False)
class Factor:
    """All that squared errors can tell of the table [X | y]."""

    count: int
    mean: Floats
    #: Rows with the same products as the centred table: triangular, unless the table is wide.
    centred: Floats

    @cached_property
    def spread(self) -> Floats:
        """The population standard deviation of each column."""
        return column_norms(self.centred) / np.sqrt(self.count)

    @cached_property
    def magnitude(self) -> Floats:
        """The root mean square of each column."""
        return np.hypot(self.spread, self.mean)

    def uncentred(self) -> Floats:
        """Rows with the same products as the table itself."""
        return np.vstack([np.sqrt(self.count) * self.mean, self.centred])

    def merged(self, other: "Factor") -> "Factor":
        """The factor of both tables' rows together."""
        count = self.count + other.count
        difference = other.mean - self.mean
        between = np.sqrt(self.count * other.count / count) * difference
        rows = np.vstack([self.centred, other.centred, between])
        return Factor(count, self.mean + difference * (other.count / count), compressed(rows))


def column_norms(rows: Floats) -> Floats:
    """Euclidean norms that neither overflow nor underflow."""
    return np.hypot.reduce(rows, axis=0, initial=0.0)


def triangle(rows: Floats) -> Floats:
    """R of the rows' QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def compressed(rows: Floats) -> Floats:
    """The rows' triangle, or the rows themselves where that would be no smaller."""
    return triangle(rows) if len(rows) >= rows.shape[1] else rows


def factorise(blocks: Blocks, count: int) -> Factor:
    """Reduce a table of `count` rows by the quickest route that loses no digits that matter.

    Values that are not finite come out in the factor's mean.
    """
    X, y = next(iter(blocks()))
    with np.errstate(all="ignore"):
        pieces = _Pieces(blocks, _origin(X, y))
        width = X.shape[1] + 2
        if count < width:
            rows = np.vstack([piece[:, 1:].copy() for piece in pieces])
            offset = rows.mean(axis=0)
            return Factor(count, pieces.origin + offset, rows - offset)
        is_large = count * width**2 > SMALL_WORK and count > 4 * width
        R = _by_cholesky(pieces) if is_large else None
        if R is None:
            R = _by_householder(pieces)
        return Factor(count, pieces.origin + R[0, 1:] / R[0, 0], R[1:, 1:])


def _origin(X: Floats, y: Floats) -> Floats:
    """A point near the mean. A constant column gets its own value, so shifts to exact zeros."""
    head = np.concatenate([X[:64], y[:64, None]], axis=1)
    return head[0] + (head - head[0]).sum(axis=0) / len(head)


@dataclass(frozen=True, eq=False)
class _Pieces:
    """[1 | X − origin | y − origin], a few rows at a time, in one reused buffer."""

    blocks: Blocks
    origin: Floats

    def __iter__(self) -> Iterator[Floats]:
        width = len(self.origin) + 1
        length = max(PIECE_SIZE // width, 8 * width)
        for X, y in self.blocks():
            buffer = np.ones((min(length, len(y)), width))
            for first in range(0, len(y), length):
                rows = slice(first, first + length)
                piece = buffer[: len(y[rows])]
                np.subtract(X[rows], self.origin[:-1], out=piece[:, 1:-1])
                np.subtract(y[rows], self.origin[-1], out=piece[:, -1])
                yield piece


def _by_householder(pieces: _Pieces) -> Floats:
    R = None
    for piece in pieces:
        R = triangle(piece if R is None else np.vstack([R, piece]))
    assert R is not None
    return R


def _by_cholesky(pieces: _Pieces) -> Floats | None:
    """R from the products of the columns, or None where that cannot be trusted."""
    gram = np.asarray(sum(piece.T @ piece for piece in pieces))
    return _trusted_root(gram)


def _trusted_root(gram: Floats) -> Floats | None:
    norms = np.sqrt(gram.diagonal())
    if not (np.isfinite(gram).all() and norms.min() > 1e-140):
        return None
    unit = gram / np.outer(norms, norms)
    curvatures = np.linalg.eigvalsh(unit)
    if curvatures[0] * LARGEST_GRAM_CONDITION < curvatures[-1]:
        return None
    return np.linalg.cholesky(unit, upper=True) * norms
