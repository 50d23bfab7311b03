"""A regression as a task: its cost, and its height above the minimum, as functions of (θ, data)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from descentlab.maths import linear
from descentlab.maths.losses import LOSSES, magnitude, soft_threshold
from descentlab.problems.optimum import best_constant
from descentlab.problems.problem import Data, Proximal, Task
from descentlab.support.types import Array

if TYPE_CHECKING:
    from descentlab.problems.regression import Regression

EPSILON = float(np.finfo(float).eps)


class Constants(NamedTuple):
    #: The penalties on each parameter: zero for the intercept.
    ridge: Array
    lasso: Array
    delta: Array
    #: For the squared loss: θ*, Xθ*, and the smooth part's gradient there.
    optimum: Array = None
    fitted: Array = None
    slope: Array = None


@dataclass(frozen=True)
class Costs:
    loss: str
    has_ridge: bool
    has_lasso: bool

    def cost(self, theta: Array, data: Data) -> Array:
        lasso = (data.fixed.lasso * magnitude(theta)).sum() if self.has_lasso else 0.0
        return self.smooth(theta, data) + lasso

    def smooth(self, theta: Array, data: Data) -> Array:
        """All but the lasso penalty."""
        X, y = data.rows
        if self.loss == "squared":
            return linear.cost(theta, X, y) + self._ridge(theta, data)
        from descentlab.problems.blocked import blocked_cost  # only training imports JAX

        return blocked_cost(LOSSES[self.loss], theta, X, y, data.fixed.delta) + self._ridge(
            theta, data
        )

    def shrink(self, theta: Array, rate: Array, data: Data) -> Array:
        return soft_threshold(theta, rate * data.fixed.lasso)

    def excess(self, theta: Array, data: Data) -> Array:
        """The squared loss's J − J*, as ‖Xθ − Xθ*‖²/2m and the like for each penalty: terms that
        are never negative, and keep the digits that subtracting two costs would lose."""
        fixed = data.fixed
        excess = linear.cost(theta, data.rows[0], fixed.fitted) + self._ridge(
            theta - fixed.optimum, data
        )
        if self.has_lasso:
            excess += (fixed.lasso * abs(theta) + fixed.slope * theta).sum()
        return excess

    def _ridge(self, theta: Array, data: Data) -> Array:
        return (data.fixed.ridge * theta**2).sum() / 2 if self.has_ridge else 0.0


def task_of(problem: "Regression") -> Task:
    settings, program, optimum = problem.settings, problem.program, problem.optimum
    costs = Costs(settings.loss, bool(settings.ridge), bool(settings.lasso))
    X, y, lasso = program.X, program.y, program.lasso
    minimum = None if optimum is None else problem.best.cost
    fixed = Constants(program.ridge, lasso, np.array(program.delta or 0.0))
    baseline, rounding, uncertainty = None, 0.0, 0.0
    if optimum is not None:
        terms = np.abs(X) @ np.abs(optimum) + np.abs(y)
        rounding = float(np.mean((EPSILON * terms) ** 2))
        constant = best_constant(problem, program)
        if settings.loss == "squared":
            slope = np.where(
                optimum,
                -lasso * np.sign(optimum),
                program.smooth_gradient(optimum).clip(-lasso, lasso),
            )
            fixed = fixed._replace(optimum=optimum, fitted=X @ optimum, slope=slope)
            baseline = float(costs.excess(constant, Data((X, y), fixed)))
        else:
            slopes = np.abs(LOSSES[settings.loss].slope(X @ optimum, y, program.delta))
            rounding += EPSILON * (16 * problem.best.cost + float(np.mean(terms * slopes)))
            baseline = program.cost(constant) - problem.best.cost
        if not settings.is_quadratic:
            uncertainty = 2 * problem.minimum.certificate.uncertainty
    return Task(
        costs.cost,
        costs.excess if settings.loss == "squared" else None,
        Data((X, y), fixed),
        identity=repr(costs),
        minimum=minimum,
        baseline=baseline if baseline and baseline > 100 * max(rounding, uncertainty) else None,
        rounding=rounding,
        uncertainty=uncertainty,
        work=X.size,
        proximal=Proximal(costs.smooth, costs.shrink) if settings.lasso else None,
    )
