"""Which optimisers go with which schedules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import checked_settings
from descentlab.optimizers.schedules import SCHEDULES, Schedule
from descentlab.optimizers.tracing import trace_optimizer
from descentlab.support.words import listed
from descentlab.training.config import RunConfig


def _prepared(optimizer: Optimizer, config: RunConfig, settings: dict[str, Any]) -> Optimizer:
    if optimizer.is_users:
        return trace_optimizer(optimizer, config.spec, settings)
    if optimizer.distances:
        distance = float(config.scales.distance)
        limits = {name: size * distance for name, size in optimizer.distances.items()}
        optimizer = replace(optimizer, presets={**optimizer.presets, **limits})
    if any(map(callable, jax.tree.leaves(settings))):
        # A mask or a schedule may have been edited since a program was compiled with it.
        return replace(optimizer, identity=object())
    return optimizer


def pairings(
    config: RunConfig,
    optimizers: list[Optimizer],
    schedules: list[Schedule],
    hyperparameters: Mapping[str, Any],
) -> tuple[list[tuple[Optimizer, Schedule]], list[str]]:
    """The pairs that make sense, schedule by schedule, and what to know of the optimisers."""
    optimizers = [
        _prepared(optimizer, config, checked_settings(optimizer, hyperparameters))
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
