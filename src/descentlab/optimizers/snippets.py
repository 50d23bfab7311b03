"""The optax lines that make the same optimiser as a trial's."""

import inspect
from typing import Any

import numpy as np

from descentlab.optimizers.optimizer import Optimizer, RunSpec
from descentlab.optimizers.rules import Oracle, remembering
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.optimizers.units import Units, in_units


class _Name(str):
    def __repr__(self) -> str:
        return str(self)


def optax_lines(
    spec: RunSpec,
    optimizer: Optimizer,
    schedule: Schedule,
    rate: float,
    settings: dict[str, Any],
) -> str:
    shape = schedule.optax(spec.steps) if schedule.optax else None
    settings = dict(settings)
    units = Units() if optimizer.is_users else Units.of(settings.pop("units", ()))
    factor = units.of_rate(optimizer.unit)
    lines = [
        "import optax",
        "",
        f"peak = {rate!r}" + ("" if factor == 1 else f" / {factor!r}"),
        f"learning_rate = {shape or 'your_schedule  # rescaled so that its highest rate is peak'}",
    ]
    if optimizer.is_users:
        arguments = "".join(f", {name}={value!r}" for name, value in settings.items())
        return "\n".join([*lines, f"optimizer = your_optimizer(learning_rate{arguments})"])
    recipe = OPTIMIZERS["sgd"].recipe if optimizer.identity == "gd" else optimizer.recipe
    if recipe is None:
        return f"# {optimizer.identity} is written by hand, in descentlab.optimizers.rules."
    bound = spec.lower_bound / units.of_cost()
    known: Oracle = Oracle(np.sum, remembering(np.sum), bound, spec.seed)
    call = repr(recipe.call(recipe.path, _Name("learning_rate"), known, **settings))
    if recipe.needs_injection and shape != "peak":
        call = f"optax.inject_hyperparams(lambda learning_rate: {call})(learning_rate)"
    if units != Units():
        lines[:1] = ["from typing import Any", "", "import optax", "", inspect.getsource(in_units)]
        call = f"in_units({call}, {units.parameter!r}, {units.gradient!r})"
    lines.append(f"optimizer = {call}")
    if recipe.extras:
        lines.append(f"# optimizer.update also needs: {', '.join(recipe.extras)}.")
    if recipe.usage:
        lines.append(f"# {recipe.usage}")
    return "\n".join(lines)
