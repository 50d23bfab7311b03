"""Which optimisers go with which schedules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax

from descentlab.support.words import listed
from descentlab.training.conditions import Conditions
from descentlab.training.entrants import checked_settings
from descentlab.training.optimizer import Optimizer
from descentlab.training.schedules import SCHEDULES, Schedule
from descentlab.training.user_optimizers import traced


def _prepared(optimizer: Optimizer, conditions: Conditions, settings: dict[str, Any]) -> Optimizer:
    if optimizer.is_users:
        return traced(optimizer, conditions, settings)
    if optimizer.distances:
        distance = float(conditions.scales.distance)
        limits = {name: size * distance for name, size in optimizer.distances.items()}
        optimizer = replace(optimizer, presets={**optimizer.presets, **limits})
    if any(map(callable, jax.tree.leaves(settings))):
        # A mask or a schedule may have been edited since a program was compiled with it.
        return replace(optimizer, identity=object())
    return optimizer


def pairings(
    conditions: Conditions,
    optimizers: list[Optimizer],
    schedules: list[Schedule],
    hyperparameters: Mapping[str, Any],
) -> tuple[list[tuple[Optimizer, Schedule]], list[str]]:
    """The pairs that make sense, schedule by schedule, and what to know of the optimisers."""
    optimizers = [
        _prepared(optimizer, conditions, checked_settings(optimizer, hyperparameters))
        for optimizer in optimizers
    ]
    varying = [s for s in schedules if s.shape is not SCHEDULES["constant"].shape]
    pairs = [
        (optimizer, schedule)
        for schedule in schedules
        for optimizer in optimizers
        if not (optimizer.no_schedule and schedule in varying)
    ]
    notes = [
        f"{optimizer.name} is left out under {listed(schedule.name for schedule in varying)}: "
        f"{optimizer.no_schedule}."
        for optimizer in optimizers
        if optimizer.no_schedule and varying
    ]
    if not pairs:
        raise ValueError(f"{' '.join(notes)} Use the constant schedule.")
    return pairs, notes + [f"{each.name} {each.note}." for each in optimizers if each.note]
