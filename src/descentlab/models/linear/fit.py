"""The fitted model that `solve`, `train` and `load_model` give."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from descentlab.data.arrays import from_arrays, rows_of
from descentlab.data.opening import read_options
from descentlab.models.linear import fit_report
from descentlab.models.linear.assumptions import Check, check_assumptions, why_unchecked
from descentlab.models.linear.fit_report import SOLVED
from descentlab.models.linear.model import Model
from descentlab.models.linear.penalty_path import penalty_path
from descentlab.models.linear.predictor import Predictor
from descentlab.models.linear.records import to_private, to_record
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.residual_sums import Shown
from descentlab.models.linear.scores import scores, standard_errors
from descentlab.models.linear.solvers.program import Certificate
from descentlab.models.saving import save
from descentlab.support.checks import suggests_keywords
from descentlab.support.files import PathLike
from descentlab.support.types import Floats, Marks, TableLike
from descentlab.support.words import script
from descentlab.views.document import Document, Plot, Section


def _path_figure(problem: Regression, penalty: str) -> Any:
    return penalty_path(problem, penalty).plot()


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Predictor):
    problem: Regression
    _model: Model
    #: "exact"; "approximate" if the solver could not certify it; "edited" if its file was; or the
    #: status of the run that it came from.
    status: str
    _revisions: dict[Path, str] = field(default_factory=dict)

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
    def cost(self) -> float:
        return self._model.cost

    @property
    def rank(self) -> int | None:
        return self.problem.rank if self.problem.factor.is_known else None

    @cached_property
    def scores(self) -> dict[str, float]:
        """On the training rows: the loss's own and, unless it classifies, r2, mse, rmse and mae."""
        return scores(self.problem, self._model)

    @cached_property
    def test(self) -> dict[str, float] | None:
        """The same on the held-out rows, if there are any."""
        rows = self.problem.origin.test
        if rows is None or not rows.count:
            return None
        return {"rows": rows.count, **scores(self.problem, self._model, rows)}

    @property
    def certificate(self) -> Certificate | None:
        """The evidence that an optimum with no closed form is one."""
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
    def _checked(self) -> tuple[dict[str, Check], Shown | None]:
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
        problem, notes = self.problem, list(self.problem.notes)
        if not problem.encoding.intercept and "r2" in self.scores:
            notes.append("With no intercept, R² is uncentred: it compares with predicting zero.")
        notes += fit_report.status_notes(self.status, self.certificate)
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
            raise ValueError(
                f"Only a model with the squared loss can be updated; the {problem.settings.loss} "
                "loss needs all the rows. Fit it again on the old and new rows together."
            )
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

    def _predicted(self, columns: Floats) -> Floats:
        return self.problem.predict(self._model, columns)

    def summary(self) -> Document:
        document = self._without_notes()
        return replace(document, sections=[*document.sections, Section("Notes", self.notes)])

    def sections(self) -> list[Section]:
        return list(self._without_notes().sections)

    def _without_notes(self) -> Document:
        return fit_report.summary(
            self.problem,
            self.status,
            self.cost,
            self.table,
            self.scores,
            self.test,
            self.checks,
        )

    def fields(self) -> dict[str, Any]:
        problem, terms = self.problem, self.table.set_index("term")
        fields = {
            "target": problem.target.name,
            "rows_used": problem.n_rows,
            "rows_dropped": problem.origin.rows_dropped,
            "intercept": self.intercept,
            "coefficients": self.coefficients,
            "cost": self.cost,
            **dict.fromkeys(("r2", "mse", "rmse", "mae")),
            **self.scores,
            "rank": self.rank,
            "status": self.status,
            "degree": problem.encoding.degree,
            **vars(problem.settings),
        }
        if "std_error" in terms:
            fields["standard_errors"] = terms["std_error"]
            fields["intervals"] = dict(
                zip(terms.index, terms[["low", "high"]].to_numpy(), strict=True)
            )
        if "exact" in terms:
            fields["exact_coefficients"] = terms["exact"]
            fields["inference_of"] = "the exact fit"
        if self.certificate:
            fields["certificate"] = self.certificate._asdict()
        if problem.target.levels:
            fields["classes"] = problem.target.levels
        if self.test:
            fields["test"] = self.test
        checks = {name: check._asdict() for name, check in self.checks.items()}
        return fields | {"checks": checks, "notes": self.notes}

    def details(self) -> list[Section]:
        problem = self.problem
        paths = {
            f"{name}-path": Plot(
                f"Each weight as the {name} grows.", partial(_path_figure, problem, name)
            )
            for name in ("lasso", "ridge")
            if getattr(problem.settings, name) and problem.origin.rows and self.status == "exact"
        }
        sections = fit_report.details(problem, self._model, self.status, *self._checked)
        return [*sections, Section("The penalty", plots=paths)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"coefficients": fit_report.labelled(self.table)}

    def code(self) -> str:
        return script(self.problem.source, "fit = dl.solve(problem)")
