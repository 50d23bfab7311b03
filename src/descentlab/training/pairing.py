"""Which optimisers go with which schedules, and making them ready for one problem."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import SCHEDULES, Schedule
from descentlab.optimizers.settings import OFF_ZERO
from descentlab.support.words import listed
from descentlab.training.config import RunConfig


class Contestant(NamedTuple):
    optimizer: Optimizer
    schedule: Schedule

    @property
    def label(self) -> str:
        return f"{self.optimizer.name} · {self.schedule.name}"


def traced_for(optimizer: Optimizer, config: RunConfig, settings: dict[str, Any]) -> Optimizer:
    """A user's optimiser. A trace holds the data's shapes, and any setting that is no float."""
    from descentlab.optimizers.tracing import trace_optimizer  # `jax.extend` is slow to import

    shaping = {name: isinstance(value, float) or value for name, value in settings.items()}
    key = repr((config.surrogate is None, config.batch_size, sorted(shaping.items())))
    if key not in optimizer.traces:
        optimizer.traces[key] = trace_optimizer(optimizer, config.spec, settings)
    return optimizer.traces[key]


def _prepared(optimizer: Optimizer, config: RunConfig) -> Optimizer:
    if optimizer.is_users:
        # Each call traces afresh, since the function may have been edited.
        return traced_for(replace(optimizer, traces={}), config, optimizer.defaults)
    if optimizer.distances:
        distance = float(config.scales.distance)
        limits = {name: size * distance for name, size in optimizer.distances.items()}
        optimizer = replace(optimizer, presets={**optimizer.presets, **limits})
    if any(map(callable, jax.tree.leaves(dict(optimizer.fixed)))):
        # A mask or a schedule may have been edited since a program was compiled with it.
        return replace(optimizer, identity=object())
    return optimizer


def pairings(
    config: RunConfig, optimizers: list[Optimizer], schedules: list[Schedule]
) -> tuple[list[Contestant], list[str]]:
    """The pairs that make sense, schedule by schedule, and what to know of the optimisers."""
    optimizers = [_prepared(optimizer, config) for optimizer in optimizers]
    varying = [s for s in schedules if s.shape is not SCHEDULES["constant"].shape]
    pairs = [
        Contestant(optimizer, schedule)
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
    for optimizer, schedule in pairs:
        if both := optimizer.defaults.keys() & {*schedule.fixed, *schedule.asked}:
            raise ValueError(
                f"Both {optimizer.name} and {schedule.name} have a setting '{min(both)}'. "
                "Rename one."
            )
    return pairs, notes + [f"{each.name} {each.note}." for each in optimizers if each.note]


def as_run(config: RunConfig, optimizer: Optimizer) -> tuple[RunConfig, dict[str, Any]]:
    """The configuration and the settings that an optimiser runs with where nothing is tuned."""
    settings = optimizer.defaults
    if optimizer.needs_size and OFF_ZERO in settings:
        config = replace(config, off_zero=settings.pop(OFF_ZERO))
    return config, settings


def hyperparameters_of(
    config: RunConfig, contestant: Contestant, settings: dict[str, Any]
) -> dict[str, Any]:
    """The keywords with which `train` repeats a run, given the names alone."""
    own = contestant.optimizer.own_settings(settings) | dict(contestant.schedule.fixed)
    return own | ({OFF_ZERO: config.off_zero} if config.off_zero else {})
