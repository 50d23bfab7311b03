"""From settings to the numbers on show, working out again only what a change touches."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import descentlab as dl
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.settings import Entry, PageSettings
from descentlab.problems.problem import Problem, flattened
from descentlab.support.types import Floats

Made = TypeVar("Made")

MAX_ROWS_SHOWN = 1000


@dataclass(frozen=True, eq=False)
class Surface:
    """The cost over the plane."""

    plane: Any
    x: Floats
    y: Floats
    costs: Floats


@dataclass(frozen=True, eq=False)
class Frame:
    """A part that has not changed is the same object as in the frame before."""

    #: With every default filled in.
    settings: PageSettings
    problem: Any
    #: The problem before any point was moved.
    unedited: Any
    surface: Surface
    start: Floats
    #: Some rows, as (columns, target); None for a problem that is no regression.
    rows: tuple[Floats, Floats] | None
    #: For each slot that is in use, its `dl.explain` and its `dl.search_space`.
    explanations: dict[int, Any]
    spaces: dict[int, Any]
    #: What happened to the run in focus. Why takes more runs, so `advice` is read after drawing.
    sentence: str

    @property
    def step(self) -> int:
        return (
            self.settings.steps
            if self.settings.step is None
            else min(self.settings.step, self.settings.steps)
        )

    def advice(self) -> list[str]:
        why = self.explanations.get(self.settings.focus)
        return why.run.advice if why else []

    @property
    def has_one_feature(self) -> bool:
        return bool(self.rows and self.problem.table_view.feature)


class PageState:
    """One tab's own."""

    def __init__(self, registry: ProblemRegistry) -> None:
        self._registry = registry
        self._last: dict[Hashable, tuple[Any, Any]] = {}

    def _kept(self, name: Hashable, inputs: Any, make: Callable[[], Made]) -> Made:
        if name not in self._last or self._last[name][0] != inputs:
            self._last[name] = inputs, make()
        return self._last[name][1]

    def frame(self, settings: PageSettings) -> Frame:
        unedited = self._registry.problem(settings.problem, settings.scale, settings.loss)
        problem = self._kept(
            "problem", (unedited, settings.points), lambda: _edited(unedited, settings)
        )
        plane = self._kept(
            "plane", (problem, settings.pair), lambda: dl.plane(problem, settings.pair)
        )
        x, y = self._axes(unedited, plane, settings.pair)
        surface = self._kept("surface", plane, lambda: Surface(plane, x, y, plane.costs(x, y)))
        rows = self._kept("rows", unedited, lambda: _rows(unedited))
        options = run_options(problem, settings)
        spaces, explanations, entries = {}, {}, list(settings.entries)
        for slot, entry in enumerate(settings.entries):
            if entry is None:
                continue
            spaces[slot] = self._space(slot, unedited, entry.optimizer)
            entries[slot] = entry = replace(
                entry, rate=entry.rate or float(f"{spaces[slot].cautious_rate:.2g}")
            )
            explanations[slot] = self._explained(slot, problem, entry, settings, options)
        focus = settings.focus if settings.focus in explanations else next(iter(explanations), 0)
        sentence = "Choose an optimiser."
        if why := explanations.get(focus):
            sentence = self._kept("sentence", why, lambda: f"{why.run.optimizer}: {why.outcome}")
        start = flattened(problem.start) if settings.start is None else np.array(settings.start)
        settled = replace(settings, entries=tuple(entries), focus=focus)
        return Frame(
            settled, problem, unedited, surface, start, rows, explanations, spaces, sentence
        )

    def _axes(self, unedited: Any, plane: Any, pair: Any) -> tuple[Floats, Floats]:
        """They stay put as things move, and only widen if edited points take the optimum away."""
        start = flattened(unedited.start)
        axes = self._kept(
            "axes", (unedited, pair), lambda: list(dl.plane(unedited, pair).frame(start))
        )
        for index, optima in enumerate(plane.optima.T):
            low, high = axes[index][[0, -1]]
            margin = (high - low) / 12
            if ((optima < low + margin / 2) | (optima > high - margin / 2)).any():
                ends = min(low, optima.min() - 3 * margin), max(high, optima.max() + 3 * margin)
                axes[index] = np.linspace(*ends, len(axes[index]))
        return axes[0], axes[1]

    def _space(self, slot: int, problem: Any, optimizer: str) -> Any:
        return self._kept(
            ("space", slot), (problem, optimizer), lambda: dl.search_space(problem, optimizer)
        )

    def _explained(
        self, slot: int, problem: Any, entry: Entry, settings: PageSettings, options: dict[str, Any]
    ) -> Any:
        def explain() -> Any:
            keywords: dict[str, Any] = options | entry.hyperparameters
            why = dl.explain(
                problem,
                entry.optimizer,
                entry.rate,
                settings.steps,
                settings.schedule,
                **keywords,
            )
            if why.run.path is None:
                raise ValueError("The playground draws problems with up to 1,024 parameters.")
            _ = why.history  # worked out here, off the server's own thread
            return why

        return self._kept(
            ("run", slot), (problem, entry, settings.steps, settings.schedule, options), explain
        )

    def tuned(self, settings: PageSettings) -> PageSettings:
        """Every contestant at its best setting."""
        problem = self.frame(settings).problem
        names = {entry.optimizer for entry in settings.entries if entry}
        race = dl.compare(
            problem,
            sorted(names),
            settings.schedule,
            settings.steps,
            **run_options(problem, settings),
        )
        best = {
            row.optimizer: Entry(row.optimizer, row.learning_rate, row.hyperparameters)
            for row in race.leaderboard.itertuples()
        }
        return replace(
            settings, entries=tuple(entry and best[entry.optimizer] for entry in settings.entries)
        )


def run_options(problem: Any, settings: PageSettings) -> dict[str, Any]:
    """The keywords that every contestant shares. A problem with no rows has no batches."""
    return {
        "batch_size": settings.batch_size if problem.n_rows else None,
        "start": settings.start and list(settings.start),
    }


def one_row_in(problem: Problem) -> int:
    """One row in this many is drawn, and can be dragged."""
    return -(-problem.n_rows // MAX_ROWS_SHOWN)


def _rows(problem: Any) -> tuple[Floats, Floats] | None:
    if not (view := problem.table_view):
        return None
    if not view.feature:
        return view.sample(MAX_ROWS_SHOWN)
    values, y = view.sample(problem.n_rows)
    return values[:: one_row_in(problem)], y[:: one_row_in(problem)]


def _edited(problem: Any, settings: PageSettings) -> Any:
    if settings.points is None:
        return problem
    view = problem.table_view
    values, y = view.sample(problem.n_rows)
    is_hidden = np.arange(problem.n_rows) % one_row_in(problem) > 0
    x, y = map(np.append, (values[is_hidden], y[is_hidden]), settings.points)
    named = pd.Series(x, name=view.feature), pd.Series(y, name=view.target)
    return dl.regression(*named, **view.options)
