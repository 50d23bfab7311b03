"""Choosing among a search's leaders the best setting that survives a nudge to its rate."""

from collections.abc import Iterator

import numpy as np

from descentlab.comparing.evaluation import SEARCH_SEEDS, first_tuning_seed
from descentlab.comparing.replicates import (
    Replicate,
    Replicator,
    is_very_expensive,
    nudges,
    scores_of,
)
from descentlab.comparing.search import HyperparameterSearch, spread_over
from descentlab.support.types import Floats, Mask
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.runner import run_one

#: What the finalists' rates are multiplied by; the last five are the small nudges.
FINAL_FACTORS: tuple[float, ...] = (1.1, 0.9, 1.08, 1.05, 0.95, 1.02, 0.98, 1.0)
N_SMALL_NUDGES, SMALL_NUDGE = 5, 0.05
#: Where runs are very expensive; the search has tried the leader's rate 10% higher and lower.
EXPENSIVE_FACTORS = (1.05, 0.95, 1.0)
#: Finalists come from ever further down the search's order, so that a safe one is among them.
MAX_FINALISTS = 24
#: On a light problem, this many are run at once.
LIGHT_FINALISTS = 4
#: A setting is fragile if a small nudge takes this many times the steps, and so many more.
FRAGILE_FACTOR, FRAGILE_STEPS = 1.4, 4
#: A finalist that does this much worse than the search found gives the next its turn.
MAX_SHORTFALL = 1.15
#: Steps that go up and down by more than this share as the rate grows are a matter of luck, which
#: a few nudges can pass. So such a setting gets more: on a light problem, and on a heavy one.
ERRATIC, MORE_NUDGES = 0.25, (32, 12)


def winner_of(
    config: RunConfig, replicator: Replicator, search: HyperparameterSearch
) -> tuple[int, Outcomes | None]:
    """The best finalist and, where nothing is random, its run alone.

    That rounds differently from a block, which can tip an adaptive optimiser into a late burst.
    Then the next finalist gets its turn.
    """
    runs = []
    for key, trial in _finalists(replicator, search):
        if config.is_random:
            return trial, None
        rates, settings = search.tried([trial])
        single = replicator.trials(
            rates, {name: values.item() for name, values in settings.items()}
        )
        outcomes = run_one(config, replicator.contestant.optimizer, single)
        failure, score, _ = replicator.keys(outcomes, [Replicate(1.0, config.seed)])[:, 0]
        runs.append((failure, score, trial, outcomes))
        is_as_found = outcomes.target is None or score <= MAX_SHORTFALL * key[2] + 1
        if outcomes.error or (failure <= key[0] and is_as_found):
            return trial, outcomes
    return min(runs, key=lambda run: run[:3])[2:]


def _finalists(
    replicator: Replicator, search: HyperparameterSearch
) -> Iterator[tuple[tuple[float, ...], int]]:
    """The search's leaders on more replicates: ((failure, fragility, score, mean), trial).

    They come best first, and only as many are run as it takes to be sure of the next.
    """
    config, leaders = replicator.config, search.leaders()
    seed, factors = first_tuning_seed(config) + SEARCH_SEEDS, FINAL_FACTORS
    if replicator.expected_steps and is_very_expensive(config, replicator.expected_steps):
        factors = EXPENSIVE_FACTORS
    replicates = [
        Replicate(factor, seed + index * config.is_random) for index, factor in enumerate(factors)
    ]
    waiting = np.array(spread_over(leaders, MAX_FINALISTS))
    size = len(waiting) if config.is_random else LIGHT_FINALISTS if replicator.is_light else 1
    found: list[tuple[tuple[float, ...], int]] = []

    #: The steps of each that has yet to get more nudges.
    erratic: dict[int, float] = {}

    def can_be_beaten(failure: float, fragility: float, score: float, _mean: float) -> bool:
        next_failure, next_score = search.key(waiting[0])[:2]
        falls_short = config.criterion.counts_steps and score > MAX_SHORTFALL * next_score + 1
        has_arrived = next_score <= config.steps
        return next_failure <= failure < 3 and bool(
            failure or falls_short or (fragility and has_arrived)
        )

    while found or len(waiting):
        if found and not (len(waiting) and can_be_beaten(*found[0][0])):
            key, trial = found.pop(0)
            if (own := erratic.pop(trial, None)) is None:
                yield key, trial
            else:
                worse = max(key[1], _under_more_nudges(replicator, search, trial, own))
                found = sorted([*found, ((key[0], worse, *key[2:]), trial)])
            continue
        chosen, waiting = waiting[:size], waiting[size:]
        until = replicator.horizon(search.key(chosen[-1])[1])
        outcomes = replicator.run(*search.tried(chosen), replicates, until)
        failure, score, mean = replicator.keys(outcomes, replicates)
        fragility: Floats = np.zeros(len(chosen))
        if not config.is_random and outcomes.target is not None:
            steps = scores_of(outcomes).reshape(len(factors), -1)
            fragility = _fragility(steps[-N_SMALL_NUDGES:], steps[-1], config.steps)
            is_doubted = (fragility < 2) & _is_erratic(steps[np.argsort(factors)])
            erratic |= dict(zip(chosen[is_doubted].tolist(), steps[-1, is_doubted], strict=True))
        keys = zip(failure, fragility, score, mean, strict=True)
        found = sorted([*found, *zip(keys, chosen.tolist(), strict=True)])


def _fragility(nudged: Floats, own: Floats, budget: int) -> Floats:
    """0 if a setting arrives on every nudge in about its own steps, 1 if only in more, 2 if not."""
    worst = nudged.max(axis=0)
    is_fragile = worst > np.where(own > FRAGILE_STEPS, FRAGILE_FACTOR * own, own + FRAGILE_STEPS)
    return np.where(worst > budget, 2, is_fragile)


def _is_erratic(steps: Floats) -> Mask:
    """For steps at rising rates, which would fall and then rise if luck had no part in them."""
    winding = np.abs(np.diff(steps, axis=0)).sum(axis=0) - (
        steps[0] + steps[-1] - 2 * steps.min(axis=0)
    )
    return winding > ERRATIC * steps.min(axis=0) + FRAGILE_STEPS


def _under_more_nudges(
    replicator: Replicator, search: HyperparameterSearch, trial: int, steps: float
) -> float:
    """Its fragility, at rates that no earlier choice was made on."""
    config, count = replicator.config, MORE_NUDGES[not replicator.is_light]
    replicates = [
        Replicate(own, config.seed) for own in nudges(count, SMALL_NUDGE, [config.seed, trial])
    ]
    nudged = scores_of(replicator.run(*search.tried([trial]), replicates))
    return float(_fragility(nudged, np.array(steps), config.steps))
