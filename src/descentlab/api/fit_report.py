"""The sections that show a fit."""

from functools import partial

import numpy as np
import pandas as pd

from descentlab.problems.regression import Model, Regression
from descentlab.studies.assumptions import INFLUENTIAL, Check, Shown
from descentlab.support.words import counted
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import fits, residuals
from descentlab.views.figures.canvas import Figure

SCORE_NAMES = {"r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "log_loss": "log-loss"}


def summary(
    problem: Regression,
    status: str,
    cost: float,
    table: pd.DataFrame,
    scores: dict[str, float],
    test: dict[str, float] | None,
    checks: dict[str, Check],
    notes: list[str],
) -> Document:
    rows = [{"": "training", "rows": problem.n_rows, **scores}]
    rows += [{"": "held out", **test}] if test else []
    names = SCORE_NAMES | ({} if problem.encoding.intercept else {"r2": "uncentred R²"})
    terms = table.rename(columns={"low": "95% from", "high": "to"})
    sections = [
        Section("Coefficients", table=terms, digits=10),
        Section("Scores", table=pd.DataFrame(rows).rename(columns=names)),
        Section(
            "Checks", [f"{'✓' if check.ok else '!'} {check.sentence}" for check in checks.values()]
        ),
        Section("Notes", notes),
    ]
    headline = (
        f"The {'exact' if status == 'exact' else 'trained'} fit of '{problem.target.name}' to "
        f"{counted(problem.n_rows, 'row')}, at a cost of {cost:.12g} "
        f"({problem.settings.loss} loss)."
    )
    return Document(f"Fit on {problem.name}", headline, sections)


def details(
    problem: Regression, model: Model, status: str, checks: dict[str, Check], shown: Shown | None
) -> list[Section]:
    if problem.origin.rows is None:
        return []
    draw = partial(model_figure, problem, model, is_exact=status == "exact")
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
                residuals.influence, shown.row, shown.influence, INFLUENTIAL
            ),
        }
        plots = {
            name.replace(" ", "-"): Plot(checks[name].sentence, draw)
            for name, draw in drawings.items()
        }
        sections.append(Section("The checks, drawn", plots=plots))
    return sections


def model_figure(problem: Regression, model: Model, is_exact: bool = True) -> Figure:
    at = partial(problem.predict, model)
    values, y = problem.sample()
    variables, (target, classes) = problem.encoding.variables, problem.target
    if len(variables) != 1 or variables[0].levels:
        if classes:
            return fits.probabilities(classes, y, at(values))
        return fits.actual_against_predicted(target, y, at(values))
    grid = np.linspace(values.min(), values.max(), 300)[:, None]
    lines = {} if is_exact else {"this run": at(grid)}
    if problem.optimum is not None:
        lines["exact fit"] = problem.predict(problem.best, grid)
    names = variables[0].name, f"probability of {classes[1]}" if classes else target
    return fits.line_over_data(names, values[:, 0], y, grid[:, 0], lines)
