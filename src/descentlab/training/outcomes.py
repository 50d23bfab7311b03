"""What became of some trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from descentlab.support.types import Floats, Integers, Mask, PyTree
from descentlab.training.criterion import Criterion


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The last axis of each array is the trial."""

    status: np.ndarray
    #: The first step from which the gap stays under the tolerance; NaN if there is none.
    steps_to_tolerance: Floats
    #: The first at which the criterion's goal was met; NaN likewise.
    steps_to_goal: Floats
    #: Gradient evaluations up to the tolerance, or in the whole run.
    evaluations: Floats
    #: Whether it climbed far above its start on the way, or is growing again at the end.
    is_unstable: Mask
    steps: Integers
    #: Each metric at `steps`: "cost", and "gap", which is NaN where the minimum is unknown; then
    #: those of the held-out rows. Any is NaN at a step where it was not measured.
    metrics: dict[str, Floats]
    criterion: Criterion
    #: The tolerance that was applied: never finer than the minimum is known.
    tolerance: float
    #: What a user's optimiser raised.
    error: str = ""
    #: How long the block took to run, without compiling.
    seconds: float = np.nan
    #: For a single trial: where it ended, and its flattened parameters at `path_steps`.
    params: PyTree = None
    statistics: PyTree = None
    path: Floats | None = None
    path_steps: Integers = field(default_factory=lambda: np.zeros(0, int))
    #: (steps, the gradient and then each part of the state, parameters), if it was inspected.
    inner: Floats | None = None

    PER_TRIAL = ("status", "steps_to_tolerance", "steps_to_goal", "evaluations", "is_unstable")

    @property
    def gaps(self) -> Floats:
        return self.metrics["gap"]

    @property
    def costs(self) -> Floats:
        return self.metrics["cost"]

    @property
    def scores(self) -> dict[str, Floats]:
        """The metrics of the held-out rows."""
        return {name: own for name, own in self.metrics.items() if name not in ("cost", "gap")}

    @property
    def curves(self) -> Floats:
        """The metric that the trials are ranked by, signed so that lower is better."""
        values = self.metrics[self.criterion.metric]
        return -values if self.criterion.maximize else values

    @property
    def target(self) -> float | None:
        """The level of `curves` at which a trial has arrived, if there is one."""
        criterion = self.criterion
        if criterion.goal is not None:
            return criterion.sign * criterion.goal
        return self.tolerance if criterion.is_gap else None

    @property
    def arrivals(self) -> Floats:
        """The steps to the target; NaN for a trial that did not get there."""
        return self.steps_to_tolerance if self.criterion.has_tolerance else self.steps_to_goal

    def figures(self) -> dict[str, np.ndarray]:
        """The columns of a table of trials."""
        figures = {
            "status": self.status,
            "steps_to_tolerance": self.steps_to_tolerance,
            "final_gap": self.gaps[-1],
            "final_cost": self.costs[-1],
            **{name: values[-1] for name, values in self.scores.items()},
        }
        return figures | (
            {} if self.criterion.goal is None else {"steps_to_goal": self.steps_to_goal}
        )

    def sort_key(self) -> Floats:
        """Lower first: whether it failed, the steps to the target, and the metric's last value."""
        final = self.curves[-1]
        failure = np.where(self.status == "error", 2, (self.status == "diverged") | np.isnan(final))
        if self.criterion.is_gap:
            # Far under the tolerance a gap is rounding, which would let units steer a search.
            final = np.maximum(final, self.tolerance**2)
        keys = np.array([failure, self.arrivals, final], float)
        return np.where(np.isfinite(keys), keys, np.inf)

    def best_first(self) -> Integers:
        return np.lexsort(self.sort_key()[::-1])

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        if len(parts) == 1:
            return parts[0]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in cls.PER_TRIAL
        }
        metrics = {
            name: np.concatenate([part.metrics[name] for part in parts], axis=-1)
            for name in parts[0].metrics
        }
        return replace(parts[0], metrics=metrics, **arrays)

    def below(self, minimum: float | None) -> list[str]:
        """A note if the cost went clearly under what was given as its minimum."""
        is_under = (self.costs < (minimum or 0.0)) & (self.gaps > 10 * self.tolerance)
        is_under &= np.isfinite(self.costs)
        note = "The cost went below the minimum that was given, so the gaps are wrong: correct it."
        return [note] if is_under.any() else []

    def at_steps(self, steps: Integers) -> "Outcomes":
        """A single run's, with only the curves that a block would have kept."""
        metrics = {name: values[steps] for name, values in self.metrics.items()}
        return replace(self, steps=steps, metrics=metrics, params=None, statistics=None, path=None)

    def take(self, chosen: Any) -> "Outcomes":
        metrics = {name: values[..., chosen] for name, values in self.metrics.items()}
        arrays = {name: getattr(self, name)[..., chosen] for name in self.PER_TRIAL}
        return replace(self, metrics=metrics, **arrays)
