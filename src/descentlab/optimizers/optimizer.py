"""What the loop and the tuner need to know about an optimiser."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from descentlab.optimizers.ranges import Range
from descentlab.optimizers.recipes import Recipe
from descentlab.optimizers.rules import Rule
from descentlab.optimizers.units import Constants, RateUnit, Units
from descentlab.problems.problem import Scales
from descentlab.problems.task import Data, Task
from descentlab.support.pickling import HoldsFunctions, field_values
from descentlab.support.types import PyTree


class RunSpec(NamedTuple):
    """What an optimiser is traced on, or written out for."""

    task: Task
    start: PyTree
    #: The shapes and types of what one step's cost reads.
    data: Data
    steps: int
    lower_bound: float
    seed: int
    precision: str


#: (rate, settings, start) → the (name, rate, settings) of a method that may take the same steps
type Equivalent = Callable[
    [float, dict[str, Any], PyTree], tuple[str, float, dict[str, Any]] | None
]


class Usage(NamedTuple):
    #: The keyword arguments that `update` gets.
    extras: tuple[str, ...] = ()
    is_lookahead: bool = False
    is_schedule_free: bool = False
    #: The leaves of the state that only hold the rate, and so are made again at each step.
    stored_rates: tuple[int, ...] = ()
    #: Whether Python looks at the rate, which then cannot be an argument under `jit`.
    reads_rate: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Optimizer(HoldsFunctions):
    name: str
    summary: str
    #: (rate, oracle, **hyperparameters) → Rule
    rule: Callable[..., Rule]
    #: Equal for optimisers with the same rule. A string also holds from one process to another.
    identity: Hashable
    unit: RateUnit = "unknown"
    #: The hyperparameters that `compare` tunes.
    ranges: Mapping[str, Range] = field(default_factory=dict)
    #: Its name in the table, whatever label it races under; empty for a user's.
    base: str = ""
    #: Hyperparameters that differ from optax's defaults, or that optax has no default for.
    presets: Mapping[str, Any] = field(default_factory=dict)
    #: More presets, as multiples of the problem's distance to the optimum.
    distances: Mapping[str, float] = field(default_factory=dict)
    #: What the user has fixed, and asked to have tuned; and the lowest and highest rate to try.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    asked: Mapping[str, Range] = field(default_factory=dict)
    rates: tuple[float, float] | None = None
    recipe: Recipe | None = None
    #: The plainer method that it turns into with some settings, or on some parameters.
    equivalent: Equivalent | None = None
    #: Gradients under this size are no longer divided out, because of the method's epsilon.
    smallest_gradient: float = 1e-8
    gradients_per_step: float = 1
    #: Why it takes no schedule, if it does not.
    no_schedule: str = ""
    #: Its steps are in proportion to the parameters, so it cannot get away from a zero start.
    needs_size: bool = False
    constants: Constants = "none"
    #: What a reader of its results should know, such as where optax departs from the paper.
    note: str = ""
    #: A user's function from a rate to an optax optimiser. It has no rule until it is traced.
    factory: Callable[..., Any] | None = None
    #: What that raised when it was traced.
    error: str = ""
    #: How a loop must call it, as tracing found; and this call's traces, which they all share.
    usage: Usage = field(default_factory=Usage)
    traces: "dict[str, Optimizer]" = field(default_factory=dict)
    #: For one that needs Python numbers: (rate, hyperparameters) → the optimiser for those alone.
    at_values: "Callable[[float, dict[str, Any]], Optimizer] | None" = None

    def pickled_values(self) -> dict[str, Any]:
        # A trace belongs to its process, and is made again when the optimiser next runs.
        untraced: dict[str, Any] = {
            "rule": self.factory,
            "identity": None,
            "at_values": None,
            "traces": {},
        }
        return field_values(self) | (untraced if self.is_users else {})

    def __repr__(self) -> str:
        return f"<Optimizer {self.name!r}: {self.summary}>"

    @property
    def is_users(self) -> bool:
        return self.factory is not None

    @property
    def defaults(self) -> dict[str, Any]:
        """Its settings where nothing is tuned."""
        spans = {**self.ranges, **self.asked}
        return {
            **self.presets,
            **{name: span.default for name, span in spans.items()},
            **self.fixed,
        }

    def tunable(self, is_all: bool) -> dict[str, Range]:
        """The settings to tune: those that the user asked for and, if `is_all`, its usual ones."""
        spans = {**(self.ranges if is_all else {}), **self.asked}
        return {name: span for name, span in spans.items() if name not in self.fixed}

    def own_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`settings` without those that come with the name."""
        return {
            name: value
            for name, value in settings.items()
            if name not in self.presets or self.presets[name] != value
        }

    def with_units(self, settings: Mapping[str, Any], scales: Scales) -> dict[str, Any]:
        """`settings`, with `units` if optax's constants do not suit a problem of these scales."""
        units = Units.suited(scales, self.constants)
        return {**settings} if units == Units() else {"units": tuple(units), **settings}

    def units_in(self, settings: Mapping[str, Any]) -> Units:
        """Those that it runs in. A user's own setting of that name is none of ours."""
        return Units() if self.is_users else Units.of(settings.get("units", ()))

    def rate_range(self, scales: Scales, units: Units = Units()) -> tuple[float, float]:  # noqa: B008
        """log₁₀ of the lowest and highest rate worth a first look."""
        if self.rates:
            return np.log10(self.rates[0]), np.log10(self.rates[1])
        scales, shift = units.measure(scales), np.log10(units.of_rate(self.unit))
        by_curvature = -np.log10(scales.curvature)
        epsilon = 0 if self.constants == "none" else self.smallest_gradient
        by_distance = np.log10(scales.distance + epsilon / scales.curvature)
        low, high = {
            # Six to a decade, 32 rates include 1/curvature itself.
            "curvature": (by_curvature - 25 / 6, by_curvature + 1),
            "distance": (by_distance - 5, by_distance + 1.5),
            "ratio": (-5, 2),
            "free": (0, 0),
            "unknown": (min(by_curvature, by_distance) - 5, max(by_curvature, by_distance) + 2),
        }[self.unit]
        return low + shift, high + shift


@dataclass(frozen=True)
class SearchSpace:
    #: The rates that tuning looks at first, and a cautious one among them.
    lowest_rate: float
    highest_rate: float
    cautious_rate: float
    #: The hyperparameters that `compare` tunes, each with its `low`, `high` and `default`.
    hyperparameters: dict[str, Range]

    @classmethod
    def of(cls, optimizer: Optimizer, scales: Scales) -> "SearchSpace":
        low, high = optimizer.rate_range(scales)
        cautious = high - 1.5 if optimizer.unit == "curvature" else (low + high) / 2
        ranges = {name: span.fitted(scales) for name, span in optimizer.tunable(True).items()}
        return cls(float(10.0**low), float(10.0**high), float(10.0**cautious), ranges)
