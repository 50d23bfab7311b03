"""The settings that a user gives an optimiser or a schedule: fixed, or a range to tune."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.ranges import Range
from descentlab.optimizers.resolve import defaults_of
from descentlab.optimizers.schedules import Schedule
from descentlab.support.checks import check_int, check_positive, is_number, unknown
from descentlab.support.options import Between, option
from descentlab.support.user_code import takes_any_keyword
from descentlab.support.words import listed

#: Settings of descentlab's own, which optax never sees.
UNITS, OFF_ZERO = "units", "off_zero"
RATE = "learning_rate"


def accepted(entry: Optimizer | Schedule) -> dict[str, Any]:
    """The settings that it takes by name, each with its default or None."""
    if isinstance(entry, Schedule):
        return dict(entry.defaults)
    function = entry.factory or (entry.recipe and entry.recipe.constructor())
    named = dict(list(defaults_of(function).items())[1:]) if function else {}
    ours = {UNITS: (1.0, 1.0)} if entry.constants != "none" else {}
    return named | entry.defaults | ours | ({OFF_ZERO: 0.0} if entry.needs_size else {})


def _takes(entry: Optimizer | Schedule, name: str) -> bool:
    # Looking up optax's signatures would import it, which a run from cached programs never does.
    return name in entry.defaults or name in accepted(entry)


def holds_several(name: str, entries: list[Any]) -> bool:
    """Whether one value of this setting is itself a tuple, as `units` and `betas` are."""
    return any(isinstance(accepted(entry).get(name), tuple) for entry in entries)


def with_ranges[TableEntry: (Optimizer, Schedule)](
    entry: TableEntry, settings: Mapping[str, Any]
) -> TableEntry:
    """`entry` with these settings, of which each pair of numbers is a range to tune."""

    def read(name: str, value: Any) -> Any:
        is_pair = isinstance(value, tuple | list) and len(value) == 2 and all(map(is_number, value))
        return Between(*value) if is_pair and not holds_several(name, [entry]) else value

    given = {name: read(name, value) for name, value in settings.items()}
    alone: Any = ([], [entry]) if isinstance(entry, Schedule) else ([entry], [])
    for name, value in given.items():
        takers(alone[0], alone[1], name)
        entry = _with_setting(entry, name, value)
    return entry


def takers(optimizers: list[Optimizer], schedules: list[Schedule], name: str) -> list[Any]:
    """Those that a setting is for: the optimisers that name it, or else the schedules."""
    found: list[Any] = [each for each in optimizers if name == RATE or _takes(each, name)] or [
        each for each in schedules if _takes(each, name)
    ]
    if not any(isinstance(each, Schedule) for each in found):
        found += [
            each
            for each in optimizers
            if each.factory and takes_any_keyword(each.factory) and each not in found
        ]
    if found:
        return found
    entries: list[Any] = [*optimizers, *schedules]
    known = dict.fromkeys(own for each in entries for own in [*each.defaults, *accepted(each)])
    who = listed((each.name for each in optimizers or schedules), "or", most=4)
    if not known:
        rest = ": only a learning rate" if optimizers else ""
        raise ValueError(f"{who} takes no '{name}'{rest}.")
    raise unknown(f"{who} {'hyperparameter' if optimizers else 'setting'}", name, known)


def shared_out(
    optimizers: list[Optimizer], schedules: list[Schedule], settings: Mapping[str, Any]
) -> tuple[list[Optimizer], list[Schedule]]:
    """Each with those of the settings that are for it."""
    whose = {name: takers(optimizers, schedules, name) for name in settings}

    def given[TableEntry: (Optimizer, Schedule)](entry: TableEntry) -> TableEntry:
        own = [name for name in settings if entry in whose[name]]
        for name in own:
            entry = _with_setting(entry, name, settings[name])
        return entry

    return list(map(given, optimizers)), list(map(given, schedules))


def _with_setting[TableEntry: (Optimizer, Schedule)](
    entry: TableEntry, name: str, value: Any
) -> TableEntry:
    ends = [
        checked_value(entry, name, end)
        for end in (value if isinstance(value, Between) else [value])
    ]
    if len(ends) == 2 and not ends[0] < ends[1]:
        raise ValueError(f"The range of {name} must go from low to high, not {tuple(value)}.")
    if isinstance(entry, Optimizer) and name == RATE:
        return replace(entry, rates=(ends[0], ends[-1]))
    fixed, asked = (
        {n: v for n, v in own.items() if n != name} for own in (entry.fixed, entry.asked)
    )
    if len(ends) == 1:
        return replace(entry, fixed=fixed | {name: ends[0]}, asked=asked)
    if name == OFF_ZERO:
        raise ValueError(f"{name} is part of the start, so it cannot be tuned: give one number.")
    is_integer = all(isinstance(end, int) for end in ends)
    span = Range.between(ends[0], ends[1], accepted(entry).get(name), is_integer)
    return replace(entry, fixed=fixed, asked=asked | {name: span})


def checked_value(entry: Optimizer | Schedule, name: str, value: Any) -> Any:
    """One value of a setting, in the type that the loop will see."""
    if is_number(value) and np.isnan(value):
        raise ValueError(f"{option(name)} must be a number, not NaN.")
    if isinstance(entry, Schedule) and not entry.is_absolute:
        return _checked_share(entry, name, value)
    if name == RATE:
        return check_positive(name, value)
    if isinstance(entry, Optimizer) and not entry.is_users and name == OFF_ZERO:
        return check_positive(name, value, or_zero=True)
    if isinstance(entry, Optimizer) and not entry.is_users and name == UNITS:
        if np.shape(value) != (2,):
            raise ValueError(
                f"{option(name)} must be two numbers, a parameter's and a gradient's, not "
                f"{value!r}."
            )
        return tuple(check_positive(name, unit) for unit in value)
    span = entry.ranges.get(name) if isinstance(entry, Optimizer) else None
    if span and span.spacing == "memory" and not (is_number(value) and 0 <= value < 1):
        raise ValueError(f"{option(name)} must be at least 0 and less than 1, not {value!r}.")
    if isinstance(value, float) and span:
        return value
    default, is_ours = accepted(entry).get(name), bool(entry.base)
    if isinstance(default, bool) and not (isinstance(value, bool | np.bool_) or value in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    if is_number(value):
        # Optax writes some float defaults as 0 or 1, but any larger integer is a count.
        if is_ours and not span and type(default) is int and default > 1:
            return check_int(name, value)
        is_float = span or isinstance(default, float) or np.asarray(value).dtype.kind == "f"
        return float(value) if is_float else int(value)
    if isinstance(value, str) and is_number(default):
        raise ValueError(f"{option(name)} must be a number, not {value!r}.")
    if not isinstance(value, np.ndarray):
        return value
    with jax.enable_x64(True):  # in `Trials`, a NumPy array would be a value for each trial
        return jax.numpy.asarray(value)


def _checked_share(schedule: Schedule, name: str, value: Any) -> float:
    default = schedule.defaults[name]
    if isinstance(default, int):
        return check_int(name, value)
    # A decay that takes a power of its end cannot reach zero.
    can_be_zero = name != "end" or not default
    if not (is_number(value) and 0 <= value < 1 and (value or can_be_zero)):
        whole = "peak rate" if name in ("end", "drop") else "steps"
        least = "at least" if can_be_zero else "over"
        raise ValueError(
            f"The {name} of {schedule.name} is a share of the {whole}: {least} 0 and less than 1, "
            f"not {value!r}."
        )
    return float(value)
