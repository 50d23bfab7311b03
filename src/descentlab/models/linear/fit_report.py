"""The sections that show a fit."""

__lazy_modules__ = ["descentlab.views.figures", "descentlab.views.figures.canvas"]

from collections.abc import Callable
from functools import partial

import pandas as pd

from descentlab.models.common.report import SOLVED, model_drawing
from descentlab.models.linear.assumptions import Check
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.residual_sums import INFLUENTIAL, DrawnRows
from descentlab.views.document import Plot, Section
from descentlab.views.figures import canvas, fits, residuals
from descentlab.views.figures.canvas import Figure


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Beside a trained model's coefficients, the intervals say that they are the exact fit's."""
    own = list(table.columns[3:]) if "exact" in table else []
    return table.rename(columns={name: f"exact_{name}" for name in own})


def sections(table: pd.DataFrame, scores: pd.DataFrame, checks: dict[str, Check]) -> list[Section]:
    terms = table.rename(columns={"low": "95% from", "high": "to"})
    is_trained = "exact" in table
    whose = "The standard errors and intervals are those of the exact fit, not of this run."
    return [
        Section("Coefficients", [whose] if is_trained and "low" in table else [], terms, digits=10),
        Section("Scores of this run" if is_trained else "Scores", table=scores),
        Section(
            "Checks of the exact fit" if is_trained else "Checks",
            [f"{'✓' if check.ok else '!'} {check.sentence}" for check in checks.values()],
        ),
    ]


def details(
    problem: Regression,
    model: LinearModel,
    status: str,
    checks: dict[str, Check],
    shown: DrawnRows | None,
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


def model_figure(problem: Regression, model: LinearModel, is_exact: bool = True) -> Figure:
    at = partial(problem.predict, model)
    lines = {} if is_exact else {"this run": at}
    if is_exact and problem.optimum is None:
        lines["approximate fit"] = at
    elif problem.optimum is not None:
        lines["exact fit"] = partial(problem.predict, problem.best)
    return model_drawing(problem, at, lines)


def optimum_plots(problem: Regression) -> dict[str, Plot]:
    if problem.optimum is None or problem.origin.rows is None:
        return {}
    caption = "The optimum that every contestant is heading for."
    return {"fit": Plot(caption, partial(model_figure, problem, problem.best))}
