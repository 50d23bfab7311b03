"""The figures of where runs went, and how they scored on the way."""

from collections.abc import Callable
from functools import cache

import numpy as np

from descentlab.problems.plane import plane_of
from descentlab.problems.problem import VALIDATION_COST, flattened
from descentlab.support.types import Floats
from descentlab.training.config import RunConfig
from descentlab.training.trials import Outcomes
from descentlab.views.document import Plot
from descentlab.views.figures import curves, landscape
from descentlab.views.figures.curves import Curve

#: (label, optimiser, schedule, the outcome of a lone run)
Trajectory = tuple[str, str, str, Outcomes]


def scene(
    config: RunConfig, trajectories: list[Trajectory]
) -> tuple[landscape.LossSurface, list[Curve], list[Floats]]:
    """The loss surface, each path over it, and the cost along each path."""
    view, paths, costs, steady = plane_of(config.problem), [], [], []
    for label, optimizer, schedule, run in trajectories:
        if run.path is None:
            raise ValueError("Paths are kept only for problems with up to 1,024 parameters.")
        has_diverged, (x, y) = run.status[0] == "diverged", view.project(run.path).T
        paths.append(Curve(label, optimizer, schedule, x, y, has_diverged=has_diverged))
        costs.append(filled(run.costs[:, 0])[run.path_steps])
        steady += [] if has_diverged else [run.path]
    x, y = view.frame(flattened(config.start), steady)
    return landscape.LossSurface(view.names, x, y, view.costs(x, y), view.optima), paths, costs


def filled(curve: Floats) -> Floats:
    """For drawing: straight between the steps at which it was measured."""
    measured = np.flatnonzero(~np.isnan(curve))
    if not len(measured):
        return curve
    return np.interp(np.arange(len(curve)), measured, curve[measured], right=np.nan)


def path_plots(config: RunConfig, trajectories: Callable[[], list[Trajectory]]) -> dict[str, Plot]:
    """For two parameters. `trajectories` may repeat runs, so is called only to draw."""
    if config.n_parameters != 2:
        return {}
    drawn = cache(lambda: scene(config, trajectories()))
    return {
        "paths": Plot(
            "The parameters that the optimiser moves, at each step. Lighter is lower.",
            lambda: landscape.contours(*drawn()[:2]),
        ),
        "surface": Plot(
            "The same paths on the cost's surface.", lambda: landscape.surface(*drawn())
        ),
    }


def held_out_figure(trajectories: list[Trajectory]) -> curves.Figure:
    """The training cost, and beside it each score of the held-out rows."""
    names = {"cost": "training cost"} | {name: name for name in trajectories[0][-1].scores}
    names[VALIDATION_COST] = "validation cost"
    panels = {}
    for name, title in names.items():
        lines = panels[title] = list[Curve]()
        for label, optimizer, schedule, run in trajectories:
            steps = np.flatnonzero(~np.isnan(run.scores[VALIDATION_COST][:, 0]))
            has_diverged = run.status[0] == "diverged"
            lines.append(
                Curve(
                    label,
                    optimizer,
                    schedule,
                    steps,
                    run.metrics[name][steps, 0],
                    has_diverged=has_diverged,
                )
            )
    return curves.side_by_side(panels, costs=2)
