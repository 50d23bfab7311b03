"""`train`: one run of one optimiser."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from descentlab.comparing.single_run import single_run
from descentlab.optimizers.resolve import (
    OptimizerLike,
    ScheduleLike,
    as_optimizer,
    as_schedule,
    steps_of,
)
from descentlab.problems.problem import Problem
from descentlab.support.defaults import TOLERANCE
from descentlab.training.config import RunConfig
from descentlab.training.run import Run


def train[Params](
    problem: Problem[Params],
    optimizer: OptimizerLike = "gd",
    learning_rate: float | None = None,
    steps: int | None = None,
    schedule: ScheduleLike = "constant",
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    sampling: Literal["shuffle", "independent"] = "shuffle",
    seed: int = 0,
    start: Params | ArrayLike | None = None,
    precision: Literal["float64", "float32"] = "float64",
    **hyperparameters: Any,
) -> Run[Params]:
    """Run one optimiser, and measure every step against the optimum.

    >>> run = dl.train(dl.load("six-points"), "momentum", learning_rate=0.5, momentum=0.2)
    >>> run.status
    'converged'

    Args:
        optimizer: a name from `descentlab list`, or `learning_rate -> optax optimiser`.
        learning_rate: the schedule's peak. Left out, it is tuned; but a schedule of your own is
            applied as written.
        steps: 1,000 by default, or as many as a learned schedule or a list of rates has.
        schedule: a name, an optax schedule, a list of rates, or the result of `learn_schedule`.
        tolerance: the gap under which a run has converged.
        batch_size: rows a step. By default, all of them.
        sampling: "shuffle" takes every row once an epoch. With "independent", each step draws its
            distinct rows afresh, which is the process that `explain` has exact theory for.
        seed: for the batches, and for a start or a cost that is random.
        start: the first parameters: for a regression, the intercept and then a weight for each
            scaled feature. By default, the problem's own.
        precision: "float32" is quicker on a network. The tolerance is raised to what it can tell.
        hyperparameters: by their optax names, such as `momentum=0.8`; and the schedule's, such
            as `warmup=0.05`.
    """
    steps = steps_of(schedule) if steps is None else steps
    config = RunConfig.checked(
        problem, steps, tolerance, batch_size, seed, start, precision, sampling
    )
    return single_run(
        config, as_optimizer(optimizer), as_schedule(schedule), learning_rate, hyperparameters
    )
