"""What a race reports of a tuned contestant, from runs that had no part in choosing it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from descentlab.comparing.replicates import (
    NUDGE,
    Replicate,
    Replicator,
    last_levels,
    seconds_per_step,
)
from descentlab.comparing.tuning import Tuned, stand_in_of
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.support.progress import Advance
from descentlab.support.types import Floats, Mask
from descentlab.training.config import RunConfig
from descentlab.training.pairing import hyperparameters_of
from descentlab.training.runner import run_one
from descentlab.training.trials import Outcomes, Trials

#: The quantiles over the seeds between which a curve's band is drawn.
BAND = {"low": 0.1, "high": 0.9}
#: Fresh nudges where nothing else is random, and rates in each pass of a scan: on a light problem,
#: and on a heavy one.
NUDGES, SCAN_RATES = (8, 4), (32, 8)
#: A scan first looks this many decades either way, and stops when each edge is within this factor.
SCAN_DECADES, SCAN_PRECISION, MAX_SCAN_PASSES = 2.5, 1.08, 5
#: A scan whose runs take longer than about this is guided by the stand-in.
DEAR_SECONDS = 0.2
#: Where runs are random, a scan takes the median of this many.
SCAN_SEEDS = 3
#: Two runs are the same if their logarithms differ by under this share of the way down.
SAME_RUN = 0.02
#: A run that took longer than this is not timed again, and one that took less than this is, twice.
SLOW_SECONDS, QUICK_SECONDS = 1.0, 0.01


class RateScan(NamedTuple):
    """Results at other rates, in rising order, with every other setting as it was tuned."""

    rates: Floats
    #: Steps to the tolerance if the contestant gets there; else its last gap or cost. Infinite
    #: where a run failed, or was not there in time.
    results: Floats
    is_within: Mask

    @property
    def window(self) -> float:
        within = self.rates[self.is_within]
        return float(within[-1] / within[0]) if len(within) else np.nan


@dataclass(frozen=True, eq=False)
class Scored:
    tuned: Tuned
    #: The setting on each fresh seed; just once where nothing is random.
    seeds: Outcomes
    #: The run in the middle of those, which is the row of the leaderboard.
    config: RunConfig
    run: Outcomes
    #: The steps to the tolerance of every replicate, nudged ones too; infinite for never.
    steps: Floats
    #: Their last gaps or costs.
    finals: Floats
    holds: bool | None = None
    scan: RateScan | None = None
    #: The plainer method whose steps it took, if any.
    ran_as: str | None = None
    seconds: float = np.nan
    rank: int = 0

    @property
    def label(self) -> str:
        return self.tuned.contestant.label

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
        """(failure, steps to tolerance, final gap or cost)"""
        return self.run.sort_key()[:, 0]

    @property
    def has_failed(self) -> bool:
        return bool(self.keys[0])

    @property
    def has_converged(self) -> bool:
        return bool(np.isfinite(self.keys[1]))

    def curve(self) -> Floats:
        """The ranking metric at each checkpoint: that of the seed which is in the middle there."""
        curves = self.seeds.curves
        return np.sort(curves, axis=1)[:, curves.shape[1] // 2]

    def band(self, edge: str) -> Floats:
        curves = np.nan_to_num(self.seeds.curves, nan=1e300, posinf=1e300, neginf=-1e300)
        quantile = np.quantile(curves, BAND[edge], axis=1)
        return np.where(quantile < 1e290, quantile, np.inf)


def score(tuned: Tuned, seeds: int, advance: Advance) -> Scored:
    config, (optimizer, _), run = tuned.config, tuned.contestant, tuned.outcomes
    replicator = Replicator(config, tuned.contestant, tuned.trial.settings, advance)
    if stand_in := stand_in_of(config):
        replicator = replace(replicator, expected_steps=run.sort_key()[1, 0])
    by_seed = run.at_steps(config.checkpoints)
    if run.error:
        return Scored(tuned, by_seed, config, run, *np.full((2, 1), np.inf))
    count = seeds if config.is_random else NUDGES[not replicator.is_light]
    own_seeds = [config.seed + index * config.is_random for index in range(count)]
    if config.is_random:
        exact = [Replicate(1.0, seed) for seed in own_seeds]
        by_seed = replicator.run(tuned.trial.rates, {}, exact, one_by_one=True)
        config = replace(config, seed=own_seeds[by_seed.best_first()[count // 2]])
        run = run_one(config, optimizer, tuned.trial)
    keys = np.column_stack([run.sort_key(), by_seed.sort_key()])
    if np.isfinite(keys[1]).any() or not (run.goal or config.is_random):
        # One in each part of the range, so that neither end is missed.
        shares = (np.arange(count) + np.random.default_rng(config.seed).random(count)) / count
        nudged = list(map(Replicate, 1 + NUDGE * (2 * shares - 1), own_seeds))
        outcomes = replicator.run(tuned.trial.rates, {}, nudged, one_by_one=config.is_random)
        keys = np.column_stack([keys, outcomes.sort_key()])
    found = Scored(tuned, by_seed, config, run, keys[1], keys[2])
    if found.has_failed:
        return found
    screener = replace(
        replicator, config=replace(tuned.config, is_screening=not found.has_converged)
    )
    scan = None
    if optimizer.unit != "free":
        is_dear = seconds_per_step(config) * min(found.keys[1], config.steps) > DEAR_SECONDS
        guide = (
            _scan(Replicator(stand_in, tuned.contestant, tuned.trial.settings, advance), found)
            if stand_in and is_dear
            else None
        )
        scan = _scan(screener, found, guide)
    return replace(found, holds=_holds(found), scan=scan, ran_as=_ran_as(found))


def timed(result: Scored) -> Scored:
    """With the time that its run takes to its result. Call this while nothing else is running."""
    run, config = result.run, result.config
    if run.error:
        return result
    steps = max(int(min(result.keys[1], config.steps)), 1)
    seconds = run.seconds * steps / config.steps
    if seconds < SLOW_SECONDS:
        seconds = _rerun(result, steps).seconds
        if seconds < QUICK_SECONDS:
            seconds = min(seconds, _rerun(result, steps).seconds)
    return replace(result, seconds=seconds)


def _rerun(result: Scored, steps: int) -> Outcomes:
    """Its first steps; or, under a constant rate, more than it had."""
    trial = result.tuned.trial
    trial = replace(trial, multipliers=np.resize(trial.multipliers, (steps, 1)))
    return run_one(replace(result.config, steps=steps), result.tuned.contestant.optimizer, trial)


def _holds(result: Scored) -> bool | None:
    if not (result.has_converged and (result.tuned.trial.multipliers == 1).all()):
        return None
    longer = _rerun(result, 2 * result.config.steps)
    return bool((longer.gaps[result.config.steps :] <= longer.tolerance).all())


def _ran_as(result: Scored) -> str | None:
    config, (optimizer, _), trial = result.config, result.tuned.contestant, result.tuned.trial
    if not (
        twin := optimizer.twin and optimizer.twin(result.tuned.rate, trial.settings, config.start)
    ):
        return None
    name, rate, settings = twin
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
    curves = np.column_stack([result.run.curves[: steps + 1], other.curves])
    with np.errstate(all="ignore"):
        levels = np.log(np.maximum(curves, result.run.goal)) if result.run.goal else curves
        is_same = np.abs(np.diff(levels)).max() <= SAME_RUN * np.ptp(levels[:, 0])
    return name if is_same else None


def _scan(replicator: Replicator, result: Scored, guide: RateScan | None = None) -> RateScan:
    """A wide look, and then closer ones at the two edges of the rates that are within twice.

    With the scan of a stand-in as a guide, the first look is just on either side of its edges.
    """
    count, rate = SCAN_RATES[not replicator.is_light], result.tuned.rate
    half = np.geomspace(0.04 if replicator.is_light else 0.08, SCAN_DECADES, count // 2)
    wanted = rate * 10 ** np.concatenate([-half[: count // 2 - 1], [0], half])
    rates: Floats = np.zeros(0)
    results, reach = rates, 1e3
    if guide and guide.is_within.any():
        sides = SCAN_PRECISION ** np.array([-0.49, 0.49])
        wanted, reach = np.outer(guide.rates[guide.is_within][[0, -1]], sides).ravel(), 1.25
        rates, results = np.array([rate]), result.keys[[1 if result.has_converged else 2]]
    for _ in range(MAX_SCAN_PASSES):
        rates, results = (
            np.append(rates, wanted),
            np.append(results, _results(replicator, result, wanted)),
        )
        rates, results = np.sort(rates), results[rates.argsort()]
        best = result.keys[1] if result.has_converged else results.min()
        is_within = np.isfinite(results) & (results <= best + max(abs(best), result.has_converged))
        if not is_within.any():
            break
        wanted = np.zeros(0)
        for edge, way in zip(np.flatnonzero(is_within)[[0, -1]], (-1, 1), strict=True):
            beyond = rates[edge + way] if 0 <= edge + way < len(rates) else rates[edge] * reach**way
            if abs(np.log(beyond / rates[edge])) > np.log(SCAN_PRECISION):
                between = count // 2 if replicator.is_light else 2
                wanted = np.append(wanted, np.geomspace(rates[edge], beyond, between + 2)[1:-1])
        if not len(wanted):
            break
        reach = min(reach**3, 1e3)
    return RateScan(rates, results, is_within)


def _results(replicator: Replicator, result: Scored, rates: Floats) -> Floats:
    config = replicator.config
    seeds = range(config.seed, config.seed + (SCAN_SEEDS if config.is_random else 1))
    replicates, results = [Replicate(1.0, seed) for seed in seeds], np.full(len(rates), np.inf)

    def medians(chosen: Floats, until: int | None = None) -> Floats:
        outcomes = replicator.run(chosen, {}, replicates, until)
        values = outcomes.steps_to_tolerance if result.has_converged else outcomes.curves[-1]
        if config.batch_size and not result.has_converged:
            values = last_levels(outcomes, is_noisy=True)
        values = np.where(np.isfinite(values) & (outcomes.status != "diverged"), values, np.inf)
        return np.median(values.reshape(len(seeds), -1), axis=0)

    is_hopeful = np.ones(len(rates), bool)
    if not replicator.is_light and (cutoff := 2 * result.keys[1] + 2) < config.steps / 2:
        results = medians(rates, int(cutoff))
        is_hopeful = np.isfinite(results)
        if replicator.can_skip_ends:
            is_hopeful &= rates > result.tuned.rate
    if is_hopeful.any():
        results[is_hopeful] = medians(rates[is_hopeful])
    return results
