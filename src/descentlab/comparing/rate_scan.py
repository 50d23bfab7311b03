"""How forgiving a tuned contestant is: its results at other rates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from descentlab.comparing.replicates import (
    Replicate,
    Replicator,
    is_expensive_and_random,
    is_very_expensive,
    last_levels,
)
from descentlab.comparing.tuning import surrogate_of
from descentlab.support.types import Floats, Mask
from descentlab.training.outcomes import Outcomes

#: Rates in each pass: on a light problem, and on a heavy one.
SCAN_RATES = (32, 8)
#: A scan first looks this many decades either way, and makes up to this many passes.
SCAN_DECADES, MAX_PASSES = 2.5, 5
#: It stops when each edge is within this factor; or the second, where runs are expensive.
PRECISION, EXPENSIVE_PRECISION = 1.08, 1.2
#: Where runs are random and cheap, a scan takes the median of this many.
SCAN_SEEDS = 3
#: An untrained model's held-out score may be within twice the best, so a rate must also lose no
#: more than this share of what training gained.
LOST_SHARE = 0.1


class RateScan(NamedTuple):
    """Results at other rates, in rising order, with every other setting as it was tuned."""

    rates: Floats
    #: Steps to the target if the contestant gets there; else its last level. Infinite where a run
    #: failed, or was not there in time.
    results: Floats
    is_within: Mask

    @property
    def window(self) -> float:
        within = self.rates[self.is_within]
        return float(within[-1] / within[0]) if len(within) else np.nan


def rate_scan(replicator: Replicator, run: Outcomes, rate: float) -> RateScan:
    """`run` is the contestant's own, at `rate`."""
    config, steps = replicator.config, run.sort_key()[1, 0]
    surrogate, guide = surrogate_of(config), None
    if surrogate and is_very_expensive(config, steps):
        guide = _scan(replace(replicator, config=surrogate, expected_steps=None), rate, run)
    if np.isinf(steps):
        replicator = replace(replicator, config=replace(config, detail="end"))
    return _scan(replicator, rate, run, guide)


def _scan(
    replicator: Replicator, rate: float, run: Outcomes, guide: RateScan | None = None
) -> RateScan:
    """A wide look, and then closer ones at the two edges of the rates that are within twice.

    With the scan of a surrogate as a guide, the first look is just on either side of its edges.
    """
    _, steps, last = run.sort_key()[:, 0]
    count, has_arrived = SCAN_RATES[not replicator.is_light], np.isfinite(steps)
    precision = (
        EXPENSIVE_PRECISION if guide or is_expensive_and_random(replicator.config) else PRECISION
    )
    half = np.geomspace(0.04 if replicator.is_light else 0.08, SCAN_DECADES, count // 2)
    wanted = rate * 10 ** np.concatenate([-half[: count // 2 - 1], [0], half])
    rates: Floats = np.zeros(0)
    results, reach = rates, 1e3
    if guide and guide.is_within.any():
        sides = precision ** np.array([-0.49, 0.49])
        wanted, reach = np.outer(guide.rates[guide.is_within][[0, -1]], sides).ravel(), 1.6
        rates, results = np.array([rate]), np.array([steps if has_arrived else last])
    for _ in range(MAX_PASSES):
        rates = np.append(rates, wanted)
        results = np.append(results, _results(replicator, rate, steps, wanted))
        rates, results = np.sort(rates), results[rates.argsort()]
        limit = steps + max(steps, 1) if has_arrived else _twice_as_bad(results.min(), run)
        is_within = np.isfinite(results) & (results <= limit)
        if not is_within.any():
            break
        wanted = np.zeros(0)
        for edge, way in zip(np.flatnonzero(is_within)[[0, -1]], (-1, 1), strict=True):
            beyond = rates[edge + way] if 0 <= edge + way < len(rates) else rates[edge] * reach**way
            if (apart := abs(np.log(beyond / rates[edge])) / np.log(precision)) > 1:
                between = count // 2 if replicator.is_light else 1 + (apart > 2 or not guide)
                wanted = np.append(wanted, np.geomspace(rates[edge], beyond, between + 2)[1:-1])
        if not len(wanted):
            break
        reach = min(reach**3, 1e3)
    return RateScan(rates, results, is_within)


def _twice_as_bad(level: float, run: Outcomes) -> float:
    if run.criterion.is_held_out:
        return level + min(abs(level), LOST_SHARE * abs(run.curves[0, 0] - level))
    return level + abs(level)


def _results(replicator: Replicator, own_rate: float, steps: float, rates: Floats) -> Floats:
    config, has_arrived = replicator.config, np.isfinite(steps)
    count = SCAN_SEEDS if config.is_random and not is_expensive_and_random(config) else 1
    replicates = [Replicate(1.0, config.seed + index) for index in range(count)]

    def medians(chosen: Floats, until: int | None = None) -> Floats:
        outcomes = replicator.run(chosen, {}, replicates, until)
        values = outcomes.arrivals if has_arrived else outcomes.curves[-1]
        if config.is_noisy and not has_arrived:
            values = last_levels(outcomes, is_noisy=True)
        values = np.where(np.isfinite(values) & (outcomes.status != "diverged"), values, np.inf)
        return np.median(values.reshape(count, -1), axis=0)

    results, is_hopeful = np.full(len(rates), np.inf), np.ones(len(rates), bool)
    if not replicator.is_light and (cutoff := 2 * steps + 2) < config.steps / 2:
        results = medians(rates, int(cutoff))
        is_hopeful = np.isfinite(results)
        if replicator.can_skip_ends:
            is_hopeful &= rates > own_rate
    if is_hopeful.any():
        results[is_hopeful] = medians(rates[is_hopeful], replicator.horizon(steps))
    return results
