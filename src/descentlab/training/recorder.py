"""Follows a block of trials at every step, while keeping only what is needed of each chunk."""

import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.problems.task import VALIDATION_COST
from descentlab.support.types import Floats, Integers, Mask, PyTree
from descentlab.training.config import RunConfig, thinned
from descentlab.training.loop import Trace
from descentlab.training.outcomes import Outcomes
from descentlab.training.status import rebounding, statuses

#: A single run keeps its path if it has at most this many parameters, at up to this many steps.
MAX_PATH_PARAMETERS = 1024
MAX_PATH_STEPS = 5000
#: A run that ever gets this many times as far from the optimum as it began is unstable.
MAX_CLIMB = 1000
#: A validation cost may rise by overfitting, but not to this many times its start.
MAX_RISE = 30
#: JAX takes a mean of booleans in float32, in which 180 of 200 is just under 0.9.
SCORE_ROUNDING = 3e-7
#: Under this, a gap is the rounding of the parameters themselves.
ROUNDING_GAP = {"float64": 1e-29, "float32": 3e-12}
#: The status of a trial that was not run far enough, or measured fully enough, to have another.
SCREENED = "screened"


class Recorder:
    def __init__(self, config: RunConfig, width: int, is_single: bool) -> None:
        self._config, self._task, self._width = config, config.task, width
        self.is_single = is_single
        steps, criterion = config.steps, config.criterion
        self.kept = np.arange(steps + 1) if is_single else config.checkpoints
        #: Every block of one gives its path, so that one program serves them all.
        self.has_path = width == 1 and config.n_parameters <= MAX_PATH_PARAMETERS
        self._keeps_path = is_single and self.has_path
        self._path_steps = self.kept
        if self._keeps_path and steps > MAX_PATH_STEPS:
            self._path_steps = thinned(steps, count=MAX_PATH_STEPS // 2)
        self.measures_all = (is_single and config.detail == "steps") or config.measures_every_step
        # Screening reads only the rows that it ranks by.
        self._skips_cost = config.is_screening and criterion.is_held_out and not self.measures_all
        self._skips_scores = config.is_screening and not criterion.is_held_out
        self._names = self._task.held_out.names if self._task.held_out else ()
        self._measures: list[Floats] = []
        self._scores: list[Floats] = []
        self._path: list[Floats] = []
        self._inner: list[Floats] = []
        self._unit, self._tolerance, self._rounding = np.nan, config.tolerance, config.rounding
        self._last_above, self._highest = np.full(width, -1), np.full(width, -np.inf)
        self._at_goal = np.full(width, np.nan)
        self._seconds = 0.0
        # Points tried by line searches: so far, and up to the step after `_last_above`.
        self._searched: Floats | None = None
        self._searched_then = np.zeros(width)

    def is_measured(self, first: int, length: int) -> Mask:
        return self._at_checkpoints(first, length, self._skips_cost) | self.measures_all

    def is_scored(self, first: int, length: int) -> Mask:
        return self._at_checkpoints(first, length, self._skips_scores)

    def _at_checkpoints(self, first: int, length: int, is_skipped: bool) -> Mask:
        wanted = np.zeros(length, bool)
        wanted[_within(self._config.checkpoints, first, length)] = not is_skipped
        return wanted

    def add(self, first: int, trace: Trace, seconds: float) -> None:
        measure, length = np.asarray(trace.measure, float), len(trace.measure)
        if first == 0:
            self._set_unit(measure[0, 0])
        kept = _within(self.kept, first, length)
        self._measures.append(measure[kept])
        self._highest = np.fmax(self._highest, np.fmax.reduce(measure))
        self._seconds += seconds
        if trace.path is not None and self._keeps_path:
            self._path.append(np.asarray(trace.path)[_within(self._path_steps, first, length), 0])
        if trace.inner is not None:
            self._inner.append(np.asarray(trace.inner)[:, 0])
        scores = None if trace.scores is None else np.asarray(trace.scores, float)
        self._scores += [] if scores is None else [scores[kept]]
        if (criterion := self._config.criterion).goal is not None:
            values = self._metrics(measure, scores)[criterion.metric]
            slack = SCORE_ROUNDING * abs(criterion.goal) * criterion.is_held_out
            is_there = criterion.sign * values <= criterion.sign * criterion.goal + slack
            earliest = np.where(is_there.any(axis=0), first + is_there.argmax(axis=0), np.nan)
            self._at_goal = np.fmin(self._at_goal, earliest)

        is_above = ~(np.abs(measure) <= self._tolerance * self._unit)
        if not self.measures_all:
            is_above &= self._at_checkpoints(first, length, False)[:, None]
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

    def _metrics(self, measures: Floats, scores: Floats | None) -> dict[str, Floats]:
        with np.errstate(over="ignore"):
            own = {
                "cost": measures + (self._task.minimum or 0.0),
                "gap": np.abs(measures) / self._unit,
            }
        if scores is None:
            return own
        return own | {name: scores[..., index] for index, name in enumerate(self._names)}

    def blank(self, status: str, error: str = "") -> Outcomes:
        """Those of trials that did not run."""
        nothing = np.full((len(self.kept), self._width), np.nan)
        return Outcomes(
            np.full(self._width, status, object),
            nothing[0],
            nothing[0],
            nothing[0],
            np.zeros(self._width, bool),
            self.kept,
            dict.fromkeys(("cost", "gap", *self._names), nothing),
            self._config.criterion,
            self._config.tolerance,
            error,
        )

    def outcomes(
        self, optimizer: Optimizer, last_multiplier: Floats, final: tuple[PyTree, PyTree]
    ) -> Outcomes:
        """`final` is a single run's (parameters, statistics)."""
        config, has_gap = self._config, self._task.minimum is not None
        measures = np.concatenate(self._measures)
        metrics = self._metrics(measures, np.concatenate(self._scores) if self._scores else None)
        converged = self._last_above < config.steps
        reached = np.minimum(self._last_above + 1, config.steps)
        if not self.measures_all:
            reached = config.checkpoints[np.searchsorted(config.checkpoints, reached)]
        if has_gap and measures[0, 0] <= self._rounding:
            metrics["gap"][measures <= self._rounding] = 0
        curves = np.where(measures < 0, 0, metrics["gap"]) if has_gap else metrics["cost"]
        if len(curves) > len(config.checkpoints):
            curves = curves[config.checkpoints]

        floor = max(self._rounding / self._unit, ROUNDING_GAP[config.precision])
        is_rising = np.zeros(len(converged), bool)
        if has_gap:
            is_rising = rebounding(config.checkpoints, curves, floor)
        was_under, converged = converged, converged & ~is_rising
        first = max(abs(measures[0, 0]), self._tolerance * self._unit)
        has_climbed = self._highest >= MAX_CLIMB * (first or np.inf)
        reached = np.where(converged, reached, config.steps)

        evaluations = np.ceil(optimizer.gradients_per_step * reached)
        if self._searched is not None:
            # On full batches, a search's last gradient serves the next step.
            fresh = evaluations if config.is_noisy else np.minimum(evaluations, 1)
            evaluations = fresh + self._searched_then
        can_cycle = optimizer.unit != "curvature"
        # From a good start, a noise floor is above where the run began, and is no divergence.
        harmless = 1.0 if config.batch_size and self._task.baseline else -np.inf
        status = statuses(
            config.checkpoints,
            curves,
            has_gap,
            converged,
            last_multiplier,
            can_cycle,
            config.is_noisy,
            harmless,
        )
        status[was_under & is_rising] = "diverged"
        if self._skips_cost:
            start, *_, last = metrics[VALIDATION_COST]
            is_sound = last < MAX_RISE * np.where(start, np.abs(start), np.inf)
            status = np.where(is_sound, SCREENED, "diverged").astype(object)
        return Outcomes(
            status,
            np.where(converged, reached, np.nan),
            self._at_goal,
            evaluations,
            is_rising | has_climbed,
            self.kept,
            metrics,
            config.criterion,
            self._tolerance,
            seconds=self._seconds,
            params=final[0],
            statistics=final[1],
            path=np.concatenate(self._path) if self._path else None,
            path_steps=self._path_steps,
            inner=np.concatenate(self._inner) if self._inner else None,
        )

    def _set_unit(self, at_start: float) -> None:
        task = self._task
        if task.minimum is not None:
            self._unit = task.baseline or (at_start if at_start > self._rounding else 1.0)
            floor = max(self._rounding, task.uncertainty)
            self._tolerance = max(self._tolerance, floor / self._unit)


def _within(steps: Integers, first: int, length: int) -> Integers | slice:
    """The positions, in a chunk, of those of `steps` that fall in it."""
    if len(steps) == steps[-1] + 1:
        return slice(min(length, len(steps) - first))
    low, high = steps.searchsorted((first, first + length))
    return steps[low:high] - first
