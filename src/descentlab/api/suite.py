"""`suite`: a race on each of many problems."""

from functools import partial
from typing import Literal

from descentlab.api.load import load
from descentlab.comparing.suite import Suite, labelled_problems, run_suite
from descentlab.optimizers.resolve import OptimizerLike, ScheduleLike, Several
from descentlab.problems.problem import Problem
from descentlab.support.checks import suggests_keywords
from descentlab.support.defaults import SCORING_SEEDS, STEPS, TOLERANCE, TRIALS
from descentlab.support.types import PyTree
from descentlab.training.config import RunConfig


@suggests_keywords
def suite(
    problems: Several[Problem | str] | None = None,
    optimizers: Several[OptimizerLike] | None = None,
    schedules: Several[ScheduleLike] | None = None,
    steps: int = STEPS,
    *,
    seed: int = 0,
    trials: int = TRIALS,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    seeds: int = SCORING_SEEDS,
    start: PyTree = None,
    tune: Literal["all", "rate"] = "all",
) -> Suite:
    """Tune every contestant on every problem, to see who wins where.

    >>> dl.suite(["quadratic", "saddle"], ["gd", "momentum"], "constant").ranks.shape
    (2, 2)

    Args:
        problems: problems or their names, or a dict from a label to either. By default, ten.
        optimizers: as in `compare`. If all are your own, the usual six are added as rivals.

    The other arguments are those of `compare`.
    """
    configs = {
        label: RunConfig.checked(
            problem, steps, tolerance, batch_size if problem.n_rows else None, seed, start
        )
        for label, problem in labelled_problems(problems, partial(load, seed=seed)).items()
    }
    return run_suite(configs, optimizers, schedules, trials, seeds, tune)
