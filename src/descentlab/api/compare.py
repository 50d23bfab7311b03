"""`compare`: tune every contestant alike, and rank them."""

from concurrent.futures import Executor
from typing import Literal

from numpy.typing import ArrayLike

from descentlab.comparing.comparison import run_comparisons
from descentlab.comparing.race import Race
from descentlab.optimizers.resolve import OptimizerLike, ScheduleLike, Several
from descentlab.problems.problem import Problem
from descentlab.support.defaults import SCORING_SEEDS, STEPS, TOLERANCE, TRIALS
from descentlab.support.files import PathLike
from descentlab.training.config import RunConfig


def compare[Params](
    problem: Problem[Params],
    optimizers: Several[OptimizerLike] | None = None,
    schedules: Several[ScheduleLike] | None = None,
    steps: int = STEPS,
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    sampling: Literal["shuffle", "independent"] = "shuffle",
    seed: int = 0,
    seeds: int = SCORING_SEEDS,
    start: Params | ArrayLike | None = None,
    precision: Literal["float64", "float32"] = "float64",
    trials: int = TRIALS,
    tune: Literal["all", "rate"] = "all",
    rank_by: str | None = None,
    maximize: bool | None = None,
    goal: float | None = None,
    cache: PathLike | None = None,
    executor: Executor | None = None,
) -> Race:
    """Race each optimiser under each schedule, every one tuned with the same number of trials.

    >>> race = dl.compare(dl.load("students"), ["gd", "momentum"], ["constant"])
    >>> list(race.leaderboard["optimizer"])
    ['momentum', 'gd']

    Args:
        optimizers: names, functions or what `optimizer` makes, or a dict from a label to any of
            those; or "all". By default, six.
        schedules: the same for schedules. By default, constant and cosine.
        seeds: with minibatches or a random start, how many fresh seeds score each tuned contestant.
        trials: how many settings each contestant gets to try.
        tune: "rate" leaves every other setting at its default, unless it was given a range.
        rank_by: "gap", "validation_cost", "cost" or a metric's name. By default, the first of those
            three that the problem has.
        maximize: whether higher is better. By default it is for a metric named like accuracy.
        goal: rank by the steps that it takes to reach this value of `rank_by`.
        cache: a folder in which each finished contestant is kept, and not run again unless
            something that bears on it has changed.
        executor: where the contestants run, such as a Dask client's `get_executor()`.

    The other arguments are as in `train`.
    """
    config = RunConfig.checked(
        problem,
        steps,
        tolerance,
        batch_size,
        seed,
        start,
        precision,
        sampling,
        rank_by,
        maximize,
        goal,
    )
    return Race(
        *run_comparisons([config], optimizers, schedules, trials, seeds, tune, cache, executor)
    )
