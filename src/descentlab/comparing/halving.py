"""Judging a search whose runs are random and expensive, by running few of them to the end.

Every trial gets a short first look. What that and its settings foretell is learned from the trials
that have finished, since the quickest starter is seldom the best at the end: it overfits, or ends
in noise. The most promising of each round finish, on one seed; the best of those get more seeds.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from descentlab.comparing.evaluation import TrialLog, first_tuning_seed
from descentlab.comparing.replicates import (
    EXPENSIVE_RUN_SECONDS,
    NUDGE,
    Replicate,
    Replicator,
    last_levels,
)
from descentlab.comparing.search import HyperparameterSearch, Settings
from descentlab.optimizers.ranges import Range
from descentlab.support.types import Floats, Integers

#: The first look is this share of the steps, and no fewer than so many.
LOOK_SHARE, SHORTEST_LOOK = 1 / 25, 16
#: How many trials a round has, and how many of them run to the end.
ROUND, FINISHED = 43, 8
#: For each stage of the final: how many are left in it, and what their rates are multiplied by,
#: each on a new seed.
FINAL = ((8, (1 + NUDGE, 1 - NUDGE)), (4, (1 + NUDGE / 2, 1 - NUDGE / 2, 1.0, 1.0)))
#: Where runs are not quite expensive, this many times as many finish, and are in the final.
CHEAP_EFFORT = 3
MAX_FINALS = 3
FINAL_SEEDS = sum(len(factors) for _, factors in FINAL)
#: Results are alike within these decades of rate, this share of another setting's range, and this
#: share of the trials in the order of their first looks.
RATE_SCALE, SETTING_SCALE, LOOK_SCALE = 0.7, 0.5, 0.5
#: In those units, how far from the rest the last trial to finish is, and the last finalist.
APART, FINAL_APART = 0.25, 0.7
#: The share of the results' variance that is put down to luck, and the weight of being unsure.
LUCK, OPTIMISM = 0.1, 0.5


class HalvingEvaluator:
    """A search's `Evaluate`. Its keys are (failure, score, forecast)."""

    def __init__(self, replicator: Replicator, ranges: Mapping[str, Range]) -> None:
        self._replicator, self._ranges, self._config = replicator, ranges, replicator.config
        self._seed = first_tuning_seed(self._config)
        self._points = np.zeros((0, 1 + len(ranges)))
        #: For each trial: its level after the first look; and (failure, score), NaN if unfinished.
        self._looks: Floats = np.zeros(0)
        self._results: Floats = np.zeros((2, 0))
        is_cheap = self._config.seconds_per_step * self._config.steps < EXPENSIVE_RUN_SECONDS
        self._effort = CHEAP_EFFORT if is_cheap else 1
        self.log = TrialLog(self._config)

    def __call__(self, rates: Floats, settings: Settings) -> Floats:
        steps, replicates = self._config.steps, [Replicate(1.0, self._seed)]
        self.log.begin_round(len(rates))
        places = [
            [span.position(value) / SETTING_SCALE for value in settings[name]]
            for name, span in self._ranges.items()
        ]
        points = np.column_stack([np.log10(rates) / RATE_SCALE, *places])
        look = min(max(int(LOOK_SHARE * steps), SHORTEST_LOOK), steps)
        looks = last_levels(self._replicator.run(rates, settings, replicates, look), is_noisy=True)
        trials = len(self._looks) + np.arange(len(rates))
        self._points, self._looks = np.vstack([self._points, points]), np.append(self._looks, looks)
        self._results = np.hstack([self._results, np.full((2, len(rates)), np.nan)])

        chosen = self._promising(trials) - trials[0]
        own = {name: values[chosen] for name, values in settings.items()}
        outcomes = self._replicator.run(rates[chosen], own, replicates)
        self.log.add(chosen, outcomes, is_whole=True)
        finished = self._results[:, trials[chosen]] = self._replicator.keys(outcomes, replicates)[
            :2
        ]

        # The others come behind all of these that did not fail.
        keys = np.zeros((3, len(rates)))
        keys[0], keys[2] = 2 * np.isinf(looks), self._forecast(trials)[0]
        keys[1] = finished[1, finished[0] == 0].max(initial=-np.inf)
        if finished[0].all():
            keys[0], keys[1] = finished[0].max(), np.inf
        keys[2] += 1
        keys[:2, chosen], keys[2, chosen] = finished, 0
        return keys

    def winner(self, search: HyperparameterSearch, trials: int) -> int:
        """The best over more seeds, of those that look best once luck is smoothed away."""
        search.explore(self, trials, ROUND)
        finished = np.flatnonzero(~np.isnan(self._results[0]))
        failure, score = self._results[:, finished]
        waiting = finished[np.lexsort([self._forecast(finished)[0] + _ranks(score) / 2, failure])]
        winners: list[tuple[float, float, int]] = []
        # If every finalist fails on some seed, others get their turn.
        while len(waiting) and len(winners) < MAX_FINALS and all(0 < own[0] < 3 for own in winners):
            # One seed may favour a whole valley, or a rate at which other seeds diverge.
            places = self._varied(waiting, self._effort * FINAL[0][0], FINAL_APART)
            winners.append(self._final(search, waiting[places]))
            waiting = np.delete(waiting, places)
        return min(winners)[2]

    def _final(self, search: HyperparameterSearch, left: Integers) -> tuple[float, float, int]:
        """The winner's (failure, total, trial). The seed that chose them has no say."""
        failure, total, seed = self._results[0, left], np.zeros(len(left)), self._seed
        for count, factors in FINAL:
            kept = slice(self._effort * count)
            left, failure, total = left[kept], failure[kept], total[kept]
            replicates = [Replicate(factor, seed := seed + 1) for factor in factors]
            outcomes = self._replicator.run(*search.tried(left), replicates)
            failed, _, mean = self._replicator.keys(outcomes, replicates)
            failure, total = np.maximum(failure, failed), total + len(replicates) * mean
            order = np.lexsort([total, failure])
            left, failure, total = left[order], failure[order], total[order]
        return failure[0], total[0], int(left[0])

    def _promising(self, trials: Integers) -> Integers:
        looks, count = self._looks[trials], self._effort * FINISHED
        if len(trials) <= count:
            return trials
        if np.isnan(self._results[0]).all():
            # The first round scans the rate, and the best is seldom above the best at first look.
            rates = self._points[trials, 0] * RATE_SCALE
            wanted = rates[looks.argmin()] + np.linspace(0.3, -1.7, count)
            nearest = np.abs(rates - wanted[:, None]).argmin(axis=1)
            return trials[np.unique(nearest) if np.ptp(rates) else looks.argsort()[:count]]
        mean, doubt = self._forecast(trials)
        order = trials[np.lexsort([mean - OPTIMISM * doubt, np.isinf(looks)])]
        return order[self._varied(order, count, APART)]

    def _varied(self, order: Integers, count: int, apart: float) -> list[int]:
        """Places in `order`: each is the first that is far enough from those before it, and
        enough grows, slowly at first, to `apart`."""
        points, places = self._points[order], [0]
        while len(places) < min(count, len(order)):
            distances = np.linalg.norm(points[:, None] - points[places], axis=2).min(axis=1)
            distances[places] = -1
            enough = apart * (len(places) / (count - 1)) ** 3
            places.append(int(np.minimum(distances, enough + 1e-9).argmax()))
        return places

    def _forecast(self, trials: Integers) -> tuple[Floats, Floats]:
        """The mean and the deviation of a Gaussian process, for the rank of each one's result."""
        features = np.column_stack([self._points, _ranks(self._looks) / LOOK_SCALE])
        is_known = ~np.isnan(self._results[0])
        failure, score = self._results[:, is_known]
        ranks, known = _ranks(np.where(failure > 0, np.inf, score)), features[is_known]

        def likeness(one: Floats, other: Floats) -> Any:
            return np.exp(-((one[:, None] - other) ** 2).sum(axis=2) / 2)

        between = likeness(known, features[trials])
        weights = np.linalg.solve(likeness(known, known) + LUCK * np.eye(len(known)), between)
        # Far from all that has finished, a trial is taken to be among the worse.
        prior, spread = 0.75, 0.3
        doubt = spread * np.sqrt(np.maximum(1 - (weights * between).sum(axis=0), 0))
        return prior + (ranks - prior) @ weights, doubt


def _ranks(values: Floats) -> Floats:
    """The share of the values that are lower than each."""
    return np.searchsorted(np.sort(values), values) / len(values)
