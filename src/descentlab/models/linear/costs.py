"""A regression as a task: its cost, and its height above the minimum, as functions of (θ, data)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from descentlab.maths import linear
from descentlab.maths.losses import LOSSES, Loss, magnitude, soft_threshold
from descentlab.models.common.design import LOSS_WORK, factor_of
from descentlab.models.linear.blocked import BLOCK_ROWS, RowBlocks, RowForm, in_blocks, mean_loss
from descentlab.models.linear.expansions import Expansion, Quartic
from descentlab.models.linear.regression import Regression
from descentlab.models.solvers.program import ConvexProgram
from descentlab.problems.task import Data, HeldOut, Proximal, Task
from descentlab.support.types import EPSILON, Array, Floats, Integers, Scalar

#: A lowest cost this many times the unit of the gap would cost the gap its last digits.
WILD_COST = 1e3
#: No run is called converged, for the sake of rounding, at a larger gap than this.
MAX_ROUNDING = 1e-6
#: With fewer numbers than this, the rows take little longer to read than a Hessian.
MIN_EXPANDED = 2500
#: A product with the Hessian is half the work of two with the rows, but loses this many times
#: float64's rounding in the flattest direction. A small table gains less, so may lose less.
MAX_EXPANDED_CONDITION, HARMLESS_CONDITION = 1e8, 1e3
#: A quartic is worth making for up to this many parameters, if the table has this many times its
#: terms.
MAX_QUARTIC, TALLER = 16, 10


class Constants(NamedTuple):
    #: The penalties on each parameter: zero for the intercept.
    ridge: Array
    lasso: Array
    delta: Array
    #: For `excess`: θ*, Xθ* and, under the squared loss, the smooth part's gradient there.
    optimum: Array | None = None
    fitted: Array | None = None
    grad: Array | None = None


type LinearData = Data[RowForm, Constants]


@dataclass(frozen=True)
class LinearCosts:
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
        loss, rows = LOSSES[self.loss], data.rows
        if loss.is_quadratic and not isinstance(rows, Expansion | RowBlocks):
            return linear.cost(theta, *rows) + self._ridge(theta, data)
        return mean_loss(loss, theta, rows, data.fixed.delta) + self._ridge(theta, data)

    def prox(self, theta: Array, rate: Array, data: LinearData) -> Array:
        return soft_threshold(theta, rate * data.fixed.lasso)

    def excess(self, theta: Array, data: LinearData) -> Array:
        """J − J*, with the digits that subtracting two costs would lose. For the squared loss it
        is ‖Xθ − Xθ*‖²/2m and the like for each penalty: terms that are never negative."""
        rows, fixed = data.rows, data.fixed
        optimum, fitted = fixed.optimum, fixed.fitted
        assert optimum is not None and fitted is not None
        if isinstance(rows, RowBlocks):
            penalties = fixed.ridge @ (theta**2 - optimum**2) / 2
            penalties += fixed.lasso @ (magnitude(theta) - magnitude(optimum))
            scores = theta @ rows.X + (0.0 if rows.offset is None else rows.offset)
            changes = LOSSES[self.loss].change(scores, fitted, rows.y, fixed.delta)
            return (changes * rows.weight).sum() + penalties
        if isinstance(rows, Expansion):
            # Written as the gradient is, so that the compiler shares the product with it.
            move = theta - rows.point
            excess = move @ (rows.hessian @ move) / 2
        else:
            excess = linear.cost(theta, rows[0], fitted)
        excess += self._ridge(theta - optimum, data)
        if self.has_lasso and fixed.grad is not None:
            excess += (fixed.lasso * magnitude(theta) + fixed.grad * theta).sum()
        return excess

    def _ridge(self, theta: Array, data: LinearData) -> Scalar:
        return (data.fixed.ridge * theta**2).sum() / 2 if self.has_ridge else 0.0


def work_of(loss: Loss, n_rows: int, n_parameters: int) -> float:
    return n_rows * (n_parameters + (0 if loss.is_quadratic else LOSS_WORK))


def _rows_of(
    program: ConvexProgram, optimum: Floats | None, is_double: bool
) -> tuple[RowForm, Integers | slice]:
    """The form that is quickest to train on, and the order of the rows in it."""
    loss, X, y = LOSSES[program.loss], program.X, program.y
    (n_rows, size), is_large = X.shape, X.size >= MIN_EXPANDED
    is_worthwhile = is_double if loss.is_quadratic else loss.is_smooth and is_large
    if optimum is None or not (is_worthwhile and n_rows >= size > 0):
        return (X, y) if loss.is_quadratic else RowBlocks.of(X, y), slice(None)
    near = Expansion.of(program, optimum)
    if loss.is_quadratic:
        lowest, highest = np.linalg.eigvalsh(near.hessian)[[0, -1]]
        limit = MAX_EXPANDED_CONDITION if is_large else HARMLESS_CONDITION
        return near if highest < limit * lowest else (X, y), slice(None)
    if is_double and loss.to_next_piece and len(in_blocks(y)) > 1 and size < BLOCK_ROWS / 4:
        rows, order = RowBlocks.by_piece(program, optimum)
        return rows.with_expansion(near, program.delta), order
    rows = RowBlocks.of(X, y).with_expansion(near, program.delta)
    is_tall = size <= MAX_QUARTIC and n_rows >= max(TALLER * size**3, 5 * BLOCK_ROWS)
    if is_tall and not loss.to_next_piece:
        rows = rows._replace(quartic=Quartic.of(program, optimum))
    return rows, slice(None)


def _held_out(problem: Regression) -> HeldOut | None:
    test, metrics = problem.held_out, problem.metrics
    if not test:
        return None

    def scores(theta: Array, data: Data) -> Array:
        (X, y), delta = data.rows, data.fixed.delta
        return jnp.array(
            [metric(X @ theta, y, delta).sum() / len(y) for metric in metrics.values()]
        )

    if problem.settings.loss_fn.is_quadratic:
        return HeldOut(
            problem.scaling.reduced(factor_of(test, problem.encoding)), tuple(metrics), scores
        )
    return HeldOut(problem.held_out_rows, tuple(metrics), scores)


def task_of(problem: Regression, is_double: bool = True) -> Task:
    settings, program, optimum = problem.settings, problem.program, problem.optimum
    costs = LinearCosts(settings.loss, bool(settings.ridge), bool(settings.lasso))
    X, y, lasso = program.X, program.y, program.lasso
    minimum = None if optimum is None else problem.best.cost
    fixed = Constants(program.ridge, lasso, np.array(program.delta or 0.0))
    rows, order = _rows_of(program, optimum, is_double)
    baseline, rounding, uncertainty = None, 0.0, 0.0
    if optimum is not None:
        fitted, sizes = X @ optimum, np.abs(X) @ np.abs(optimum)
        arranged = in_blocks(fitted[order]) if isinstance(rows, RowBlocks) else fitted
        fixed = fixed._replace(optimum=optimum, fitted=arranged)
        if settings.loss_fn.is_quadratic:
            grad = np.where(
                optimum,
                -lasso * np.sign(optimum),
                program.smooth_gradient(optimum).clip(-lasso, lasso),
            )
            fixed = fixed._replace(grad=grad)
            rounding = float(np.mean((EPSILON * (sizes + np.abs(y))) ** 2))
        baseline = float(costs.excess(problem.constant, Data(rows, fixed)))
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
        Data(rows, fixed),
        identity=repr(costs),
        minimum=minimum,
        baseline=baseline if baseline and baseline > 100 * max(rounding, uncertainty) else None,
        rounding=rounding,
        rounding_power=2 if settings.loss_fn.is_quadratic else 1,
        uncertainty=uncertainty,
        held_out=_held_out(problem),
        work=work_of(settings.loss_fn, *X.shape),
        proximal=Proximal(costs.smooth, costs.prox) if settings.lasso else None,
    )
