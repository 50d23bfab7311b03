"""Polishing a least-squares solution until only the rounding of the data itself is left."""

from dataclasses import replace

import numpy as np

from descentlab.models.solvers.factor import Blocks, Factor
from descentlab.models.solvers.least_squares import Solution
from descentlab.support.types import Floats

MAX_ROUNDS = 6
#: Tables of up to this many numbers are always refined, and none with more than the second.
ALWAYS, NEVER = 2_000, 3_000_000
#: In between, those whose unit-length columns are at least this ill-conditioned.
WORTHWHILE_CONDITION = 300
PIECE_SIZE = 2**14


def refined(solution: Solution, factor: Factor, blocks: Blocks, intercept: bool) -> Solution:
    """Take Newton steps, with the gradient Xᵀ(y − Xθ) worked out to twice the usual precision."""
    kept, inverse = solution.structure.kept, solution.inverse
    size = factor.count * (len(kept) + 2)
    if inverse is None or size > NEVER:
        return solution
    lengths = np.sqrt(factor.count) * factor.magnitude[kept]
    if size > ALWAYS and np.abs(inverse * lengths[:, None]).max(initial=0) < WORTHWHILE_CONDITION:
        return solution

    mean = factor.mean[kept] * intercept
    theta = np.append(solution.intercept, solution.weights[kept])
    remainder, last_size = np.zeros_like(theta), np.inf
    for _ in range(MAX_ROUNDS):
        with np.errstate(all="ignore"):
            grad = _downhill(blocks, kept, mean, (theta, remainder))
            whitened = inverse.T @ grad[1:]
            step_size = np.hypot(np.linalg.norm(whitened), intercept * grad[0] / factor.count**0.5)
        if not step_size < last_size / 2:
            break
        change = inverse @ whitened
        step = np.append(intercept * (grad[0] / factor.count - mean @ change), change)
        (theta, remainder), last_size = exact_sum(theta, remainder + step), step_size
        if (np.abs(step) <= 1e-16 * np.abs(theta)).all():
            break
    weights = solution.weights.copy()
    weights[kept] = theta[1:]
    return replace(solution, intercept=float(theta[0]), weights=weights)


def _downhill(
    blocks: Blocks, kept: np.ndarray, mean: Floats, theta: tuple[Floats, Floats]
) -> Floats:
    """Σr, then (X − mean)ᵀr, for the residuals r = y − Xθ."""
    minus_theta = np.append(-theta[0], 1), np.append(-theta[1], 0)
    total: Floats = np.zeros(len(kept) + 1)
    error = total
    length = max(PIECE_SIZE // (len(kept) + 2), 64)
    for X, y in blocks():
        for first in range(0, len(y), length):
            part = slice(first, first + length)
            rows = np.column_stack([np.ones(len(y[part])), X[part, kept], y[part]])
            high, low = weighted_sum(rows[:, :-1], weighted_sum(rows.T, minus_theta))
            total, rounding = exact_sum(total, high)
            error = error + rounding + low
    centred = weighted_sum(
        np.array([total[1:], error[1:], -mean]),
        (np.array([1, 1, total[0]]), np.array([0, 0, error[0]])),
    )
    return np.append(total[0] + error[0], centred[0])


#: A value as (rounded, the error of that rounding).
Pair = tuple[Floats, Floats]


def exact_sum(a: Floats, b: Floats) -> Pair:
    """Knuth's two-sum."""
    total = a + b
    part_of_b = total - a
    return total, (a - (total - part_of_b)) + (b - part_of_b)


def exact_product(a: Floats, b: Floats) -> Pair:
    """Dekker's product: halves of 26 bits multiply without rounding."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(a: Floats) -> Pair:
    spread = (2**27 + 1) * a
    high = spread - (spread - a)
    return high, a - high


def weighted_sum(rows: Floats, weights: Pair) -> Pair:
    """Σ weights[i] · rows[i], added pairwise with every rounding error carried along."""
    terms, errors = exact_product(rows, weights[0][:, None])
    error = errors.sum(axis=0) + weights[1] @ rows
    while len(terms) > 1:
        half = len(terms) // 2
        sums, errors = exact_sum(terms[:half], terms[half : 2 * half])
        terms, error = np.concatenate([sums, terms[2 * half :]]), error + errors.sum(axis=0)
    return exact_sum(terms[0], error)
