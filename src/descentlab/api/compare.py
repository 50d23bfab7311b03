"""`compare`: tune every contestant alike, and rank them."""

from descentlab.comparing.comparison import run_comparison
from descentlab.comparing.race import Race
from descentlab.optimizers.resolve import (
    OptimizerLike,
    ScheduleLike,
    Several,
)
from descentlab.problems.problem import Problem
from descentlab.support.defaults import SCORING_SEEDS, STEPS, TOLERANCE, TRIALS
from descentlab.support.types import PyTree
from descentlab.training.config import RunConfig


def compare(
    problem: Problem,
    optimizers: Several[OptimizerLike] | None = None,
    schedules: Several[ScheduleLike] | None = None,
    steps: int = STEPS,
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    seed: int = 0,
    seeds: int = SCORING_SEEDS,
    start: PyTree = None,
    trials: int = TRIALS,
) -> Race:
    """Race each optimiser under each schedule, every one tuned with the same number of trials.

    >>> race = dl.compare(dl.load("students"), ["gd", "momentum"], ["constant"])
    >>> list(race.leaderboard["optimizer"])
    ['momentum', 'gd']

    Args:
        optimizers: names, functions, or a dict from a label to either; or "all". By default, six.
        schedules: the same for schedules. By default, constant and cosine.
        seeds: with minibatches, how many fresh seeds score each tuned contestant.
        trials: how many settings each contestant gets to try.

    The other arguments are as in `train`.
    """
    config = RunConfig.checked(problem, steps, tolerance, batch_size, seed, start)
    return Race(run_comparison(config, optimizers, schedules, trials, seeds))
