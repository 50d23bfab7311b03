"""One run as the user asks for it, with whatever was left open tuned first."""

from dataclasses import replace
from typing import Any

from descentlab.comparing.tuning import planned_seconds, tune
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.settings import shared_out
from descentlab.support.defaults import TRIALS
from descentlab.support.options import option
from descentlab.support.progress import tracking
from descentlab.support.words import listed
from descentlab.theory.advice import advice
from descentlab.training.config import RunConfig
from descentlab.training.pairing import Contestant, as_run, pairings
from descentlab.training.run import Run
from descentlab.training.runner import run_at, run_one


def single_run(
    config: RunConfig,
    optimizer: Optimizer,
    schedule: Schedule,
    learning_rate: float | None,
    hyperparameters: dict[str, Any],
) -> Run:
    given = shared_out([optimizer], [schedule], hyperparameters)
    [(optimizer, schedule)], notes = pairings(config, *given)
    if learning_rate is None and optimizer.rates and len(set(optimizer.rates)) == 1:
        learning_rate = optimizer.rates[0]
    is_rate_open = learning_rate is None and bool(
        optimizer.rates or not (schedule.is_absolute or optimizer.unit == "free")
    )
    open_names = [*(["The rate"] if is_rate_open else []), *optimizer.asked, *schedule.asked]
    if not open_names:
        config, settings = as_run(config, optimizer)
        trial, outcomes = run_at(config, optimizer, schedule, learning_rate, settings)
        return Run(config, optimizer, schedule, trial, outcomes, tuple(notes), advice)

    if not is_rate_open:
        optimizer = replace(optimizer, rates=(schedule.peak(learning_rate, config.steps),) * 2)
    shorten = f"To shorten it, give {option('learning_rate')}, or lower {option('steps')}."
    with tracking("Tuning", planned_seconds(config, TRIALS), shorten) as advance:
        tuned = tune(config, Contestant(optimizer, schedule), advance)
        outcomes = tuned.outcomes or run_one(tuned.config, optimizer, tuned.trial)
    if not outcomes.error:
        what, verb = listed(open_names), "was" if len(open_names) == 1 else "were"
        notes += [f"{what} {verb} tuned, in {TRIALS} trials.", *tuned.notes]
    remarks = tuple(dict.fromkeys(notes))
    return Run(tuned.config, *tuned.contestant, tuned.trial, outcomes, remarks, advice)
