"""The range over which a hyperparameter is tuned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from descentlab.problems.problem import Scales
from descentlab.support.types import Floats, Scalar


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

    def fitted(self, scales: Scales) -> "Range":
        """The range for one problem, so that a change of units changes nothing in the search."""
        if self.unit is None:
            return self
        low, high = (float(end * self.unit(scales)) for end in (self.low, self.high))
        return Range(low, high, default=float(np.sqrt(low) * np.sqrt(high)), spacing="log")

    def value(self, position: Floats) -> Floats:
        """The value at `position`, which is 0 at `low` and 1 at `high`."""
        low, high = self._warp(self.low), self._warp(self.high)
        warped = low + position * (high - low)
        if self.spacing != "linear":
            warped = np.exp(warped)
        if self.spacing == "memory":
            warped = ((warped - 0.1) / (warped + 1)).round(15)
        return np.clip(warped, self.low, self.limit or self.high) + 0.0

    def position(self, value: float) -> float:
        low, high = self._warp(self.low), self._warp(self.high)
        return float((self._warp(value) - low) / (high - low))

    def _warp(self, value: float) -> Scalar:
        if self.spacing == "linear":
            return value
        return np.log(value if self.spacing == "log" else (value + 0.1) / (1 - value))


def first_moment(default: float = 0.9, low: float = 0.0) -> Range:
    """A momentum, or the decay of an average of gradients."""
    return Range(low, 0.999, default, limit=0.99999)


def second_moment(default: float = 0.999) -> Range:
    """The decay of an average of squared gradients."""
    return Range(min(0.5, default), 0.9999999, default)
