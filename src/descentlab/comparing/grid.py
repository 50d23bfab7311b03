"""`sweep`: every combination of some optimisers, schedules and rates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import checked_settings
from descentlab.optimizers.schedules import Schedule
from descentlab.support.checks import check_positive
from descentlab.support.progress import tracking
from descentlab.support.types import Floats
from descentlab.support.words import counted
from descentlab.training.config import RunConfig
from descentlab.training.pairing import pairings
from descentlab.training.runner import refuse_if_too_large, run_many
from descentlab.training.trials import Outcomes, Trials
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result

USUAL_RATES = 32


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
        check_positive(
            "Each of learning_rates", rate.item() if isinstance(rate, np.generic) else rate
        )
    return rates.astype(float)


def _default_rates(config: RunConfig, optimizer: Optimizer) -> Floats:
    return np.unique(np.logspace(*optimizer.rate_range(config.scales), USUAL_RATES))


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Result):
    #: A row for each trial.
    table: pd.DataFrame
    _config: RunConfig
    _outcomes: Outcomes
    _remarks: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*self._remarks, *self._config.problem.notes]

    @cached_property
    def best(self) -> pd.DataFrame:
        """The best trial of each optimiser under each schedule, best first."""
        ordered = self.table.iloc[self._outcomes.best_first()]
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
        trials, steps = counted(len(self.table), "trial"), counted(self._config.steps, "step")
        headline = f"{trials} of {steps}: {counts}."
        sections = [
            Section("Best of the rates tried", table=self.best),
            Section("Notes", self.notes),
        ]
        return Document(f"Sweep on {self._config.problem.name}", headline, sections)

    def fields(self) -> dict[str, Any]:
        return {"table": self.table, "notes": self.notes}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"trials": self.table}

    def details(self) -> list[Section]:
        tolerance, heights = self._outcomes.goal, self._outcomes.curves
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
                lambda: curves.progress(lines, tolerance is not None, levels),
            ),
        }
        return [Section("Figures", plots=plots)]


def run_grid(
    config: RunConfig,
    optimizers: list[Optimizer],
    shapes: list[Schedule],
    learning_rates: Iterable[float] | None,
    hyperparameters: dict[str, Any],
) -> Grid:
    pairs, notes = pairings(config, optimizers, shapes, hyperparameters)
    given = None if learning_rates is None else _checked_rates(learning_rates)
    refuse_if_too_large(
        config, len(pairs) * (USUAL_RATES if given is None else len(given)), len(shapes)
    )
    multipliers = np.column_stack([shape.multipliers(config.steps) for shape in shapes])
    entries = []
    for optimizer in dict.fromkeys(optimizer for optimizer, _ in pairs):
        rates = _default_rates(config, optimizer) if given is None else given
        own = [shapes.index(shape) for paired, shape in pairs if paired is optimizer]
        settings = checked_settings(optimizer, hyperparameters)
        trials = Trials(np.tile(rates, len(own)), settings, multipliers, np.repeat(own, len(rates)))
        entries.append((optimizer, trials, config.seed))
        if optimizer.needs_size and config.away_from_zero() is not config:
            notes.append(
                f"{optimizer.name} steps in proportion to the parameters: give a start off zero."
            )

    config.prepare()
    total = sum(len(trials) for _, trials, _ in entries) * (config.steps + 1)
    with tracking("Sweeping", total) as advance:
        parts = run_many(config, entries, advance)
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
    return Grid(table, config, outcomes, tuple(notes))
