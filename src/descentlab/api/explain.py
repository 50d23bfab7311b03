"""`explain`: theory first, then the run."""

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
from descentlab.theory.explanation import Explanation
from descentlab.theory.quadratic import best_setting
from descentlab.training.config import RunConfig
from descentlab.training.criterion import Criterion


def explain[Params](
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
    goal: float | None = None,
    **hyperparameters: Any,
) -> Explanation:
    """Predict a run from the problem's spectrum, make the run, and say why it went as it did.

    >>> why = dl.explain(dl.load("six-points", scale="none"), learning_rate=0.07)
    >>> why.status, round(why.largest_stable_rate, 4)
    ('diverged', 0.0635)

    With no rate, gd, momentum and nesterov at a constant one run at the setting that theory finds
    best. For minibatches, theory is exact with `sampling="independent"`.

    Args:
        goal: the gap that batch sizes are compared on the way to; the cost, where the minimum is
            unknown. By default 0.01, or a hundredth of the first gap if that is less.

    The other arguments are those of `train`.
    """
    steps = steps_of(schedule) if steps is None else steps
    config = RunConfig.checked(
        problem, steps, tolerance, batch_size, seed, start, precision, sampling
    )
    goal = Criterion.checked(config.task, config.training_metric, None, goal).goal
    chosen, shape = as_optimizer(optimizer), as_schedule(schedule)
    is_open = (
        learning_rate is None and not config.batch_size and hyperparameters.get("momentum") is None
    )
    if is_open and shape.is_constant and not (chosen.fixed or chosen.asked or chosen.rates):
        hyperparameters |= best_setting(config, chosen)
        learning_rate = hyperparameters.pop("learning_rate", None)
    return Explanation(single_run(config, chosen, shape, learning_rate, hyperparameters), goal)
