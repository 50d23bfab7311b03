"""`coefficient_path`: the weights at each strength of a penalty."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from descentlab.api.result import Result
from descentlab.problems.regression import Regression
from descentlab.studies.penalty_path import penalties, weights_along
from descentlab.support.checks import one_of
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import fits

POINTS = 40


def coefficient_path(problem: Regression, penalty: str = "lasso") -> "CoefficientPath":
    """The exact weights, as trained, from next to no "lasso" or "ridge" up to a crushing one.

    >>> path = dl.coefficient_path(dl.load("sparse"))
    >>> int((path.weights.iloc[-1].abs() > 1e-12).sum())
    0
    """
    if not isinstance(problem, Regression):
        raise ValueError("Only a regression has a coefficient path: use dl.regression or dl.load.")
    values = penalties(problem, one_of("penalty", penalty, ("lasso", "ridge")), POINTS)
    index = pd.Index(values, name=penalty)
    weights = pd.DataFrame(weights_along(problem, penalty, values), index, problem.encoding.names)
    return CoefficientPath(problem, penalty, weights)


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientPath(Result):
    problem: Regression
    penalty: str
    #: A row for each strength of the penalty, and a column for each feature.
    weights: pd.DataFrame

    def summary(self) -> Document:
        sizes = {
            "nonzero": (self.weights != 0).sum(axis=1),
            "total size": self.weights.abs().sum(axis=1),
        }
        table = pd.DataFrame(sizes).iloc[::-5].reset_index()
        headline = "The weights, as trained, as the penalty is relaxed."
        return Document(
            f"The {self.penalty} path on {self.problem.name}", headline, [Section("", table=table)]
        )

    def _fields(self) -> dict[str, Any]:
        return {self.penalty: self.weights.index.to_numpy(), "weights": self.weights}

    def _details(self) -> list[Section]:
        weights, chosen = self.weights, getattr(self.problem.settings, self.penalty)
        values = self.penalty, weights.index.to_numpy(), weights.to_numpy()
        plot = Plot(
            "Each weight as the penalty grows.",
            lambda: fits.coefficient_path(*values, list(weights), chosen),
        )
        return [Section("The path", plots={"path": plot})]
