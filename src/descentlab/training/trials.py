"""Trials going into the loop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from descentlab.optimizers.schedules import Schedule
from descentlab.support.pickling import HoldsFunctions
from descentlab.support.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Trials(HoldsFunctions):
    """Runs of one optimiser. A hyperparameter is one value for all, or an array of one each."""

    rates: Floats
    settings: dict[str, Any]
    #: (steps, schedules): each step's share of the rate.
    multipliers: Floats
    #: Which column of `multipliers` each trial follows.
    schedule: Integers

    @classmethod
    def under(
        cls, schedule: Schedule, steps: int, rates: Floats, settings: dict[str, Any]
    ) -> "Trials":
        """Trials of one schedule. Those of `settings` that it has left open are the schedule's."""
        if not schedule.asked:
            return cls(
                rates, settings, schedule.multipliers(steps)[:, None], np.zeros(len(rates), int)
            )
        own = {name: value for name, value in settings.items() if name in schedule.asked}
        rest = {name: value for name, value in settings.items() if name not in own}
        variants = _alike(own, len(rates))
        columns, which = [], np.zeros(len(rates), int)
        for column, (chosen, values) in enumerate(variants):
            columns.append(schedule.at(values).multipliers(steps))
            which[chosen] = column
        return cls(rates, rest, np.column_stack(columns), which)

    def by_program(self) -> list[tuple[Integers, "Trials"]]:
        """In groups, each with its positions, that agree on every setting that is no float."""
        shaping = {
            name: value
            for name, value in self.settings.items()
            if isinstance(value, np.ndarray) and value.dtype.kind != "f"
        }
        if not shaping:
            return [(np.arange(len(self)), self)]
        return [
            (chosen, replace(part := self.take(chosen), settings=part.settings | values))
            for chosen, values in _alike(shaping, len(self))
        ]

    def __len__(self) -> int:
        return len(self.rates)

    def settings_of(self, trial: int) -> dict[str, Any]:
        return _values_in(self.settings, trial)

    @property
    def has_constant_rate(self) -> bool:
        return bool((self.multipliers == 1).all())

    def take(self, chosen: Integers) -> "Trials":
        settings = {
            name: value[chosen] if isinstance(value, np.ndarray) else value
            for name, value in self.settings.items()
        }
        return Trials(self.rates[chosen], settings, self.multipliers, self.schedule[chosen])


def _values_in(settings: dict[str, Any], trial: int) -> dict[str, Any]:
    return {n: v.item(trial) if isinstance(v, np.ndarray) else v for n, v in settings.items()}


def _alike(settings: dict[str, Any], count: int) -> list[tuple[Integers, dict[str, Any]]]:
    """Each combination of values, with the trials that have it."""
    groups: dict[str, tuple[list[int], dict[str, Any]]] = {}
    for trial in range(count if settings else 0):
        values = _values_in(settings, trial)
        groups.setdefault(repr(values), ([], values))[0].append(trial)
    return [(np.array(own), values) for own, values in groups.values()] or [(np.arange(count), {})]
