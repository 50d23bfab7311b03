"""What theory expects of a run on a quadratic cost, from its spectrum alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.problems.problem import Problem, Quadratic, Spectrum
from descentlab.support.trees import flattened
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted
from descentlab.theory import recurrences
from descentlab.theory.recurrences import Method
from descentlab.training.config import RunConfig


def method_of(optimizer: Optimizer, settings: dict[str, Any]) -> Method | None:
    """The optimiser as a linear recurrence, if it is one."""
    if optimizer.identity not in ("gd", "sgd", "momentum", "nesterov"):
        return None
    return Method(settings.get("momentum") or 0.0, bool(settings.get("nesterov")))


@dataclass(frozen=True, eq=False)
class QuadraticTheory:
    problem: Problem
    form: Quadratic
    start: Floats
    tolerance: float

    @classmethod
    def of(cls, config: RunConfig) -> "QuadraticTheory | None":
        form = config.problem.quadratic(config.start)
        return form and cls(config.problem, form, flattened(config.start), config.tolerance)

    @property
    def spectrum(self) -> Spectrum:
        return self.form.spectrum

    @property
    def eigenvalues(self) -> Floats:
        return self.spectrum.eigenvalues

    @cached_property
    def errors(self) -> Floats:
        """The start's distance from the optimum along each direction."""
        return self.spectrum.directions @ (self.start - self.form.optimum)

    @property
    def unit(self) -> float:
        """The J − J* that is a gap of 1."""
        return self.problem.task.baseline or float(self.eigenvalues @ self.errors**2 / 2) or 1.0

    def excess(self, rates: Floats, method: Method) -> Floats:
        return recurrences.excess_curve(self.eigenvalues, self.errors, rates, method)

    def steps_needed(self, rate: float, method: Method) -> float:
        goal = self.tolerance * self.unit
        return recurrences.steps_to_reach(goal, self.eigenvalues, self.errors, rate, method)

    def best(self, family: Method, *rivals: tuple[float, Method]) -> tuple[float, Method]:
        """The constant rate that needs the fewest steps from this start; and with it the momentum,
        if `family` has any. `rivals` are settings that it must not lose to."""
        goal = self.tolerance * self.unit
        return recurrences.quickest(goal, self.eigenvalues, self.errors, family, rivals)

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


def best_setting(config: RunConfig, optimizer: Optimizer) -> dict[str, float]:
    """The rate, and the momentum if it has one, that theory finds best; nothing if it cannot."""
    quadratic, method = QuadraticTheory.of(config), method_of(optimizer, optimizer.defaults)
    if not (quadratic and method):
        return {}
    rate, best = quadratic.best(method)
    return {"learning_rate": rate} | ({"momentum": best.momentum} if method.momentum else {})
