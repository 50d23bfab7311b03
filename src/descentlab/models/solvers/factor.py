"""A tall table reduced to a few rows with the same sums of squares and products.

If [X | y] = QR then ‖Xθ − y‖ = ‖R[θ, −1]‖ for every θ, so R can stand in for the table in
anything that depends on squared errors alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from descentlab.support.parallel import checkpoint, core_count, in_parallel
from descentlab.support.types import EPSILON, Floats, Mask

#: Returns the table afresh, as (X, y) a block of rows at a time.
Blocks = Callable[[], Iterable[tuple[Floats, Floats]]]

#: Under this many multiplications, Householder QR is as quick as anything.
SMALL_WORK = 5e7
#: A piece of this many numbers stays in the processor's cache between its passes.
PIECE_SIZE = 2**16
#: XᵀX is trusted while it loses no more than three digits.
LARGEST_GRAM_CONDITION = 1e3
#: A closer fit than this has its residuals summed, rather than found by subtraction.
SMALLEST_UNEXPLAINED = 1e-5
THREADED_SIZE = 2e7


@dataclass(frozen=True, eq=False)
class Factor:
    """All that squared errors can tell of the table [X | y]."""

    count: int
    mean: Floats
    #: Rows with the same products as the centred table: triangular, unless the table is wide.
    centred: Floats

    @classmethod
    def unknown(cls, count: int, width: int) -> "Factor":
        """For a model that was saved without its factor. What depends on that comes out as NaN."""
        return cls(count, np.full(width, np.nan), np.full((1, width), np.nan))

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.mean[-1])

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

    def rows(self, intercept: bool) -> Floats:
        """What the weights are fitted to: an intercept takes the means away."""
        return self.centred if intercept else self.uncentred()

    def of_columns(self, columns: Sequence[int]) -> "Factor":
        return Factor(self.count, self.mean[columns], compressed(self.centred[:, columns]))

    def merged(self, other: "Factor") -> "Factor":
        """The factor of both tables' rows together."""
        count = self.count + other.count
        difference = other.mean - self.mean
        between = np.sqrt(self.count * other.count / count) * difference
        rows = np.vstack([self.centred, other.centred, between])
        return Factor(count, self.mean + difference * (other.count / count), compressed(rows))


def column_norms(rows: Floats) -> Floats:
    """Euclidean norms that neither overflow nor underflow."""
    if rows.size < 2000:
        return np.asarray(np.hypot.reduce(rows, axis=0, initial=0.0))
    largest = np.abs(rows).max(axis=0)
    with np.errstate(invalid="ignore"):
        scaled = rows / np.where(largest > 0, largest, 1)
    return largest * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))


def qr_r(rows: Floats) -> Floats:
    """R of the rows' QR factorisation."""
    R = np.linalg.qr(rows, mode="raw")[0].T[: rows.shape[1]]
    return np.ascontiguousarray(np.where(below_diagonal(*R.shape), 0, R))


@lru_cache(maxsize=2)
def below_diagonal(rows: int, columns: int) -> Mask:
    """Kept, since making it takes as long as the rest of a small factorisation."""
    return np.tri(rows, columns, -1, bool)


def compressed(rows: Floats) -> Floats:
    """The rows' triangle, or the rows themselves where that would be no smaller."""
    return qr_r(rows) if len(rows) >= rows.shape[1] else rows


def factorise(blocks: Blocks, count: int) -> Factor:
    """Reduce a table of `count` rows by the quickest route that loses no digits that matter.

    Values that are not finite come out in the factor's mean.
    """
    X, y = next(iter(blocks()))
    with np.errstate(all="ignore"):
        width = X.shape[1] + 2
        is_tall = count * width > THREADED_SIZE and count > 32 * width
        pieces = _Pieces(blocks, _origin(X, y), min(core_count(), 4) if is_tall else 1)
        if count < width:
            rows = np.vstack([piece[:, 1:].copy() for piece in pieces.share()])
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
    workers: int

    def share(self, worker: int = 0, workers: int = 1) -> Iterator[Floats]:
        """One worker's part of the pieces."""
        width = len(self.origin) + 1
        length = max(PIECE_SIZE // width, 8 * width)
        buffer, turn = np.ones((0, width)), 0
        for X, y in self.blocks():
            if len(buffer) < min(length, len(y)):
                order: Literal["C", "F"] = "F" if X.strides[0] < X.strides[1] else "C"
                buffer = np.ones((min(length, len(y)), width), order=order)
            for first in range(0, len(y), length):
                turn += 1
                if turn % workers != worker:
                    continue
                checkpoint()
                rows = slice(first, first + length)
                piece = buffer[: len(y[rows])]
                np.subtract(X[rows], self.origin[:-1], out=piece[:, 1:-1])
                np.subtract(y[rows], self.origin[-1], out=piece[:, -1])
                yield piece

    def mapped(self, reduce: Callable[[Iterator[Floats]], Any]) -> list[Any]:
        """`reduce` of each worker's share."""
        if self.workers == 1:
            return [reduce(self.share())]
        from threadpoolctl import threadpool_limits

        def work(worker: int) -> Any:
            with np.errstate(all="ignore"):
                return reduce(self.share(worker, self.workers))

        # Whole pieces side by side are quicker than BLAS's own threads within each.
        with threadpool_limits(1, "blas"):
            return in_parallel(work, range(self.workers))

    def summed(self, function: Callable[[Floats], Any]) -> Any:
        return sum(self.mapped(lambda share: sum(map(function, share))))


def _by_householder(pieces: _Pieces) -> Floats:
    def reduce(share: Iterator[Floats]) -> Floats:
        R: Floats = np.zeros((0, len(pieces.origin) + 1))
        for piece in share:
            R = qr_r(np.concatenate([R, piece]) if len(R) else piece)
        return R

    parts = pieces.mapped(reduce)
    return parts[0] if len(parts) == 1 else qr_r(np.concatenate(parts))


def _by_cholesky(pieces: _Pieces) -> Floats | None:
    """R from the products of the columns, or None where that cannot be trusted.

    One pass is enough for well-conditioned columns. Otherwise its R is only rough, but dividing it
    out of the rows leaves well-conditioned ones, and a second pass finishes the job (CholeskyQR2).
    """
    gram = pieces.summed(lambda piece: piece.T @ piece)
    norms = np.sqrt(gram.diagonal())
    is_live = norms > 0
    if not (np.isfinite(gram).all() and norms[is_live].min() > 1e-140 and is_live[-1]):
        return None
    if not is_live.all() and pieces.summed(lambda piece: np.abs(piece[:, ~is_live]).sum()):
        return None  # too small to square, rather than constant
    live, norms = np.ix_(is_live, is_live), norms[is_live]
    unit = gram[live] / np.outer(norms, norms)
    nudge = 100 * len(unit) * EPSILON * np.eye(len(unit))
    R = np.zeros_like(gram)
    if _is_well_conditioned(unit[:-1, :-1]):
        top = np.linalg.cholesky(unit[:-1, :-1], upper=True)
        along = np.linalg.solve(top.T, unit[:-1, -1])
        R[live] = np.block([[top, along[:, None]], [0 * along, 0]]) * norms
        unexplained = 1 - along @ along
        if unexplained < SMALLEST_UNEXPLAINED:
            theta = np.zeros(len(R))
            theta[is_live] = np.append(np.linalg.solve(top, along), -1) / norms
            unexplained = pieces.summed(lambda piece: ((piece @ theta) ** 2).sum())
        R[-1, -1] = np.sqrt(unexplained) * norms[-1]
        return R

    rough = np.eye(len(R))
    rough[live] = np.linalg.cholesky(unit + nudge, upper=True) * norms
    inverse = np.linalg.inv(rough)
    gram = pieces.summed(lambda piece: (rows := piece @ inverse).T @ rows)[live]
    if not _is_well_conditioned(gram):
        return None
    R[live] = np.linalg.cholesky(gram, upper=True) @ rough[live]
    return R


def _is_well_conditioned(gram: Floats) -> bool:
    eigenvalues = np.linalg.eigvalsh(gram)
    return bool(eigenvalues[0] * LARGEST_GRAM_CONDITION > eigenvalues[-1])


def mean_squared_error(factor: Factor, level: float, weights: Floats) -> float:
    """That of the model with these weights, and this prediction at the mean of the features."""
    with np.errstate(over="ignore", invalid="ignore"):
        spread = factor.centred[:, :-1] @ weights - factor.centred[:, -1]
        bias = level - factor.mean[-1]
        return float(spread @ spread / factor.count + bias**2)
