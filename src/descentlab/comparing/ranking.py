"""Ranking tuned contestants, so that only differences that the tuner can resolve separate them."""

from dataclasses import replace
from itertools import combinations, groupby

import numpy as np

from descentlab.comparing.scoring import Scored
from descentlab.support.types import Floats

#: Neighbours within this factor of each other tie, and no two that tie differ by the second.
TIE, WIDEST_TIE = 1.15, 1.6
#: Both widen by this for each of the two that divides by its gradients' size: the best settings of
#: such a method lie in small pockets, of which the tuner finds now one and now another.
ADAPTIVE_DOUBT = 1.1
#: One that is this many times as quick wins, whatever the seeds say.
TWICE = 1.95
#: Winning on every seed counts from this many seeds. All see the same noise, so one can do that
#: by the luck of its tuning: in steps or gaps, the win must also be by this factor.
MIN_SEEDS, LEAST_WIN = 5, 1.25
#: Costs within this share of each other differ by rounding.
SAME_COST = 1e-11
#: Nor can held-out rows tell scores apart within this share.
SAME_SCORE = 1e-3
#: With no known minimum, heights over a guessed one are compared: as they are while they have
#: fallen by under this many powers of e, and more and more by their pace after that.
PLATEAU = 3
#: Winning on this share of the seeds counts if the medians are far apart.
MIN_WINNING_SHARE = 0.85


def ranked(results: list[Scored]) -> list[Scored]:
    """Best first, with one rank for those that tie."""

    def kind(result: Scored) -> tuple[float, bool]:
        return result.keys[0], not result.has_arrived

    def order(result: Scored) -> tuple[float, ...]:
        # Under the tolerance, a smaller gap is no better.
        return *kind(result), result.keys[1 if result.has_arrived else 2]

    placed: list[Scored] = []
    for (failure, _), alike in groupby(sorted(results, key=order), kind):
        for tie in [list(alike)] if failure else _ties(list(alike)):
            placed += [replace(result, rank=len(placed) + 1) for result in tie]
    return placed


def _ties(results: list[Scored]) -> list[list[Scored]]:
    """Cut the list wherever it holds two that differ, each time at the widest gap between them:
    a cut through a narrow gap would order two neighbours by luck."""
    levels = np.array([_levels(result, results[0]) for result in results])
    gaps, cuts = np.diff(levels[:, 0]), np.zeros(len(results) - 1, bool)
    for first, last in sorted(
        combinations(range(len(results)), 2), key=lambda pair: pair[1] - pair[0]
    ):
        leads, pair = levels[last] - levels[first], (results[first], results[last])
        if not cuts[first:last].any() and _beats(*pair, leads[0], leads[1:], last - first == 1):
            cuts[first + np.argmax(gaps[first:last])] = True
    parts = np.split(np.arange(len(results)), np.flatnonzero(cuts) + 1)
    return [[results[index] for index in part] for part in parts]


def _levels(result: Scored, best: Scored) -> Floats:
    """The logarithm of how badly it did: in its row, and then on each seed."""
    _, steps, finals = np.column_stack([result.keys, result.seeds.sort_key()])
    config, goal = result.config, result.run.target if result.run.criterion.is_gap else None
    if result.has_arrived:
        return np.log(np.minimum(steps, 2 * config.steps) + 1e-9)
    finals, start = np.minimum(finals, 1e150), result.run.curves[0, 0]
    if goal is None and config.is_random:
        return np.arcsinh(finals / (1e-24 * abs(best.run.costs[0, 0]) + 1e-150))
    if goal is None:
        floor = _likely_minimum(best)
        fall = np.log((max(start, *finals) - floor) / (finals - floor))
        return -PLATEAU * np.log(PLATEAU + fall)
    if config.is_random:
        return np.log(np.maximum(finals, goal))
    # As the steps that it would need at its pace, which is what the tuner resolves.
    return -np.log(np.maximum(np.log(max(start, 1) / finals), 1e-9))


def _likely_minimum(best: Scored) -> float:
    """Under the lowest cost by as much again as it still fell, or moves with a nudge."""
    costs, steps, finals = best.curve(), best.seeds.steps, best.replicate_keys[2]
    doubt = np.ptp(np.fmin.accumulate(costs)[steps >= steps[-1] // 2]) + np.ptp(
        finals[np.isfinite(finals)]
    )
    if best.run.criterion.is_held_out:
        doubt += SAME_SCORE * abs(costs[-1])
    doubt = min(doubt, abs(costs[-1]))  # few costs go through zero
    return float(costs[-1] - doubt - 1e-13 * abs(costs[-1]) - 1e-26 * abs(costs[0]) - 1e-300)


def _beats(better: Scored, worse: Scored, lead: float, by_seed: Floats, are_next: bool) -> bool:
    if better.has_arrived and lead > np.log(TWICE):
        return True
    if better.config.is_random:
        criterion = better.run.criterion
        is_relative = criterion.is_gap or better.has_arrived
        same = SAME_SCORE if criterion.is_held_out else SAME_COST
        if len(by_seed) >= MIN_SEEDS and (by_seed > 0).all():
            return lead > (np.log(LEAST_WIN) if is_relative else same)
        return bool(lead > np.log(WIDEST_TIE) and (by_seed > 0).mean() >= MIN_WINNING_SHARE)
    if better.has_arrived and worse.keys[1] <= better.keys[1] + 1:
        return False
    adaptive = sum(own.tuned.contestant.optimizer.unit != "curvature" for own in (better, worse))
    return bool(lead > np.log((TIE if are_next else WIDEST_TIE) * ADAPTIVE_DOUBT**adaptive))
