"""The range over which a hyperparameter is tuned."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from descentlab.problems.problem import Scales
from descentlab.support.checks import is_number
from descentlab.support.types import Floats, Scalar
from descentlab.support.words import significant

#: An integer shapes the compiled program, so only this many values of one are tried.
MAX_LEVELS = 12
#: Without noise, a first moment is often best near this. With it, a run is best about so many
#: times as long as that moment's memory.
SHORT_MEMORY, SETTLING_TIMES = 0.7, 15


def rounded(value: float) -> float:
    """To three digits, or for a beta near 1 to enough that show how near."""
    nines = int(-math.log10(1 - value)) if 0.99 < value < 1 else 1
    return significant(value, 2 + nines)


def rounded_rates(rates: Floats) -> Floats:
    return np.array([significant(rate, 3) for rate in rates.tolist()])


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    default: float
    #: "memory" suits a momentum or a beta: it spreads out values near 1, and near 0.
    spacing: Literal["linear", "log", "memory"] = "memory"
    #: How far the search may go past `high`, if the best trial is there.
    limit: float | None = None
    #: For a hyperparameter with units: what `low` and `high` are multiples of.
    unit: Callable[[Scales], float] | None = None
    is_integer: bool = False
    #: Another value that is often good, in a valley that may be too narrow to hit by chance.
    hint: float | None = None
    #: The best rate goes as (1 − value) to this power, so the search moves the two together.
    rate_power: float = 0.0

    @classmethod
    def between(cls, low: float, high: float, default: Any, is_integer: bool = False) -> "Range":
        """A user's range. It is searched as a momentum is if it lies in [0, 1) and reaches 0.9, on
        a log scale if it spans a factor of 100, and else evenly."""
        is_decay, is_wide = low >= 0 and 0.9 <= high < 1, 0 < 100 * low <= high
        spacing: Any = "memory" if is_decay else "log" if is_wide else "linear"
        span = cls(float(low), float(high), low, spacing, is_integer=is_integer)
        if not (is_number(default) and low <= default <= high):
            default = span.rounded(span.value(np.array([0.5]))).item()
        return replace(span, default=int(default) if is_integer else float(default))

    def fitted(self, scales: Scales) -> "Range":
        """The range for one problem, so that a change of units changes nothing in the search."""
        if self.unit is None:
            return self
        low, high = (rounded(end * self.unit(scales)) for end in (self.low, self.high))
        middle = rounded(np.sqrt(low) * np.sqrt(high))
        return Range(low, high, middle, "log")

    @property
    def is_momentum(self) -> bool:
        return self.hint == SHORT_MEMORY

    def under_noise(self, steps: int, is_summed: bool) -> "Range":
        """A first moment then pays as an average, which is best about as long as the run can
        still settle in. One that `is_summed` multiplies the rate by its length."""
        if not self.is_momentum:
            return self
        hint = float(np.clip(rounded(1 - SETTLING_TIMES / steps), SHORT_MEMORY, self.high))
        return replace(self, hint=hint, rate_power=float(is_summed))

    def value(self, position: Floats) -> Floats:
        """The value at `position`, which is 0 at `low` and 1 at `high`."""
        low, high = self._warp(self.low), self._warp(self.high)
        warped = low + position * (high - low)
        if self.spacing != "linear":
            warped = np.exp(warped)
        if self.spacing == "memory":
            warped = ((warped - 0.1) / (warped + 1)).round(15)
        return np.clip(warped, self.low, self.limit or self.high) + 0.0

    def rounded(self, values: Floats) -> NDArray[Any]:
        """As they will be printed, and still within the range."""
        if self.is_integer:
            levels = np.unique(self.value(np.linspace(0, 1, MAX_LEVELS)).round().astype(int))
            return levels[np.abs(values[:, None] - levels).argmin(axis=1)]
        return np.clip(list(map(rounded, values.tolist())), self.low, self.limit or self.high)

    def across(self, count: int = MAX_LEVELS) -> list[Any]:
        """Up to so many values, from one end to the other."""
        return np.unique(self.rounded(self.value(np.linspace(0, 1, count)))).tolist()

    def position(self, value: float) -> float:
        low, high = self._warp(self.low), self._warp(self.high)
        return float((self._warp(value) - low) / (high - low))

    def _warp(self, value: float) -> Scalar:
        if self.spacing == "linear":
            return value
        return np.log(value if self.spacing == "log" else (value + 0.1) / (1 - value))


def first_moment(default: float = 0.9, low: float = 0.0) -> Range:
    """A momentum, or the decay of an average of gradients."""
    return Range(low, 0.999, default, limit=0.99999, hint=SHORT_MEMORY)


def second_moment(default: float = 0.999, rate_power: float = 0.0) -> Range:
    """The decay of an average of squared gradients. Without noise, it pays to forget nothing."""
    return Range(min(0.5, default), 0.9999999, default, hint=0.9999999, rate_power=rate_power)
