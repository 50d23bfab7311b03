"""What every fitted model offers: its scores by name, and predictions for new rows."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from descentlab.data.arrays import rows_of
from descentlab.data.opening import read_options
from descentlab.models.linear.design import Design
from descentlab.models.linear.scores import score_names
from descentlab.support.checks import suggests_keywords
from descentlab.support.types import Floats, Marks, TableLike
from descentlab.views.result import Result

if TYPE_CHECKING:
    from descentlab.models.linear.predictions import Predictions


class Predictor(Result):
    problem: Design

    @abstractmethod
    def _predicted(self, columns: Floats) -> Floats:
        """For rows of the model's columns, in their own units."""

    @property
    @abstractmethod
    def scores(self) -> dict[str, float]: ...

    if not TYPE_CHECKING:  # it would hide slips from the type checker

        def __getattr__(self, name: str) -> float:
            """Each score of any loss, such as `r2` or `deviance`; NaN where it does not apply."""
            if name not in score_names():
                raise AttributeError(f"'{type(self).__name__}' object has no attribute {name!r}")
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
            # One row by name, unless its labels are those of a lone column's rows.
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
        from descentlab.models.linear.predictions import Predictions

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
