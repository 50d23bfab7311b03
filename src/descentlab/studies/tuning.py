"""Tuning one contestant: an optimiser under a schedule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from descentlab.studies.search import Search, search
from descentlab.support.progress import Advance
from descentlab.support.types import Floats
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer
from descentlab.training.runner import run_many, run_one
from descentlab.training.schedules import Schedule
from descentlab.training.trials import Outcomes, Trials
from descentlab.training.units import Units

TRIALS = 256
#: With minibatches, each trial is judged on this many orders of the rows.
TUNING_SEEDS = 3
MOST_CONFIRMATIONS = 24


@dataclass(frozen=True, eq=False)
class Tuned:
    optimizer: Optimizer
    schedule: Schedule
    conditions: Conditions
    search: Search
    #: Each trial's outcome; with minibatches, that on its middling seed.
    outcomes: Outcomes
    #: The hyperparameters that were held fixed.
    fixed: dict[str, Any]
    is_start_moved: bool

    @property
    def rate(self) -> float:
        return float(self.search.rates[self.search.best])

    @property
    def notes(self) -> list[str]:
        name, notes = self.optimizer.name, self.outcomes.below(self.conditions.problem.task.minimum)
        if self.outcomes.error:
            return [f"{name} raised {self.outcomes.error}"]
        if self.is_start_moved:
            notes.append(
                f"{name} steps in proportion to the parameters, so it starts just off zero: a "
                "hundredth of the distance to go, in a seeded direction."
            )
        if self.optimizer.recipe and self.optimizer.recipe.extras == ("value",):
            bound = self.conditions.lower_bound
            notes.append(f"{name} is told a lower bound on the cost, {bound:.6g}.")
        return notes

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Those that `train` needs to repeat the best trial."""
        return self.search.best_settings | self.optimizer.own_settings(self.fixed)

    def best_trial(self) -> Trials:
        return self.trial(self.search.best)

    def trial(self, index: int) -> Trials:
        multipliers = self.schedule.multipliers(self.conditions.steps)
        settings = {name: float(values[index]) for name, values in self.search.settings.items()}
        return Trials.under(multipliers, self.search.rates[[index]], self.fixed | settings)


def tuning_seeds(conditions: Conditions) -> range:
    """Seeds of the batches for tuning. Those for scoring count up from `conditions.seed`."""
    first = conditions.seed + 1_000_000
    return range(first, first + (TUNING_SEEDS if conditions.batch_size else 1))


def merit(outcomes: Outcomes) -> Floats:
    """Sort keys, lower first: whether it failed, the steps to tolerance, the final gap or cost."""
    failure = (outcomes.status == "diverged") + 2 * (outcomes.status == "error")
    # Far under the tolerance a gap is rounding, which would let the data's unit steer the search.
    gaps = np.maximum(outcomes.gaps[-1], outcomes.tolerance**2)
    final = outcomes.costs[-1] if np.isnan(outcomes.gaps[0]).all() else gaps
    keys = np.array([failure, outcomes.steps_to_tolerance, final], float)
    return np.where(np.isfinite(keys), keys, np.inf)


def tune(
    conditions: Conditions,
    optimizer: Optimizer,
    schedule: Schedule,
    advance: Advance,
    trials: int = TRIALS,
    fixed: dict[str, Any] | None = None,
) -> Tuned:
    """Tune the rate and, unless `fixed` gives them, the optimiser's main hyperparameters."""
    given = conditions
    if optimizer.needs_size:
        conditions = conditions.away_from_zero()
    tuned = optimizer.ranges if fixed is None else {}
    fixed = optimizer.with_units(optimizer.presets if fixed is None else fixed, conditions.scales)
    units = Units() if optimizer.is_users else Units.of(fixed.get("units", ()))
    ranges = {name: span.fitted(units.measure(conditions.scales)) for name, span in tuned.items()}
    multipliers = schedule.multipliers(conditions.steps)
    rounds = []

    def evaluate(rates: Floats, settings: dict[str, Floats]) -> Floats:
        batch = Trials.under(multipliers, rates, fixed | settings)
        entries = [(optimizer, batch, seed) for seed in tuning_seeds(conditions)]
        by_seed = run_many(conditions, entries, advance)
        rounds.append(_middling(by_seed))
        return merit(rounds[-1])

    log_rates = optimizer.rate_range(conditions.scales, units)
    found = search(evaluate, log_rates, ranges, trials, conditions.seed)
    outcomes = Outcomes.joined(rounds)
    return Tuned(optimizer, schedule, conditions, found, outcomes, fixed, conditions is not given)


def _middling(by_seed: list[Outcomes]) -> Outcomes:
    """Each trial on the seed where it did neither best nor worst."""
    if len(by_seed) == 1:
        return by_seed[0]
    every = Outcomes.joined(by_seed)
    keys = merit(every).reshape(-1, len(by_seed), len(by_seed[0].status))
    middle = np.lexsort(keys[::-1], axis=0)[len(by_seed) // 2]
    return every.take(middle * len(middle) + np.arange(len(middle)))


def confirmed(tuned: Tuned) -> tuple[Trials, Outcomes]:
    """The best trial, run alone in full detail.

    A lone run rounds differently, which can tip an adaptive optimiser at the very edge into a late
    burst. If that happens, the next best trials get their turn.
    """
    leaders = np.lexsort(merit(tuned.outcomes)[::-1])[:MOST_CONFIRMATIONS]
    runs = []
    for index in leaders:
        trial = tuned.trial(index)
        runs.append((trial, run_one(tuned.conditions, tuned.optimizer, trial)))
        is_expected = (
            tuned.outcomes.status[index] == "converged" and not tuned.conditions.batch_size
        )
        if runs[-1][1].status[0] == "converged" or not is_expected:
            break
    return min(runs, key=lambda run: merit(run[1]).ravel().tolist())
