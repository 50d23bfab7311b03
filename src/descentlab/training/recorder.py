"""Follows a block of trials at every step, while keeping only what is needed of each chunk."""

import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.support.types import Floats, Integers, Mask, PyTree
from descentlab.training.config import RunConfig, thinned
from descentlab.training.loop import Trace
from descentlab.training.status import rebounding, statuses
from descentlab.training.trials import Outcomes

#: A lone run keeps its path if it has at most this many parameters, at up to this many steps.
MAX_PATH_PARAMETERS = 1024
MAX_PATH_STEPS = 5000
#: A run that ever gets this many times as far from the optimum as it began is unstable.
MAX_CLIMB = 1000
#: Under this, a gap is the rounding of the parameters themselves.
ROUNDING_GAP = 1e-29


class Recorder:
    def __init__(self, config: RunConfig, width: int, is_lone: bool) -> None:
        self._config, self._task = config, config.task
        steps = config.steps
        self.kept = np.arange(steps + 1) if is_lone else config.checkpoints
        #: Every block of one gives its path, so that one program serves them all.
        self.has_path = width == 1 and config.n_parameters <= MAX_PATH_PARAMETERS
        self._keeps_path = is_lone and self.has_path
        self._path_steps = self.kept
        if self._keeps_path and steps > MAX_PATH_STEPS:
            self._path_steps = thinned(steps, count=MAX_PATH_STEPS // 2)
        self._measures_all = is_lone or config.measures_every_step
        self._measures: list[Floats] = []
        self._path: list[Floats] = []
        self._unit, self._tolerance = np.nan, config.tolerance
        self._last_above, self._highest = np.full(width, -1), np.full(width, -np.inf)
        self._seconds = 0.0
        # Points tried by line searches: so far, and up to the step after `_last_above`.
        self._searched: Floats | None = None
        self._searched_then = np.zeros(width)

    def is_measured(self, first: int, length: int) -> Mask:
        wanted = np.full(length, self._measures_all)
        wanted[_within(self.kept, first, length)] = True
        return wanted

    def add(self, first: int, trace: Trace, seconds: float) -> None:
        measure, length = np.asarray(trace.measure), len(trace.measure)
        if first == 0:
            self._set_unit(measure[0, 0])
        self._measures.append(measure[_within(self.kept, first, length)])
        self._highest = np.fmax(self._highest, np.fmax.reduce(measure))
        self._seconds += seconds
        if trace.path is not None and self._keeps_path:
            self._path.append(np.asarray(trace.path)[_within(self._path_steps, first, length), 0])

        is_above = ~(np.abs(measure) <= self._tolerance * self._unit)
        if not self._measures_all:
            is_above &= self.is_measured(first, length)[:, None]
        latest = first + length - 1 - is_above[::-1].argmax(axis=0)
        self._last_above = np.where(is_above.any(axis=0), latest, self._last_above)
        if trace.searched is not None:
            totals = np.cumsum(trace.searched, axis=0) + (
                0.0 if self._searched is None else self._searched
            )
            row = self._last_above + 1 - first
            there = totals[row.clip(0, length - 1), np.arange(len(row))]
            self._searched_then = np.where(row >= 0, there, self._searched_then)
            self._searched = totals[-1]

    def outcomes(self, optimizer: Optimizer, last_multiplier: Floats, params: PyTree) -> Outcomes:
        config, minimum, criterion = self._config, self._task.minimum, self._task.criterion
        measures = np.concatenate(self._measures)
        converged = self._last_above < config.steps
        reached = np.minimum(self._last_above + 1, config.steps)
        if not self._measures_all:
            reached = self.kept[np.searchsorted(self.kept, reached)]
        with np.errstate(over="ignore"):
            gaps = np.abs(measures) / self._unit
        if minimum is not None and measures[0, 0] <= self._task.rounding:
            gaps[measures <= self._task.rounding] = 0
        costs = measures + (minimum or 0.0)
        curves = np.where(measures < 0, 0, gaps) if criterion.has_tolerance else costs
        if len(curves) > len(config.checkpoints):
            curves = curves[config.checkpoints]

        floor = max(self._task.rounding / self._unit, ROUNDING_GAP)
        is_rising = np.zeros(len(converged), bool)
        if criterion.has_tolerance:
            is_rising = rebounding(config.checkpoints, curves, floor)
        was_under, converged = converged, converged & ~is_rising
        first = max(abs(measures[0, 0]), np.nan_to_num(self._tolerance * self._unit))
        has_climbed = self._highest >= MAX_CLIMB * (first or np.inf)
        reached = np.where(converged, reached, config.steps)

        evaluations = np.ceil(optimizer.gradients_per_step * reached)
        if self._searched is not None:
            # On full batches, a search's last gradient serves the next step.
            fresh = evaluations if config.batch_size else np.minimum(evaluations, 1)
            evaluations = fresh + self._searched_then
        can_cycle = optimizer.unit != "curvature"
        # From a good start, a noise floor is above where the run began, and is no divergence.
        harmless = 1.0 if config.batch_size and self._task.baseline else -np.inf
        status = statuses(
            config.checkpoints,
            curves,
            criterion.has_tolerance,
            converged,
            last_multiplier,
            can_cycle,
            harmless,
        )
        status[was_under & is_rising] = "diverged"
        return Outcomes(
            status,
            np.where(converged, reached, np.nan),
            evaluations,
            is_rising | has_climbed,
            self.kept,
            {"cost": costs, "gap": gaps},
            criterion,
            self._tolerance,
            seconds=self._seconds,
            params=params,
            path=np.concatenate(self._path) if self._path else None,
            path_steps=self._path_steps,
        )

    def _set_unit(self, at_start: float) -> None:
        task = self._task
        if task.minimum is not None:
            self._unit = task.baseline or (at_start if at_start > task.rounding else 1.0)
            floor = max(task.rounding, task.uncertainty)
            self._tolerance = max(self._tolerance, floor / self._unit)


def _within(steps: Integers, first: int, length: int) -> Integers:
    """The positions, in a chunk, of those of `steps` that fall in it."""
    low, high = steps.searchsorted((first, first + length))
    return steps[low:high] - first
