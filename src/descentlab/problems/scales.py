"""The scales of any cost around a point, from its values and gradients alone."""

from collections.abc import Callable

import numpy as np

from descentlab.problems.problem import Scales
from descentlab.support.types import Floats

POWER_ITERATIONS = 20
#: The line search tries steps of these lengths, in units of the start's own size.
LENGTHS = np.geomspace(1e-10, 1e10, 41)
#: Curvature is read from gradients this share of the way to the first dip apart.
NEAR = {"float64": 1e-4, "float32": 1e-2}
#: Costs within this share of each other may differ by rounding.
ROUNDING = {"float64": 1e-12, "float32": 1e-5}


@np.errstate(all="ignore")
def scales_at(
    evaluate: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    optimum: Floats | None,
    precision: str,
) -> Scales:
    """`evaluate` gives the cost and the gradient at flattened parameters."""
    grad, size = evaluate(point)[1], max(np.abs(point).max(), 1)
    # The first dip along the gradient, if there is one.
    reach, last = size, np.inf
    for index, length in enumerate(size * LENGTHS):
        cost = evaluate(point - length * grad / np.abs(grad).max())[0]
        if not cost <= last + ROUNDING[precision] * abs(last):
            reach = size * LENGTHS[index - 1] if index > 1 else size
            break
        last = cost
    by_search = np.nan_to_num(np.abs(grad).max() / reach) or 1.0

    bent, near = np.random.default_rng(0).normal(size=len(point)), NEAR[precision] * reach
    for _ in range(POWER_ITERATIONS):
        step = near * bent / np.linalg.norm(bent)
        bent = (evaluate(point + step)[1] - evaluate(point - step)[1]) / (2 * near)
    curvature = np.linalg.norm(bent)
    distance = reach if optimum is None else np.abs(optimum - point).max()
    # Curvature that is next to none says nothing about how far a step can go.
    return Scales(
        float(curvature if 1e-3 * by_search < curvature < np.inf else by_search),
        float(distance or reach),
    )
