"""Ranking tuned contestants, so that only differences that the tuner can resolve separate them."""

from dataclasses import replace
from itertools import combinations, groupby, pairwise

import numpy as np

from descentlab.comparing.scoring import Scored
from descentlab.support.types import Floats

#: Neighbours within this factor of each other tie, and no two that tie differ by the second.
TIE, WIDEST_TIE = 1.15, 1.6
#: One that is this many times as quick wins, whatever the seeds say.
TWICE = 1.95
#: Winning on every seed counts from this many seeds. Near-twins see the same noise, so one can do
#: that by the luck of its tuning: in steps or gaps, the win must also be by this factor.
MIN_SEEDS, LEAST_WIN = 5, 1.08
#: Costs within this share of each other differ by rounding.
SAME_COST = 1e-11
#: Winning on this share of the seeds counts if the medians are no tie.
MOST_SEEDS = 0.85


def ranked(results: list[Scored]) -> list[Scored]:
    """Best first, with one rank for those that tie."""

    def kind(result: Scored) -> tuple[float, bool]:
        return result.keys[0], not result.has_converged

    def order(result: Scored) -> tuple[float, ...]:
        # Under the tolerance, a smaller gap is no better.
        return *kind(result), result.keys[1 if result.has_converged else 2]

    placed: list[Scored] = []
    for (failure, _), alike in groupby(sorted(results, key=order), kind):
        for tie in [list(alike)] if failure else _ties(list(alike)):
            placed += [replace(result, rank=len(placed) + 1) for result in tie]
    return placed


def _ties(results: list[Scored]) -> list[list[Scored]]:
    """Cut the list wherever it holds two that differ, each time at the widest gap between them:
    a cut through a narrow gap would order two neighbours by luck."""
    gaps = [float(_leads(*pair)[0]) for pair in pairwise(results)]
    pairs = sorted(combinations(range(len(results)), 2), key=lambda pair: pair[1] - pair[0])
    cuts = np.zeros(len(gaps), bool)
    for first, last in pairs:
        if not cuts[first:last].any() and _beats(results[first], results[last], last - first == 1):
            cuts[first + np.argmax(gaps[first:last])] = True
    parts = np.split(np.arange(len(results)), np.flatnonzero(cuts) + 1)
    return [[results[index] for index in part] for part in parts]


def _leads(better: Scored, worse: Scored) -> tuple[float, Floats]:
    """The logarithm of the factor by which one leads: in their rows, and on each seed."""
    first, second = (np.column_stack([r.keys, r.seeds.sort_key()]) for r in (better, worse))
    config, goal = better.config, better.run.goal
    with np.errstate(all="ignore"):
        if better.has_converged:
            steps = np.minimum([first[1], second[1]], 2 * config.steps)
            leads = np.log((steps[1] + 1e-9) / (steps[0] + 1e-9))
        elif goal and not config.is_random:
            # As the steps that each would need at its pace, which is what the tuner resolves.
            start = max(better.run.curves[0, 0], 1) * (1 + 1e-9)
            leads = np.log(np.log(first[2] / start) / np.log(second[2] / start))
        elif goal:
            leads = np.log(np.maximum(second[2], goal) / np.maximum(first[2], goal))
        else:
            leads = np.log1p((second[2] - first[2]) / (np.abs(first[2]) + _rounding(better)))
    leads = np.nan_to_num(leads)
    return leads[0], leads[1:]


def _rounding(result: Scored) -> float:
    """A size under which costs are all the same, where there is no minimum to measure from."""
    return 1e-24 * abs(result.run.costs[0, 0]) + 1e-300


def _beats(better: Scored, worse: Scored, are_neighbours: bool) -> bool:
    lead, by_seed = _leads(better, worse)
    if better.has_converged and lead > np.log(TWICE):
        return True
    if better.config.is_random:
        if len(by_seed) >= MIN_SEEDS and (by_seed > 0).all():
            return lead > (np.log(LEAST_WIN) if better.run.goal else SAME_COST)
        return lead > np.log(TIE) and (by_seed > 0).mean() >= MOST_SEEDS
    if not better.run.goal:
        # A cost has no scale of its own, so it must be lower than the nudges of the other's reach.
        return lead > SAME_COST and better.finals.max() < worse.finals.min()
    if better.has_converged and worse.keys[1] <= better.keys[1] + 1:
        return False
    return lead > np.log(TIE if are_neighbours else WIDEST_TIE)
