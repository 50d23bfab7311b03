"""The parts of a fit's report that every model has."""

__lazy_modules__ = [
    "descentlab.views.figures",
    "descentlab.views.figures.canvas",
    "descentlab.views.figures.classes",
]

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from descentlab.models.common.design import Design
from descentlab.models.solvers.program import Certificate
from descentlab.support.types import Floats
from descentlab.support.words import counted
from descentlab.views.figures import fits
from descentlab.views.figures.canvas import Figure
from descentlab.views.figures.classes import probabilities

SCORE_NAMES = {"r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "log_loss": "log-loss"}
#: The statuses of a fit that a solver made.
SOLVED = ("exact", "approximate")
type Predict = Callable[[Floats], Floats]


def headline(design: Design, status: str, cost: float) -> str:
    kind = status if status in (*SOLVED, "edited") else "trained"
    at = f", at a cost of {cost:.12g}" if np.isfinite(cost) else ""
    return (
        f"The {kind} fit of '{design.target.name}' to {counted(design.n_rows, 'row')}{at} "
        f"({design.settings.loss} loss)."
    )


def scores_table(
    design: Design, scores: dict[str, float], test: dict[str, float] | None
) -> pd.DataFrame:
    rows = [{"": "training", "rows": design.n_rows, **scores}]
    rows += [{"": "held out", **test}] if test else []
    names = SCORE_NAMES | ({} if design.encoding.intercept else {"r2": "uncentred R²"})
    return pd.DataFrame(rows).rename(columns=names)


def status_notes(status: str, certificate: Certificate | None) -> list[str]:
    if status == "edited":
        return ["The model's file was edited, and it predicts as the file now says."]
    if not certificate:
        return []
    size = f"its {certificate.kind}, which should be 0: relative size {certificate.value:.2g}"
    if certificate.is_small:
        return [f"The optimum is certified by {size}."]
    return [
        f"This may not be the optimum: float64 cannot lower {size}. Look for a wild value, with "
        "describe."
    ]


def model_drawing(design: Design, at: Predict, lines: Mapping[str, Predict]) -> Figure:
    """Of the model `at`; or with one numeric column, of `lines` over the rows."""
    values, y = design.sample()
    variables, (target, classes) = design.encoding.variables, design.target
    if len(variables) != 1 or variables[0].levels:
        if classes:
            return probabilities(classes, y, at(values))
        return fits.actual_against_predicted(target, y, at(values))
    grid = np.linspace(values.min(), values.max(), 300)[:, None]
    names = variables[0].name, f"probability of {classes[1]}" if classes else target
    drawn = {label: line(grid) for label, line in lines.items()}
    return fits.line_over_data(names, values[:, 0], y, grid[:, 0], drawn)
