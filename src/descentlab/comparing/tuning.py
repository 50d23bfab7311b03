"""Tuning one contestant, for a race or for a lone run that was given no rate."""

from dataclasses import dataclass
from typing import Any

from descentlab.comparing.search import Search, search
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import checked_settings
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.units import Units
from descentlab.support.defaults import TRIALS
from descentlab.support.progress import Advance, tracking
from descentlab.support.types import Floats
from descentlab.theory.advice import advice
from descentlab.training.config import RunConfig
from descentlab.training.pairing import pairings
from descentlab.training.run import Run, run_at
from descentlab.training.runner import run_many, run_one
from descentlab.training.trials import Outcomes, Trials

#: With minibatches, each trial is judged on this many orders of the rows.
TUNING_SEEDS = 3
MAX_CONFIRMATIONS = 24


@dataclass(frozen=True, eq=False)
class Tuned:
    optimizer: Optimizer
    schedule: Schedule
    config: RunConfig
    search: Search
    #: Each trial's outcome; with minibatches, that on its median seed.
    outcomes: Outcomes
    #: The hyperparameters that were held fixed.
    fixed: dict[str, Any]
    is_start_moved: bool

    @property
    def rate(self) -> float:
        return float(self.search.rates[self.search.best])

    @property
    def notes(self) -> list[str]:
        name, notes = self.optimizer.name, self.outcomes.below(self.config.problem.task.minimum)
        if self.outcomes.error:
            return [f"{name} raised {self.outcomes.error}"]
        if self.is_start_moved:
            notes.append(
                f"{name} steps in proportion to the parameters, so it starts just off zero: a "
                "hundredth of the distance to go, in a seeded direction."
            )
        if self.optimizer.recipe and self.optimizer.recipe.extras == ("value",):
            bound = self.config.lower_bound
            notes.append(f"{name} is told a lower bound on the cost, {bound:.6g}.")
        return notes

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Those that `train` needs to repeat the best trial."""
        return self.search.best_settings | self.optimizer.own_settings(self.fixed)

    def best_trial(self) -> Trials:
        return self.trial(self.search.best)

    def trial(self, index: int) -> Trials:
        multipliers = self.schedule.multipliers(self.config.steps)
        settings = {name: float(values[index]) for name, values in self.search.settings.items()}
        return Trials.under(multipliers, self.search.rates[[index]], self.fixed | settings)


def tuning_seeds(config: RunConfig) -> range:
    """Seeds of the batches for tuning. Those for scoring count up from `config.seed`."""
    first = config.seed + 1_000_000
    return range(first, first + (TUNING_SEEDS if config.batch_size else 1))


def tune(
    config: RunConfig,
    optimizer: Optimizer,
    schedule: Schedule,
    advance: Advance,
    trials: int = TRIALS,
    fixed: dict[str, Any] | None = None,
) -> Tuned:
    """Tune the rate and, unless `fixed` gives them, the optimiser's main hyperparameters."""
    given = config
    if optimizer.needs_size:
        config = config.away_from_zero()
    tuned = optimizer.ranges if fixed is None else {}
    fixed = optimizer.with_units(optimizer.presets if fixed is None else fixed, config.scales)
    units = Units() if optimizer.is_users else Units.of(fixed.get("units", ()))
    ranges = {name: span.fitted(units.measure(config.scales)) for name, span in tuned.items()}
    multipliers = schedule.multipliers(config.steps)
    rounds = []

    def evaluate(rates: Floats, settings: dict[str, Floats]) -> Floats:
        batch = Trials.under(multipliers, rates, fixed | settings)
        entries = [(optimizer, batch, seed) for seed in tuning_seeds(config)]
        by_seed = run_many(config, entries, advance)
        rounds.append(Outcomes.joined(by_seed).median_run(len(by_seed)))
        return rounds[-1].sort_key()

    log_rates = optimizer.rate_range(config.scales, units)
    found = search(evaluate, log_rates, ranges, trials, config.seed)
    outcomes = Outcomes.joined(rounds)
    return Tuned(optimizer, schedule, config, found, outcomes, fixed, config is not given)


def confirmed(tuned: Tuned) -> tuple[Trials, Outcomes]:
    """The best trial, run alone in full detail.

    A lone run rounds differently, which can tip an adaptive optimiser at the very edge into a late
    burst. If that happens, the next best trials get their turn.
    """
    leaders = tuned.outcomes.best_first()[:MAX_CONFIRMATIONS]
    runs = []
    for index in leaders:
        trial = tuned.trial(index)
        runs.append((trial, run_one(tuned.config, tuned.optimizer, trial)))
        is_expected = tuned.outcomes.status[index] == "converged" and not tuned.config.batch_size
        if runs[-1][1].status[0] == "converged" or not is_expected:
            break
    return min(runs, key=lambda run: run[1].sort_key().ravel().tolist())


def lone_run(
    config: RunConfig,
    optimizer: Optimizer,
    schedule: Schedule,
    learning_rate: float | None,
    hyperparameters: dict[str, Any],
) -> Run:
    [(optimizer, schedule)], notes = pairings(config, [optimizer], [schedule], hyperparameters)
    settings = checked_settings(optimizer, hyperparameters)
    if learning_rate is None and not schedule.is_absolute and optimizer.unit != "free":
        runs = TRIALS * len(tuning_seeds(config))
        with tracking("Tuning the rate", runs * (config.steps + 1)) as advance:
            tuned = tune(config, optimizer, schedule, advance, fixed=settings)
        config, (trial, outcomes) = tuned.config, confirmed(tuned)
        if not outcomes.error:
            notes += [f"The rate was tuned, in {TRIALS} trials.", *tuned.notes]
    else:
        trial, outcomes = run_at(config, optimizer, schedule, learning_rate, settings)
    return Run(config, optimizer, schedule, trial, outcomes, tuple(dict.fromkeys(notes)), advice)
