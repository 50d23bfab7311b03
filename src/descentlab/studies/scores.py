"""How well a model predicts some rows."""

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.maths.factor import Factor
from descentlab.maths.inference import mean_squared_error
from descentlab.maths.losses import LOSSES, RowFunction
from descentlab.problems.model import Model
from descentlab.problems.regression import Regression, factor_of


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
    if problem.settings.loss == "squared":
        return _squared_error(model, other.factor)
    return _mean(problem, model, other.dataset, LOSSES[problem.settings.loss].value)


def scores(problem: Regression, model: Model, test: Dataset | None = None) -> dict[str, float]:
    """On the training rows, or on `test`. What needs rows that are gone is NaN."""
    rows = test or (problem.origin.rows and problem.dataset)
    if problem.settings.loss == "logistic":
        return {
            "accuracy": _mean(problem, model, rows, lambda s, y, _: (s > 0) == y),
            "log_loss": _mean(problem, model, rows, LOSSES["logistic"].value),
        }
    factor = factor_of(test, problem.encoding) if test else problem.factor
    mse = _squared_error(model, factor)
    # With no intercept, the prediction to beat is zero, not the mean.
    total = float((factor.spread if problem.encoding.intercept else factor.magnitude)[-1] ** 2)
    mae = _mean(problem, model, rows, lambda s, y, _: np.abs(s - y))
    return {"r2": 1 - mse / total if total else np.nan, "mse": mse, "rmse": mse**0.5, "mae": mae}
