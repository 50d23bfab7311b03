"""The cost over a grid of two parameters, framed around some paths."""

from collections.abc import Sequence

import numpy as np

from descentlab.problems.problem import Problem, flattened
from descentlab.support.types import Floats, Tree

GRID = 90


def frame(points: Floats, margin: float = 0.25) -> tuple[Floats, Floats]:
    """Grid lines along both axes of a box around `points`."""
    points = points[np.isfinite(points).all(axis=1)]
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.maximum(high - low, 0.25 * (high - low).max() or 1.0)
    middle, reach = (low + high) / 2, span * (0.5 + margin)
    x, y = np.linspace(middle - reach, middle + reach, GRID).T
    return x, y


def terrain(
    problem: Problem, steady_paths: Sequence[Floats], start: Tree
) -> tuple[Floats, Floats, Floats, Floats | None]:
    """(x, y, cost, optimum), in a frame that holds the start, the optimum and the paths."""
    optimum = None if problem.optimum is None else flattened(problem.optimum)
    anchors = np.array([flattened(start)] + ([] if optimum is None else [optimum]))
    points = np.vstack([anchors, *steady_paths])
    if optimum is not None and (reach := 1.2 * np.abs(anchors[0] - optimum).max()):
        # A wild first few steps should not shrink the rest to a dot.
        points = points.clip(optimum - reach, optimum + reach)
    x, y = frame(points, margin=0.15)
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    return x, y, problem.cost_at(grid).reshape(GRID, GRID), optimum
