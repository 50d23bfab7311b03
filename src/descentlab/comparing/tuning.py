"""Tuning one contestant, for a race or for a single run that was given no rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from descentlab.comparing.evaluation import CUTOFF_FACTOR, Evaluator, TrialLog
from descentlab.comparing.finalists import winner_of
from descentlab.comparing.halving import HalvingEvaluator
from descentlab.comparing.replicates import (
    COMPILE_SECONDS,
    Replicate,
    Replicator,
    is_expensive_and_random,
    is_very_expensive,
)
from descentlab.comparing.search import HyperparameterSearch
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.ranges import rounded
from descentlab.optimizers.settings import OFF_ZERO
from descentlab.support.defaults import TRIALS
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, ignore
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import Contestant, as_run
from descentlab.training.runner import runs_at_once
from descentlab.training.trials import Trials

#: After a surrogate, the real rows get up to this share of the trials, and this many runs' steps.
REAL_SHARE, REAL_RUNS = 1 / 4, 8
#: A method that carries over badly gets twice that, or as many steps as take about this long.
REAL_SECONDS = 4
#: Where each run is very expensive, one that carries over well gets just this many trials.
MIN_REAL_TRIALS = 4


@dataclass(frozen=True, eq=False)
class Tuned:
    #: With any start that the optimiser needs, and the schedule with its tuned settings.
    config: RunConfig
    contestant: Contestant
    #: The chosen setting; and its run, where nothing is random.
    trial: Trials
    outcomes: Outcomes | None
    #: A column for each setting and each figure of every trial.
    tried: dict[str, Any]
    notes: list[str]

    @property
    def rate(self) -> float:
        return float(self.trial.rates[0])


def planned_seconds(config: RunConfig, trials: int) -> float:
    """A guess at tuning and scoring one contestant, if nothing stops early."""
    runs = 3 * trials + 100 if config.is_random else trials + 60
    runs = trials // 4 + 70 if is_expensive_and_random(config) else runs
    pace = replace(config, detail="end").seconds_per_step
    if surrogate := surrogate_of(config):
        pace = surrogate.seconds_per_step + pace * 2 * REAL_RUNS / runs
    return runs * config.steps * pace + 2 * COMPILE_SECONDS


def surrogate_of(config: RunConfig) -> RunConfig | None:
    task = config.problem.surrogate if config.criterion.is_gap and not config.is_random else None
    return replace(config, surrogate=task) if task else None


def tune(
    config: RunConfig,
    contestant: Contestant,
    advance: Advance,
    trials: int = TRIALS,
    is_all: bool = False,
) -> Tuned:
    """Tune the rate, what the user asked for and, if `is_all`, the optimiser's usual settings."""
    optimizer, schedule = contestant
    if is_expensive_and_random(config):
        _compile_ahead(config, contestant)
    config, fixed, notes = _set_up(config, optimizer)
    scales = config.scales
    units = optimizer.units_in(fixed)
    spans = optimizer.tunable(is_all) | dict(schedule.asked)
    ranges = {name: span.fitted(units.measure(scales)) for name, span in spans.items()}
    if has_floor := config.is_noisy and config.criterion.is_gap:
        is_summed = optimizer.unit == "curvature"
        ranges = {name: span.under_noise(config.steps, is_summed) for name, span in ranges.items()}
    rate_range = optimizer.rate_range(scales, units)
    search = HyperparameterSearch(rate_range, ranges, config.seed, optimizer.rates, has_floor)
    replicator = Replicator(replace(config, detail="end"), contestant, fixed, advance)

    outcomes = None
    if is_expensive_and_random(config):
        evaluator = HalvingEvaluator(replicator, ranges)
        logs, best = [evaluator.log], evaluator.winner(search, trials)
    else:
        logs, replicator = _explore(search, replicator, trials)
        best, outcomes = winner_of(config, replicator, search)

    rates, settings = search.tried()
    chosen = {name: values.item(best) for name, values in settings.items()}
    schedule = schedule.at({name: chosen.pop(name) for name in schedule.asked})
    trial = Trials.under(schedule, config.steps, rates[[best]], fixed | chosen)
    parts = [log.columns() for log in logs]
    figures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    for name, values in outcomes.figures().items() if outcomes else ():
        figures[name][best] = values[0]
    tried = {
        "learning_rate": rates,
        **figures,
        "is_best": np.arange(len(rates)) == best,
        **settings,
    }
    notes = logs[-1].notes + notes
    return Tuned(config, Contestant(optimizer, schedule), trial, outcomes, tried, notes)


def _set_up(config: RunConfig, optimizer: Optimizer) -> tuple[RunConfig, dict[str, Any], list[str]]:
    """The configuration and the settings that all its trials share, and notes on them."""
    scales, notes = config.scales, []
    config, fixed = as_run(config, optimizer)
    if optimizer.needs_size and config.has_zero_start and OFF_ZERO not in optimizer.fixed:
        config = replace(config, off_zero=rounded(scales.distance / 100))
        notes.append(
            f"{optimizer.name} steps in proportion to the parameters, so it starts just off zero: "
            "a hundredth of the distance to go, which is its off_zero."
        )
    if optimizer.recipe and optimizer.recipe.extras == ("value",):
        notes.append(
            f"{optimizer.name} is told a lower bound on the cost, {config.lower_bound:.6g}."
        )
    return config, fixed if optimizer.rates else optimizer.with_units(fixed, scales), notes


def _compile_ahead(config: RunConfig, contestant: Contestant) -> None:
    """The scales, a block and a single run each take a compile, and none needs another's."""
    brief, fixed = as_run(replace(config, detail="end"), contestant.optimizer)
    first = Replicator(brief, contestant, fixed, ignore)
    one_step = partial(first.run, np.ones(1), {}, [Replicate(1.0, config.seed)], 1)
    tasks: list[Callable[[], Any]] = [
        one_step,
        lambda: config.scales,
        partial(one_step, one_by_one=True),
    ]
    in_parallel(lambda task: task(), tasks, spare=1, most=runs_at_once(config))


def _explore(
    search: HyperparameterSearch, replicator: Replicator, trials: int
) -> tuple[list[TrialLog], Replicator]:
    """The log of each problem that was searched on, and what to run the finalists with."""
    if not (surrogate := surrogate_of(replicator.config)):
        search.explore(evaluator := Evaluator(replicator), trials)
        return [evaluator.log], replicator
    first = Evaluator(replace(replicator, config=surrogate))
    second = _search_by_surrogate(search, first, replicator, trials)
    return [first.log, second.log], replace(replicator, expected_steps=second.best_steps)


def _search_by_surrogate(
    search: HyperparameterSearch, first: Evaluator, real: Replicator, trials: int
) -> Evaluator:
    """Search with `first`, and go on with the real rows for as many trials as they can afford."""
    config, optimizer = real.config, real.contestant.optimizer
    # When Adam's family bursts depends on every gradient so far, so its settings carry over badly.
    transfers_badly = optimizer.unit != "curvature" and len(optimizer.ranges) > 1
    most, runs = max(int(REAL_SHARE * trials), 2), float(REAL_RUNS)
    if transfers_badly:
        most, runs = 2 * most, max(2 * runs, REAL_SECONDS / config.seconds_per_step / config.steps)
    search.explore(first, trials - most)
    share_of_a_run = min(2 * CUTOFF_FACTOR * first.best_steps / config.steps, 1) + 1e-3
    count = min(max(int(runs / share_of_a_run), REAL_RUNS), most)
    if is_very_expensive(config, first.best_steps) and not transfers_badly:
        count = min(count, MIN_REAL_TRIALS)
    search.refine(first, most - count)
    second = Evaluator(replace(real, expected_steps=first.best_steps), first.best_steps)
    search.carry_over(second, count)
    return second
