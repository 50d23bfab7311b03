"""A race: tune every contestant alike, score the best setting of each, and rank them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from descentlab.comparing.ranking import ranked
from descentlab.comparing.replicates import is_light
from descentlab.comparing.scoring import Scored, score, timed
from descentlab.comparing.tuning import planned_seconds, tune
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import optimizers_from, schedules_from
from descentlab.optimizers.schedules import DEFAULT_SCHEDULES, Schedule
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS, PROXIMAL_OPTIMIZERS
from descentlab.problems.problem import Problem
from descentlab.support.checks import check_int, one_of
from descentlab.support.options import option
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, share_of, tracking
from descentlab.support.words import listed
from descentlab.training.config import RunConfig
from descentlab.training.pairing import Contestant, pairings
from descentlab.training.runner import refuse_if_too_large

MIN_TRIALS = 8
TUNE = ("all", "rate")


@dataclass(frozen=True, eq=False)
class Comparison:
    config: RunConfig
    #: Those that were entered.
    optimizers: list[Optimizer]
    schedules: list[Schedule]
    #: Best first.
    results: list[Scored]
    trials: int
    tune: str
    #: How many fresh seeds each contestant was scored on; 0 where nothing is random.
    seeds: int
    #: Pairings left out, and anything else that bears on the result.
    notes: list[str]


def run_comparisons(
    configs: list[RunConfig], optimizers: Any, schedules: Any, trials: int, seeds: int, tune: str
) -> list[Comparison]:
    """A race for each configuration. None stands for the usual optimisers, or schedules."""
    trials, seeds = check_int("trials", trials, least=MIN_TRIALS), check_int("seeds", seeds)
    is_all = one_of(option("tune"), tune, TUNE) == "all"
    shapes = schedules_from(DEFAULT_SCHEDULES if schedules is None else schedules)
    fields = []
    for config in configs:
        entered = optimizers_from(
            usual_optimizers(config.problem) if optimizers is None else optimizers
        )
        pairs, notes = pairings(config, entered, shapes)
        refuse_if_too_large(config, len(pairs) * (trials + seeds), len(shapes))
        fields.append((config, entered, pairs, notes))

    shorten = (
        f"To shorten it, lower {option('trials')} or {option('steps')}, or race fewer with "
        f"{option('optimizers')} and {option('schedules')}."
    )
    total = sum(len(pairs) * planned_seconds(config, trials) for config, _, pairs, _ in fields)
    comparisons = []
    with tracking("Tuning", total, shorten) as advance:
        for config, entered, pairs, notes in fields:
            config.prepare()
            contest = partial(
                _contest, config, trials=trials, seeds=seeds, is_all=is_all, advance=advance
            )
            spare = 2 if is_light(config) else 0
            results = ranked(list(map(timed, in_parallel(contest, pairs, spare))))
            notes += _notes(results)
            own_seeds = seeds if config.is_random else 0
            comparisons.append(
                Comparison(config, entered, shapes, results, trials, tune, own_seeds, notes)
            )
    return comparisons


def usual_optimizers(problem: Problem) -> tuple[str, ...]:
    return DEFAULT_OPTIMIZERS + (PROXIMAL_OPTIMIZERS if problem.task.proximal else ())


def _contest(
    config: RunConfig,
    contestant: Contestant,
    trials: int,
    seeds: int,
    is_all: bool,
    advance: Advance,
) -> Scored:
    with share_of(advance, planned_seconds(config, trials)) as own:
        return score(tune(config, contestant, own, trials, is_all), seeds, own)


def _notes(results: list[Scored]) -> list[str]:
    twins = defaultdict(list)
    for result in filter(attrgetter("ran_as"), results):
        twins[result.optimizer, result.ran_as].append(result.schedule)
    same = [
        f"{name} ran as {twin} under {listed(schedules)}: as tuned here, it takes the same steps."
        for (name, twin), schedules in twins.items()
    ]
    return [*dict.fromkeys(note for result in results for note in result.tuned.notes), *same]
