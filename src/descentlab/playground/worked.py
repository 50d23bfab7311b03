"""One step, worked out as by hand. The numbers are the engine's; only the lines are ours."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from descentlab.optimizers.settings import UNITS, accepted
from descentlab.optimizers.units import Units
from descentlab.playground.parts import packed
from descentlab.support.types import Integers
from descentlab.training.run import Run
from descentlab.training.runner import run_one

MAX_SHOWN = 2


@dataclass(frozen=True)
class WrittenRule:
    #: Each line is `result ← expression`. A name in braces is a number; with ′, a new one.
    lines: tuple[str, ...]
    #: Each part of optax's state, in its order, with its power of the gradient's unit.
    state: dict[str, int] = field(default_factory=dict)
    #: The symbol for each setting.
    symbols: dict[str, str] = field(default_factory=dict)
    #: The same power for ε.
    epsilon: int = 0


_VELOCITY = "v ← {β} × {v} + {g}"
_ROOTED = "θ ← {θ} − {α} × {g} / √({s′} + {ε})"
RULES = {
    "gd": WrittenRule(("θ ← {θ} − {α} × {g}",)),
    "momentum": WrittenRule((_VELOCITY, "θ ← {θ} − {α} × {v′}"), {"v": 1}, {"momentum": "β"}),
    "nesterov": WrittenRule(
        (_VELOCITY, "θ ← {θ} − {α} × ({g} + {β} × {v′})"), {"v": 1}, {"momentum": "β"}
    ),
    "adagrad": WrittenRule(("s ← {s} + {g}²", _ROOTED), {"s": 2}, epsilon=2),
    "rmsprop": WrittenRule(
        ("s ← {ρ} × {s} + (1 − {ρ}) × {g}²", _ROOTED), {"s": 2}, {"decay": "ρ"}, 2
    ),
    "adam": WrittenRule(
        (
            "m ← {β₁} × {m} + (1 − {β₁}) × {g}",
            "s ← {β₂} × {s} + (1 − {β₂}) × {g}²",
            "θ ← {θ} − {α} × {m′} / (1 − {β₁}^{t}) / (√({s′} / (1 − {β₂}^{t})) + {ε})",
        ),
        {"m": 1, "s": 2},
        {"b1": "β₁", "b2": "β₂"},
        1,
    ),
}


def worked_steps(run: Run, steps: Integers) -> dict[str, Any] | None:
    """For each of `steps`, counted from 1, the numbers that lead to it; None with no rule."""
    if not (rule := RULES.get(run.optimizer)):
        return None
    config = replace(run.config, inspected=MAX_SHOWN, detail="checkpoints")
    outcomes = run_one(config, run.optimizer_spec, run.trial)
    assert outcomes.inner is not None and outcomes.path is not None
    settings = run.trial.settings_of(0)
    unit, count = Units.of(settings.get(UNITS, ())).gradient, outcomes.inner.shape[-1]
    path = outcomes.path[:, :count]
    columns = {"g": outcomes.inner[steps - 1, 0], "θ": path[steps - 1], "θ′": path[steps]}
    first = np.full((1, count), settings.get("initial_accumulator_value", 0.0))
    for place, (name, power) in enumerate(rule.state.items(), 1):
        with np.errstate(over="ignore"):
            values = np.vstack([first, outcomes.inner[:, place]]) * unit**power
        columns |= {name: values[steps - 1], f"{name}′": values[steps]}
    constants = {symbol: settings[name] for name, symbol in rule.symbols.items()}
    if rule.epsilon:
        constants["ε"] = accepted(run.optimizer_spec)["eps"] * unit**rule.epsilon
    return {
        "lines": rule.lines,
        "steps": packed(steps),
        "count": count,
        "constants": constants,
        "rates": packed(run.rates[steps - 1], "f8", 26),
        "columns": {name: packed(own, "f8", 26) for name, own in columns.items()},
    }
