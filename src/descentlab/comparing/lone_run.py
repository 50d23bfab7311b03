"""One run of one optimiser, with its rate tuned if none is given."""

from typing import Any

from descentlab.comparing.tuning import confirmed, tune, tuning_seeds
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import checked_settings
from descentlab.optimizers.schedules import Schedule
from descentlab.support.defaults import TRIALS
from descentlab.support.progress import tracking
from descentlab.theory.advice import advice
from descentlab.training.config import RunConfig
from descentlab.training.pairing import pairings
from descentlab.training.run import Run, run_at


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
