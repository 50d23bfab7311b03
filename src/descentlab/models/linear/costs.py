"""A regression as a task: its cost, and its height above the minimum, as functions of (θ, data)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from descentlab.maths import linear
from descentlab.maths.losses import LOSSES, magnitude, soft_threshold
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.solvers.newton import EPSILON
from descentlab.problems.problem import Data, Proximal, Task
from descentlab.support.types import Array, Scalar

#: A lowest cost this many times the unit of the gap would cost the gap its last digits.
WILD_COST = 1e3
#: No run is called converged, for the sake of rounding, at a larger gap than this.
MAX_ROUNDING = 1e-6


class Constants(NamedTuple):
    #: The penalties on each parameter: zero for the intercept.
    ridge: Array
    lasso: Array
    delta: Array
    #: For `excess`: θ*, Xθ* and, under the squared loss, the smooth part's gradient there.
    optimum: Array | None = None
    fitted: Array | None = None
    grad: Array | None = None


LinearData: TypeAlias = Data[tuple[Array, Array], Constants]


@dataclass(frozen=True)
class Costs:
    loss: str
    has_ridge: bool
    has_lasso: bool
    #: Whether the targets of a few rows make the cost too large to subtract from.
    has_wild_rows: bool = False

    def cost(self, theta: Array, data: LinearData) -> Array:
        lasso = (data.fixed.lasso * magnitude(theta)).sum() if self.has_lasso else 0.0
        return self.smooth(theta, data) + lasso

    def smooth(self, theta: Array, data: LinearData) -> Array:
        """All but the lasso penalty."""
        X, y = data.rows
        if LOSSES[self.loss].is_quadratic:
            return linear.cost(theta, X, y) + self._ridge(theta, data)
        from descentlab.models.linear.blocked import blocked_cost

        return blocked_cost(LOSSES[self.loss], theta, X, y, data.fixed.delta) + self._ridge(
            theta, data
        )

    def prox(self, theta: Array, rate: Array, data: LinearData) -> Array:
        return soft_threshold(theta, rate * data.fixed.lasso)

    def excess(self, theta: Array, data: LinearData) -> Array:
        """J − J*, with the digits that subtracting two costs would lose. For the squared loss it
        is ‖Xθ − Xθ*‖²/2m and the like for each penalty: terms that are never negative."""
        fixed = data.fixed
        assert fixed.optimum is not None and fixed.fitted is not None
        if not LOSSES[self.loss].is_quadratic:
            (X, y), optimum = data.rows, fixed.optimum
            penalties = fixed.ridge @ (theta**2 - optimum**2) / 2
            penalties += fixed.lasso @ (magnitude(theta) - magnitude(optimum))
            changes = LOSSES[self.loss].change(X @ theta, fixed.fitted, y, fixed.delta)
            return changes.mean() + penalties
        excess = linear.cost(theta, data.rows[0], fixed.fitted) + self._ridge(
            theta - fixed.optimum, data
        )
        if self.has_lasso and fixed.grad is not None:
            excess += (fixed.lasso * magnitude(theta) + fixed.grad * theta).sum()
        return excess

    def _ridge(self, theta: Array, data: LinearData) -> Scalar:
        return (data.fixed.ridge * theta**2).sum() / 2 if self.has_ridge else 0.0


def task_of(problem: Regression) -> Task:
    settings, program, optimum = problem.settings, problem.program, problem.optimum
    costs = Costs(settings.loss, bool(settings.ridge), bool(settings.lasso))
    X, y, lasso = program.X, program.y, program.lasso
    minimum = None if optimum is None else problem.best.cost
    fixed = Constants(program.ridge, lasso, np.array(program.delta or 0.0))
    baseline, rounding, uncertainty = None, 0.0, 0.0
    if optimum is not None:
        fitted, sizes = X @ optimum, np.abs(X) @ np.abs(optimum)
        fixed = fixed._replace(optimum=optimum, fitted=fitted)
        if settings.loss_fn.is_quadratic:
            grad = np.where(
                optimum,
                -lasso * np.sign(optimum),
                program.smooth_gradient(optimum).clip(-lasso, lasso),
            )
            fixed = fixed._replace(grad=grad)
            rounding = float(np.mean((EPSILON * (sizes + np.abs(y))) ** 2))
        baseline = float(costs.excess(problem.constant, Data((X, y), fixed)))
        if not settings.loss_fn.is_quadratic:
            loss, cost = settings.loss_fn, problem.best.cost
            if loss.is_robust and cost > WILD_COST * baseline:
                costs, cost = replace(costs, has_wild_rows=True), 0.0
            else:
                sizes, fixed = sizes + np.abs(y), fixed._replace(optimum=None, fitted=None)
            grads = np.abs(loss.grad(fitted, y, program.delta))
            rounding = np.mean((EPSILON * sizes) ** 2) + EPSILON * (
                16 * cost + np.mean(sizes * grads)
            )
            # A wild feature can leave the optimum beyond the reach of float64, as it is trained.
            rounding = float(min(rounding, max(MAX_ROUNDING * baseline, 100 * EPSILON * cost)))
        if not settings.is_quadratic:
            uncertainty = 2 * problem.minimum.certificate.uncertainty
    return Task(
        costs.cost,
        costs.excess if settings.loss_fn.is_quadratic or costs.has_wild_rows else None,
        Data((X, y), fixed),
        identity=repr(costs),
        minimum=minimum,
        baseline=baseline if baseline and baseline > 100 * max(rounding, uncertainty) else None,
        rounding=rounding,
        uncertainty=uncertainty,
        work=X.size,
        proximal=Proximal(costs.smooth, costs.prox) if settings.lasso else None,
    )
