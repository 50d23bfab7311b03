"""How many times as quickly as tuned Adam a contestant gets as far."""

from math import comb
from typing import NamedTuple

import numpy as np

from descentlab.comparing.scoring import Scored
from descentlab.support.types import Floats
from descentlab.training.outcomes import Outcomes

CONFIDENCE = 0.95
#: With no gap to go by, the last of a cost's fall, up to this share, is taken for rounding.
SETTLED = 1e-9


class Speedup(NamedTuple):
    """Adam's steps over the contestant's. It is 0 where only Adam gets to the target."""

    median: float
    low: float
    high: float
    #: Whether there are enough seeds for low and high to be a 95% interval of the median.
    #: Otherwise they are the least and the greatest.
    is_interval: bool


def baseline_of(results: list[Scored]) -> Scored | None:
    """Adam under its best schedule."""
    adams = (own for own in results if own.tuned.contestant.optimizer.base == "adam")
    return next((own for own in adams if not own.has_failed), None)


def speedup(result: Scored, adam: Scored) -> Speedup | None:
    """Seed by seed; or where nothing is random, nudge by nudge.

    As far is the target if Adam gets there, and else the worse of the levels that the two end at.
    """
    is_random = adam.config.is_random
    pair = adam.seeds, result.seeds
    if adam.nudged and result.nudged and not is_random:
        pair = adam.nudged, result.nudged
    if result.run.error:
        return None
    if adam.has_arrived:
        theirs, own = (runs.sort_key()[1] for runs in pair)
    else:
        levels = np.maximum(*(runs.curves[-1] for runs in pair))
        if not adam.run.criterion.is_gap:
            levels += SETTLED * np.abs(pair[0].curves[0] - levels)
        theirs, own = (_steps_to(levels, runs) for runs in pair)
    # Where Adam itself never gets there, or begins there, there is nothing to compare with.
    is_told = np.isfinite(theirs) & (theirs > 0) & (own > 0)
    ratios = np.sort(theirs[is_told] / own[is_told])
    if not (count := len(ratios)):
        return None
    # The sign test's interval: the median is under the k-th lowest with this chance.
    chances = np.cumsum([comb(count, k) / 2**count for k in range(count // 2)])
    inward = int((chances <= (1 - CONFIDENCE) / 2).sum()) if is_random else 0
    edge = max(inward - 1, 0)
    return Speedup(
        float(np.median(ratios)), float(ratios[edge]), float(ratios[-1 - edge]), inward > 0
    )


def _steps_to(levels: Floats, runs: Outcomes) -> Floats:
    is_there = runs.curves <= levels
    return np.where(is_there.any(axis=0), runs.steps[is_there.argmax(axis=0)], np.inf)
