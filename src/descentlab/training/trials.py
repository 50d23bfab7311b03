"""Trials going into the loop, and their outcomes coming out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from descentlab.support.types import Floats, Integers, Tree


@dataclass(frozen=True, eq=False)
class Trials:
    """Runs of one optimiser. A hyperparameter is one value for all, or an array of one each."""

    rates: Floats
    settings: dict[str, Any]
    #: (steps, schedules): each step's share of the rate.
    multipliers: Floats
    #: Which column of `multipliers` each trial follows.
    schedule: Integers

    @classmethod
    def under(cls, multipliers: Floats, rates: Floats, settings: dict[str, Any]) -> "Trials":
        """Trials that all follow one schedule."""
        return cls(rates, settings, multipliers[:, None], np.zeros(len(rates), int))

    def __len__(self) -> int:
        return len(self.rates)

    def settings_of(self, trial: int) -> dict[str, Any]:
        return {
            name: float(value[trial]) if isinstance(value, np.ndarray) else value
            for name, value in self.settings.items()
        }

    def take(self, chosen: Integers) -> "Trials":
        settings = {
            name: value[chosen] if isinstance(value, np.ndarray) else value
            for name, value in self.settings.items()
        }
        return Trials(self.rates[chosen], settings, self.multipliers, self.schedule[chosen])


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of some trials. The last axis of each array is the trial."""

    status: np.ndarray
    #: The first step from which the gap stays under the tolerance; NaN if there is none.
    steps_to_tolerance: Floats
    #: Gradient evaluations up to that step, or in the whole run.
    evaluations: Floats
    #: The steps at which `gaps` and `costs` were kept.
    steps: Integers
    #: NaN where the minimum is unknown.
    gaps: Floats
    costs: Floats
    #: The tolerance that was applied: never finer than the minimum is known.
    tolerance: float
    #: What a user's optimiser raised.
    error: str = ""
    #: For a lone trial: where it ended, and its flattened parameters at `path_steps`.
    params: Tree = None
    path: Floats | None = None
    path_steps: Integers = field(default_factory=lambda: np.zeros(0, int))

    PER_TRIAL = ("status", "steps_to_tolerance", "evaluations", "gaps", "costs")

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        if len(parts) == 1:
            return parts[0]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in cls.PER_TRIAL
        }
        return replace(parts[0], **arrays)

    @classmethod
    def failed(cls, count: int, steps: Integers, tolerance: float, error: str) -> "Outcomes":
        nothing = np.full((len(steps), count), np.nan)
        status = np.full(count, "error", dtype=object)
        return cls(status, nothing[0], nothing[0], steps, nothing, nothing, tolerance, error)

    def below(self, minimum: float | None) -> list[str]:
        """A note if the cost went clearly under what was given as its minimum."""
        is_under = (self.costs < (minimum or 0.0)) & (self.gaps > 10 * self.tolerance)
        is_under &= np.isfinite(self.costs)
        note = "The cost went below the minimum that was given, so the gaps are wrong: correct it."
        return [note] if is_under.any() else []

    def take(self, chosen: Any) -> "Outcomes":
        return replace(self, **{name: getattr(self, name)[..., chosen] for name in self.PER_TRIAL})
