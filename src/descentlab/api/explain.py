"""`explain`: theory first, then the run."""

from typing import Any, Literal

from descentlab.comparing.lone_run import lone_run
from descentlab.optimizers.resolve import (
    OptimizerLike,
    ScheduleLike,
    as_optimizer,
    as_schedule,
    steps_of,
)
from descentlab.problems.problem import Problem
from descentlab.support.defaults import TOLERANCE
from descentlab.theory.explanation import Explanation
from descentlab.theory.quadratic import best_setting
from descentlab.training.config import RunConfig


def explain(
    problem: Problem,
    optimizer: OptimizerLike = "gd",
    learning_rate: float | None = None,
    steps: int | None = None,
    schedule: ScheduleLike = "constant",
    *,
    tolerance: float = TOLERANCE,
    batch_size: int | None = None,
    seed: int = 0,
    start: Any = None,
    precision: Literal["float64", "float32"] = "float64",
    **hyperparameters: Any,
) -> Explanation:
    """Predict a run from the problem's spectrum, make the run, and say why it went as it did.

    >>> why = dl.explain(dl.load("six-points", scale="none"), learning_rate=0.07)
    >>> why.status, round(why.largest_stable_rate, 4)
    ('diverged', 0.0635)

    The arguments are those of `train`. With no rate, gd, momentum and nesterov run at the setting
    that theory finds best.
    """
    steps = steps_of(schedule) if steps is None else steps
    config = RunConfig.checked(problem, steps, tolerance, batch_size, seed, start, precision)
    chosen, shape = as_optimizer(optimizer), as_schedule(schedule)
    is_open = (
        learning_rate is None and batch_size is None and hyperparameters.get("momentum") is None
    )
    if is_open and not (shape.is_absolute or chosen.fixed or chosen.asked or chosen.rates):
        hyperparameters |= best_setting(config, chosen)
        learning_rate = hyperparameters.pop("learning_rate", None)
    return Explanation(lone_run(config, chosen, shape, learning_rate, hyperparameters))
