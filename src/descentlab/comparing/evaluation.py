"""Judging each round of a search, with no more running than it takes to know who leads.

A trial that has not arrived soon after the best so far did cannot win, so it stops there. Only one
that may have won is run to the end of the budget, on every replicate.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from descentlab.comparing.replicates import NUDGE, Replicate, Replicator, is_very_expensive
from descentlab.comparing.search import Settings, spread_over
from descentlab.support.types import Floats, Integers
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.recorder import SCREENED, Recorder

#: What a trial's rate is multiplied by, the likeliest to fail first. Where runs are random, each
#: has a seed of its own.
FACTORS = (1 + NUDGE, 1 - NUDGE, 1.0)
#: Trials run for this many times the steps of the best so far.
CUTOFF_FACTOR = 1.25
#: Before anybody has arrived, this share of the budget shows whether somebody will.
FIRST_LOOK = 1 / 8
#: A trial that is cut short gets both nudges at once, if it takes under about this long.
SHORT_SECONDS = 1e-3
#: How many of a round's challengers are run to the end: all at once, or one after another.
LIGHT_CHALLENGERS, MAX_HEAVY_CHALLENGERS = 10, 5
#: A lead of under this share of the steps is not worth a whole run yet. The second is for a
#: search of the rate alone, where few rounds find any lead, unless its runs are very expensive.
SLIGHT, SLIGHTEST = 0.12, 0.02
#: A trial that is taken to fail late counts as this share slower than the best.
DOUBT = 0.5
#: The search has so many seeds, and the finalists those after them.
SEARCH_SEEDS = len(FACTORS)


def first_tuning_seed(config: RunConfig) -> int:
    """Those for scoring count up from `config.seed`."""
    return config.seed + 1_000_000


class TrialLog:
    """The figures of each trial that ran to the end, at its own rate, on the real problem."""

    def __init__(self, config: RunConfig) -> None:
        self._config, self._first, self._count = config, 0, 0
        #: (trials, their figures)
        self.figures: list[tuple[Integers, dict[str, np.ndarray]]] = []
        self.notes: list[str] = []

    def __len__(self) -> int:
        return self._count

    def begin_round(self, count: int) -> None:
        self._first, self._count = self._count, self._count + count

    def add(self, chosen: Any, outcomes: Outcomes, is_whole: bool) -> None:
        """`chosen` are places in this round. Their last replicate is what counts."""
        if self._config.surrogate:
            return
        self.notes = self.notes or outcomes.below(self._config.task.minimum)
        if is_whole or outcomes.error:
            last = {name: own[-len(chosen) :] for name, own in outcomes.figures().items()}
            self.figures.append((self._first + np.asarray(chosen), last))

    def columns(self) -> dict[str, np.ndarray]:
        blank = Recorder(self._config, len(self), False).blank(SCREENED)
        columns = {name: values.copy() for name, values in blank.figures().items()}
        for trials, figures in self.figures:
            for name, values in figures.items():
                columns[name][trials] = values
        return columns


class Evaluator:
    """A search's `Evaluate`. Its keys are a `Replicator`'s, and then a place among the unproven."""

    def __init__(self, replicator: Replicator, expected_steps: float = np.inf) -> None:
        self._replicator, self._config = replicator, replicator.config
        first, is_random = first_tuning_seed(self._config), self._config.is_random
        self._replicates = [Replicate(own, first + n * is_random) for n, own in enumerate(FACTORS)]
        #: Whether trials that go to the end get every replicate at once.
        self._is_thorough = is_random or replicator.is_light
        self._has_goal = self._config.criterion.counts_steps
        self._expected = expected_steps
        self._looks_first = self._has_goal and not replicator.is_light and np.isinf(expected_steps)
        #: The key of the best setting that has been run to the end with its rate nudged both ways.
        self._best: tuple[float, ...] = (np.inf,)
        self._round: tuple[Floats, Settings] = np.zeros(0), {}
        self.log = TrialLog(self._config)

    @property
    def best_steps(self) -> float:
        """Those of the best setting so far; infinite if none has reached the tolerance."""
        has_arrived = self._has_goal and self._best[0] == 0 and self._best[1] <= self._config.steps
        return self._best[1] if has_arrived else np.inf

    def __call__(self, rates: Floats, settings: Settings) -> Floats:
        config, everyone = self._config, list(range(len(rates)))
        self._round = rates, settings
        is_first = not len(self.log)
        self.log.begin_round(len(rates))
        until = self._cutoff(everyone)
        if until is None and self._is_thorough and (config.is_random or not is_first):
            keys = self._keys(everyone, self._replicates)
            self._best = min(self._best, *map(tuple, keys.T))
            return np.vstack([keys, np.zeros(len(rates))])

        pace = config.seconds_per_step
        if until is None and self._is_thorough:
            # The first scan is so coarse that few of its rates are worth a nudge.
            keys = self._keys(everyone, self._replicates[2:])
        elif config.is_random or (until and until * pace < SHORT_SECONDS):
            keys = self._keys(everyone, self._replicates[: 3 if config.is_random else 2], until)
        else:
            keys = self._keys(everyone, self._replicates[:1], until)
            if until and (ahead := self._ahead(keys, everyone)):
                keys[:, ahead] = _both(
                    keys[:, ahead], self._keys(ahead, self._replicates[1:2], until)
                )
        self._replicator.advance(len(rates) * (config.steps - (until or config.steps)) * pace)
        unproven = self._challenge(keys)
        return np.vstack([keys, unproven])

    def _cutoff(self, everyone: list[int]) -> int | None:
        budget, steps = self._config.steps, min(self.best_steps, self._expected)
        if np.isinf(steps) and self._looks_first:
            look = max(int(FIRST_LOOK * budget), 1)
            failure, score, _ = self._keys(everyone, self._replicates[:1], look)
            steps = score[failure == 0].min(initial=np.inf)
        # What was expected is only for the first round; after it, the problem speaks for itself.
        self._expected = np.inf
        cutoff = CUTOFF_FACTOR * steps + 2
        return int(cutoff) if cutoff < budget / CUTOFF_FACTOR else None

    def _keys(
        self, chosen: list[int], replicates: list[Replicate], until: int | None = None
    ) -> Floats:
        rates, settings = self._round
        own = {name: values[chosen] for name, values in settings.items()}
        outcomes = self._replicator.run(rates[chosen], own, replicates, until)
        self.log.add(chosen, outcomes, is_whole=until is None and replicates[-1].factor == 1)
        return self._replicator.keys(outcomes, replicates)

    def _ahead(self, keys: Floats, trials: Iterable[int]) -> list[int]:
        return [own for own in trials if not keys[0, own] and tuple(keys[:, own]) < self._best]

    def _challenge(self, keys: Floats) -> Floats:
        """Run those that seem to beat the best to the end, and correct their keys.

        Where that is slow it goes by halves, since the quickest are the likeliest to fail late.
        The highest rate is apart: its first overshoots can steady an adaptive method for good.
        """
        hoped, is_light = keys[1].copy(), self._replicator.is_light
        slight = SLIGHT if self._round[1] or is_very_expensive(self._config, np.inf) else SLIGHTEST
        waiting, doubted = self._ahead(keys, np.lexsort(keys[::-1])), list[int]()
        for attempt in range(1 if is_light else MAX_HEAVY_CHALLENGERS):
            if not waiting or (
                self._has_goal and hoped[waiting[0]] > (1 - slight) * self.best_steps
            ):
                break
            if attempt == 1 and len(waiting) > 1:
                highest = max(waiting, key=self._round[0].__getitem__)
                keys[:, [highest]] = self._proved([highest])
                self._best = min(self._best, tuple(keys[:, highest]))
                waiting = self._ahead(keys, (own for own in waiting if own != highest))
                continue
            middle = waiting[len(waiting) // 2 if attempt else 0]
            chosen = spread_over(waiting, LIGHT_CHALLENGERS) if is_light else [middle]
            keys[:, chosen] = self._proved(chosen)
            self._best = min(self._best, *map(tuple, keys[:, chosen].T))
            # Whatever was quicker than the last that failed is taken to fail too.
            has_failed = (keys[0] > 0) | (self._has_goal & (keys[1] > 2 * hoped + 2))
            last = max((waiting.index(own) + 1 for own in chosen if has_failed[own]), default=0)
            doubted += [own for own in waiting[:last] if own not in chosen]
            waiting = self._ahead(keys, (own for own in waiting[last:] if own not in chosen))
        # The rest may be better or may fail late, so they come just behind the best.
        rest, unproven = waiting + doubted, np.zeros(len(hoped))
        if self._best[0] == 0:
            keys[:, rest] = np.array(self._best)[:, None]
            keys[1, doubted] += DOUBT * abs(self._best[1])
        unproven[rest] = 1 + np.arange(len(rest))
        return unproven

    def _proved(self, chosen: list[int]) -> Floats:
        """To the end; where that is slow, on the second nudge only if the first leaves it open."""
        if self._is_thorough:
            return self._keys(chosen, self._replicates, self._replicator.horizon(self.best_steps))
        first = self._keys(chosen, self._replicates[:1])
        if tuple(first[:2, 0]) > self._best[:2]:
            return first
        return _both(first, self._keys(chosen, self._replicates[1:2]))


def _both(first: Floats, second: Floats) -> Floats:
    """The keys over two replicates, from those of each."""
    return np.vstack([np.maximum(first[:2], second[:2]), first[2] / 2 + second[2] / 2])
