"""The table of schedules. Adding one is one entry.

A schedule gives the share of the peak rate for each step. They are written in NumPy, and tested
against optax's, because evaluating optax's own would compile something for every step budget.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from descentlab.support.pickling import HoldsFunctions
from descentlab.support.types import Floats


@dataclass(frozen=True, eq=False)
class Schedule(HoldsFunctions):
    name: str
    summary: str
    #: (t, steps) → the rate of step t = 0, 1, …, steps − 1
    shape: Callable[[Floats, int], Floats]
    #: (steps) → the same in optax, as a Python expression in `peak` and `count`
    optax: Callable[[int], str] | None = None
    #: A user's schedule gives rates themselves; ours give shares of a peak rate.
    is_absolute: bool = False

    def values(self, steps: int) -> Floats:
        return self.shape(np.arange(steps, dtype=float), steps)

    def multipliers(self, steps: int) -> Floats:
        values = self.values(steps)
        return values / values.max() if self.is_absolute else values


def _cosine(progress: Floats) -> Floats:
    return (1 + np.cos(np.pi * progress)) / 2


def _tenth(steps: int) -> int:
    return steps // 10


def _rise(t: Floats, steps: int) -> Floats:
    """Up to 1 over a tenth of the steps. It starts above 0, where a step would be wasted."""
    return np.minimum((t + 1) / (_tenth(steps) + 1), 1)


def _warmup_cosine(t: Floats, steps: int) -> Floats:
    warmup = _tenth(steps)
    return _rise(t, steps) * _cosine(np.maximum(t - warmup, 0) / (steps - warmup))


def _one_cycle(t: Floats, steps: int) -> Floats:
    top = int(0.3 * steps)
    rising = 1 - (1 - 1 / 25) * _cosine(t / max(top, 1))
    falling = 1 / 25e4 + (1 - 1 / 25e4) * _cosine((t - top) / (steps - top))
    return np.where(t < top, rising, falling)


def _cycle(steps: int) -> int:
    return -(-steps // 4)


def _fall(steps: int) -> int:
    return max(steps // 5, 1)


def _drops(steps: int) -> tuple[int, int]:
    half = max(steps // 2, 1)
    return half, max(3 * steps // 4, half + 1)


def _optax_rise(steps: int) -> str:
    return f"peak / {_tenth(steps) + 1}, peak, {_tenth(steps)}"


_TABLE = [
    Schedule(
        "constant", "The same rate throughout.", lambda t, _: np.ones_like(t), lambda _: "peak"
    ),
    Schedule(
        "linear",
        "A straight line down to zero.",
        lambda t, steps: 1 - t / steps,
        lambda steps: f"optax.linear_schedule(peak, 0.0, {steps})",
    ),
    Schedule(
        "cosine",
        "Half a cosine down to zero.",
        lambda t, steps: _cosine(t / steps),
        lambda steps: f"optax.cosine_decay_schedule(peak, {steps})",
    ),
    Schedule(
        "warmup-cosine",
        "Up over a tenth of the steps, then half a cosine down to zero.",
        _warmup_cosine,
        lambda steps: f"optax.warmup_cosine_decay_schedule({_optax_rise(steps)}, {steps})",
    ),
    Schedule(
        "exponential",
        "Down by the same factor each step, to a hundredth.",
        lambda t, steps: 0.01 ** (t / steps),
        lambda steps: f"optax.exponential_decay(peak, {steps}, 0.01)",
    ),
    Schedule(
        "step",
        "Divided by 10 at half of the steps, and again at three quarters.",
        lambda t, steps: 0.1 ** np.searchsorted(_drops(steps), t, side="right").astype(float),
        lambda steps: (
            f"optax.piecewise_constant_schedule(peak, {dict.fromkeys(_drops(steps), 0.1)})"
        ),
    ),
    Schedule(
        "inverse-sqrt",
        "Down as 1/√t, to a tenth.",
        lambda t, steps: (1 + 99 * t / steps) ** -0.5,
        lambda steps: f"lambda count: peak / (1 + 99.0 * count / {steps}) ** 0.5",
    ),
    Schedule(
        "one-cycle",
        "Up from a 25th over 30% of the steps, then down to almost zero.",
        _one_cycle,
        lambda steps: f"optax.cosine_onecycle_schedule({steps}, peak)",
    ),
    Schedule(
        "restarts",
        "Four cosine decays, each from the peak.",
        lambda t, steps: _cosine(t % _cycle(steps) / _cycle(steps)),
        lambda steps: (
            f"lambda count: optax.cosine_decay_schedule(peak, {_cycle(steps)})"
            f"(count % {_cycle(steps)})"
        ),
    ),
    Schedule(
        "wsd",
        "Warm-up over a tenth, stable, then a straight decay over the last fifth.",
        lambda t, steps: _rise(t, steps) * np.minimum((steps - t) / _fall(steps), 1),
        lambda steps: (
            f"optax.join_schedules([optax.linear_schedule({_optax_rise(steps)}), "
            f"optax.linear_schedule(peak, 0.0, {_fall(steps)})], [{steps - _fall(steps)}])"
        ),
    ),
]

SCHEDULES = {schedule.name: schedule for schedule in _TABLE}
DEFAULT_SCHEDULES = ("constant", "cosine")
