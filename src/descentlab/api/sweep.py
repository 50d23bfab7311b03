"""`sweep`: every combination of some optimisers, schedules and rates."""

from collections.abc import Iterable
from typing import Any

from descentlab.comparing.grid import (
    Grid,
    run_grid,
)
from descentlab.optimizers.resolve import (
    OptimizerLike,
    ScheduleLike,
    Several,
    optimizers_from,
    schedules_from,
)
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS
from descentlab.problems.problem import Problem
from descentlab.support.defaults import STEPS, TOLERANCE
from descentlab.support.types import PyTree
from descentlab.training.config import RunConfig


def sweep(
    problem: Problem,
    optimizers: Several[OptimizerLike] = DEFAULT_OPTIMIZERS,
    schedules: Several[ScheduleLike] = "constant",
    learning_rates: Iterable[float] | None = None,
    steps: int = STEPS,
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    seed: int = 0,
    start: PyTree = None,
    **hyperparameters: Any,
) -> Grid:
    """Run every optimiser under every schedule at every rate.

    >>> grid = dl.sweep(dl.load("six-points"), ["gd", "adam"], learning_rates=[0.1, 1.0, 10.0])
    >>> len(grid.table)
    6

    Args:
        optimizers: names, functions, or a dict from a label to either; or "all".
        schedules: the same for schedules.
        learning_rates: each schedule's peaks. By default 32, over a range taken from the problem.
        hyperparameters: one value each, for all the optimisers, such as `momentum=0.8`.

    The other arguments are as in `train`.
    """
    config = RunConfig.checked(problem, steps, tolerance, batch_size, seed, start)
    return run_grid(
        config,
        optimizers_from(optimizers),
        schedules_from(schedules),
        learning_rates,
        hyperparameters,
    )
