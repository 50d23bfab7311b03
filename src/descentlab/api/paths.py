"""The figures of where runs went."""

from collections.abc import Callable
from functools import cache

from descentlab.problems.problem import flattened
from descentlab.studies.terrain import plane
from descentlab.support.types import Floats
from descentlab.training.conditions import Conditions
from descentlab.training.trials import Outcomes
from descentlab.views.document import Plot
from descentlab.views.figures import landscape
from descentlab.views.figures.curves import Curve

#: (label, optimiser, schedule, the outcome of a lone run)
Traveller = tuple[str, str, str, Outcomes]


def scene(
    conditions: Conditions, travellers: list[Traveller]
) -> tuple[landscape.Terrain, list[Curve], list[Floats]]:
    """The terrain, each path over it, and the cost along each path."""
    view, paths, costs, steady = plane(conditions.problem), [], [], []
    for label, optimizer, schedule, run in travellers:
        if run.path is None:
            raise ValueError("Paths are kept only for problems with up to 1,024 parameters.")
        has_diverged, (x, y) = run.status[0] == "diverged", view.project(run.path).T
        paths.append(Curve(label, optimizer, schedule, x, y, has_diverged=has_diverged))
        costs.append(run.costs[run.path_steps, 0])
        steady += [] if has_diverged else [run.path]
    x, y = view.frame(flattened(conditions.start), steady)
    return landscape.Terrain(view.names, x, y, view.costs(x, y), view.optima), paths, costs


def path_plots(
    conditions: Conditions, travellers: Callable[[], list[Traveller]]
) -> dict[str, Plot]:
    """For two parameters. `travellers` may repeat runs, so is called only if a figure is drawn."""
    if conditions.n_parameters != 2:
        return {}
    drawn = cache(lambda: scene(conditions, travellers()))
    return {
        "paths": Plot(
            "The parameters, as trained, at each step. Lighter is lower.",
            lambda: landscape.contours(*drawn()[:2]),
        ),
        "surface": Plot(
            "The same paths on the cost's surface.", lambda: landscape.surface(*drawn())
        ),
    }
