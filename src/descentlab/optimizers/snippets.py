"""The optax lines that make the same optimiser as a trial's."""

import inspect
from typing import Any

import numpy as np

from descentlab.optimizers.optimizer import Optimizer, RunSpec
from descentlab.optimizers.recipes import Recipe
from descentlab.optimizers.rules import Oracle, remembering
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.units import Units, in_units
from descentlab.support.words import Code, call


def expression_of(entry: Optimizer | Schedule) -> str:
    """Its name or, if the user gave it settings, the call that gives them."""
    settings = dict(entry.fixed) | {
        name: (int(span.low), int(span.high)) if span.is_integer else (span.low, span.high)
        for name, span in entry.asked.items()
    }
    if isinstance(entry, Optimizer) and entry.rates:
        settings["learning_rate"] = entry.rates if len(set(entry.rates)) > 1 else entry.rates[0]
    verb = "optimizer" if isinstance(entry, Optimizer) else "schedule"
    made = (
        call(verb, repr(entry.base or entry.name), **settings)
        if settings
        else repr(entry.base or entry.name)
    )
    return Code(f"{{{entry.name!r}: {made}}}" if entry.base not in ("", entry.name) else made)


def constructor_call(
    spec: RunSpec, optimizer: Optimizer, settings: dict[str, Any], rate: str = "learning_rate"
) -> str:
    """The call that makes one of the table's in optax. Those written by hand step as sgd does."""
    recipe = optimizer.recipe or Recipe("sgd")
    settings = dict(settings)
    units = Units.of(settings.pop("units", ()))
    if (factor := units.of_rate(optimizer.unit)) != 1:
        rate = f"{rate} / {factor!r}"
    known: Oracle = Oracle(
        np.sum, remembering(np.sum), spec.lower_bound / units.of_cost(), spec.seed % 2**32
    )
    made = repr(recipe.call(recipe.path, Code(rate), known, **settings))
    return (
        made if units == Units() else f"in_units({made}, {units.parameter!r}, {units.gradient!r})"
    )


def optax_lines(
    spec: RunSpec, optimizer: Optimizer, schedule: Schedule, rate: float, settings: dict[str, Any]
) -> str:
    shape = schedule.optax(spec.steps, **schedule.settings) if schedule.optax else None
    lines = [
        "import optax",
        "",
        f"# Tuned in {spec.precision}, for the cost and the scaling that `script` spells out.",
        f"peak = {rate!r}",
        f"learning_rate = {shape or 'your_schedule  # rescaled so that its highest rate is peak'}",
    ]
    recipe = optimizer.recipe
    if optimizer.is_users:
        arguments = "".join(f", {name}={value!r}" for name, value in settings.items())
        made, takes_schedule = f"your_optimizer(learning_rate{arguments})", False
    elif optimizer.base == "fista" or (optimizer.base == "ista" and spec.task.proximal):
        return "\n".join(
            [*lines, f"# Optax has no {optimizer.base}: `script` has its step in full."]
        )
    else:
        made = constructor_call(spec, optimizer, settings)
        takes_schedule = not (recipe and recipe.needs_injection) and "units" not in settings
    if shape != "peak" and not takes_schedule:
        made = f"optax.inject_hyperparams(lambda learning_rate: {made})(learning_rate)"
    if "units" in settings and not optimizer.is_users:
        lines[:1] = ["from typing import Any", "", "import optax", "", inspect.getsource(in_units)]
    lines.append(f"optimizer = {made}")
    if recipe and recipe.extras:
        lines.append(f"# optimizer.update also needs: {', '.join(recipe.extras)}.")
    if recipe and recipe.usage:
        usage = recipe.usage.format(state="state" if shape == "peak" else "state.inner_state")
        lines.append(f"# {usage}")
    return "\n".join(lines)
