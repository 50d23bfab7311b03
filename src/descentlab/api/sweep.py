"""`sweep`: every combination of some optimisers, schedules and rates."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from descentlab.comparing.grid import Grid
from descentlab.comparing.sweeping import is_list, run_grid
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
from descentlab.training.config import RunConfig


def sweep[Params](
    problem: Problem[Params],
    optimizers: Several[OptimizerLike] = DEFAULT_OPTIMIZERS,
    schedules: Several[ScheduleLike] = "constant",
    learning_rates: Iterable[float] | None = None,
    steps: int = STEPS,
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | Sequence[int | None] | None = None,
    sampling: Literal["shuffle", "independent"] = "shuffle",
    seed: int = 0,
    start: Params | ArrayLike | None = None,
    precision: Literal["float64", "float32"] = "float64",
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
        batch_size: one, or a list to cross with the rest; None is all the rows.
        hyperparameters: for each optimiser or schedule that takes them: one value, such as
            `momentum=0.8`, or a list to cross with the rest. `.plot("heatmap")` shows two lists.

    The other arguments are as in `train`.
    """
    given: Any = batch_size
    sizes = list(given) if is_list(given) else None
    if sizes == []:
        raise ValueError("batch_size is empty: give at least one size, or leave it out.")
    configs = [
        RunConfig.checked(problem, steps, tolerance, size, seed, start, precision, sampling)
        for size in sizes or [given]
    ]
    entered = optimizers_from(optimizers), schedules_from(schedules)
    return run_grid(configs, *entered, learning_rates, hyperparameters, sizes)
