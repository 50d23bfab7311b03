"""How sure the least-squares coefficients are."""

import numpy as np

from descentlab.maths.factor import Factor, column_norms
from descentlab.maths.least_squares import Solution
from descentlab.support.types import Floats

CONFIDENCE = 0.95


def mean_squared_error(factor: Factor, level: float, weights: Floats) -> float:
    """That of the model with these weights, and this prediction at the mean of the features."""
    with np.errstate(over="ignore", invalid="ignore"):
        spread = factor.centred @ np.append(weights, -1)
        bias = level - factor.mean[-1]
        return float(spread @ spread / factor.count + bias**2)


def standard_errors(factor: Factor, solution: Solution, intercept: bool) -> tuple[Floats, float]:
    """Those of (intercept, weights), NaN where there is none; and how many make the interval."""
    errors = np.full(len(solution.weights) + 1, np.nan)
    kept, inverse = solution.structure.kept, solution.inverse
    freedom = factor.count - len(kept) - intercept
    if inverse is None or freedom < 1:
        return errors, np.nan
    from scipy.special import stdtrit

    residuals = (factor.centred if intercept else factor.uncentred()) @ np.append(
        solution.weights, -1
    )
    noise = np.sqrt(residuals @ residuals / freedom)
    errors[kept + 1] = noise * column_norms(inverse.T)
    if intercept:
        errors[0] = noise * np.hypot(
            factor.count**-0.5, np.linalg.norm(factor.mean[kept] @ inverse)
        )
    return errors, float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
