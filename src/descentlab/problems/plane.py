"""A plane through the space of parameters, and the cost over it, for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from descentlab.problems.problem import Problem
from descentlab.support.checks import one_of
from descentlab.support.trees import flattened
from descentlab.support.types import Floats

#: Every row counts at every point of a grid, so a tall table gets fewer lines each way.
MIN_GRID, MAX_GRID, GRID_WORK = 24, 90, 1e9
MAX_PROBED = 1024
BOWL_AXES = ("flattest direction", "steepest direction")
FEATURE_AXES = ("the features' last principal axis", "the features' first principal axis")


@dataclass(frozen=True, eq=False)
class Plane:
    problem: Problem
    names: tuple[str, str]
    #: Two orthonormal rows.
    axes: Floats
    anchor: Floats

    @property
    def optima(self) -> Floats:
        """A row for each minimum that is known."""
        known = (
            []
            if self.problem.optimum is None
            else [self.problem.optimum, *self.problem.other_optima]
        )
        return np.reshape([self.project(flattened(params)) for params in known], (-1, 2))

    @property
    def lines(self) -> int:
        """How many a grid has each way."""
        return int(np.clip((GRID_WORK / self.problem.task.work) ** 0.5, MIN_GRID, MAX_GRID))

    def project(self, params: Floats) -> Floats:
        """Where flattened parameters, or rows of them, fall in the plane."""
        with np.errstate(all="ignore"):
            return np.asarray(params) @ self.axes.T

    def moved(self, params: Floats, to: Sequence[float]) -> Floats:
        """`params`, moved parallel to the plane until they fall on a given point of it."""
        return params + (np.asarray(to) - self.project(params)) @ self.axes

    def frame(self, start: Floats, paths: Sequence[Floats] = ()) -> tuple[Floats, Floats]:
        """Grid lines along both axes of a box that holds the start, the optimum and the paths."""
        centre, first = self.project(self.anchor), self.project(start)
        reach = np.abs(first - centre).max()
        points = np.vstack([first, centre + 0.6 * (centre - first), *map(self.project, paths)])
        points = points[np.isfinite(points).all(axis=1)]
        if reach and self.problem.optimum is not None:
            # A wild first few steps should not shrink the rest to a dot.
            points = points.clip(centre - 1.2 * reach, centre + 1.2 * reach)
        points = np.vstack([points, self.optima])
        low, high = points.min(axis=0), points.max(axis=0)
        is_narrow = self.problem.spectrum and self.problem.spectrum.condition_number > 1e4
        span = np.maximum(high - low, (0.15 if is_narrow else 0.8) * (high - low).max() or 4.0)
        x, y = np.linspace(
            (low + high) / 2 - 0.62 * span, (low + high) / 2 + 0.62 * span, self.lines
        ).T
        return x, y

    def costs(self, x: Floats, y: Floats) -> Floats:
        """The cost on a grid in the plane, with a row for each y."""
        grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        points = self.anchor + (grid - self.project(self.anchor)) @ self.axes
        return self.problem.cost_at(points).reshape(len(y), len(x))


def plane_of(problem: Problem, pair: Sequence[str] | None = None) -> Plane:
    names = problem.parameter_names
    anchor = flattened(problem.start if problem.optimum is None else problem.optimum)
    spectrum = problem.spectrum if pair is None and len(names) > 2 else None
    if spectrum and len(spectrum.eigenvalues) > 1:
        axes = spectrum.directions[[-1, 0]]
        # An eigenvector's sign is arbitrary; keep the start on one side.
        axes = axes * np.where(axes @ anchor < 0, -1, 1)[:, None]
        # Under another loss the curvature changes from place to place, and these are not its axes.
        is_bowl = problem.quadratic(problem.start) is not None
        return Plane(problem, BOWL_AXES if is_bowl else FEATURE_AXES, axes, anchor)
    if pair is None and 2 < len(names) <= MAX_PROBED:
        nudged = problem.cost_at(anchor + 1e-4 * np.eye(len(names), len(names) + 1, 1).T)
        pair = [names[index] for index in np.argsort(-np.abs(nudged[1:] - nudged[0]))[:2]]
    chosen = names[:2] if pair is None else [one_of("parameter", name, names) for name in pair]
    if pair is not None and (len(pair) != 2 or pair[0] == pair[1]):
        raise ValueError("A plane needs two different parameters.")
    axes = np.zeros((2, len(names)))
    axes[range(len(chosen)), [names.index(name) for name in chosen]] = 1
    return Plane(
        problem,
        (chosen[0], chosen[1] if len(chosen) > 1 else "(there is only one parameter)"),
        axes,
        anchor,
    )
