"""Running a setting more than once: with its rate nudged, and with other batches and starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from descentlab.comparing.search import Settings
from descentlab.support.progress import Advance
from descentlab.support.types import Floats
from descentlab.training.config import RunConfig
from descentlab.training.devices import usual_width
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import Contestant
from descentlab.training.runner import Job, run_many
from descentlab.training.trials import Trials

#: A replicate's rate is within this share of the setting's own.
NUDGE = 0.1
#: Steps rise steeply towards the edge of stability. A run nudged that way must arrive, but may take
#: this many times as long, or a tuned rate would stay needlessly far from the edge.
HIGHER_RATE_ALLOWANCE = 1.2
#: A run's last level is read over this share of its steps: the very last may be in a trough.
LAST_SHARE = 0.05
#: The score of a run that gets nowhere.
NEVER = 1e15
#: Up to this many multiplications a step, a block of trials takes little longer than one.
LIGHT_WORK = 1200
#: Otherwise, up to this many runs go one by one instead of filling a block.
MAX_ONE_BY_ONE = 12
#: About how long a block's program takes to compile.
COMPILE_SECONDS = 0.5
#: One with no late bursts shows whether it is unstable within this many times its steps.
HORIZON = 4
#: A run is at the optimum to rounding after about this many times its steps to the tolerance.
SETTLING = 1.8
#: Random runs that take longer than about this are expensive, so few trials are run to the end.
#: With no gap to tell fine differences by, that begins at the second.
EXPENSIVE_RUN_SECONDS, EXPENSIVE_WITHOUT_GAP = 5e-3, 1e-3
#: Those run in blocks this many times narrower, whose states stay in the processor's cache.
NARROWER = 8
VERY_EXPENSIVE_SECONDS = 0.1


class Replicate(NamedTuple):
    #: What the rate is multiplied by.
    factor: float
    seed: int


def nudges(count: int, reach: float, seed: int | Sequence[int]) -> Floats:
    """Factors within `reach` of 1: one in each part of that range, so that no end is missed."""
    shares = (np.arange(count) + np.random.default_rng(seed).random(count)) / count
    return 1 + reach * (2 * shares - 1)


def is_light(config: RunConfig) -> bool:
    return config.task.work <= LIGHT_WORK


def is_very_expensive(config: RunConfig, steps: float) -> bool:
    """Whether a run to `steps`, or to the end, takes so long that each one counts."""
    return config.seconds_per_step * min(steps, config.steps) > VERY_EXPENSIVE_SECONDS


def is_expensive_and_random(config: RunConfig) -> bool:
    """Nor is it likely to arrive at a tolerance, which would cut the other trials short."""
    if not config.is_random or (config.criterion.has_tolerance and not config.is_noisy):
        return False
    limit = EXPENSIVE_RUN_SECONDS if config.criterion.is_gap else EXPENSIVE_WITHOUT_GAP
    return replace(config, detail="end").seconds_per_step * config.steps > limit


@dataclass(frozen=True, eq=False)
class Replicator:
    """Runs settings of one contestant."""

    config: RunConfig
    contestant: Contestant
    #: The hyperparameters that every trial shares.
    fixed: dict[str, Any]
    #: Takes the guessed seconds of the work done.
    advance: Advance
    #: On a table that has a surrogate, about how many steps a good run takes to arrive.
    expected_steps: float | None = None

    @property
    def is_light(self) -> bool:
        return is_light(self.config)

    @property
    def can_skip_ends(self) -> bool:
        """Whether it is worth trusting that a run which has arrived stays. One that is linear in
        the gradient has no late bursts, as long as its rate never rises."""
        config, (optimizer, schedule) = self.config, self.contestant
        is_linear = optimizer.unit == "curvature" and optimizer.constants == "none"
        is_falling = not schedule.asked and bool(
            (np.diff(schedule.multipliers(config.steps)) <= 0).all()
        )
        return is_linear and is_falling and config.criterion.has_tolerance and not config.is_random

    def horizon(self, steps: float) -> int | None:
        """How far to run one that arrives in `steps` to see that it stays; None for the end."""
        until = HORIZON * steps + 10
        return int(until) if self.can_skip_ends and until < self.config.steps / 2 else None

    def trials(self, rates: Floats, settings: dict[str, Any]) -> Trials:
        return Trials.under(
            self.contestant.schedule, self.config.steps, rates, self.fixed | settings
        )

    def run(
        self,
        rates: Floats,
        settings: Settings,
        replicates: Sequence[Replicate],
        until: int | None = None,
        one_by_one: bool = False,
    ) -> Outcomes:
        """Every setting on the first replicate, then on the next. `until` cuts the runs short.

        Replicates with one seed must be neighbours.
        """
        trials, steps, jobs = self.trials(rates, settings), until or self.config.steps, []
        trials = replace(trials, multipliers=trials.multipliers[:steps])
        for seed in dict.fromkeys(replicate.seed for replicate in replicates):
            factors = [replicate.factor for replicate in replicates if replicate.seed == seed]
            repeated = trials.take(np.tile(np.arange(len(rates)), len(factors)))
            nudged = replace(repeated, rates=np.outer(factors, rates).ravel())
            config = replace(self.config, steps=steps, seed=seed)
            jobs.append(Job(config, self.contestant.optimizer, nudged))
        pace, count = self.config.seconds_per_step, len(jobs[0].trials)
        is_little = count <= MAX_ONE_BY_ONE
        if self.expected_steps is not None:
            # One run stops reading the rows soon after it arrives; a block, only when all have.
            is_early = is_little and SETTLING * self.expected_steps < steps / 2
            is_little = is_early or count < 3 or count * steps * pace < COMPILE_SECONDS
        widest = 1 if is_little and not self.is_light else None
        if is_expensive_and_random(self.config):
            widest = usual_width() // NARROWER
        return Outcomes.joined(
            run_many(jobs, lambda n: self.advance(n * pace), 1 if one_by_one else widest)
        )

    def keys(self, outcomes: Outcomes, replicates: Sequence[Replicate]) -> Floats:
        """(failure, score, mean score) for each setting; lower is better."""
        failure = np.select(
            [outcomes.status == "error", outcomes.status == "diverged", outcomes.is_unstable],
            [3, 2, 1],
        ).reshape(len(replicates), -1)
        scores = scores_of(outcomes, self.config.is_noisy).reshape(len(replicates), -1)
        with np.errstate(over="ignore"):
            mean = (
                np.exp(np.log(scores + 1).mean(axis=0)) - 1
                if outcomes.criterion.counts_steps
                else scores.mean(axis=0)
            )
        is_higher = np.array([[own.factor > 1 + NUDGE / 2] for own in replicates])
        is_forgiven = is_higher & np.isfinite(outcomes.arrivals).reshape(scores.shape)
        scores = np.where(is_forgiven, scores / HIGHER_RATE_ALLOWANCE, scores)
        # Among random runs the worst is mostly the seed's doing, so only failure goes by it.
        score = mean if self.config.is_random else scores.max(axis=0)
        return np.array([failure.max(axis=0), score, mean])


def last_levels(outcomes: Outcomes, is_noisy: bool) -> Floats:
    """Where each curve ends up: the top of its last swings or, through noise, their middle."""
    last = outcomes.curves[outcomes.steps >= (1 - LAST_SHARE) * outcomes.steps[-1]]
    with np.errstate(all="ignore"):
        levels = last.mean(axis=0) if is_noisy else last.max(axis=0)
    return np.where(np.isfinite(levels), levels, np.inf)


def scores_of(outcomes: Outcomes, is_noisy: bool = False) -> Floats:
    """Each run's steps to the target or, if it has not arrived, those that it would take at its
    pace so far. With no target, its last level."""
    levels, target = last_levels(outcomes, is_noisy), outcomes.target
    if target is None:
        return levels
    steps, start = outcomes.steps[-1], outcomes.curves[0]
    with np.errstate(all="ignore"):
        share = (levels - start) / np.minimum(target - start, 0)
        if outcomes.criterion.is_gap:
            start = np.maximum(start, 1.0)
            share = np.log(levels / start) / np.log(min(target, 0.5) / start)
        projected = np.where(share > steps / NEVER, 1 + steps / np.minimum(share, 1), NEVER)
    return np.where(np.isnan(outcomes.arrivals), projected, outcomes.arrivals)
