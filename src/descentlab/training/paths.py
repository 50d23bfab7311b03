"""The figures of where runs went, and how they scored on the way."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from descentlab.problems.plane import plane_of
from descentlab.problems.task import VALIDATION_COST
from descentlab.support.trees import flattened
from descentlab.support.types import Array, Floats
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import Contestant
from descentlab.views.document import Plot
from descentlab.views.figures import curves, landscape
from descentlab.views.figures.curves import Curve


class Trajectory(NamedTuple):
    """A single run, to be drawn."""

    contestant: Contestant
    run: Outcomes

    def curve(self, x: Array, y: Floats) -> Curve:
        (optimizer, schedule), has_diverged = self.contestant, self.run.status[0] == "diverged"
        return Curve(self.contestant.label, optimizer.name, schedule.name, x, y, None, has_diverged)

    def scored(self, metric: str) -> Curve:
        """At the steps where the held-out rows were scored."""
        steps = np.flatnonzero(~np.isnan(self.run.scores[VALIDATION_COST][:, 0]))
        return self.curve(steps, self.run.metrics[metric][steps, 0])


def scene(
    config: RunConfig, trajectories: list[Trajectory]
) -> tuple[landscape.LossSurface, list[Curve], list[Floats]]:
    """The loss surface, each path over it, and the cost along each path."""
    view, paths, costs, steady = plane_of(config.problem), [], [], []
    for trajectory in trajectories:
        if (run := trajectory.run).path is None:
            raise ValueError("Paths are kept only for problems with up to 1,024 parameters.")
        paths.append(trajectory.curve(*view.project(run.path).T))
        costs.append(filled(run.costs[:, 0])[run.path_steps])
        steady += [] if paths[-1].has_diverged else [run.path]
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
    names = {"cost": "training cost"} | {name: name for name in trajectories[0].run.scores}
    names[VALIDATION_COST] = "validation cost"
    panels = {title: [own.scored(name) for own in trajectories] for name, title in names.items()}
    return curves.side_by_side(panels, costs=2)
