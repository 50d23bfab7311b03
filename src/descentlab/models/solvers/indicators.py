"""The factor of a table with many indicator columns, at a cost that grows with its rows alone.

The indicators' products with each other are counts. The other columns are split into what the
indicators explain, which follows from sums, and a rest that is factorised as usual.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack

from descentlab.models.solvers.factor import Factor, factorise
from descentlab.support.types import Floats, Integers, Mask

#: An indicator is a combination of others if they leave less than this share of its variance.
DEPENDENT_SHARE = 1e-10


def indicator_matrix(ones: Integers, width: int) -> Any:
    """The sparse matrix with a 1 in each row at each of its `ones` but −1."""
    is_one = ones >= 0
    ends = np.append(0, is_one.sum(axis=1).cumsum())
    return sparse.csr_array((np.ones(ends[-1]), ones[is_one], ends), (len(ones), width))


def factorise_with_indicators(
    blocks: Callable[[], Iterable[tuple[Integers, Floats, Floats]]], is_indicator: Mask, count: int
) -> Factor:
    """`blocks` gives (which indicators are 1, the other features, y), a block at a time."""
    width = int(is_indicator.sum())
    others = factorise(lambda: ((X, y) for _, X, y in blocks()), count)
    products: Any = sum((S := indicator_matrix(ones, width)).T @ S for ones, _, _ in blocks())
    mean = products.diagonal() / count
    kept, R, combinations = _independent(products.toarray() - np.outer(count * mean, mean))
    explained = np.zeros((width, len(others.mean)))

    def rests() -> Iterator[tuple[Any, Floats]]:
        for ones, X, y in blocks():
            S = indicator_matrix(ones, width)
            yield S, np.column_stack([X, y]) - others.mean - (S @ explained - mean @ explained)

    with np.errstate(all="ignore"):
        for _ in range(2):  # the second pass wins back the digits that the products lose
            sums: Any = sum(S.T @ rest - np.outer(mean, rest.sum(axis=0)) for S, rest in rests())
            explained[kept] += cho_solve((R, False), sums[kept], check_finite=False)
        unexplained = factorise(lambda: ((r[:, :-1], r[:, -1]) for _, r in rests()), count).centred

    is_indicator = np.append(is_indicator, False)
    indicators, means = np.flatnonzero(is_indicator), np.empty(len(is_indicator))
    means[is_indicator], means[~is_indicator] = mean, others.mean
    rows = np.zeros((len(means), len(means)), order="F")
    top = rows[: len(kept)]
    top[:, indicators[kept]], top[:, np.delete(indicators, kept)] = R, R @ combinations
    top[:, ~is_indicator] = R @ explained[kept]
    rows[len(kept) : len(kept) + len(unexplained), ~is_indicator] = unexplained
    return Factor(count, means, np.triu(lapack.dgeqrt(min(64, len(rows)), rows, True)[0]))


def _independent(gram: Floats) -> tuple[Integers, Floats, Floats]:
    """Some columns that make all the rest, their Cholesky factor, and how they make the rest."""
    norms = np.sqrt(gram.diagonal().clip(1e-3))
    U, order, rank, _ = lapack.dpstrf((gram / norms / norms[:, None]).T, DEPENDENT_SHARE)
    kept = order[:rank] - 1
    R = np.triu(U[:rank, :rank]) * norms[kept]
    combinations = cho_solve((R, False), gram[np.ix_(kept, np.sort(order[rank:] - 1))])
    # Indicators add up in whole numbers. Rounding left here would hide that they are collinear.
    whole = combinations.round()
    return kept, R, np.where(np.abs(combinations - whole) < 1e-6, whole, combinations)
