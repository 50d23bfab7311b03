"""`sweep`: every combination of some optimisers, schedules and rates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from descentlab.api.result import Result
from descentlab.problems.problem import Problem
from descentlab.studies.tuning import merit
from descentlab.support.checks import positive
from descentlab.support.progress import tracking
from descentlab.support.types import Floats
from descentlab.support.words import counted
from descentlab.training.conditions import Conditions
from descentlab.training.entrants import checked_settings, optimizers_from, schedules_from
from descentlab.training.optimizer import Optimizer
from descentlab.training.optimizers import DEFAULT_OPTIMIZERS
from descentlab.training.pairing import pairings
from descentlab.training.runner import refuse_if_too_large, run_many
from descentlab.training.trials import Outcomes, Trials
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves

USUAL_RATES = 32


def sweep(
    problem: Problem,
    optimizers: Any = DEFAULT_OPTIMIZERS,
    schedules: Any = "constant",
    learning_rates: Iterable[float] | None = None,
    steps: int = 1000,
    *,
    tolerance: float = 1e-10,
    batch_size: int | None = None,
    seed: int = 0,
    start: Any = None,
    **hyperparameters: Any,
) -> "Grid":
    """Run every optimiser under every schedule at every rate.

    >>> grid = dl.sweep(dl.load("six-points"), ["gd", "adam"], learning_rates=[0.1, 1.0, 10.0])
    >>> len(grid.table)
    6

    Args:
        optimizers: names, functions, or a dict from a label to either; or "all".
        schedules: the same for schedules.
        learning_rates: each schedule's peaks. By default 32, over a range taken from the problem.
        hyperparameters: one value each, for all the optimisers, such as `momentum=0.8`.

    The other arguments are as in `train`.
    """
    conditions = Conditions.checked(problem, steps, tolerance, batch_size, seed, start)
    shapes = schedules_from(schedules)
    pairs, notes = pairings(conditions, optimizers_from(optimizers), shapes, hyperparameters)
    given = None if learning_rates is None else _checked_rates(learning_rates)
    refuse_if_too_large(
        conditions, len(pairs) * (USUAL_RATES if given is None else len(given)), len(shapes)
    )
    multipliers = np.column_stack([shape.multipliers(conditions.steps) for shape in shapes])
    entries = []
    for optimizer in dict.fromkeys(optimizer for optimizer, _ in pairs):
        rates = _default_rates(conditions, optimizer) if given is None else given
        own = [shapes.index(shape) for paired, shape in pairs if paired is optimizer]
        settings = checked_settings(optimizer, hyperparameters)
        trials = Trials(np.tile(rates, len(own)), settings, multipliers, np.repeat(own, len(rates)))
        entries.append((optimizer, trials, conditions.seed))
        if optimizer.needs_size and conditions.away_from_zero() is not conditions:
            notes.append(
                f"{optimizer.name} steps in proportion to the parameters: give a start off zero."
            )

    conditions.prepare()
    total = sum(len(trials) for _, trials, _ in entries) * (conditions.steps + 1)
    with tracking("Sweeping", total) as advance:
        parts = run_many(conditions, entries, advance)
    names = np.array([shape.name for shape in shapes], object)
    outcomes = Outcomes.joined(parts)
    table = trial_table(
        np.repeat([entry[0].name for entry in entries], [len(entry[1]) for entry in entries]),
        names[np.concatenate([trials.schedule for _, trials, _ in entries])],
        np.concatenate([trials.rates for _, trials, _ in entries]),
        outcomes,
    )
    for (optimizer, _, _), part in zip(entries, parts, strict=True):
        notes += [f"{optimizer.name} raised {part.error}"] if part.error else []
    return Grid(table, conditions, outcomes, tuple(notes))


def trial_table(optimizer: Any, schedule: Any, rates: Floats, outcomes: Outcomes) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "optimizer": optimizer,
            "schedule": schedule,
            "learning_rate": rates,
            "status": outcomes.status,
            "steps_to_tolerance": outcomes.steps_to_tolerance,
            "final_gap": outcomes.gaps[-1],
            "final_cost": outcomes.costs[-1],
        }
    )


def _checked_rates(learning_rates: Any) -> Floats:
    rates = np.ravel(
        learning_rates
        if hasattr(learning_rates, "shape") or np.isscalar(learning_rates)
        else list(learning_rates)
    )
    if not len(rates):
        raise ValueError("learning_rates is empty: give at least one rate, or leave it out.")
    is_numeric = rates.dtype.kind in "fiu"
    for rate in rates[~(np.isfinite(rates) & (rates > 0))] if is_numeric else rates:
        positive("Each of learning_rates", rate.item() if isinstance(rate, np.generic) else rate)
    return rates.astype(float)


def _default_rates(conditions: Conditions, optimizer: Optimizer) -> Floats:
    return np.unique(np.logspace(*optimizer.rate_range(conditions.scales), USUAL_RATES))


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Result):
    #: A row for each trial.
    table: pd.DataFrame
    _conditions: Conditions
    _outcomes: Outcomes
    _remarks: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*self._remarks, *self._conditions.problem.notes]

    @cached_property
    def best(self) -> pd.DataFrame:
        """The best trial of each optimiser under each schedule, best first."""
        ordered = self.table.iloc[np.lexsort(merit(self._outcomes)[::-1])]
        return ordered.drop_duplicates(["optimizer", "schedule"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every trial's gap and cost at some of the steps. `trial` is its row in `table`."""
        steps = self._outcomes.steps
        return pd.DataFrame(
            {
                "trial": np.repeat(self.table.index, len(steps)),
                "step": np.tile(steps, len(self.table)),
                "gap": self._outcomes.gaps.T.ravel(),
                "cost": self._outcomes.costs.T.ravel(),
            }
        )

    def summary(self) -> Document:
        counts = ", ".join(
            f"{n:,} {status}" for status, n in self.table["status"].value_counts().items()
        )
        trials, steps = counted(len(self.table), "trial"), counted(self._conditions.steps, "step")
        headline = f"{trials} of {steps}: {counts}."
        sections = [
            Section("Best of the rates tried", table=self.best),
            Section("Notes", self.notes),
        ]
        return Document(f"Sweep on {self._conditions.problem.name}", headline, sections)

    def _fields(self) -> dict[str, Any]:
        return {"table": self.table, "notes": self.notes}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"trials": self.table}

    def _details(self) -> list[Section]:
        is_gap = self._conditions.problem.task.minimum is not None
        tolerance = self._outcomes.tolerance if is_gap else None
        heights = self._outcomes.gaps if is_gap else self._outcomes.costs
        is_few = len(self.table) <= len(curves.COLOURS)
        lines = [
            curves.Curve(
                label := f"{row.optimizer} · {row.schedule} at {row.learning_rate:.3g}",
                label if is_few else row.optimizer,
                row.schedule,
                self._outcomes.steps,
                heights[:, row.Index],
                has_diverged=row.status == "diverged",
            )
            for row in (self.table if is_few else self.best).itertuples()
        ]
        levels = {} if tolerance is None else {"tolerance": tolerance}
        plots = {
            "rates": Plot(
                "Where each rate ends up.",
                lambda: curves.sensitivity(self.table.assign(on_line=True), tolerance),
            ),
            "gap": Plot(
                "Each trial at each step." if is_few else "The best trials at each step.",
                lambda: curves.progress(lines, is_gap, levels),
            ),
        }
        return [Section("Figures", plots=plots)]
