"""How the weights shrink as a penalty grows."""

import numpy as np

from descentlab.problems.optimum import typical
from descentlab.problems.regression import Regression
from descentlab.support.types import Floats


def penalties(problem: Regression, name: str, count: int) -> Floats:
    """From next to nothing up to where the weights are nothing, or next to it."""
    if name == "lasso":
        # All the weights are zero once the penalty outweighs their gradient at the best constant.
        slope = problem.program.smooth_gradient(problem.constant)
        largest = np.abs(slope * problem.is_penalised).max(initial=0) or 1.0
        is_wide = problem.n_rows <= len(slope)
        return largest * np.geomspace(1e-2 if is_wide else 1e-4, 1, count)
    variances = (problem.factor.spread[:-1] * problem.scaling.gain) ** 2
    live = variances[variances > 0] if variances.any() else np.ones(1)
    unit = typical(problem.program.y)[1] if problem.settings.loss == "absolute" else 1.0
    lowest = 1e-10 if problem.settings.is_quadratic else 1e-6
    return np.geomspace(lowest * live.min(), 1e3 * live.max(), count) / (unit or 1.0)


def weights_along(problem: Regression, name: str, values: Floats) -> Floats:
    """The weights, as trained, at each value of the penalty."""
    problems = (problem.with_settings(**{name: value}) for value in values)
    return np.array([each.trained(each.best)[problem.encoding.intercept :] for each in problems])
