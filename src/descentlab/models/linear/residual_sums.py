"""One pass over the rows, for all that the checks of a least-squares fit need."""

from typing import Any, NamedTuple

import numpy as np

from descentlab.models.common.scaling import wild_rows
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.regression import Regression
from descentlab.support.types import Floats, Integers, Mask

#: Cook's distance from which one row moves the fit enough to be worth a look.
INFLUENTIAL = 0.5
MAX_SHOWN = 3000
PIECE_SIZE = 2**18
#: Closer than this to a leverage of 1, Cook's distance is too large to compute.
LEAST_SLACK = 1e-13
#: With this many rows for each squared parameter, X's order no longer bears on Durbin–Watson.
MANY_ROWS = 1000


class DrawnRows(NamedTuple):
    """A spread of rows for the figures, the most influential among them."""

    #: Their numbers in the source.
    row: Integers
    fitted: Floats
    residual: Floats
    previous_residual: Floats
    leverage: Floats
    influence: Floats


class Sums(NamedTuple):
    #: The products of the columns (1, e, e², ŷ², ŷ³): with each other, and of their parts in X.
    gram: Floats
    explained: Floats
    squared_steps: float
    influential: int
    #: tr(QᵀAQ), tr(QᵀA²Q) and tr((QᵀAQ)²), for an orthonormal basis Q of X and eᵀAe = Σ(Δe)².
    traces: Floats


class _Basis:
    """Each row of an orthonormal basis of the centred features, in two parts at right angles.

    The first is a few numbers. The second, for categories with many levels, is a sum of one long
    row for each category, so its products are looked up, at no cost by the number of levels.
    """

    def __init__(self, problem: Regression, weights: Floats) -> None:
        self._encoding, solution = problem.encoding, problem.solution
        assert solution.inverse is not None
        is_sparse, mean = problem.encoding.is_sparse, problem.factor.mean[:-1]
        mean = mean * problem.encoding.intercept
        inverse = np.zeros((len(mean), solution.structure.rank))
        inverse[solution.structure.kept] = solution.inverse
        # The last level, all zeros, is the one that has no feature.
        dense = inverse[~is_sparse]
        levels = np.vstack([inverse[is_sparse], np.zeros(len(inverse.T))])
        along = levels
        self.products = np.zeros((1, 1))
        if problem.encoding.has_sparse:
            span = np.linalg.qr(np.vstack([dense, mean[is_sparse] @ levels[:-1]]).T)[0]
            dense, along = dense @ span, levels @ span
            levels -= along @ span.T
            self.products = levels @ levels.T
        self.width, self._centre = dense.shape[1], mean[~is_sparse, None]
        self._dense = np.column_stack([dense, weights[~is_sparse]]).T.copy()
        self._levels = np.column_stack([along, np.append(weights[is_sparse], 0)])
        self._offset = mean[is_sparse] @ self._levels[:-1]

    def of(self, values: Floats) -> tuple[Floats, Integers, Floats, Floats]:
        """(first parts as columns, levels of the second, squared lengths, centred predictions)"""
        encoding = self._encoding
        mapped = self._dense @ (encoding.expand(values, leaves_sparse_out=True).T - self._centre)
        ones, lengths = encoding.sparse_ones(values), np.zeros(len(values))
        if encoding.has_sparse:
            mapped += (self._levels[ones].sum(axis=1) - self._offset).T
            lengths = self.products[ones[:, :, None], ones[:, None, :]].sum(axis=(1, 2))
        rows = mapped[:-1]
        return rows, ones, lengths + np.einsum("ij,ij->j", rows, rows), mapped[-1]


class _Differences:
    """Sums over the differences Δq of neighbouring rows of the basis, for `Sums.traces`."""

    def __init__(self, width: int) -> None:
        self._last, self._steps, self._lagged = np.zeros((width, 0)), np.zeros((width, width)), 0.0

    def add(self, rows: Floats) -> None:
        joined = np.hstack([self._last, rows])
        changes = np.diff(joined)
        own = changes[:, max(self._last.shape[1] - 1, 0) :]
        self._steps += own @ own.T
        self._lagged += np.einsum("ij,ij", changes[:, 1:], changes[:, :-1])
        self._last = joined[:, -2:]

    def traces(self) -> Floats:
        first = self._steps.trace()
        return np.array([first, 2 * (first - self._lagged), (self._steps**2).sum()])


def sums_of(problem: Regression, model: LinearModel) -> tuple[Sums, DrawnRows]:
    m = problem.n_rows
    has_intercept = problem.encoding.intercept
    basis = _Basis(problem, model.weights)
    noise = np.sqrt(2 * model.cost * m / (m - problem.rank))
    middle = problem.factor.mean[-1] * has_intercept
    size = (problem.factor.spread if has_intercept else problem.factor.magnitude)[-1]
    needs_traces = m < MANY_ROWS * problem.rank**2
    gram, with_basis, with_levels = (
        np.zeros((n, 5)) for n in (5, basis.width, len(basis.products))
    )
    residuals, differences, levels = _Residuals(m, problem.rank), _Differences(basis.width), []
    for values, y in problem.dataset.pieces(
        max(PIECE_SIZE // (basis.width + 1), 4 * basis.width, 64)
    ):
        rows, ones, lengths, part = basis.of(values)
        e, f = (y - middle - part) / noise, part / size
        columns = np.array([np.ones(len(y)), e, e * e, f * f, f * f * f])
        gram += columns @ columns.T
        with_basis += rows @ columns.T
        for level in ones.T:
            np.add.at(with_levels, level, columns.T)
        leverage = lengths + has_intercept / m
        # A row that has a parameter to itself is fitted exactly, whatever it holds, and sways no
        # other. A wild one is fitted exactly too, by swaying them all.
        if (is_apart := leverage > 1 - 1e-9).any():
            is_apart[is_apart] = ~wild_rows(values[is_apart], problem.sample()[0])
        residuals.add(part, e, leverage, is_apart)
        if needs_traces:
            differences.add(rows)
            levels.append(ones)

    explained = with_basis.T @ with_basis + with_levels.T @ basis.products @ with_levels
    explained += has_intercept * np.outer(gram[0], gram[0]) / m
    traces = differences.traces() if needs_traces else problem.rank * np.array([2.0, 6.0, 4.0])
    if needs_traces and problem.encoding.has_sparse:
        traces += _level_traces(np.vstack(levels), basis.products, problem.rank - basis.width)
    used, part, e, previous, *others = map(np.concatenate, zip(*residuals.shown, strict=True))
    numbers = problem.dataset.numbering.numbers()[used]
    shown = DrawnRows(numbers, part + middle, e * noise, previous * noise, *others)
    return Sums(gram, explained, residuals.squared_steps, residuals.influential, traces), shown


class _Residuals:
    """Follows the standardised residuals in order, and keeps some of the rows for drawing."""

    def __init__(self, count: int, rank: int) -> None:
        self._share, self._rank = MAX_SHOWN / count, rank
        self._draw, self._first = np.random.default_rng(0).random, 0
        self._previous, self._largest = np.nan, -1.0
        self.squared_steps, self.influential = 0.0, 0
        self.shown: list[tuple[np.ndarray, ...]] = []

    def add(self, part: Floats, e: Floats, leverage: Floats, is_apart: Mask) -> None:
        before = np.append(self._previous, e[:-1])
        steps = (e - before)[int(not self._first) :]
        self.squared_steps += float((steps * steps).sum())
        slack = np.where(is_apart, np.inf, (1 - leverage).clip(LEAST_SLACK))
        influence = np.where(
            slack > LEAST_SLACK, e * e * leverage / (self._rank * slack**2), np.inf
        )
        self.influential += int(np.count_nonzero(is_shown := influence > INFLUENTIAL))
        is_shown |= self._draw(len(e)) < self._share
        if influence.max() > self._largest:
            is_shown[influence.argmax()], self._largest = True, influence.max()
        at = np.flatnonzero(is_shown)
        self.shown.append(
            (self._first + at, *(x[at] for x in (part, e, before, leverage, influence)))
        )
        self._first, self._previous = self._first + len(e), e[-1]


def _level_traces(ones: Integers, products: Floats, rank: int) -> Floats:
    """The second part's share of `Sums.traces`. The third is what a random subspace would give."""
    from scipy import sparse

    from descentlab.models.solvers.indicators import indicator_matrix

    def trace(rows: Any) -> float:
        return float((rows.T @ rows).multiply(products).sum())

    indicators, empty = indicator_matrix(ones, len(products)), sparse.csr_array((1, len(products)))
    changes = indicators[1:] - indicators[:-1]
    bends = sparse.vstack([changes, empty]) - sparse.vstack([empty, changes])
    first, second = trace(changes), trace(bends)
    even = first**2 / max(rank, 1)
    return np.array([first, second, even + (second - even) * rank / len(ones)])
