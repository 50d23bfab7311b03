"""Guesses that a method, as it is set, is really a plainer one. A race runs both to find out."""

from typing import Any

import jax

from descentlab.optimizers.optimizer import Equivalent
from descentlab.optimizers.units import Units
from descentlab.support.types import PyTree


def same_as(name: str, unless: str = "") -> Equivalent:
    """The same steps as a plainer method, as long as one setting is off: for a momentum, nearly."""

    def equivalent(rate: float, settings: dict[str, Any], _start: PyTree) -> Any:
        # A mask says where the weight decay applies, and goes with it.
        shared = {key: value for key, value in settings.items() if key not in (unless, "mask")}
        return (
            None
            if settings.get(unless, 0) > (0.01 if name == "gd" else 0)
            else (name, rate, {} if name == "gd" else shared)
        )

    return equivalent


def on_vectors_as(name: str, prefix: str = "") -> Equivalent:
    def equivalent(rate: float, settings: dict[str, Any], start: PyTree) -> Any:
        own = {key.removeprefix(prefix): value for key, value in settings.items()}
        shared = {key: value for key, value in own.items() if key in ("b1", "b2", "units")}
        has_matrix = any(leaf.ndim == 2 for leaf in jax.tree.leaves(start))
        return None if has_matrix else (name, rate, shared)

    return equivalent


def adagrad_as_gd(rate: float, settings: dict[str, Any], _start: PyTree) -> Any:
    """Where the first accumulator dwarfs the gradients, the divisor never changes."""
    divisor = (settings["initial_accumulator_value"] + settings.get("eps", 1e-7)) ** 0.5
    return "gd", rate / divisor / Units.of(settings.get("units", ())).gradient, {}


def rmsprop_as_adagrad(rate: float, settings: dict[str, Any], _start: PyTree) -> Any:
    """With a decay near 1 nothing is forgotten, so the mean square is a sum."""
    share = 1 - settings["decay"]
    same = {"initial_accumulator_value": 0.0, "eps": settings.get("eps", 1e-8) / share}
    units = {"units": settings["units"]} if "units" in settings else {}
    return ("adagrad", rate / share**0.5, same | units) if share < 1e-3 else None
