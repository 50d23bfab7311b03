"""The table of schedules. Adding one is one entry.

A schedule gives the share of the peak rate for each step. They are written in NumPy, and tested
against optax's, because evaluating optax's own would compile something for every step budget.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from descentlab.optimizers.ranges import Range
from descentlab.support.checks import check_positive
from descentlab.support.pickling import HoldsFunctions
from descentlab.support.types import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Schedule(HoldsFunctions):
    name: str
    summary: str
    #: (t, steps, **settings) → the rate of step t = 0, 1, …, steps − 1
    shape: Callable[..., Floats]
    #: (steps, **settings) → the same in optax, as a Python expression in `peak` and `count`
    optax: Callable[..., str] | None = None
    #: The settings that it takes. Ours are all shares, or counts.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    #: What the user has fixed, and asked to have tuned.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    asked: Mapping[str, Range] = field(default_factory=dict)
    #: A user's schedule gives rates themselves; ours give shares of a peak rate.
    is_absolute: bool = False
    #: For a list of rates, how many it has.
    length: int | None = None
    #: Its name in the table, whatever label it races under; empty for a user's.
    base: str = ""

    def __repr__(self) -> str:
        return f"<Schedule {self.name!r}: {self.summary}>"

    @property
    def settings(self) -> dict[str, Any]:
        usual = {} if self.is_absolute else self.defaults
        return {**usual, **{name: span.default for name, span in self.asked.items()}, **self.fixed}

    @property
    def is_constant(self) -> bool:
        return self.base == "constant"

    def at(self, values: Mapping[str, Any]) -> "Schedule":
        """With these settings fixed."""
        asked = {name: span for name, span in self.asked.items() if name not in values}
        return replace(self, fixed={**self.fixed, **values}, asked=asked) if values else self

    def values(self, steps: int) -> Floats:
        return self.shape(np.arange(steps, dtype=float), steps, **self.settings)

    def peak(self, learning_rate: Any, steps: int) -> float:
        """With no rate, it is applied as written. Ours peak at 1, as a rate-free method does."""
        own = self.values(steps).max() if learning_rate is None else learning_rate
        return check_positive("learning_rate", own)

    def multipliers(self, steps: int) -> Floats:
        values = self.values(steps)
        return values / values.max() if self.is_absolute else values


def _cosine(progress: Floats, end: float = 0.0) -> Floats:
    return end + (1 - end) * (1 + np.cos(np.pi * progress)) / 2


def _part(steps: int, share: float) -> int:
    """That share of the steps, but never all of them. 0.29 × 100 must not round down to 28."""
    return min(int(share * steps + 1e-9), steps - 1)


def _rise(t: Floats, steps: int, warmup: float) -> Floats:
    """Up to 1. It starts above 0, where a step would be wasted."""
    return np.minimum((t + 1) / (_part(steps, warmup) + 1), 1)


def _optax_rise(steps: int, warmup: float) -> str:
    return f"peak / {_part(steps, warmup) + 1}, peak, {_part(steps, warmup)}"


def _warmup_cosine(t: Floats, steps: int, warmup: float, end: float) -> Floats:
    top = _part(steps, warmup)
    return _rise(t, steps, warmup) * _cosine(np.maximum(t - top, 0) / (steps - top), end)


def _one_cycle(t: Floats, steps: int, warmup: float) -> Floats:
    top = int(warmup * steps)
    rising = 1 - (1 - 1 / 25) * _cosine(t / max(top, 1))
    return np.where(t < top, rising, _cosine((t - top) / (steps - top), 1 / 25e4))


def _cycle(steps: int, cycles: int) -> int:
    return -(-steps // cycles)


def _fall(steps: int, warmup: float, cooldown: float) -> int:
    return min(max(_part(steps, cooldown), 1), steps - _part(steps, warmup))


def _drops(steps: int) -> tuple[int, int]:
    half = max(steps // 2, 1)
    return half, max(3 * steps // 4, half + 1)


_TABLE = [
    Schedule(
        "constant", "The same rate throughout.", lambda t, _: np.ones_like(t), lambda _: "peak"
    ),
    Schedule(
        "linear",
        "A straight line down to zero.",
        lambda t, steps, end: 1 - (1 - end) * t / steps,
        lambda steps, end: f"optax.linear_schedule(peak, {end and f'{end} * peak'}, {steps})",
        {"end": 0.0},
    ),
    Schedule(
        "cosine",
        "Half a cosine down to zero.",
        lambda t, steps, end: _cosine(t / steps, end),
        lambda steps, end: f"optax.cosine_decay_schedule(peak, {steps}{f', {end}' if end else ''})",
        {"end": 0.0},
    ),
    Schedule(
        "warmup-cosine",
        "Up over a tenth of the steps, then half a cosine down to zero.",
        _warmup_cosine,
        lambda steps, warmup, end: (
            f"optax.warmup_cosine_decay_schedule({_optax_rise(steps, warmup)}, {steps}"
            f"{f', {end} * peak' if end else ''})"
        ),
        {"warmup": 0.1, "end": 0.0},
    ),
    Schedule(
        "exponential",
        "Down by the same factor each step, to a hundredth.",
        lambda t, steps, end: end ** (t / steps),
        lambda steps, end: f"optax.exponential_decay(peak, {steps}, {end})",
        {"end": 0.01},
    ),
    Schedule(
        "step",
        "Divided by 10 at half of the steps, and again at three quarters.",
        lambda t, steps, drop: drop ** np.searchsorted(_drops(steps), t, "right").astype(float),
        lambda steps, drop: (
            f"optax.piecewise_constant_schedule(peak, {dict.fromkeys(_drops(steps), drop)})"
        ),
        {"drop": 0.1},
    ),
    Schedule(
        "inverse-sqrt",
        "Down as 1/√t, to a tenth.",
        lambda t, steps, end: (1 + round(end**-2 - 1, 9) * t / steps) ** -0.5,
        lambda steps, end: (
            f"lambda count: peak / (1 + {round(end**-2 - 1, 9)} * count / {steps}) ** 0.5"
        ),
        {"end": 0.1},
    ),
    Schedule(
        "one-cycle",
        "Up from a 25th over 30% of the steps, then down to almost zero.",
        _one_cycle,
        lambda steps, warmup: f"optax.cosine_onecycle_schedule({steps}, peak, {warmup})",
        {"warmup": 0.3},
    ),
    Schedule(
        "restarts",
        "Four cosine decays, each from the peak.",
        lambda t, steps, cycles: _cosine(t % _cycle(steps, cycles) / _cycle(steps, cycles)),
        lambda steps, cycles: (
            f"lambda count: optax.cosine_decay_schedule(peak, {_cycle(steps, cycles)})"
            f"(count % {_cycle(steps, cycles)})"
        ),
        {"cycles": 4},
    ),
    Schedule(
        "wsd",
        "Warm-up over a tenth, stable, then a straight decay over the last fifth.",
        lambda t, steps, warmup, cooldown: (
            _rise(t, steps, warmup) * np.minimum((steps - t) / _fall(steps, warmup, cooldown), 1)
        ),
        lambda steps, warmup, cooldown: (
            f"optax.join_schedules([optax.linear_schedule({_optax_rise(steps, warmup)}), "
            f"optax.linear_schedule(peak, 0.0, {_fall(steps, warmup, cooldown)})], "
            f"[{steps - _fall(steps, warmup, cooldown)}])"
        ),
        {"warmup": 0.1, "cooldown": 0.2},
    ),
]

SCHEDULES = {schedule.name: replace(schedule, base=schedule.name) for schedule in _TABLE}
DEFAULT_SCHEDULES = ("constant", "cosine")
