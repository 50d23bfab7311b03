"""The fitted model that `solve`, `train` and `load_model` give."""

__lazy_modules__ = ["descentlab.models.linear.penalty_path"]

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from descentlab.data.arrays import from_arrays, rows_of
from descentlab.data.opening import read_options
from descentlab.maths.losses import IDENTITY
from descentlab.models.common.fit import NOT_UPDATABLE, BaseFit
from descentlab.models.common.report import SOLVED, scores_table
from descentlab.models.linear import fit_report
from descentlab.models.linear.assumptions import Check, check_assumptions, why_unchecked
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.penalty_path import path_figure
from descentlab.models.linear.records import to_private, to_record
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.residual_sums import DrawnRows
from descentlab.models.saving import save
from descentlab.models.solvers.factor import Factor
from descentlab.models.solvers.least_squares import standard_errors
from descentlab.models.solvers.program import Certificate
from descentlab.support.checks import suggests_keywords
from descentlab.support.files import PathLike
from descentlab.support.types import Floats, Marks, TableLike
from descentlab.views.document import Plot, Section


@dataclass(frozen=True, eq=False, repr=False)
class Fit(BaseFit):
    problem: Regression
    _model: LinearModel

    @classmethod
    def exact(cls, problem: Regression) -> "Fit":
        return cls(problem, problem.best, "exact" if problem.is_solved_exactly else "approximate")

    @property
    def intercept(self) -> float:
        return self._model.intercept

    @cached_property
    def coefficients(self) -> pd.Series:
        """In the data's own units."""
        return pd.Series(self._model.weights, self.problem.encoding.names, name="coefficient")

    @property
    def params(self) -> Floats:
        """What an optimiser moves: the intercept, then a weight for each scaled feature."""
        return self.problem.trained(self._model)

    @property
    def rank(self) -> int | None:
        return self.problem.rank if self.problem.factor.is_known else None

    @property
    def certificate(self) -> Certificate | None:
        problem = self.problem
        is_solved = self.status in SOLVED and (
            problem.origin.rows
            or (problem.settings.loss_fn.is_quadratic and problem.factor.is_known)
        )
        return (
            problem.minimum.certificate if is_solved and not problem.settings.is_quadratic else None
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each term's coefficient; for least squares, its standard error and 95% interval too."""
        problem = self.problem
        table = pd.DataFrame({"term": ["intercept", *problem.encoding.names]})
        table["coefficient"] = exact = np.append(self.intercept, self._model.weights)
        if self.status not in SOLVED and problem.origin.rows and problem.optimum is not None:
            table["exact"] = exact = np.append(problem.best.intercept, problem.best.weights)
        has_exact = "exact" in table or (self.status == "exact" and problem.factor.is_known)
        if problem.settings.is_least_squares and has_exact:
            errors, reach = standard_errors(
                problem.factor, problem.solution, problem.encoding.intercept
            )
            table = table.assign(
                std_error=errors, low=exact - reach * errors, high=exact + reach * errors
            )
        return table[int(not problem.encoding.intercept) :].reset_index(drop=True)

    @cached_property
    def _checked(self) -> tuple[dict[str, Check], DrawnRows | None]:
        problem = self.problem
        is_checkable = problem.settings.is_least_squares and problem.origin.rows
        if not is_checkable or why_unchecked(problem, problem.best):
            return {}, None
        return check_assumptions(problem, problem.best)

    @property
    def checks(self) -> dict[str, Check]:
        """Tests of least squares' assumptions, on the exact fit. Each has a `.sentence`."""
        return self._checked[0]

    @property
    def notes(self) -> list[str]:
        problem, notes = self.problem, super().notes
        if not problem.encoding.intercept and "r2" in self.scores:
            notes.append("With no intercept, R² is uncentred: it compares with predicting zero.")
        if not problem.settings.is_least_squares:
            notes.append("Standard errors and checks are given only for plain least squares.")
        elif problem.origin.rows and (reason := why_unchecked(problem, problem.best)):
            notes.append(reason)
        return notes

    @suggests_keywords
    def update(
        self,
        new: TableLike | ArrayLike,
        y: ArrayLike | None = None,
        missing: Marks = (),
        *,
        again: bool = False,
        decimal: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
    ) -> "Fit":
        """The exact fit to the old rows and these: a DataFrame, a file, or arrays X and y.

        The old rows are not needed. Scaling and categories are learned again; the degree and the
        penalties are kept. A file whose rows the model has had is refused, unless `again`.
        """
        from descentlab.data.matching import dataset_for
        from descentlab.models.linear.updating import with_rows

        problem = self.problem
        if not problem.settings.loss_fn.is_quadratic:
            raise ValueError(NOT_UPDATABLE)
        if self.status == "edited" or not problem.factor.is_known:
            raise ValueError(
                "This model's file was edited, so it is no fit to add rows to. Fit it again."
                if self.status == "edited"
                else "Updating needs the private file that was saved beside the model, named like "
                "it with '.private' added. That is missing, unreadable or another model's."
            )
        variables, is_file = problem.encoding.variables, isinstance(new, str | os.PathLike)
        if y is None and isinstance(new, tuple) and len(new) == 2:
            new, y = new
        if isinstance(new, pd.DataFrame) and y is not None and self._is_table(new):
            new, y = new.assign(**{problem.target.name: np.asarray(y).ravel()}), None
        if y is None:
            options = read_options(missing, (), decimal, sheet, header, encoding)
            rows = dataset_for(new, variables, problem.target, problem.origin.formats, options)
        else:
            rows = from_arrays(rows_of(new, variables), y)
        updated = Fit.exact(with_rows(problem, rows, may_repeat=again or not is_file))
        return replace(updated, _revisions=dict(self._revisions))

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `dl.load_model` and `descentlab predict`.

        What `update` needs can give rows away, so goes beside it, in a file that only you can read.
        """
        record = to_record(self.problem, self._model, self.status)
        is_fresh = self.problem.origin.rows is not None
        save(path, record, to_private(self.problem), self._revisions, is_fresh)

    def _scores_at(self, columns: Floats) -> Floats:
        return self.problem.scores_of(self._model, columns)

    @property
    def _mse_from(self) -> Callable[[Factor], float] | None:
        return self._model.squared_error if self.problem.settings.loss_fn.link is IDENTITY else None

    def sections(self) -> list[Section]:
        scores = scores_table(self.problem, self.scores, self.test)
        return fit_report.sections(self.table, scores, self.checks)

    def fields(self) -> dict[str, Any]:
        terms = self.table.set_index("term")
        fields = {"intercept": self.intercept, "coefficients": self.coefficients, "rank": self.rank}
        if "std_error" in terms:
            fields["standard_errors"] = terms["std_error"]
            fields["intervals"] = dict(
                zip(terms.index, terms[["low", "high"]].to_numpy(), strict=True)
            )
        if "exact" in terms:
            fields["exact_coefficients"] = terms["exact"]
            fields["inference_of"] = "the exact fit"
        checks = {name: check._asdict() for name, check in self.checks.items()}
        return super().fields() | fields | {"checks": checks}

    def details(self) -> list[Section]:
        problem = self.problem
        paths = {
            f"{name}-path": Plot(
                f"Each weight as the {name} grows.", partial(path_figure, problem, name)
            )
            for name in ("lasso", "ridge")
            if getattr(problem.settings, name) and problem.origin.rows and self.status == "exact"
        }
        sections = fit_report.details(problem, self._model, self.status, *self._checked)
        return [*sections, Section("The penalty", plots=paths)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"coefficients": fit_report.labelled(self.table)}
