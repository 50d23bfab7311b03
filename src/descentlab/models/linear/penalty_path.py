"""How the weights shrink as a penalty grows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from descentlab.models.common.scaling import typical
from descentlab.models.linear.regression import Regression
from descentlab.problems.problem import Problem
from descentlab.support.checks import one_of
from descentlab.support.types import Floats
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import fits
from descentlab.views.figures.canvas import Figure
from descentlab.views.result import Result

POINTS = 40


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
        headline = "The scaled features' weights, as the penalty is relaxed."
        return Document(
            f"The {self.penalty} path on {self.problem.name}", headline, [Section("", table=table)]
        )

    def fields(self) -> dict[str, Any]:
        return {self.penalty: self.weights.index.to_numpy(), "weights": self.weights}

    def details(self) -> list[Section]:
        weights, chosen = self.weights, getattr(self.problem.settings, self.penalty)
        values = self.penalty, weights.index.to_numpy(), weights.to_numpy()
        plot = Plot(
            "Each weight as the penalty grows.",
            lambda: fits.coefficient_path(*values, list(weights), chosen),
        )
        return [Section("The path", plots={"path": plot})]


def penalties(problem: Regression, name: str, count: int) -> Floats:
    """From next to nothing up to where the weights are nothing, or next to it."""
    if name == "lasso":
        # All the weights are zero once the penalty outweighs their gradient at the best constant.
        grad = problem.program.smooth_gradient(problem.constant)
        largest = np.abs(grad * problem.is_penalised).max(initial=0) or 1.0
        is_wide = problem.n_rows <= len(grad)
        return largest * np.geomspace(1e-2 if is_wide else 1e-4, 1, count)
    variances = (problem.factor.spread[:-1] * problem.scaling.gain) ** 2
    live = variances[variances > 0] if variances.any() else np.ones(1)
    loss, y = problem.settings.loss_fn, problem.program.y
    unit = 1 / max(loss.usual_curvature(0 * y, y), 1) if loss.is_smooth else typical(y)[1]
    lowest = 1e-10 if problem.settings.is_quadratic else 1e-6
    return np.geomspace(lowest * live.min(), 1e3 * live.max(), count) / (unit or 1.0)


def weights_along(problem: Regression, name: str, values: Floats) -> Floats:
    """The weights, as trained, at each value of the penalty."""
    problems = (problem.with_settings(**{name: value}) for value in values)
    return np.array([each.trained(each.best)[problem.encoding.intercept :] for each in problems])


def penalty_path(problem: Problem | Regression, penalty: str) -> CoefficientPath:
    if not isinstance(problem, Regression):
        raise ValueError(
            "Only a regression has a coefficient path: not softmax, a network or a function."
        )
    values = penalties(problem, one_of("penalty", penalty, ("lasso", "ridge")), POINTS)
    index = pd.Index(values, name=penalty)
    weights = pd.DataFrame(weights_along(problem, penalty, values), index, problem.encoding.names)
    return CoefficientPath(problem, penalty, weights)


def path_figure(problem: Regression, penalty: str) -> Figure:
    return penalty_path(problem, penalty).plot()
