"""Tuning one contestant, for a race or for a lone run that was given no rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from descentlab.comparing.judge import GRACE, Judge, first_tuning_seed
from descentlab.comparing.replicates import (
    COMPILE_SECONDS,
    Replicate,
    Replicator,
    scores_of,
    seconds_per_step,
)
from descentlab.comparing.search import Search, spread_over
from descentlab.optimizers.ranges import rounded
from descentlab.optimizers.settings import OFF_ZERO
from descentlab.optimizers.units import Units
from descentlab.support.defaults import TRIALS
from descentlab.support.progress import Advance
from descentlab.support.types import Floats
from descentlab.training.config import RunConfig
from descentlab.training.pairing import Contestant, as_run
from descentlab.training.runner import run_one
from descentlab.training.trials import Outcomes, Trials

#: What the finalists' rates are multiplied by; the last five are no further than a slip in typing.
FINAL_FACTORS = (1.1, 0.9, 1.08, 1.05, 0.95, 1.02, 0.98, 1.0)
SLIPS = 5
#: Finalists come from ever further down the search's order, so that a safe one is among them.
MAX_FINALISTS = 24
#: On a light problem, this many are run at once.
LIGHT_FINALISTS = 4
#: A setting is fragile if a slip in its rate takes this many times the steps, and so many more.
FRAGILE_FACTOR, FRAGILE_STEPS = 1.4, 4
#: A finalist that does this much worse than the search found gives the next its turn.
LETDOWN = 1.15
#: After a stand-in, the real rows get up to this share of the trials, and this many runs' steps.
REAL_SHARE, REAL_RUNS = 1 / 4, 8
#: A method that carries over badly gets twice that, or as many steps as take about this long.
REAL_SECONDS = 4


@dataclass(frozen=True, eq=False)
class Tuned:
    #: With any start that the optimiser needs, and the schedule with its tuned settings.
    config: RunConfig
    contestant: Contestant
    #: The chosen setting, and its run at the seed of `config`.
    trial: Trials
    outcomes: Outcomes
    #: A column for each setting and each figure of every trial.
    tried: dict[str, Any]
    notes: list[str]

    @property
    def rate(self) -> float:
        return float(self.trial.rates[0])


def planned_seconds(config: RunConfig, trials: int) -> float:
    """A guess at tuning and scoring one contestant, if nothing stops early."""
    runs = 3 * trials + 100 if config.is_random else trials + 60
    pace = seconds_per_step(replace(config, is_screening=True))
    if stand_in := stand_in_of(config):
        pace = seconds_per_step(stand_in) + pace * 2 * REAL_RUNS / runs
    return runs * config.steps * pace + 2 * COMPILE_SECONDS


def stand_in_of(config: RunConfig) -> RunConfig | None:
    task = None if config.is_random else config.problem.stand_in
    return replace(config, stand_in=task) if task else None


def tune(
    config: RunConfig,
    contestant: Contestant,
    advance: Advance,
    trials: int = TRIALS,
    is_all: bool = False,
) -> Tuned:
    """Tune the rate, what the user asked for and, if `is_all`, the optimiser's usual settings."""
    (optimizer, schedule), scales, notes = contestant, config.scales, []
    config, fixed = as_run(config, optimizer)
    if optimizer.needs_size and config.has_zero_start and OFF_ZERO not in optimizer.fixed:
        config = replace(config, off_zero=rounded(scales.distance / 100))
        notes.append(
            f"{optimizer.name} steps in proportion to the parameters, so it starts just off zero: "
            "a hundredth of the distance to go, which is its off_zero."
        )
    if optimizer.recipe and optimizer.recipe.extras == ("value",):
        notes.append(
            f"{optimizer.name} is told a lower bound on the cost, {config.lower_bound:.6g}."
        )
    if not optimizer.rates:
        fixed = optimizer.with_units(fixed, scales)
    units = Units() if optimizer.is_users else Units.of(fixed.get("units", ()))
    spans = optimizer.tunable(is_all) | dict(schedule.asked)
    ranges = {name: span.fitted(units.measure(scales)) for name, span in spans.items()}
    search = Search(optimizer.rate_range(scales, units), ranges, config.seed, optimizer.rates)

    replicator = Replicator(replace(config, is_screening=True), contestant, fixed, advance)
    if stand_in := stand_in_of(replicator.config):
        first = Judge(replace(replicator, config=stand_in))
        judges = [first, _search_by_stand_in(search, first, replicator, trials)]
        replicator = replace(replicator, expected_steps=judges[1].best_steps)
    else:
        judges = [Judge(replicator)]
        search.explore(judges[0], trials)

    best, outcomes = _winner(replicator, search)
    rates, settings = search.tried()
    chosen = {name: values.item(best) for name, values in settings.items()}
    schedule = schedule.at({name: chosen.pop(name) for name in schedule.asked})
    trial = Trials.under(schedule, config.steps, rates[[best]], fixed | chosen)
    rounds = [figures for judge in judges for figures in judge.figures]
    figures = {name: np.concatenate([own[name] for own in rounds]) for name in Outcomes.FIGURES}
    if not config.is_random:
        for name, values in outcomes.figures().items():
            figures[name][best] = values[0]
    tried = {
        "learning_rate": rates,
        **figures,
        "is_best": np.arange(len(rates)) == best,
        **settings,
    }
    notes = (
        [f"{optimizer.name} raised {outcomes.error}"]
        if outcomes.error
        else judges[-1].notes + notes
    )
    return Tuned(config, Contestant(optimizer, schedule), trial, outcomes, tried, notes)


def _search_by_stand_in(search: Search, first: Judge, real: Replicator, trials: int) -> Judge:
    """Search with `first`, and go on with the real rows for as many trials as they can afford."""
    config, optimizer = real.config, real.contestant.optimizer
    # When Adam's family bursts depends on every gradient so far, so its settings carry over badly.
    is_fickle = optimizer.unit != "curvature" and len(optimizer.ranges) > 1
    most, runs = max(int(REAL_SHARE * trials), 2), float(REAL_RUNS)
    if is_fickle:
        most, runs = 2 * most, max(2 * runs, REAL_SECONDS / seconds_per_step(config) / config.steps)
    search.explore(first, trials - most)
    share_of_a_run = min(2 * GRACE * first.best_steps / config.steps, 1) + 1e-3
    count = min(max(int(runs / share_of_a_run), REAL_RUNS), most)
    search.refine(first, most - count)
    second = Judge(replace(real, expected_steps=first.best_steps), first.best_steps)
    search.carry_over(second, count)
    return second


def _winner(replicator: Replicator, search: Search) -> tuple[int, Outcomes]:
    """The best finalist, and its run alone.

    That rounds differently from a block, which can tip an adaptive optimiser into a late burst.
    Then the next finalist gets its turn.
    """
    config, runs = replace(replicator.config, is_screening=False), []
    for key, trial in _finalists(replicator, search):
        rates, settings = search.tried([trial])
        lone = replicator.trials(rates, {name: values.item() for name, values in settings.items()})
        outcomes = run_one(config, replicator.contestant.optimizer, lone)
        failure, score, _ = replicator.keys(outcomes, 1)[:, 0]
        runs.append((failure, score, trial, outcomes))
        is_as_found = not outcomes.goal or score <= LETDOWN * key[2] + 1
        if config.is_random or outcomes.error or (failure <= key[0] and is_as_found):
            return trial, outcomes
    return min(runs, key=lambda run: run[:3])[2:]


def _finalists(replicator: Replicator, search: Search) -> Iterator[tuple[tuple[float, ...], int]]:
    """The search's leaders on more replicates: ((failure, fragility, score, mean), trial).

    They come best first, and only as many are run as it takes to be sure of the next.
    """
    config, leaders = replicator.config, search.leaders()
    seed = first_tuning_seed(config) + 100
    replicates = [
        Replicate(factor, seed + index * config.is_random)
        for index, factor in enumerate(FINAL_FACTORS)
    ]
    waiting = np.array(spread_over(leaders, MAX_FINALISTS))
    size = len(waiting) if config.is_random else LIGHT_FINALISTS if replicator.is_light else 1
    found: list[tuple[tuple[float, ...], int]] = []

    def can_be_beaten(failure: float, fragility: float, score: float, _mean: float) -> bool:
        next_failure, next_score = search.key(waiting[0])[:2]
        is_letdown = config.task.criterion.has_tolerance and score > LETDOWN * next_score + 1
        has_arrived = next_score <= config.steps
        return next_failure <= failure < 3 and bool(
            failure or is_letdown or (fragility and has_arrived)
        )

    while found or len(waiting):
        if found and not (len(waiting) and can_be_beaten(*found[0][0])):
            yield found.pop(0)
            continue
        chosen, waiting = waiting[:size], waiting[size:]
        cutoff = 2 * search.key(chosen[-1])[1] + 10
        is_cut = replicator.can_skip_ends and cutoff < config.steps / 2
        outcomes = replicator.run(
            *search.tried(chosen), replicates, int(cutoff) if is_cut else None
        )
        failure, score, mean = replicator.keys(outcomes, len(replicates))
        keys = zip(failure, _fragility(config, outcomes), score, mean, strict=True)
        found = sorted([*found, *zip(keys, chosen.tolist(), strict=True)])


def _fragility(config: RunConfig, outcomes: Outcomes) -> Floats:
    """0 if a setting arrives on every slip in about its own steps, 1 if only in more, 2 if not."""
    scores = scores_of(outcomes).reshape(len(FINAL_FACTORS), -1)
    if config.is_random or not outcomes.goal:
        return np.zeros(scores.shape[1])
    slipped, own = scores[-SLIPS:].max(axis=0), scores[-1]
    is_fragile = slipped > np.where(own > FRAGILE_STEPS, FRAGILE_FACTOR * own, own + FRAGILE_STEPS)
    return np.where(slipped > config.steps, 2, is_fragile)
