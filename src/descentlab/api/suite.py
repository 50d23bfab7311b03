"""`suite`: a race on each of many problems."""

from concurrent.futures import Executor
from functools import partial
from typing import Literal

from descentlab.api.load import load
from descentlab.comparing.suite import Suite, labelled_problems, run_suite
from descentlab.optimizers.resolve import OptimizerLike, ScheduleLike, Several
from descentlab.problems.problem import Problem
from descentlab.support.checks import suggests_keywords
from descentlab.support.defaults import SCORING_SEEDS, STEPS, TOLERANCE, TRIALS
from descentlab.support.files import PathLike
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
    sampling: Literal["shuffle", "independent"] = "shuffle",
    seeds: int = SCORING_SEEDS,
    start: PyTree = None,
    precision: Literal["float64", "float32"] = "float64",
    tune: Literal["all", "rate"] = "all",
    cache: PathLike | None = None,
    executor: Executor | None = None,
) -> Suite:
    """Tune every contestant on every problem, to see who wins where.

    >>> dl.suite(["quadratic", "saddle"], ["gd", "momentum"], "constant").ranks.shape
    (2, 2)

    Args:
        problems: problems or their names, or a dict from a label to either. By default, 16.
        optimizers: as in `compare`. If all are your own, the usual six and muon are the rivals.

    The other arguments are those of `compare`.
    """
    configs = {
        label: RunConfig.checked(
            problem,
            steps,
            tolerance,
            batch_size if problem.n_rows else None,
            seed,
            start,
            precision,
            sampling,
        )
        for label, problem in labelled_problems(problems, partial(load, seed=seed)).items()
    }
    return run_suite(configs, optimizers, schedules, trials, seeds, tune, cache, executor)
