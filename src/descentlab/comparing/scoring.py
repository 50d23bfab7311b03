"""What a race reports of a tuned contestant, from runs that had no part in choosing it."""

__lazy_modules__ = ["descentlab.training.paths"]

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.comparing.rate_scan import RateScan, rate_scan
from descentlab.comparing.replicates import NUDGE, Replicate, Replicator, nudges
from descentlab.comparing.tuning import Tuned, surrogate_of
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.support.progress import Advance
from descentlab.support.types import Floats
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import hyperparameters_of
from descentlab.training.paths import Trajectory
from descentlab.training.runner import run_one
from descentlab.training.trials import Trials

#: The quantiles over the seeds between which a curve's band is drawn.
BAND = {"low": 0.1, "high": 0.9}
#: Fresh nudges where nothing else is random: on a light problem, and on a heavy one.
NUDGES = (8, 4)
#: Two runs are the same if their logarithms differ by under this share of the way down.
SAME_RUN = 0.02
#: A run that took longer than this is not timed again, and one that took less than this is, twice.
SLOW_SECONDS, QUICK_SECONDS = 1.0, 0.01


@dataclass(frozen=True, eq=False)
class Scored:
    tuned: Tuned
    #: The setting on each fresh seed; just once where nothing is random.
    seeds: Outcomes
    #: The run in the middle of those, which is the row of the leaderboard, and its seed.
    run: Outcomes
    seed: int
    #: The same with the rate nudged, where that would tell anything.
    nudged: Outcomes | None = None
    holds: bool | None = None
    scan: RateScan | None = None
    #: The plainer method whose steps it took, if any.
    ran_as: str | None = None
    seconds: float = np.nan
    rank: int = 0

    @cached_property
    def config(self) -> RunConfig:
        return replace(self.tuned.config, seed=self.seed)

    @cached_property
    def replicate_keys(self) -> Floats:
        """The `keys` of every replicate, nudged ones too."""
        return np.hstack([own.sort_key() for own in (self.run, self.seeds, self.nudged) if own])

    @property
    def notes(self) -> list[str]:
        return [f"{self.optimizer} raised {self.run.error}"] if self.run.error else self.tuned.notes

    @property
    def label(self) -> str:
        return self.tuned.contestant.label

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory(self.tuned.contestant, self.run)

    @property
    def optimizer(self) -> str:
        return self.tuned.contestant.optimizer.name

    @property
    def schedule(self) -> str:
        return self.tuned.contestant.schedule.name

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return hyperparameters_of(self.config, self.tuned.contestant, self.tuned.trial.settings)

    @property
    def keys(self) -> Floats:
        """(failure, steps to the target, last level)"""
        return self.run.sort_key()[:, 0]

    @property
    def has_failed(self) -> bool:
        return bool(self.keys[0])

    @property
    def has_arrived(self) -> bool:
        return bool(np.isfinite(self.keys[1]))

    @property
    def steps_run(self) -> int:
        """To its result: the target, or the end."""
        return max(int(min(self.keys[1], self.config.steps)), 1)

    def curve(self) -> Floats:
        """The signed metric at each checkpoint: that of the seed which is in the middle there."""
        curves = self.seeds.curves
        return np.sort(curves, axis=1)[:, curves.shape[1] // 2]

    def band(self, edge: str) -> Floats:
        """Of the metric itself."""
        sign = self.run.criterion.sign
        curves = np.nan_to_num(self.seeds.curves, nan=1e300, posinf=1e300, neginf=-1e300)
        quantile = np.quantile(sign * curves, BAND[edge], axis=1)
        return np.where(sign * quantile < 1e290, quantile, sign * np.inf)


def score(tuned: Tuned, seeds: int, advance: Advance) -> Scored:
    config, run = tuned.config, tuned.outcomes
    replicator = Replicator(config, tuned.contestant, tuned.trial.settings, advance)
    if run and surrogate_of(config):
        replicator = replace(replicator, expected_steps=run.sort_key()[1, 0])
    if run:
        found = Scored(tuned, run.at_steps(config.checkpoints), run, config.seed)
    else:
        found = _on_fresh_seeds(tuned, replicator, seeds)
    if found.run.error:
        return found
    if np.isfinite(found.replicate_keys[1]).any() or not (
        config.criterion.has_tolerance or config.is_random
    ):
        count = seeds if config.is_random else NUDGES[not replicator.is_light]
        own_seeds = [config.seed + index * config.is_random for index in range(count)]
        nudged = list(map(Replicate, nudges(count, NUDGE, config.seed), own_seeds))
        outcomes = replicator.run(tuned.trial.rates, {}, nudged, one_by_one=config.is_random)
        found = replace(found, nudged=outcomes)
    found = replace(found, seconds=found.run.seconds * found.steps_run / config.steps)
    if found.has_failed:
        return found
    scan = (
        None
        if tuned.contestant.optimizer.unit == "free"
        else rate_scan(replicator, found.run, tuned.rate)
    )
    return replace(found, holds=_holds(found), scan=scan, ran_as=_ran_as(found))


def _on_fresh_seeds(tuned: Tuned, replicator: Replicator, count: int) -> Scored:
    seeds = range(tuned.config.seed, tuned.config.seed + count)
    exact = [Replicate(1.0, seed) for seed in seeds]
    by_seed = replicator.run(tuned.trial.rates, {}, exact, one_by_one=True)
    seed = seeds[by_seed.best_first()[count // 2]]
    run = run_one(replace(tuned.config, seed=seed), tuned.contestant.optimizer, tuned.trial)
    return Scored(tuned, by_seed, run, seed)


def timed(result: Scored) -> Scored:
    """With its time taken again, which is for when nothing else is running."""
    if not result.seconds < SLOW_SECONDS:
        return result
    seconds = _rerun(result, result.steps_run).seconds
    if seconds < QUICK_SECONDS:
        seconds = min(seconds, _rerun(result, result.steps_run).seconds)
    return replace(result, seconds=seconds)


def _rerun(result: Scored, steps: int) -> Outcomes:
    """Its first steps; or, under a constant rate, more than it had."""
    trial = result.tuned.trial
    trial = replace(trial, multipliers=np.resize(trial.multipliers, (steps, 1)))
    return run_one(replace(result.config, steps=steps), result.tuned.contestant.optimizer, trial)


def _holds(result: Scored) -> bool | None:
    is_constant = result.tuned.trial.has_constant_rate
    if not (result.has_arrived and is_constant and result.run.criterion.has_tolerance):
        return None
    longer = _rerun(result, 2 * result.config.steps)
    return (
        bool(np.isfinite(longer.gaps[-1, 0]))
        and not (longer.gaps[result.config.steps :] > longer.tolerance).any()
    )


def _ran_as(result: Scored) -> str | None:
    config, (optimizer, _), trial = result.config, result.tuned.contestant, result.tuned.trial
    if not (
        equivalent := optimizer.equivalent
        and optimizer.equivalent(result.tuned.rate, trial.settings, config.start)
    ):
        return None
    name, rate, settings = equivalent
    steps = int(min(result.keys[1], config.steps))
    if steps < 1:
        return None
    plainer = Trials(
        np.array([rate]),
        OPTIMIZERS[name].defaults | settings,
        trial.multipliers[:steps],
        trial.schedule,
    )
    other = run_one(replace(config, steps=steps), OPTIMIZERS[name], plainer)
    metric = config.training_metric
    levels = np.column_stack([own.metrics[metric][: steps + 1] for own in (result.run, other)])
    if config.detail != "steps":
        levels = levels[
            np.intersect1d(config.checkpoints, replace(config, steps=steps).checkpoints)
        ]
    with np.errstate(all="ignore"):
        levels = np.log(np.maximum(levels, other.tolerance)) if metric == "gap" else levels
        is_same = np.abs(np.diff(levels)).max() <= SAME_RUN * np.ptp(levels[:, 0])
    return name if is_same else None
