"""Polishing a least-squares solution until only the rounding of the data itself is left."""

from dataclasses import replace

import numpy as np

from descentlab.maths.compensated import exact_sum, weighted_sum
from descentlab.maths.factor import Blocks, Factor
from descentlab.maths.least_squares import Solution
from descentlab.support.types import Floats

MOST_ROUNDS = 6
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
    for _ in range(MOST_ROUNDS):
        with np.errstate(all="ignore"):
            slope = _downhill(blocks, kept, mean, (theta, remainder))
            whitened = inverse.T @ slope[1:]
            step_size = np.hypot(np.linalg.norm(whitened), intercept * slope[0] / factor.count**0.5)
        if not step_size < last_size / 2:
            break
        change = inverse @ whitened
        step = np.append(intercept * (slope[0] / factor.count - mean @ change), change)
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
