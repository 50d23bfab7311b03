"""The optax lines that make the same optimiser as a trial's."""

from typing import Any

from descentlab.training import recipes
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer
from descentlab.training.optimizers import OPTIMIZERS
from descentlab.training.rules import Oracle, remembering
from descentlab.training.schedules import Schedule

_USAGE = {
    recipes.at_evaluation_point: "Report optax.contrib.schedule_free_eval_params(state, params).",
    recipes.fast_and_slow: "Train optax.LookaheadParams: differentiate .fast and report .slow.",
}


class _Name(str):
    def __repr__(self) -> str:
        return str(self)


def optax_lines(
    conditions: Conditions,
    optimizer: Optimizer,
    schedule: Schedule,
    rate: float,
    settings: dict[str, Any],
) -> str:
    shape = schedule.optax(conditions.steps) if schedule.optax else None
    lines = [
        "import optax",
        "",
        f"peak = {rate!r}",
        f"learning_rate = {shape or 'your_schedule  # rescaled so that its highest rate is peak'}",
    ]
    if optimizer.is_users:
        arguments = "".join(f", {name}={value!r}" for name, value in settings.items())
        return "\n".join([*lines, f"optimizer = your_optimizer(learning_rate{arguments})"])
    recipe = OPTIMIZERS["sgd"].recipe if optimizer.identity == "gd" else optimizer.recipe
    if recipe is None:
        return f"# {optimizer.identity} is written by hand, in descentlab.training.rules."
    known = Oracle(float, remembering(float), conditions.lower_bound, conditions.seed)
    call = repr(recipe.call(recipe.path, _Name("learning_rate"), known, **settings))
    if recipe.needs_injection and shape != "peak":
        call = f"optax.inject_hyperparams(lambda learning_rate: {call})(learning_rate)"
    lines.append(f"optimizer = {call}")
    if recipe.extras:
        lines.append(f"# optimizer.update also needs: {', '.join(recipe.extras)}.")
    if recipe.adapter in _USAGE:
        lines.append(f"# {_USAGE[recipe.adapter]}")
    return "\n".join(lines)
