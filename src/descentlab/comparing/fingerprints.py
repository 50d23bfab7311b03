"""A name for a job that changes with anything that bears on its result."""

from dataclasses import replace
from itertools import product
from typing import Any

import jax

from descentlab.comparing.evaluation import SEARCH_SEEDS, first_tuning_seed
from descentlab.comparing.finalists import FINAL_FACTORS
from descentlab.comparing.halving import FINAL_SEEDS
from descentlab.comparing.tuning_job import TuningJob
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.rules import Oracle, remembering
from descentlab.optimizers.schedules import Schedule
from descentlab.support.jax_settings import current_settings, in_use
from descentlab.support.trees import digest_of, is_literal
from descentlab.support.types import PyTree
from descentlab.training.config import RunConfig
from descentlab.training.disk_cache import environment
from descentlab.training.pairing import traced_for

#: A user's optimiser is traced for each combination of its integer settings, up to this many.
MAX_TRACES = 64


def config_fingerprint(config: RunConfig, seeds: int) -> str:
    batches = config.batch_size, config.sampling
    facts = config.steps, config.tolerance, batches, config.seed, config.precision
    known = environment(), current_settings(), config.problem.fingerprint, facts, config.criterion
    runs = (replace(config, seed=seed) for seed in _seeds_used(config, seeds))
    drawn = runs if config.has_random_start else [config]
    return digest_of((known, [digest_of("", (run.start, run.statistics)) for run in drawn]), ())


def job_fingerprint(job: TuningJob, of_config: str) -> str | None:
    """None where no trace can show all that the optimiser might do."""
    config, (optimizer, schedule) = job.config, job.contestant
    try:
        rule = (
            _users_rule(optimizer, config) if optimizer.is_users else _our_rule(optimizer, config)
        )
    except Exception:  # the job itself will report it
        return None
    shown = {name: value for name, value in optimizer.fixed.items() if is_literal(value)}
    spans = {n: replace(span, unit=None) for n, span in optimizer.tunable(job.is_all).items()}
    own = optimizer.name, spans, optimizer.rates, shown
    facts = of_config, job.trials, job.seeds, rule, own, schedule.name, schedule.asked
    return rule and digest_of(facts, _shapes(schedule, config.steps))


def _users_rule(optimizer: Optimizer, config: RunConfig) -> Any:
    """An integer shapes the trace, so an edit may show at only one of its values."""
    counts = {name: span.across() for name, span in optimizer.asked.items() if span.is_integer}
    variants = [dict(zip(counts, own, strict=True)) for own in product(*counts.values())]
    if len(variants) > MAX_TRACES:
        return None
    traces = [traced_for(optimizer, config, optimizer.defaults | own) for own in variants]
    if any(own.at_values or own.error for own in traces):
        return None
    floats = {name: v for name, v in optimizer.defaults.items() if isinstance(v, float)}
    return [own.identity for own in traces], floats


def _our_rule(optimizer: Optimizer, config: RunConfig) -> Any:
    """Its name says all, unless it was given something like a mask."""
    if all(map(is_literal, optimizer.fixed.values())):
        return optimizer.base, optimizer.presets
    from descentlab.support.jaxprs import identity_of  # `jax.extend` is slow to import

    spec = config.spec

    def step(params: PyTree, data: Any) -> PyTree:
        def cost(point: PyTree) -> Any:
            return spec.task.cost(point, data)

        oracle = Oracle(cost, remembering(cost), spec.lower_bound, 0, params, data)
        rule = optimizer.rule(jax.numpy.ones(()), oracle, **optimizer.defaults)
        return rule.step(params, rule.init(params))

    with in_use(config.precision):
        return optimizer.base, identity_of(jax.make_jaxpr(step)(spec.start, spec.data))


def _shapes(schedule: Schedule, steps: int) -> list[Any]:
    """As it stands, and across the range of each setting that is tuned."""
    variants = [{name: value} for name, span in schedule.asked.items() for value in span.across()]
    return [schedule.at(own).multipliers(steps) for own in [{}, *variants]]


def _seeds_used(config: RunConfig, scoring: int) -> list[int]:
    """Every one that a contestant may run on, with this many for scoring."""
    tuning = max(SEARCH_SEEDS + len(FINAL_FACTORS), 1 + FINAL_SEEDS)
    first = first_tuning_seed(config)
    return [*range(config.seed, config.seed + max(scoring, tuning)), *range(first, first + tuning)]
