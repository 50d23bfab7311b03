"""A linear model on a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.data.arrays import floats
from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths import linear
from descentlab.maths.factor import Factor, factorise
from descentlab.maths.least_squares import Solution, least_squares
from descentlab.maths.theory import largest_stable_rate
from descentlab.problems.problem import Data, Problem, Scales, Task
from descentlab.problems.scaling import Scaling
from descentlab.support.types import Array, Floats
from descentlab.support.words import counted, listed, quoted

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Problem):
    dataset: Dataset
    encoding: Encoding
    scale: str
    factor: Factor
    source: str = ""

    @classmethod
    def of(
        cls, dataset: Dataset, scale: str, intercept: bool, degree: int, source: str = ""
    ) -> "Regression":
        encoding = Encoding(dataset.variables, degree, intercept)
        factor = factorise(lambda: dataset.encoded(encoding), dataset.count)
        if not (np.isfinite(factor.magnitude).all() and factor.magnitude[-1] < 1e150):
            raise dataset.not_finite(encoding)
        return cls(dataset, encoding, scale, factor, source)

    def __repr__(self) -> str:
        return (
            f"<Regression {self.name!r}: {self.target.name!r} from "
            f"{counted(self.encoding.width, 'feature')}, {counted(self.n_rows, 'row')}>"
        )

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def target(self) -> Variable:
        return self.dataset.target

    @property
    def n_rows(self) -> int:
        return self.factor.count

    @property
    def parameter_names(self) -> list[str]:
        return ["intercept"] * self.encoding.intercept + self.encoding.names

    @property
    def start(self) -> Floats:
        return np.zeros(self.encoding.intercept + self.encoding.width)

    def checked_start(self, start: Any) -> Floats:
        theta = floats("start", start)
        if theta.size != self.start.size or not np.isfinite(theta).all():
            raise ValueError(
                f"start must be {counted(self.start.size, 'finite number')}, for "
                f"{listed(self.parameter_names)}; it has shape {theta.shape}."
            )
        return theta.ravel()

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.factor, self.scale, self.encoding.intercept)

    @cached_property
    def solution(self) -> Solution:
        return least_squares(self.factor, self.encoding.intercept)

    @cached_property
    def optimum(self) -> Floats:
        """θ*, as trained."""
        return self.scaling.to_trained(self.solution.intercept, self.solution.weights)

    @cached_property
    def reduced(self) -> tuple[Floats, Floats]:
        return self.scaling.reduced(self.factor)

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        features, y = self.dataset.in_memory(self.encoding)
        return self.scaling.columns(features), y

    @cached_property
    def task(self) -> Task:
        X, y = self.reduced
        fitted = X @ self.optimum
        constant = self.start
        constant[: self.encoding.intercept] = self.factor.mean[-1]
        baseline = float(linear.cost(constant, X, fitted))
        terms = np.abs(X) @ np.abs(self.optimum) + np.abs(y)
        rounding = float(np.mean((EPSILON * terms) ** 2))
        return Task(
            _cost,
            _excess,
            Data((X, y), fitted),
            identity="squared",
            minimum=float(linear.cost(self.optimum, X, y)),
            baseline=baseline if baseline > 100 * rounding else None,
            rounding=rounding,
            work=X.size,
        )

    @cached_property
    def curvatures(self) -> Floats:
        """The eigenvalues of the Hessian that matter, largest first."""
        X, _ = self.reduced
        rank = self.solution.structure.rank + self.encoding.intercept
        return np.linalg.svd(X, compute_uv=False)[:rank] ** 2 / len(X)

    def scales(self, start: Floats) -> Scales:
        distance = np.abs(self.optimum - start).max(initial=0)
        return Scales(self.curvatures.max(initial=0) or 1.0, distance or 1.0)

    def facts(self) -> dict[str, str]:
        return {
            "Rows": f"{self.n_rows:,}",
            "Parameters": f"{self.start.size:,}",
            "Scaling": self.scale,
            "Lowest cost": f"{self.task.minimum:.10g}",
            "Condition number": f"{self.curvatures[0] / self.curvatures[-1]:,.6g}",
            "Largest stable rate for gd": f"{largest_stable_rate(self.curvatures[0]):.6g}",
        }

    def cost_at(self, points: Floats) -> Floats:
        return np.array([_cost(theta, self.task.data) for theta in points])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        structure, names = self.solution.structure, self.encoding.names
        notes = list(self.dataset.notes)
        if len(structure.constant):
            constants = listed(quoted(names[index]) for index in structure.constant)
            notes.append(f"Constant, so with coefficient 0: {constants}.")
        for index, parts in structure.dependent.items():
            others = listed(quoted(names[part]) for part in parts)
            notes.append(
                f"'{names[index]}' is collinear with {others}: it adds nothing to them, so its "
                "exact coefficient is 0."
            )
        if structure.is_wide:
            notes.append(
                f"There are more parameters ({self.start.size:,}) than rows ({self.n_rows:,}), so "
                "the rows cannot decide the coefficients: many sets fit them equally well."
            )
        return tuple(notes)


def _cost(theta: Array, data: Data) -> Array:
    return linear.cost(theta, *data.rows)


def _excess(theta: Array, data: Data) -> Array:
    """J − J* = ‖Xθ − Xθ*‖²/2m, which keeps the digits that subtracting two costs would lose."""
    return linear.cost(theta, data.rows[0], data.fixed)
