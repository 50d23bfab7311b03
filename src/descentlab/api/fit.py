"""`solve`, and the fitted model that it and `train` give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from descentlab.api.result import Result, call, script
from descentlab.data.arrays import floats
from descentlab.maths import linear
from descentlab.problems.regression import Regression
from descentlab.support.types import Floats
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import fits
from descentlab.views.figures.canvas import Figure


def solve(problem: Regression) -> "Fit":
    """The exact optimum."""
    return Fit(problem, problem.solution.intercept, problem.solution.weights, "exact")


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    problem: Regression
    intercept: float
    weights: Floats
    status: str

    @cached_property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.weights, self.problem.encoding.names, name="coefficient")

    @property
    def params(self) -> Floats:
        return self.problem.scaling.to_trained(self.intercept, self.weights)

    @property
    def cost(self) -> float:
        return float(linear.cost(self.params, *self.problem.reduced))

    def predict(self, new: Any) -> Floats:
        values = floats("new", new).reshape(-1, len(self.problem.encoding.variables))
        return self.problem.encoding.expand(values) @ self.weights + self.intercept

    def summary(self) -> Document:
        table = pd.DataFrame(
            {
                "term": ["intercept", *self.coefficients.index],
                "coefficient": [self.intercept, *self.weights],
            }
        )
        sections = [
            Section("Coefficients", table=table, digits=13),
            Section("Notes", self.problem.notes),
        ]
        return Document(f"Fit on {self.problem.name}", f"The cost is {self.cost:.12g}.", sections)

    def _fields(self) -> dict[str, Any]:
        return {
            "intercept": self.intercept,
            "coefficients": self.coefficients,
            "cost": self.cost,
            "status": self.status,
            "rows_used": self.problem.n_rows,
            "notes": self.problem.notes,
        }

    def _details(self) -> list[Section]:
        return [Section("The model", plots={"fit": Plot("The model and the data.", self._draw)})]

    def _code(self) -> str:
        return script(self.problem.source, f"fit = {call('solve', 'problem')}")

    def _draw(self) -> Figure:
        values, y = self.problem.dataset.sample(5000)
        (name, levels), *others = self.problem.encoding.variables
        target = self.problem.target.name
        if others or levels:
            return fits.actual_against_predicted(target, y, self.predict(values))
        grid = np.linspace(values.min(), values.max(), 200)
        return fits.line_over_data(
            (name, target), values[:, 0], y, grid, {"fit": self.predict(grid)}
        )
