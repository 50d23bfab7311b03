"""One pass over the rows, for all that the checks of a least-squares fit need."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from descentlab.maths.factor import PIECE_SIZE
from descentlab.problems.model import Model
from descentlab.problems.regression import Regression
from descentlab.support.types import Floats, Integers

#: Cook's distance from which one row moves the fit enough to be worth a look.
INFLUENTIAL = 0.5
MOST_SHOWN = 3000
#: With this many rows for each squared parameter, X's order no longer bears on Durbin–Watson.
MANY_ROWS = 1000


class Shown(NamedTuple):
    """A spread of rows for the figures, the most influential among them."""

    #: Their numbers in the source.
    row: Integers
    fitted: Floats
    residual: Floats
    previous_residual: Floats
    leverage: Floats
    influence: Floats


@dataclass
class Sums:
    #: The products of the columns (1, e, e², ŷ², ŷ³): with each other, and of their parts in X.
    gram: Floats = field(default_factory=lambda: np.zeros((5, 5)))
    explained: Floats = field(default_factory=lambda: np.zeros((5, 5)))
    squared_steps: float = 0.0
    influential: int = 0
    #: tr(QᵀAQ), tr(QᵀA²Q) and tr((QᵀAQ)²), for an orthonormal basis Q of X and eᵀAe = Σ(Δe)².
    traces: Floats = field(default_factory=lambda: np.zeros(3))


class _Basis:
    """Each row of an orthonormal basis of the centred features, in two parts at right angles.

    The first is a few numbers. The second, for categories with many levels, is a sum of one long
    row for each category, so its products are looked up, at no cost by the number of levels.
    """

    def __init__(self, problem: Regression) -> None:
        encoding, solution = problem.encoding, problem.solution
        assert solution.inverse is not None
        is_sparse, mean = encoding.is_sparse, problem.factor.mean[:-1] * encoding.intercept
        inverse = np.zeros((encoding.width, solution.structure.rank))
        inverse[solution.structure.kept] = solution.inverse
        self.centre, self.dense = mean[~is_sparse], inverse[~is_sparse]
        if encoding.has_sparse:
            # The last row, of zeros, is for the level that has no feature.
            levels = np.vstack([inverse[is_sparse], 0 * inverse[0]])
            offset = -mean[is_sparse] @ levels[:-1]
            span = np.linalg.qr(np.vstack([self.dense, offset]).T)[0]
            self.dense, self.offset, self.along = self.dense @ span, offset @ span, levels @ span
            levels -= self.along @ span.T
            self.products = levels @ levels.T


def sums_of(problem: Regression, model: Model) -> tuple[Sums, Shown]:
    m, encoding, has_intercept = problem.n_rows, problem.encoding, problem.encoding.intercept
    basis, sums, parts = _Basis(problem), Sums(), []
    noise = np.sqrt(2 * model.cost * m / (m - problem.rank))
    middle = problem.factor.mean[-1] * has_intercept
    size = (problem.factor.spread if has_intercept else problem.factor.magnitude)[-1]
    width, is_sparse = basis.dense.shape[1], encoding.is_sparse
    to_basis = np.column_stack([basis.dense, model.weights[~is_sparse]]).T.copy()
    level_weights = np.append(model.weights[is_sparse], 0)
    level_offset = problem.factor.mean[:-1][is_sparse] @ level_weights[:-1] * has_intercept
    with_basis, steps, lagged = np.zeros((5, width)), np.zeros((width, width)), 0.0
    needs_traces, last_rows = m < MANY_ROWS * problem.rank**2, np.zeros((width, 0))
    every_one, with_levels = [], np.zeros((5, is_sparse.sum() + 1))
    draw, first, previous, largest = np.random.default_rng(0).random, 0, np.nan, -1.0
    for values, y in problem.dataset.pieces(max(2 * PIECE_SIZE // (width + 1), 4 * width, 64)):
        mapped = to_basis @ (encoding.expand(values, leaves_sparse_out=True) - basis.centre).T
        rows, part, leverage = mapped[:-1], mapped[-1], np.full(len(y), has_intercept / m)
        if encoding.has_sparse:
            every_one.append(ones := encoding.sparse_ones(values))
            rows += (basis.along[ones].sum(axis=1) + basis.offset).T
            part += level_weights[ones].sum(axis=1) - level_offset
            leverage += basis.products[ones[:, :, None], ones[:, None, :]].sum(axis=(1, 2))
        leverage += np.einsum("ij,ij->j", rows, rows)
        e, f = (y - middle - part) / noise, part / size
        columns = np.array([np.ones(len(y)), e, e * e, f * f, f * f * f])
        sums.gram += columns @ columns.T
        with_basis += columns @ rows.T
        for level in ones.T if encoding.has_sparse else ():
            np.add.at(with_levels.T, level, columns.T)
        if needs_traces:
            changes = np.diff(np.hstack([last_rows, rows]))
            fresh = changes[:, max(last_rows.shape[1] - 1, 0) :]
            steps += fresh @ fresh.T
            lagged += np.einsum("ij,ij", changes[:, 1:], changes[:, :-1])
            last_rows = np.hstack([last_rows, rows[:, -2:]])[:, -2:]
        before = np.append(previous, e[:-1])
        sums.squared_steps += np.nansum((e - before) ** 2)
        # A row that has a parameter to itself is fitted exactly, whatever it holds.
        slack = np.where(leverage < 1 - 1e-9, 1 - leverage, np.inf)
        influence = e * e * leverage / (problem.rank * slack**2)
        sums.influential += int((influence > INFLUENTIAL).sum())
        is_shown = (draw(len(y)) < MOST_SHOWN / m) | (influence > INFLUENTIAL)
        if influence.max() > largest:
            is_shown[influence.argmax()], largest = True, influence.max()
        at = np.flatnonzero(is_shown)
        shown = part[at] + middle, e[at] * noise, before[at] * noise, leverage[at], influence[at]
        parts.append((first + at, *shown))
        first, previous = first + len(y), e[-1]

    sums.explained = (
        with_basis @ with_basis.T + has_intercept * np.outer(sums.gram[0], sums.gram[0]) / m
    )
    sums.traces = np.array([steps.trace(), 2 * (steps.trace() - lagged), (steps**2).sum()])
    if encoding.has_sparse:
        sums.explained += with_levels @ basis.products @ with_levels.T
        sums.traces += _level_traces(np.vstack(every_one), basis.products, problem.rank - width)
    if not needs_traces:
        sums.traces = problem.solution.structure.rank * np.array([2.0, 6.0, 4.0])
    used, *others = map(np.concatenate, zip(*parts, strict=True))
    return sums, Shown(problem.dataset.numbering.numbers()[used], *others)


def _level_traces(ones: Integers, products: Floats, rank: int) -> Floats:
    """The second part's share of `Sums.traces`. The third is what a random subspace would give."""
    from scipy import sparse

    from descentlab.maths.indicators import indicator_matrix

    def trace(rows: Any) -> float:
        return float((rows.T @ rows).multiply(products).sum())

    indicators, empty = indicator_matrix(ones, len(products)), sparse.csr_array((1, len(products)))
    changes = indicators[1:] - indicators[:-1]
    bends = sparse.vstack([changes, empty]) - sparse.vstack([empty, changes])
    first, second = trace(changes), trace(bends)
    even = first**2 / max(rank, 1)
    return np.array([first, second, even + (second - even) * rank / len(ones)])
