"""`solve`, and the fitted model that it, `train` and `load_model` give."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from descentlab.api import fit_report
from descentlab.api.fit_report import SOLVED
from descentlab.api.result import Result
from descentlab.api.shrinkage import coefficient_path
from descentlab.api.tables import read_options
from descentlab.data.arrays import from_arrays, rows_of
from descentlab.maths.convex.program import Certificate
from descentlab.maths.inference import standard_errors
from descentlab.problems.model import Model
from descentlab.problems.regression import Regression
from descentlab.studies.assumptions import Check, Shown, can_check, check_assumptions
from descentlab.studies.scores import scores
from descentlab.support.checks import check_keywords
from descentlab.support.code import script
from descentlab.support.files import PathLike
from descentlab.support.types import Floats
from descentlab.views.document import Document, Plot, Section

if TYPE_CHECKING:
    from descentlab.api.predictions import Predictions


def solve(problem: Regression) -> "Fit":
    """The exact optimum of a regression.

    >>> fit = dl.solve(dl.load("six-points"))
    >>> round(fit.intercept, 6), fit.coefficients.round(6).to_dict()
    (0.362745, {'x': 10.294118})
    """
    if not isinstance(problem, Regression):
        raise ValueError(
            f"Only a regression can be solved exactly, not {type(problem).__name__}. Make one with "
            "dl.regression or dl.load; or minimise any other cost with dl.train."
        )
    return Fit(problem, problem.best, "exact" if problem.is_solved_exactly else "approximate")


def load_model(path: PathLike) -> "Fit":
    """A model that `Fit.save` or `descentlab fit --save` wrote."""
    from descentlab.problems.model_files import restore

    return Fit(*restore(path))


def _path_figure(problem: Regression, penalty: str) -> Any:
    return coefficient_path(problem, penalty).plot()


def _score(name: str) -> Any:
    """A property for one of `Fit.scores`, which is NaN where it does not apply."""
    return property(lambda fit: fit.scores.get(name, np.nan))


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    problem: Regression
    _model: Model
    #: "exact"; "approximate" if the solver could not certify it; "edited" if its file was; or the
    #: status of the run that it came from.
    status: str
    _revisions: dict[Path, str] = field(default_factory=dict)

    @property
    def intercept(self) -> float:
        return self._model.intercept

    @cached_property
    def coefficients(self) -> pd.Series:
        """In the data's own units."""
        return pd.Series(self._model.weights, self.problem.encoding.names, name="coefficient")

    @property
    def params(self) -> Floats:
        """As trained, with the intercept first."""
        return self.problem.trained(self._model)

    @property
    def cost(self) -> float:
        return self._model.cost

    @property
    def rank(self) -> int | None:
        return self.problem.rank if self.problem.factor.is_known else None

    @cached_property
    def scores(self) -> dict[str, float]:
        """On the training rows: r2, mse, rmse and mae; or, for logistic, accuracy and log_loss."""
        return scores(self.problem, self._model)

    @cached_property
    def test(self) -> dict[str, float] | None:
        """The same on the held-out rows, if there are any."""
        rows = self.problem.origin.test
        if rows is None or not rows.count:
            return None
        return {"rows": rows.count, **scores(self.problem, self._model, rows)}

    r2, mse, rmse, mae = map(_score, ("r2", "mse", "rmse", "mae"))
    accuracy, log_loss = map(_score, ("accuracy", "log_loss"))

    @property
    def certificate(self) -> Certificate | None:
        """The evidence that an optimum with no closed form is one."""
        problem = self.problem
        is_solved = self.status in SOLVED and (
            problem.origin.rows or (problem.settings.loss == "squared" and problem.factor.is_known)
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
        if not is_checkable or can_check(problem, problem.best):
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
        if certificate := self.certificate:
            size = f"its {certificate.kind}, at {certificate.value:.2g} of the terms that cancel"
            notes.append(
                f"The optimum is certified by {size}."
                if certificate.is_small
                else f"This may not be the optimum: float64 cannot lower {size}. Look for a wild "
                "value, with describe."
            )
        if self.status == "edited":
            notes.append("The model's file was edited, and it predicts as the file now says.")
        if not problem.settings.is_least_squares:
            notes.append("Standard errors and checks are given only for plain least squares.")
        elif problem.origin.rows and (reason := can_check(problem, problem.best)):
            notes.append(reason)
        return notes

    def predict(self, new: Any, **reading: Any) -> Floats:
        """A prediction for each row of an array, a DataFrame or a file; NaN where there is none.

        For the logistic loss it is the probability of the positive class, the last in sorted order.
        A table's columns are matched by name. `predictions` also says why one is missing.
        """
        if isinstance(new, pd.Series) and pd.api.types.is_string_dtype(new.index):
            # One row by name, unless its labels are those of a lone column's rows.
            names = {name for name, _ in self.problem.encoding.variables}
            new = new.to_frame().T.infer_objects() if names & set(new.index) else new
        check_keywords(reading, read_options)
        if self._is_table(new):
            return self.predictions(new, **reading).table["prediction"].to_numpy(copy=True)
        return self.problem.predict(self._model, rows_of(new, self.problem.encoding.variables))

    def predictions(self, new: Any, missing: Any = (), **reading: Any) -> "Predictions":
        """The predictions for a DataFrame or a file, with the reason for each that is missing."""
        from descentlab.api.predictions import Predictions
        from descentlab.data.matching import table_for

        variables, habits = self.problem.encoding.variables, self.problem.origin.habits
        check_keywords(reading, read_options)
        options = replace(read_options(missing, **reading), keeps_rows=True)
        return Predictions(self.problem, self._model, table_for(new, variables, habits, options))

    def update(
        self, new: Any, y: Any = None, missing: Any = (), *, again: bool = False, **reading: Any
    ) -> "Fit":
        """The exact fit to the old rows and these: a DataFrame, a file, or arrays X and y.

        The old rows are not needed. Scaling and categories are learned again; the degree and the
        penalties are kept. A file whose rows the model has had is refused, unless `again`.
        """
        from descentlab.data.matching import dataset_for
        from descentlab.problems.updating import with_rows

        problem = self.problem
        if problem.settings.loss != "squared":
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
        check_keywords(reading, read_options)
        variables, is_file = problem.encoding.variables, isinstance(new, str | os.PathLike)
        if y is None and isinstance(new, tuple) and len(new) == 2:
            new, y = new
        if isinstance(new, pd.DataFrame) and y is not None and self._is_table(new):
            new, y = new.assign(**{problem.target.name: np.asarray(y).ravel()}), None
        if y is None:
            options = read_options(missing, **reading)
            rows = dataset_for(new, variables, problem.target, problem.origin.habits, options)
        else:
            rows = from_arrays(rows_of(new, variables), y)
        updated = solve(with_rows(problem, rows, may_repeat=again or not is_file))
        return replace(updated, _revisions=dict(self._revisions))

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `dl.load_model` and `descentlab predict`.

        What `update` needs can give rows away, so goes beside it, in a file that only you can read.
        """
        from descentlab.problems.model_files import save

        save(path, self.problem, self._model, self.status, self._revisions)

    def _is_table(self, new: Any) -> bool:
        if isinstance(new, pd.DataFrame):
            # A frame made straight from an array has no names to match.
            names = [name for name, _ in self.problem.encoding.variables]
            return not isinstance(new.columns, pd.RangeIndex) or names[:1] != ["x1"]
        return isinstance(new, str) or hasattr(new, "__fspath__")

    def summary(self) -> Document:
        return fit_report.summary(
            self.problem,
            self.status,
            self.cost,
            self.table,
            self.scores,
            self.test,
            self.checks,
            self.notes,
        )

    def _fields(self) -> dict[str, Any]:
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

    def _details(self) -> list[Section]:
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

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"coefficients": fit_report.labelled(self.table, "exact_{}")}

    def _code(self) -> str:
        return script(self.problem.source, "fit = dl.solve(problem)")
