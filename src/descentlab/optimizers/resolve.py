"""Optimisers and schedules as users name or write them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Protocol

import jax
import numpy as np
from numpy.typing import ArrayLike

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.ranges import Range
from descentlab.optimizers.schedules import SCHEDULES, Schedule
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.support.checks import is_number, one_of
from descentlab.support.defaults import STEPS
from descentlab.support.types import Floats
from descentlab.support.user_code import describe_error, parameters_of


class HasRates(Protocol):
    @property
    def learning_rates(self) -> Floats: ...


#: A name from `descentlab list`, or a function from a learning rate to an optax optimiser.
type OptimizerLike = str | Optimizer | Callable[..., Any]
#: A name, a function of the step count, a list of rates, or what `learn_schedule` gives.
type ScheduleLike = str | Schedule | Callable[[Any], Any] | ArrayLike | HasRates
#: One, a list, or a dict from a label to each.
type Several[Item] = Item | Iterable[Item] | Mapping[str, Item]


def tunable[Factory: Callable[..., Any]](
    **ranges: tuple[float, float],
) -> Callable[[Factory], Factory]:
    """Name the hyperparameters of your optimiser, each with its (low, high), for `compare` to tune.

    >>> @dl.tunable(momentum=(0.0, 0.99))
    ... def mine(learning_rate, momentum=0.9):
    ...     return optax.chain(optax.clip(1.0), optax.sgd(learning_rate, momentum))

    A range within [0, 1) that reaches 0.9 is searched as a momentum is, another that spans a
    factor of 100 on a log scale, and any other evenly. For whole numbers, use `dl.optimizer`.
    """
    for name, ends in ranges.items():
        if not (np.shape(ends) == (2,) and all(map(is_number, ends)) and ends[0] < ends[1]):
            raise ValueError(f"The range of {name} must be (low, high), not {ends!r}.")

    def decorate(factory: Any) -> Any:
        # A wrapper, so that marking a shared function such as optax.adam leaves it unchanged.
        marked: Any = wraps(factory)(lambda *args, **kwargs: factory(*args, **kwargs))
        marked.tuned_ranges = _marked_ranges(factory) | ranges
        return marked

    return decorate


def as_optimizer(entry: Any, label: str | None = None) -> Optimizer:
    if isinstance(entry, str):
        entry = OPTIMIZERS[one_of("optimizer", entry, OPTIMIZERS)]
    if isinstance(entry, Optimizer):
        return entry if label is None else replace(entry, name=label)
    if not callable(entry):
        is_built = hasattr(entry, "init") and hasattr(entry, "update")
        raise ValueError(
            "An optimizer is a name, or a function from a learning rate to an optax optimiser, "
            f"not {'an optimiser whose rate is already fixed' if is_built else repr(entry)}. "
            "For example: lambda learning_rate: optax.adam(learning_rate)."
        )

    return Optimizer(
        label or _name_of(entry),
        "Your own optimiser.",
        rule=entry,
        identity=None,
        ranges=_ranges_of(entry),
        factory=entry,
    )


def as_schedule(entry: Any, label: str | None = None) -> Schedule:
    if isinstance(entry, str):
        entry = SCHEDULES[one_of("schedule", entry, SCHEDULES)]
    if isinstance(entry, Schedule):
        return entry if label is None else replace(entry, name=label)
    name = label or _name_of(entry)

    # Kept, so that a result has the rates that ran, even if the function is edited later.
    kept: dict[str, Floats] = {}

    def rates_for(_t: Floats, steps: int, /, **settings: Any) -> Floats:
        if (key := repr((steps, settings))) in kept:
            return kept[key]
        rates = _called(entry, steps, name, settings) if callable(entry) else listed_rates(entry)
        if rates.shape != (steps,):
            raise ValueError(
                f"The schedule '{name}' must give one rate for each of {steps:,} steps, but its "
                f"rates have shape {rates.shape}."
            )
        if not (np.isfinite(rates).all() and rates.min() >= 0 and rates.max() > 0):
            raise ValueError(
                f"The rates of the schedule '{name}' must be finite, not negative and not all zero."
            )
        return kept.setdefault(key, rates)

    accepted = defaults_of(entry) if callable(entry) else {}
    return Schedule(
        name,
        "Your own schedule.",
        rates_for,
        defaults=accepted,
        is_absolute=True,
        length=None if callable(entry) else len(listed_rates(entry)),
    )


def listed_rates(entry: Any) -> Floats:
    """The rates of a schedule that is a list of them, or that has `.learning_rates`."""
    rates = np.asarray(getattr(entry, "learning_rates", entry))
    if rates.ndim != 1 or rates.dtype.kind not in "fiu":
        raise ValueError(
            f"A schedule is a name, a function of the step count or a list of rates, not {entry!r}."
        )
    return rates.astype(float)


def steps_of(schedule: Any) -> int:
    """As many as a list of rates has; for any other schedule, the default."""
    if isinstance(schedule, Schedule):
        return schedule.length or STEPS
    is_listed = not (isinstance(schedule, str) or callable(schedule))
    return len(listed_rates(schedule)) if is_listed else STEPS


def optimizers_from(entries: Any) -> list[Optimizer]:
    return _several("optimizer", entries, as_optimizer, OPTIMIZERS)


def schedules_from(entries: Any) -> list[Schedule]:
    return _several("schedule", entries, as_schedule, SCHEDULES)


def _several[TableEntry: (Optimizer, Schedule)](
    kind: str, entries: Any, convert: Callable[..., TableEntry], table: Mapping[str, TableEntry]
) -> list[TableEntry]:
    # An optax optimiser is itself a tuple, of its two functions.
    is_list = isinstance(entries, Iterable) and not hasattr(entries, "init")
    if isinstance(entries, Mapping | str) or not is_list:
        entries = [entries]
    chosen: dict[str, TableEntry] = {}
    for entry in entries:
        if isinstance(entry, Mapping):
            found = [convert(value, str(label)) for label, value in entry.items()]
        elif isinstance(entry, str) and entry == "all":
            found = list(table.values())
        else:
            found = [convert(entry)]
        for resolved in found:
            name, copies = resolved.name, 1
            while chosen.get(name, resolved) is not resolved:
                copies += 1
                name = f"{resolved.name} {copies}"
            chosen[name] = resolved if copies == 1 else replace(resolved, name=name)
    if not chosen:
        raise ValueError(f"Give at least one {kind}.")
    return list(chosen.values())


def _name_of(entry: Any) -> str:
    name = getattr(entry, "__name__", "<lambda>")
    return "custom" if name in ("<lambda>", "schedule") else name


def _ranges_of(factory: Any) -> dict[str, Range]:
    defaults = defaults_of(factory)
    marked = _marked_ranges(factory).items()
    return {name: Range.between(*ends, defaults.get(name)) for name, ends in marked}


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The default of each parameter that can be given by name; None where it has none."""
    return {
        own.name: None if own.default is own.empty else own.default
        for own in parameters_of(function).values()
        if own.kind in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY)
    }


def _marked_ranges(factory: Any) -> dict[str, tuple[float, float]]:
    """Those that `tunable` gave to a function, or to whatever a partial or an object calls."""
    if hasattr(factory, "tuned_ranges"):
        return factory.tuned_ranges
    if isinstance(factory, partial):
        inner = _marked_ranges(factory.func)
        return {name: ends for name, ends in inner.items() if name not in factory.keywords}
    return getattr(factory.__call__, "tuned_ranges", {})


def _called(entry: Callable[..., Any], steps: int, name: str, settings: dict[str, Any]) -> Floats:
    """`entry` is a function of the count and the settings, or makes a schedule of the settings."""
    try:
        with jax.enable_x64(True):
            is_maker = next(iter(defaults_of(entry)), None) in settings
            schedule = entry(**settings) if is_maker else partial(entry, **settings)
            try:
                # 64-bit counts: optax's own 32-bit ones would make the rates float32.
                return np.array(jax.vmap(schedule)(np.arange(steps, dtype=np.int64)), float)
            except TypeError:
                # Plain Python, such as an `if` on the count, cannot be traced.
                return np.array([schedule(count) for count in range(steps)], float)
    except Exception as error:
        raise ValueError(f"The schedule '{name}' raised {describe_error(error)}") from error
