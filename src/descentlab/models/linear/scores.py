"""How well a model predicts some rows, and how sure its coefficients are."""

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.maths.losses import IDENTITY, LOSSES, RowFunction
from descentlab.models.linear.design import factor_of
from descentlab.models.linear.model import Model
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.solvers.factor import Factor, column_norms, mean_squared_error
from descentlab.models.linear.solvers.least_squares import Solution
from descentlab.support.types import Floats


def score_names() -> list[str]:
    own = [name for loss in LOSSES.values() for name in (*loss.mean_scores, *loss.total_scores)]
    return ["r2", "mse", "rmse", "mae", *own]


def _squared_error(model: Model, factor: Factor) -> float:
    return mean_squared_error(factor, float(model.at(factor.mean[:-1])), model.weights)


def _mean(problem: Regression, model: Model, rows: Dataset | None, measure: RowFunction) -> float:
    if rows is None:
        return np.nan
    pieces, delta = (
        rows.pieces(problem.encoding.rows_at_once // 32 + 1),
        problem.settings.huber_delta,
    )
    with np.errstate(all="ignore"):
        sums = (measure(problem.scores_of(model, X), y, delta).sum() for X, y in pieces)
        return float(sum(sums) / rows.count)


def prediction_error(problem: Regression, model: Model, other: Regression) -> float:
    """On `other`'s rows: the mean squared error or, for another loss, the mean of that."""
    if problem.settings.loss_fn.is_quadratic:
        return _squared_error(model, other.factor)
    return _mean(problem, model, other.dataset, problem.settings.loss_fn.value)


def scores(problem: Regression, model: Model, test: Dataset | None = None) -> dict[str, float]:
    """On the training rows, or on `test`. What needs rows that are gone is NaN."""
    rows = test or (problem.origin.rows and problem.dataset)
    loss = problem.settings.loss_fn
    own = {name: _mean(problem, model, rows, score) for name, score in loss.mean_scores.items()}
    for name, score in loss.total_scores.items():
        own[name] = _mean(problem, model, rows, score) * (test.count if test else problem.n_rows)
    if loss.classifies:
        return own
    factor, predicted = (
        factor_of(test, problem.encoding) if test else problem.factor,
        loss.link.to_mean,
    )
    if loss.link is IDENTITY:
        mse = _squared_error(model, factor)
    else:
        mse = _mean(problem, model, rows, lambda s, y, _: (predicted(s) - y) ** 2)
    # With no intercept, the prediction to beat is zero, not the mean.
    total = float((factor.spread if problem.encoding.intercept else factor.magnitude)[-1] ** 2)
    mae = _mean(problem, model, rows, lambda s, y, _: np.abs(predicted(s) - y))
    r2 = 1 - mse / total if total else np.nan
    return own | {"r2": r2, "mse": mse, "rmse": mse**0.5, "mae": mae}


CONFIDENCE = 0.95


def standard_errors(factor: Factor, solution: Solution, intercept: bool) -> tuple[Floats, float]:
    """Those of (intercept, weights), NaN where there is none; and how many make the interval."""
    errors = np.full(len(solution.weights) + 1, np.nan)
    kept, inverse = solution.structure.kept, solution.inverse
    freedom = factor.count - len(kept) - intercept
    if inverse is None or freedom < 1:
        return errors, np.nan
    from scipy.special import stdtrit

    residuals = factor.rows(intercept) @ np.append(solution.weights, -1)
    noise = np.sqrt(residuals @ residuals / freedom)
    errors[kept + 1] = noise * column_norms(inverse.T)
    if intercept:
        errors[0] = noise * np.hypot(
            factor.count**-0.5, np.linalg.norm(factor.mean[kept] @ inverse)
        )
    return errors, float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
