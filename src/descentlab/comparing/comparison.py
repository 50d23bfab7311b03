"""A race: tune every contestant alike, score the best setting of each, and rank them."""

from dataclasses import dataclass
from typing import Any

from descentlab.comparing.ranking import RankedResult, ranked
from descentlab.comparing.tuning import Tuned, tune, tuning_seeds
from descentlab.optimizers.resolve import optimizers_from, schedules_from
from descentlab.optimizers.schedules import DEFAULT_SCHEDULES
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS, PROXIMAL_OPTIMIZERS
from descentlab.support.checks import check_int
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, tracking
from descentlab.training.config import RunConfig
from descentlab.training.pairing import pairings
from descentlab.training.runner import refuse_if_too_large, run_many
from descentlab.training.trials import Outcomes


@dataclass(frozen=True, eq=False)
class Comparison:
    config: RunConfig
    #: The names of those that were entered.
    optimizers: list[str]
    schedules: list[str]
    #: Best first.
    results: list[RankedResult]
    trials: int
    #: How many fresh seeds each contestant was scored on; 0 for full batches.
    seeds: int
    #: Pairings left out, and anything else that bears on the result.
    notes: list[str]


MIN_TRIALS = 8


def run_comparison(
    config: RunConfig, optimizers: Any, schedules: Any, trials: int, seeds: int
) -> Comparison:
    """None stands for the usual optimisers, or schedules."""
    usual = DEFAULT_OPTIMIZERS + (PROXIMAL_OPTIMIZERS if config.problem.task.proximal else ())
    optimizers = optimizers_from(usual if optimizers is None else optimizers)
    schedules = schedules_from(DEFAULT_SCHEDULES if schedules is None else schedules)
    trials, seeds = check_int("trials", trials, least=MIN_TRIALS), check_int("seeds", seeds)
    pairs, notes = pairings(config, optimizers, schedules, {})
    seeds = seeds if config.batch_size else 0
    refuse_if_too_large(config, len(pairs) * (trials + seeds), len(schedules))
    config.prepare()
    runs = len(pairs) * (trials * len(tuning_seeds(config)) + seeds)
    with tracking("Tuning", runs * (config.steps + 1)) as advance:
        results = in_parallel(
            lambda pair: _scored(tune(config, *pair, advance, trials), seeds, advance), pairs
        )
    results = ranked(results)
    notes += dict.fromkeys(note for result in results for note in result.tuned.notes)
    names = [optimizer.name for optimizer in optimizers], [schedule.name for schedule in schedules]
    return Comparison(config, *names, results, trials, seeds, notes)


def _scored(tuned: Tuned, seeds: int, advance: Advance) -> RankedResult:
    if not seeds:
        return RankedResult(tuned, tuned.outcomes.take([tuned.search.best]))
    first = tuned.config.seed
    entries = [(tuned.optimizer, tuned.best_trial(), first + offset) for offset in range(seeds)]
    return RankedResult(tuned, Outcomes.joined(run_many(tuned.config, entries, advance)))
