"""A race: tune every contestant alike, score the best setting of each, and rank them."""

from collections import defaultdict
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

from descentlab.comparing.cache import ResultCache
from descentlab.comparing.ranking import ranked
from descentlab.comparing.remote import checked_executor, finished_on
from descentlab.comparing.replicates import is_light
from descentlab.comparing.scoring import Scored, timed
from descentlab.comparing.tuning_job import TuningJob
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import optimizers_from, schedules_from
from descentlab.optimizers.schedules import DEFAULT_SCHEDULES, Schedule
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS, PROXIMAL_OPTIMIZERS
from descentlab.problems.problem import Problem
from descentlab.support.checks import check_int, one_of
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import tracking
from descentlab.support.words import listed
from descentlab.training.config import RunConfig
from descentlab.training.pairing import pairings
from descentlab.training.runner import refuse_if_too_large, runs_at_once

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
    #: The contestants that were read from the cache.
    cached: list[str]


def run_comparisons(
    configs: list[RunConfig],
    optimizers: Any,
    schedules: Any,
    trials: int,
    seeds: int,
    tune: str,
    cache: PathLike | None = None,
    executor: Executor | None = None,
) -> list[Comparison]:
    """A race for each configuration. None stands for the usual optimisers, or schedules."""
    trials, seeds = check_int("trials", trials, least=MIN_TRIALS), check_int("seeds", seeds)
    is_all, executor = one_of(option("tune"), tune, TUNE) == "all", checked_executor(executor)
    shapes = schedules_from(DEFAULT_SCHEDULES if schedules is None else schedules)
    fields = []
    for config in configs:
        # Scores are known only at checkpoints, so a race's curves need no more.
        config = replace(config, detail="checkpoints") if config.criterion.is_held_out else config
        entered = optimizers_from(
            usual_optimizers(config.problem) if optimizers is None else optimizers
        )
        pairs, notes = pairings(config, entered, shapes)
        refuse_if_too_large(config, len(pairs) * (trials + seeds), len(shapes))
        fields.append(
            (
                config,
                entered,
                [TuningJob(config, own, trials, seeds, is_all) for own in pairs],
                notes,
            )
        )

    jobs = [job for _, _, own, _ in fields for job in own]
    kept = ResultCache(cache, jobs)
    known = {job: result for job in jobs if (result := kept.get(job))}
    results = known | _finished([own for own in jobs if own not in known], kept, executor)
    comparisons = []
    for config, entered, own, notes in fields:
        ranking = ranked([results[job] for job in own])
        notes += _notes(ranking)
        notes += [
            f"{name} is not cached: no trace shows all that it does."
            for name in dict.fromkeys(kept.unkept)
        ]
        own_seeds = seeds if config.is_random else 0
        cached = [job.contestant.label for job in own if job in known]
        comparisons.append(
            Comparison(config, entered, shapes, ranking, trials, tune, own_seeds, notes, cached)
        )
    return comparisons


def usual_optimizers(problem: Problem) -> tuple[str, ...]:
    return DEFAULT_OPTIMIZERS + (PROXIMAL_OPTIMIZERS if problem.task.proximal else ())


def _finished(
    jobs: list[TuningJob], cache: ResultCache, executor: Executor | None
) -> dict[TuningJob, Scored]:
    """Each is kept as soon as it is done, so that an interruption loses only those under way."""
    shorten = (
        f"To shorten it, lower {option('trials')} or {option('steps')}, or race fewer with "
        f"{option('optimizers')} and {option('schedules')}."
    )
    results: dict[TuningJob, Scored] = {}

    def keep(job: TuningJob, result: Scored) -> None:
        results[job] = result
        cache.put(job, result)

    with tracking("Tuning", sum(own.planned_seconds for own in jobs), shorten) as advance:
        if executor:
            for job, result in finished_on(executor, jobs):
                keep(job, result)
                advance(job.planned_seconds)
            return results
        for config, together in groupby(jobs, attrgetter("config")):
            config.prepare()
            own, light = list(together), is_light(config)
            spare, most = 4 if light else 0, runs_at_once(config)
            in_parallel(lambda one: keep(one, one.run(advance)), own, spare, most, take_turns=light)
            for job in own:
                keep(job, timed(results[job]))
    return results


def _notes(results: list[Scored]) -> list[str]:
    equivalents = defaultdict(list)
    for result in filter(attrgetter("ran_as"), results):
        equivalents[result.optimizer, result.ran_as].append(result.schedule)
    same = [
        f"{name} ran as {equivalent} under {listed(sorted(schedules))}: as tuned here, it takes "
        "the same steps."
        for (name, equivalent), schedules in equivalents.items()
    ]
    return [*dict.fromkeys(note for result in results for note in result.notes), *same]
