"""The sections that show a fit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from descentlab.models.linear.assumptions import Check
from descentlab.models.linear.design import Design
from descentlab.models.linear.model import Model
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.residual_sums import INFLUENTIAL, Shown
from descentlab.models.linear.solvers.program import Certificate
from descentlab.support.types import Floats
from descentlab.support.words import counted
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import canvas, fits, residuals
from descentlab.views.figures.canvas import Figure

SCORE_NAMES = {"r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "log_loss": "log-loss"}
#: The statuses of a fit that a solver made.
SOLVED = ("exact", "approximate")

Predict: TypeAlias = Callable[[Floats], Floats]


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Beside a trained model's coefficients, the intervals say that they are the exact fit's."""
    own = list(table.columns[3:]) if "exact" in table else []
    return table.rename(columns={name: f"exact_{name}" for name in own})


def summary(
    problem: Regression,
    status: str,
    cost: float,
    table: pd.DataFrame,
    scores: dict[str, float],
    test: dict[str, float] | None,
    checks: dict[str, Check],
) -> Document:
    terms = table.rename(columns={"low": "95% from", "high": "to"})
    is_trained = "exact" in table
    whose = "The standard errors and intervals are those of the exact fit, not of this run."
    sections = [
        Section("Coefficients", [whose] if is_trained and "low" in table else [], terms, digits=10),
        Section(
            "Scores of this run" if is_trained else "Scores",
            table=scores_table(problem, scores, test),
        ),
        Section(
            "Checks of the exact fit" if is_trained else "Checks",
            [f"{'✓' if check.ok else '!'} {check.sentence}" for check in checks.values()],
        ),
    ]
    return Document(f"Fit on {problem.name}", headline(problem, status, cost), sections)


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
    size = f"its {certificate.kind}, at {certificate.value:.2g} of the terms that cancel"
    if certificate.is_small:
        return [f"The optimum is certified by {size}."]
    return [
        f"This may not be the optimum: float64 cannot lower {size}. Look for a wild value, with "
        "describe."
    ]


def details(
    problem: Regression, model: Model, status: str, checks: dict[str, Check], shown: Shown | None
) -> list[Section]:
    if problem.origin.rows is None:
        return []
    draw = partial(model_figure, problem, model, is_exact=status in SOLVED)
    sections = [Section("The model", plots={"fit": Plot("The model and the training rows.", draw)})]
    choices = {
        r.setting: Plot(
            f"A freer model always fits its own rows better, so validation picks the {r.setting}.",
            partial(fits.validation, *r),
        )
        for r in problem.origin.validations
    }
    sections.append(Section("Choosing the model", plots=choices))
    if shown is not None:
        drawings = {
            "linearity": partial(residuals.against_fitted, shown.fitted, shown.residual),
            "independence": partial(
                residuals.against_previous, shown.previous_residual, shown.residual
            ),
            "equal variance": partial(residuals.spread, shown.fitted, shown.residual),
            "normal residuals": partial(residuals.against_normal, shown.residual),
            "influential rows": partial(
                residuals.influence,
                shown.row,
                shown.influence,
                INFLUENTIAL,
                problem.origin.rows.numbering.counted_in,
                problem.origin.rows.numbering.label,
            ),
        }
        plots = {
            name.replace(" ", "-"): Plot(checks[name].sentence, draw)
            if status in SOLVED
            else Plot(f"The exact fit: {checks[name].sentence}", partial(_of_the_exact_fit, draw))
            for name, draw in drawings.items()
        }
        title = "The checks, drawn" if status in SOLVED else "The exact fit's checks, drawn"
        sections.append(Section(title, plots=plots))
    return sections


def _of_the_exact_fit(draw: Callable[[], Figure]) -> Figure:
    figure = draw()
    canvas.remark(figure, "The exact fit, not this run")
    return figure


def model_figure(problem: Regression, model: Model, is_exact: bool = True) -> Figure:
    at = partial(problem.predict, model)
    lines = {} if is_exact else {"this run": at}
    if is_exact and problem.optimum is None:
        lines["approximate fit"] = at
    elif problem.optimum is not None:
        lines["exact fit"] = partial(problem.predict, problem.best)
    return model_drawing(problem, at, lines)


def model_drawing(design: Design, at: Predict, lines: Mapping[str, Predict]) -> Figure:
    """Of the model `at`; or with one numeric column, of `lines` over the rows."""
    values, y = design.sample()
    variables, (target, classes) = design.encoding.variables, design.target
    if len(variables) != 1 or variables[0].levels:
        if classes:
            return fits.probabilities(classes, y, at(values))
        return fits.actual_against_predicted(target, y, at(values))
    grid = np.linspace(values.min(), values.max(), 300)[:, None]
    names = variables[0].name, f"probability of {classes[1]}" if classes else target
    drawn = {label: line(grid) for label, line in lines.items()}
    return fits.line_over_data(names, values[:, 0], y, grid[:, 0], drawn)


def optimum_plots(problem: Regression) -> dict[str, Plot]:
    if problem.optimum is None or problem.origin.rows is None:
        return {}
    caption = "The optimum that every contestant is heading for."
    return {"fit": Plot(caption, partial(model_figure, problem, problem.best))}
