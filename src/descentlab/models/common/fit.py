"""What every fitted model offers: its scores, its summary, and predictions for new rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from descentlab.data.arrays import rows_of
from descentlab.data.opening import read_options
from descentlab.models.common.design import Design
from descentlab.models.common.report import SOLVED, headline, status_notes
from descentlab.models.common.scores import score_names, scores_on
from descentlab.models.solvers.factor import Factor
from descentlab.models.solvers.program import Certificate
from descentlab.support.checks import suggests_keywords
from descentlab.support.types import Floats, Marks, TableLike
from descentlab.support.words import script
from descentlab.views.document import Document, Section
from descentlab.views.result import Result

if TYPE_CHECKING:
    from descentlab.models.common.predictions import Predictions


NOT_UPDATABLE = (
    "Only a linear model with the squared loss can be updated; this one needs all the rows. Fit it "
    "again on the old and new rows together."
)


@dataclass(frozen=True, eq=False, repr=False)
class BaseFit(Result):
    problem: Design
    _model: Any
    #: "exact"; "approximate" if the solver could not certify it; "edited" if its file was; or the
    #: status of the run that it came from.
    status: str
    _revisions: dict[Path, str] = field(default_factory=dict)

    @abstractmethod
    def _scores_at(self, columns: Floats) -> Floats:
        """For rows of the model's columns, in their own units."""

    @property
    @abstractmethod
    def certificate(self) -> Certificate | None:
        """The evidence that an optimum with no closed form is one."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """Those of its summary, but for the notes."""

    @property
    def _mse_from(self) -> Callable[[Factor], float] | None:
        return None

    def _predicted(self, columns: Floats) -> Floats:
        return self.problem.predicted(self._scores_at(columns))

    @property
    def cost(self) -> float:
        return self._model.cost

    @cached_property
    def scores(self) -> dict[str, float]:
        """On the training rows: the loss's own and, unless it classifies, r2, mse, rmse and mae.
        Those that need rows which are gone are NaN."""
        return scores_on(None, self.problem, self._scores_at, self._mse_from)

    @cached_property
    def test(self) -> dict[str, float] | None:
        """The same on the held-out rows, if there are any."""
        if not (rows := self.problem.held_out):
            return None
        return {"rows": rows.count} | scores_on(rows, self.problem, self._scores_at, self._mse_from)

    @property
    def notes(self) -> list[str]:
        notes = [*self.problem.notes, *status_notes(self.status, self.certificate)]
        if not self.problem.origin.rows and np.isnan(list(self.scores.values())).any():
            notes.append(
                "A saved or updated model has no rows, so lacks the scores that need them."
            )
        return notes

    def summary(self) -> Document:
        title, sections = f"Fit on {self.problem.name}", self.sections()
        line = headline(self.problem, self.status, self.cost)
        return Document(title, line, [*sections, Section("Notes", self.notes)])

    def fields(self) -> dict[str, Any]:
        problem = self.problem
        optional = {
            "certificate": self.certificate and self.certificate._asdict(),
            "classes": problem.target.levels,
            "test": self.test,
        }
        return {
            "target": problem.target.name,
            "rows_used": problem.n_rows,
            "rows_dropped": problem.origin.rows_dropped,
            "cost": self.cost,
            **dict.fromkeys(("r2", "mse", "rmse", "mae")),
            **self.scores,
            "status": self.status,
            "degree": problem.encoding.degree,
            **vars(problem.settings),
            **{name: value for name, value in optional.items() if value},
            "notes": self.notes,
        }

    def code(self) -> str:
        """Empty for a trained model: its run has the code."""
        is_solved = self.status in SOLVED
        return script(self.problem.source, "fit = dl.solve(problem)") if is_solved else ""

    def __getattr__(self, name: str) -> float:
        """Each score of any loss, such as `r2` or `deviance`; NaN where it does not apply."""
        if name not in score_names():
            return object.__getattribute__(self, name)  # raises, with a property's own reason
        return self.scores.get(name, np.nan)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *score_names()]

    @suggests_keywords
    def predict(
        self,
        new: TableLike | ArrayLike,
        *,
        missing: Marks = (),
        decimal: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """A prediction for each row of an array, a DataFrame or a file; NaN where there is none.

        For the logistic loss it is the probability of the positive class, the last in sorted order;
        for softmax, a row of probabilities, one for each class; for Poisson's, the mean count.
        A table's columns are matched by name. `predictions` also says why one is missing.
        """
        if isinstance(new, pd.Series) and pd.api.types.is_string_dtype(new.index):
            # One row by name, unless its labels are those of a single column's rows.
            names = {name for name, _ in self.problem.encoding.variables}
            new = new.to_frame().T.infer_objects() if names & set(new.index) else new
        if self._is_table(new):
            found = self.predictions(
                new, missing, decimal=decimal, sheet=sheet, header=header, encoding=encoding
            )
            return found.values.copy()
        return self._predicted(rows_of(new, self.problem.encoding.variables))

    @suggests_keywords
    def predictions(
        self,
        new: TableLike,
        missing: Marks = (),
        *,
        decimal: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        encoding: str | None = None,
    ) -> "Predictions":
        """The predictions for a DataFrame or a file, with the reason for each that is missing."""
        from descentlab.data.matching import table_for
        from descentlab.models.common.predictions import Predictions

        variables, formats = self.problem.encoding.variables, self.problem.origin.formats
        options = replace(
            read_options(missing, (), decimal, sheet, header, encoding), keeps_rows=True
        )
        return Predictions(
            self.problem, self._predicted, table_for(new, variables, formats, options)
        )

    def _is_table(self, new: Any) -> bool:
        if isinstance(new, pd.DataFrame):
            # A frame made straight from an array has no names to match.
            names = [name for name, _ in self.problem.encoding.variables]
            return not isinstance(new.columns, pd.RangeIndex) or names[:1] != ["x1"]
        return isinstance(new, str) or hasattr(new, "__fspath__")
