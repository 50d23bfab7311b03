"""Running a sweep: every combination of some optimisers, schedules, rates and other settings."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from descentlab.comparing.grid import Grid
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.ranges import rounded_rates
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.settings import (
    OFF_ZERO,
    RATE,
    checked_value,
    holds_several,
    shared_out,
    takers,
)
from descentlab.support.checks import check_positive
from descentlab.support.options import option
from descentlab.support.progress import tracking
from descentlab.support.types import Floats
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import as_run, pairings
from descentlab.training.runner import Job, refuse_if_too_large, run_many
from descentlab.training.trials import Trials

#: How many rates are tried by default, and how many values of a setting that is given as a range.
USUAL_RATES, VALUES_OF_A_RANGE = 32, 5


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


def run_grid(
    configs: list[RunConfig],
    optimizers: list[Optimizer],
    shapes: list[Schedule],
    learning_rates: Iterable[float] | None,
    settings: dict[str, Any],
    batch_sizes: list[Any] | None,
) -> Grid:
    """There is a configuration for each of `batch_sizes`, or else just one."""
    first, lists = configs[0], _lists_in(settings, optimizers)
    # Each list's first value stands for it until the trials are laid out.
    firsts = {name: values[0] for name, values in lists.items()}
    optimizers, shapes = shared_out(optimizers, shapes, settings | firsts)
    whose = {name: {each.name for each in takers(optimizers, shapes, name)} for name in lists}
    pairs, notes = pairings(first, optimizers, shapes)
    given = None if learning_rates is None else _checked_rates(learning_rates)

    def values_of(entry: Optimizer | Schedule) -> dict[str, list[Any]]:
        own = [name for name in lists if name in entry.fixed and entry.name in whose[name]]
        listed = {name: [checked_value(entry, name, v) for v in lists[name]] for name in own}
        return listed | {name: span.across(VALUES_OF_A_RANGE) for name, span in entry.asked.items()}

    def count(entry: Optimizer | Schedule) -> int:
        return math.prod(map(len, values_of(entry).values()))

    size = sum(count(optimizer) * count(shape) for optimizer, shape in pairs) * len(configs)
    size *= USUAL_RATES if given is None else len(given)
    refuse_if_too_large(first, size, sum(map(count, shapes)))
    jobs, columns = list[Job](), list[dict[str, Any]]()
    for optimizer in dict.fromkeys(optimizer for optimizer, _ in pairs):
        own = [shape for paired, shape in pairs if paired is optimizer]
        variants = [(shape, values) for shape in own for values in _combinations(values_of(shape))]
        rates = _default_rates(first, optimizer) if given is None else given
        trials, described = _laid_out(variants, values_of(optimizer), rates, first.steps)
        for index, config in enumerate(configs):
            config, fixed = as_run(config, optimizer)
            jobs.append(Job(config, optimizer, replace(trials, settings=fixed | trials.settings)))
            columns.append({"optimizer": optimizer.name} | described)
            if batch_sizes:
                columns[-1]["batch_size"] = batch_sizes[index] or config.problem.n_rows
        if optimizer.needs_size and jobs[-1].config.has_zero_start:
            notes.append(
                f"{optimizer.name} steps in proportion to the parameters: give a start off zero."
            )
    for config in configs:
        config.prepare()
    total = sum(len(job.trials) for job in jobs) * (first.steps + 1)
    shorten = f"To shorten it, give fewer values, or lower {option('steps')}."
    with tracking("Sweeping", total, shorten) as advance:
        parts = run_many(jobs, advance)
    notes += dict.fromkeys(
        f"{job.optimizer.name} raised {part.error}"
        for job, part in zip(jobs, parts, strict=True)
        if part.error
    )
    return Grid(_table(columns, parts), first, tuple(parts), tuple(notes))


def _lists_in(settings: dict[str, Any], optimizers: list[Optimizer]) -> dict[str, list[Any]]:
    """The settings that are to be crossed."""
    if RATE in settings:
        raise ValueError(f"A sweep takes its rates as {option('learning_rates', ...)}.")
    lists = {name: list(v) for name, v in settings.items() if _is_crossed(name, v, optimizers)}
    if empty := [name for name, values in lists.items() if not values]:
        raise ValueError(f"{empty[0]} is empty: give at least one value, or leave it out.")
    return lists


def _laid_out(
    variants: list[tuple[Schedule, dict[str, Any]]],
    crossed: dict[str, list[Any]],
    rates: Floats,
    steps: int,
) -> tuple[Trials, dict[str, Any]]:
    """A trial for each schedule with its settings, each of `crossed` and each rate; and the
    columns that say which is which."""
    counts = [len(variants), *map(len, crossed.values()), len(rates)]
    variant, *places, rate = np.indices(counts).reshape(len(counts), -1)
    varied = {name: _column(crossed[name])[at] for name, at in zip(crossed, places, strict=True)}
    multipliers = np.column_stack([shape.at(own).multipliers(steps) for shape, own in variants])
    columns = {"schedule": _column([shape.name for shape, _ in variants])[variant]}
    columns |= {RATE: rates[rate], **varied}
    for name in dict.fromkeys(name for _, own in variants for name in own):
        columns[name] = _column([own.get(name, np.nan) for _, own in variants])[variant]
    return Trials(rates[rate], varied, multipliers, variant), columns


def _table(columns: list[dict[str, Any]], parts: list[Outcomes]) -> pd.DataFrame:
    rows = [own | part.figures() for own, part in zip(columns, parts, strict=True)]
    names = dict.fromkeys([*(name for own in columns for name in own), *rows[0]])
    table = {name: np.concatenate([_filled(own, name) for own in rows]) for name in names}
    return pd.DataFrame(table).infer_objects()


def _filled(columns: dict[str, Any], name: str) -> np.ndarray:
    value = columns.get(name, np.nan)
    is_float = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return np.broadcast_to(value if is_float else np.asarray(value, object), len(columns[RATE]))


def _is_crossed(name: str, value: Any, optimizers: list[Optimizer]) -> bool:
    if not is_list(value):
        return False
    if name == OFF_ZERO:
        raise ValueError(f"{name} is part of the start, so a sweep takes just one.")
    return all(map(is_list, value)) or not holds_several(name, optimizers)


def _combinations(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _column(values: list[Any]) -> np.ndarray:
    """Floats are arguments of one program; anything else keeps its own type."""
    if all(isinstance(value, float) for value in values):
        return np.array(values)
    return np.fromiter(values, object, len(values))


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
    return np.unique(rounded_rates(np.logspace(*optimizer.rate_range(config.scales), USUAL_RATES)))
