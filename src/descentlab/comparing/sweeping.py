"""Running a sweep: every combination of some optimisers, schedules, rates and other settings."""

from collections.abc import Iterable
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
    if RATE in settings:
        raise ValueError(f"A sweep takes its rates as {option('learning_rates', ...)}.")
    lists = {
        name: list(value)
        for name, value in settings.items()
        if _is_crossed(name, value, optimizers)
    }
    if empty := [name for name, values in lists.items() if not values]:
        raise ValueError(f"{empty[0]} is empty: give at least one value, or leave it out.")
    # Each list's first value stands for it until the trials are laid out.
    optimizers, shapes = shared_out(
        optimizers, shapes, settings | {n: v[0] for n, v in lists.items()}
    )
    whose = {name: {each.name for each in takers(optimizers, shapes, name)} for name in lists}
    pairs, notes = pairings(configs[0], optimizers, shapes)
    given = None if learning_rates is None else _checked_rates(learning_rates)

    def values_of(entry: Any) -> dict[str, list[Any]]:
        own = {
            name: values
            for name, values in lists.items()
            if name in entry.fixed and entry.name in whose[name]
        }
        checked = {
            name: [checked_value(entry, name, value) for value in values]
            for name, values in own.items()
        }
        return checked | {
            name: span.across(VALUES_OF_A_RANGE) for name, span in entry.asked.items()
        }

    def count(entry: Any) -> int:
        return int(np.prod([len(values) for values in values_of(entry).values()], dtype=float))

    variants = sum(map(count, shapes))
    size = sum(count(optimizer) * count(shape) for optimizer, shape in pairs) * len(configs)
    refuse_if_too_large(configs[0], size * (USUAL_RATES if given is None else len(given)), variants)

    jobs, columns = list[Job](), list[dict[str, Any]]()
    for optimizer in dict.fromkeys(optimizer for optimizer, _ in pairs):
        own = [
            (shape, values)
            for paired, shape in pairs
            if paired is optimizer
            for values in _combinations(values_of(shape))
        ]
        multipliers = np.column_stack(
            [shape.at(values).multipliers(configs[0].steps) for shape, values in own]
        )
        rates = _default_rates(configs[0], optimizer) if given is None else given
        crossed = values_of(optimizer)
        places = np.indices([len(own), *map(len, crossed.values()), len(rates)]).reshape(
            len(crossed) + 2, -1
        )
        varied = {
            name: _column(values)[at]
            for (name, values), at in zip(crossed.items(), places[1:-1], strict=True)
        }
        of_shapes = {
            name: _column([values.get(name, np.nan) for _, values in own])[places[0]]
            for _, v in own
            for name in v
        }
        for index, config in enumerate(configs):
            config, fixed = as_run(config, optimizer)
            jobs.append(
                Job(
                    config,
                    optimizer,
                    Trials(rates[places[-1]], fixed | varied, multipliers, places[0]),
                )
            )
            names = {
                "optimizer": optimizer.name,
                "schedule": _column([shape.name for shape, _ in own])[places[0]],
            }
            batches = (
                {"batch_size": batch_sizes[index] or config.problem.n_rows} if batch_sizes else {}
            )
            columns.append(names | {RATE: rates[places[-1]]} | varied | of_shapes | batches)
        if optimizer.needs_size and jobs[-1].config.has_zero_start:
            notes.append(
                f"{optimizer.name} steps in proportion to the parameters: give a start off zero."
            )

    for config in configs:
        config.prepare()
    total = sum(len(job.trials) for job in jobs) * (configs[0].steps + 1)
    with tracking(
        "Sweeping", total, f"To shorten it, give fewer values, or lower {option('steps')}."
    ) as advance:
        parts = run_many(jobs, advance)
    rows = [own | part.figures() for own, part in zip(columns, parts, strict=True)]
    notes += dict.fromkeys(
        f"{job.optimizer.name} raised {part.error}"
        for job, part in zip(jobs, parts, strict=True)
        if part.error
    )
    order = list(dict.fromkeys([*(name for own in columns for name in own), *rows[0]]))
    table = pd.DataFrame(
        {
            name: np.concatenate(
                [np.broadcast_to(_filled(own, name), len(own[RATE])) for own in rows]
            )
            for name in order
        }
    )
    return Grid(table.infer_objects(), configs[0], tuple(parts), tuple(notes))


def _filled(columns: dict[str, Any], name: str) -> Any:
    value = columns.get(name, np.nan)
    return (
        value
        if isinstance(value, np.ndarray) and value.dtype.kind == "f"
        else np.asarray(value, object)
    )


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
