"""The figures of where runs went, for problems with two parameters."""

from collections.abc import Callable
from functools import cache

from descentlab.studies.terrain import terrain
from descentlab.training.conditions import Conditions
from descentlab.training.trials import Outcomes
from descentlab.views.document import Plot
from descentlab.views.figures import landscape
from descentlab.views.figures.curves import Curve

#: (label, optimiser, schedule, the outcome of a lone run)
Traveller = tuple[str, str, str, Outcomes]


def path_plots(
    conditions: Conditions, travellers: Callable[[], list[Traveller]]
) -> dict[str, Plot]:
    """`travellers` is called only if a figure is drawn, since it may have to repeat the runs."""
    if conditions.n_parameters != 2:
        return {}
    problem = conditions.problem

    @cache
    def scene() -> tuple[landscape.Terrain, list[Curve], list]:
        paths, costs, steady = [], [], []
        for label, optimizer, schedule, run in travellers():
            assert run.path is not None
            has_diverged = run.status[0] == "diverged"
            paths.append(
                Curve(
                    label, optimizer, schedule, run.path[:, 0], run.path[:, 1], None, has_diverged
                )
            )
            costs.append(run.costs[run.path_steps, 0])
            steady += [] if has_diverged else [run.path]
        ground = terrain(problem, steady, conditions.start)
        return landscape.Terrain(problem.parameter_names, *ground), paths, costs

    return {
        "paths": Plot(
            "The parameters, as trained, at each step. Lighter is lower.",
            lambda: landscape.contours(*scene()[:2]),
        ),
        "surface": Plot(
            "The same paths on the cost's surface.", lambda: landscape.surface(*scene())
        ),
    }
