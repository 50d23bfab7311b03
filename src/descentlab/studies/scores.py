"""How well a model predicts some rows."""

from collections.abc import Iterator

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.maths.inference import mean_squared_error
from descentlab.problems.regression import Model, Regression, factor_of
from descentlab.support.types import Floats


def linear_scores(problem: Regression, model: Model, features: Floats) -> Floats:
    """Xθ for features in their own units, measured from their mean to keep the digits."""
    with np.errstate(over="ignore", invalid="ignore"):
        return (features - problem.factor.mean[:-1]) @ model.weights + model.level


def scored_blocks(
    problem: Regression, model: Model, rows: Dataset
) -> Iterator[tuple[Floats, Floats]]:
    for features, y in rows.encoded(problem.encoding):
        yield linear_scores(problem, model, features), y


def scores(problem: Regression, model: Model, test: Dataset | None = None) -> dict[str, float]:
    """On the training rows, or on `test`. What needs rows that are gone is NaN."""
    rows = test or problem.origin.rows
    factor = factor_of(test, problem.encoding) if test else problem.factor
    with np.errstate(all="ignore"):
        level = model.level + (factor.mean - problem.factor.mean)[:-1] @ model.weights
        mse = mean_squared_error(factor, float(level), model.weights)
        # With no intercept, the prediction to beat is zero, not the mean.
        total = (factor.spread if problem.encoding.intercept else factor.magnitude)[-1] ** 2
        mae = np.nan
        if rows:
            blocks = scored_blocks(problem, model, rows)
            mae = sum(np.abs(scored - y).sum() for scored, y in blocks) / rows.count
        r2 = 1 - mse / total if total else np.nan
        return {"r2": float(r2), "mse": mse, "rmse": mse**0.5, "mae": float(mae)}
