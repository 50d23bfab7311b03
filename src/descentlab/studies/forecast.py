"""What theory expects of a run on a quadratic cost, from its spectrum alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.maths import theory
from descentlab.maths.theory import Method
from descentlab.problems.regression import Regression
from descentlab.problems.spectrum import Spectrum
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer


def method_of(optimizer: Optimizer, settings: dict[str, Any]) -> Method | None:
    """The optimiser as a linear recurrence, if it is one."""
    if optimizer.identity not in ("gd", "sgd", "momentum", "nesterov"):
        return None
    return Method(settings.get("momentum") or 0.0, bool(settings.get("nesterov")))


@dataclass(frozen=True, eq=False)
class Forecast:
    problem: Regression
    start: Floats
    tolerance: float

    @classmethod
    def of(cls, conditions: Conditions) -> "Forecast | None":
        problem = conditions.problem
        if not (isinstance(problem, Regression) and problem.settings.is_quadratic and problem.rank):
            return None
        return cls(problem, conditions.start, conditions.tolerance)

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.problem.spectrum_from(self.start)

    @property
    def curvatures(self) -> Floats:
        return self.spectrum.curvatures

    @cached_property
    def errors(self) -> Floats:
        """The start's distance from the optimum along each direction."""
        return self.spectrum.directions @ (self.start - self.problem.trained(self.problem.best))

    @property
    def unit(self) -> float:
        """The J − J* that is a gap of 1."""
        return self.problem.task.baseline or float(self.curvatures @ self.errors**2 / 2) or 1.0

    def excess(self, rates: Floats, method: Method) -> Floats:
        return theory.excess_curve(self.curvatures, self.errors, rates, method)

    def steps_needed(self, rate: float, method: Method) -> float:
        goal = self.tolerance * self.unit
        return theory.steps_to_reach(goal, self.curvatures, self.errors, rate, method)

    def good_rate(self) -> tuple[float, float]:
        """A rate for gd, just under the best so that it can be typed, and the steps it needs."""
        best = theory.best_rate(self.curvatures)
        digit = 10.0 ** (np.floor(np.log10(best)) - 2)
        rate = float(np.floor(best / digit * (1 + 1e-12)) * digit)
        rate -= digit * (rate >= Method().largest_stable_rate(self.curvatures[0]) * (1 - 1e-4))
        return rate, self.steps_needed(rate, Method())

    def slow_columns(self) -> dict[str, float]:
        """The largest parts of the flattest direction."""
        direction, names = self.spectrum.directions[-1], self.problem.parameter_names
        largest = np.argsort(-np.abs(direction))[:4]
        direction = direction * np.sign(direction[largest[0]])
        sizeable = [i for i in largest if abs(direction[i]) > 0.25 * direction[largest[0]]]
        # A column far from zero is nearly the column of ones, however small its part looks.
        parts = (
            largest[:2] if len(sizeable) == 1 and self.spectrum.condition_number > 100 else sizeable
        )
        return {names[index]: float(direction[index]) for index in parts}

    def slow_direction(self) -> str:
        columns = self.slow_columns()
        up, down = (
            [quoted(n) for n, part in columns.items() if sign * part > 0] for sign in (1, -1)
        )
        return f"{listed(up)} against {listed(down)}" if down else listed(up)

    def standardised(self) -> "Forecast | None":
        """The same from zero on standardised features, if they are not already."""
        if self.problem.settings.scale == "standard":
            return None
        scaled = self.problem.with_settings(scale="standard")
        return Forecast(scaled, scaled.start, self.tolerance)
