"""How well a model predicts some rows."""

from collections.abc import Callable, Mapping

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.maths.losses import LOSSES, RowFunction
from descentlab.models.common.design import Design, factor_of
from descentlab.models.solvers.factor import Factor
from descentlab.support.types import Floats


def score_names() -> list[str]:
    own = [name for loss in LOSSES.values() for name in (*loss.mean_scores, *loss.total_scores)]
    return ["r2", "mse", "rmse", "mae", *own]


@np.errstate(all="ignore")
def means_over(
    rows: Dataset | None,
    design: Design,
    scores_at: Callable[[Floats], Floats],
    measures: Mapping[str, RowFunction],
) -> dict[str, float]:
    """Of each function of (score, y, δ), in one pass; NaN if the rows are gone."""
    if rows is None:
        return dict.fromkeys(measures, np.nan)
    sums, delta = np.zeros(len(measures)), design.settings.huber_delta
    for columns, y in rows.pieces(design.encoding.rows_at_once // 32 + 1):
        scores = scores_at(columns)
        sums += [measure(scores, y, delta).sum() for measure in measures.values()]
    return dict(zip(measures, (sums / rows.count).tolist(), strict=True))


def scores_on(
    test: Dataset | None,
    design: Design,
    scores_at: Callable[[Floats], Floats],
    mse_from: Callable[[Factor], float] | None,
) -> dict[str, float]:
    """On `test`, or else the training rows. `mse_from` is for a model that needs no rows for it."""
    loss, rows = design.settings.loss_fn, test or (design.origin.rows and design.dataset)
    measures, predicted = {**loss.mean_scores, **loss.total_scores}, loss.link.to_mean
    if not loss.classifies:
        measures["mae"] = lambda s, y, _: np.abs(predicted(s) - y)
    if not (loss.classifies or mse_from):
        measures["mse"] = lambda s, y, _: (predicted(s) - y) ** 2
    own = means_over(rows, design, scores_at, measures)
    own |= {name: own[name] * (test.count if test else design.n_rows) for name in loss.total_scores}
    if loss.classifies:
        return own
    factor = factor_of(test, design.encoding) if test else design.factor
    mse, mae = mse_from(factor) if mse_from else own.pop("mse"), own.pop("mae")
    # With no intercept, the prediction to beat is zero, not the mean.
    total = float((factor.spread if design.encoding.intercept else factor.magnitude)[-1] ** 2)
    r2 = 1 - mse / total if total else np.nan
    return own | {"r2": r2, "mse": mse, "rmse": mse**0.5, "mae": mae}
