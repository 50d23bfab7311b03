"""What the loop and the tuner need to know about an optimiser."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from descentlab.problems.problem import Scales
from descentlab.training.ranges import Range
from descentlab.training.recipes import Recipe
from descentlab.training.rules import Rule

#: What a learning rate is measured in. Gradient descent's is 1/curvature; Adam's is a distance,
#: since it divides the gradient's size out; a "ratio" is a share of the parameters' own size; and
#: a "free" optimiser finds its own rate, so that its multiplier stays at 1.
Unit = Literal["curvature", "distance", "ratio", "free", "unknown"]


@dataclass(frozen=True, eq=False, repr=False)
class Optimizer:
    name: str
    summary: str
    #: (rate, oracle, **hyperparameters) → Rule
    rule: Callable[..., Rule]
    #: Equal for optimisers with the same rule. A string also holds from one process to another.
    identity: Hashable
    unit: Unit = "unknown"
    #: The hyperparameters that `compare` tunes.
    ranges: Mapping[str, Range] = field(default_factory=dict)
    #: Hyperparameters that differ from optax's defaults, or that optax has no default for.
    presets: Mapping[str, Any] = field(default_factory=dict)
    recipe: Recipe | None = None
    #: Gradients under this size are no longer divided out, because of the method's epsilon.
    smallest_gradient: float = 1e-8
    gradients_per_step: float = 1
    #: Why it takes no schedule, if it does not.
    no_schedule: str = ""
    #: Its steps are in proportion to the parameters, so it cannot get away from a zero start.
    needs_size: bool = False
    #: If a user's optimiser raises in `train`, that is its status; if ours does, it is raised.
    is_users: bool = False

    def __repr__(self) -> str:
        return f"<Optimizer {self.name!r}: {self.summary}>"

    @property
    def defaults(self) -> dict[str, Any]:
        return {**self.presets, **{name: span.default for name, span in self.ranges.items()}}

    def own_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`settings` without those that come with the name."""
        return {
            name: value
            for name, value in settings.items()
            if name not in self.presets or self.presets[name] != value
        }

    def rate_range(self, scales: Scales) -> tuple[float, float]:
        """log₁₀ of the lowest and highest rate worth a first look."""
        by_curvature = -np.log10(scales.curvature)
        by_distance = np.log10(scales.distance + self.smallest_gradient / scales.curvature)
        return {
            # Six to a decade, 32 rates include 1/curvature itself.
            "curvature": (by_curvature - 25 / 6, by_curvature + 1),
            "distance": (by_distance - 5, by_distance + 1.5),
            "ratio": (-5, 2),
            "free": (0, 0),
            "unknown": (min(by_curvature, by_distance) - 5, max(by_curvature, by_distance) + 2),
        }[self.unit]
