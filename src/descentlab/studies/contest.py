"""A race: tune every contestant alike, score the best setting of each, and rank them."""

from dataclasses import dataclass

from descentlab.studies.ranking import Standing, ranked
from descentlab.studies.tuning import Tuned, tune, tuning_seeds
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, tracking
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer
from descentlab.training.pairing import pairings
from descentlab.training.runner import refuse_if_too_large, run_many
from descentlab.training.schedules import Schedule
from descentlab.training.trials import Outcomes

SCORING_SEEDS = 9


@dataclass(frozen=True, eq=False)
class Contest:
    conditions: Conditions
    #: The names of those that were entered.
    optimizers: list[str]
    schedules: list[str]
    #: Best first.
    standings: list[Standing]
    trials: int
    #: How many fresh seeds each contestant was scored on; 0 for full batches.
    seeds: int
    #: Pairings left out, and anything else that bears on the result.
    notes: list[str]


def contest(
    conditions: Conditions,
    optimizers: list[Optimizer],
    schedules: list[Schedule],
    trials: int,
    seeds: int,
) -> Contest:
    pairs, notes = pairings(conditions, optimizers, schedules, {})
    seeds = seeds if conditions.batch_size else 0
    refuse_if_too_large(conditions, len(pairs) * (trials + seeds), len(schedules))
    conditions.prepare()
    runs = len(pairs) * (trials * len(tuning_seeds(conditions)) + seeds)
    with tracking("Tuning", runs * (conditions.steps + 1)) as advance:
        standings = in_parallel(
            lambda pair: _scored(tune(conditions, *pair, advance, trials), seeds, advance), pairs
        )
    standings = ranked(standings)
    notes += dict.fromkeys(note for standing in standings for note in standing.tuned.notes)
    names = [optimizer.name for optimizer in optimizers], [schedule.name for schedule in schedules]
    return Contest(conditions, *names, standings, trials, seeds, notes)


def _scored(tuned: Tuned, seeds: int, advance: Advance) -> Standing:
    if not seeds:
        return Standing(tuned, tuned.outcomes.take([tuned.search.best]))
    first = tuned.conditions.seed
    entries = [(tuned.optimizer, tuned.best_trial(), first + offset) for offset in range(seeds)]
    return Standing(tuned, Outcomes.joined(run_many(tuned.conditions, entries, advance)))
