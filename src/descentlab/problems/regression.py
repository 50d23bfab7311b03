"""A linear model on a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.data.arrays import floats
from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.convex.program import Program
from descentlab.maths.factor import Factor, factorise
from descentlab.maths.inference import mean_squared_error
from descentlab.maths.least_squares import Solution, least_squares
from descentlab.maths.losses import LOSSES, sigmoid
from descentlab.maths.refinement import refined
from descentlab.maths.theory import Method
from descentlab.problems.costs import task_of
from descentlab.problems.model import Model
from descentlab.problems.optimum import Optimum, Rows, best_constant, optimum_of, wild_rows
from descentlab.problems.origin import Origin
from descentlab.problems.problem import Problem, Scales, Task
from descentlab.problems.scaling import Scaling
from descentlab.problems.settings import Settings
from descentlab.problems.spectrum import Spectrum
from descentlab.problems.structure import separation_note, structure_notes
from descentlab.support.code import call
from descentlab.support.types import Floats, Integers
from descentlab.support.words import counted, listed

MOST_ROWS_DRAWN = 5000


#: Beyond these sizes, the squares of a target's errors leave float64.
SMALLEST_TARGET, LARGEST_TARGET = 1e-130, 1e150


def factor_of(dataset: Dataset, encoding: Encoding) -> Factor:
    if encoding.has_sparse and dataset.count > encoding.width + 2:
        from descentlab.maths.indicators import factorise_with_indicators

        def blocks() -> Iterator[tuple[Integers, Floats, Floats]]:
            for values, y in dataset.pieces(encoding.rows_at_once):
                yield encoding.sparse_ones(values), encoding.expand(values, True), y

        factor = factorise_with_indicators(blocks, encoding.is_sparse, dataset.count)
    else:
        factor = factorise(lambda: dataset.encoded(encoding), dataset.count)
    if not (np.isfinite(factor.magnitude).all() and factor.magnitude[-1] < LARGEST_TARGET):
        raise dataset.not_finite(encoding)
    if 0 < factor.magnitude[-1] < SMALLEST_TARGET:
        raise ValueError(
            f"The values of '{dataset.target.name}', about {factor.magnitude[-1]:.0e}, are too "
            "small to square in float64. Use smaller units."
        )
    return factor


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Problem):
    origin: Origin
    target: Variable
    encoding: Encoding
    settings: Settings
    factor: Factor

    def __repr__(self) -> str:
        return (
            f"<Regression on {self.name!r}: {self.target.name!r} from "
            f"{counted(self.encoding.width, 'feature')}, {counted(self.n_rows, 'row')}, "
            f"{self.settings.loss} loss>"
        )

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def source(self) -> str:
        if self.origin.call is None:
            return "...  # the rows of a saved model"
        function, arguments, keywords = self.origin.call
        return call(function, *arguments, **keywords)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        if not self.factor.is_known:
            return tuple(self.encoding.notes())
        structure = structure_notes(
            self.solution.structure, self.encoding, self.n_rows, self.settings
        )
        if (
            self.settings.loss == "logistic"
            and self.origin.rows
            and self.minimum.escape is not None
        ):
            structure.append(separation_note(self.minimum.escape, self.encoding, self.factor))
        return (*self.origin.notes, *self.encoding.notes(), *structure)

    @property
    def n_rows(self) -> int:
        return self.factor.count

    @property
    def rank(self) -> int:
        return self.solution.structure.rank + self.encoding.intercept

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

    @property
    def dataset(self) -> Dataset:
        if self.origin.rows is None:
            raise ValueError(
                "A saved or updated model no longer has its rows. Load the data again."
            )
        if self.origin.rows.is_borrowed:
            self._check_unchanged(self.origin.rows)
        return self.origin.rows

    def _check_unchanged(self, rows: Dataset) -> None:
        """The rows must still have the factor's sums, and its products with the target."""
        factor, mean = self.factor, self.factor.mean[-1]
        sums = sum(
            np.column_stack([(sides := np.array([np.ones(len(y)), y - mean])) @ X, sides @ y])
            for X, y in rows.encoded(self.encoding)
        )
        expected = [factor.mean, factor.centred[:, -1] @ factor.centred / factor.count]
        sizes = np.outer([1, factor.magnitude[-1]], factor.magnitude)
        if not (np.abs(sums / factor.count - np.array(expected)) <= 1e-10 * sizes).all():
            raise ValueError("X or y has changed since this problem was made. Make it again.")

    def features_of_one_row(self) -> list[str]:
        """The levels, as column=level, that only one row has."""
        counts, names = iter(self.factor.mean * self.n_rows), []
        for (name, levels), terms in zip(self.encoding.variables, self.encoding.terms, strict=True):
            own = {term: next(counts) for term in terms}
            own.setdefault(0, self.n_rows - sum(own.values()))
            names += [f"{name}={levels[t]}" for t, n in own.items() if levels and abs(n - 1) < 0.5]
        return names

    def sample(self, most: int = MOST_ROWS_DRAWN) -> tuple[Floats, Floats]:
        """Up to about `most` training rows for drawing, as (columns in their own units, target)."""
        return self.dataset.sample(most)

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """(features in their own units, target), a block of rows at a time."""
        return self.dataset.encoded(self.encoding)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.factor, self.settings.scale, self.encoding.intercept)

    @cached_property
    def reduced(self) -> tuple[Floats, Floats]:
        return self.scaling.reduced(self.factor)

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        features, y = self.dataset.in_memory(self.encoding)
        return self.scaling.columns(features), y

    @cached_property
    def solution(self) -> Solution:
        """The minimum of the squared error, with the ridge penalty."""
        ridge, intercept = self.settings.ridge, self.encoding.intercept
        solution = least_squares(
            self.factor, intercept, ridge**0.5 * self.scaling.unit if ridge else None
        )
        if self.origin.rows is None:
            return solution
        return refined(solution, self.factor, self.blocks, intercept)

    @cached_property
    def program(self) -> Program:
        """The cost as it is trained: on the reduced rows, where the loss allows."""
        settings, penalised = self.settings, self.is_penalised
        X, y = self.reduced if settings.loss == "squared" else self.rows
        penalties = settings.ridge * penalised, settings.lasso * penalised
        return Program(settings.loss, X, y, *penalties, settings.huber_delta)

    def fitted_rows(self) -> Rows:
        if self.settings.loss == "squared":
            return Rows(self.factor, self.encoding.intercept, np.zeros((0, 0)), np.zeros(0))
        return Rows(self.factor, self.encoding.intercept, *self.dataset.in_memory(self.encoding))

    @cached_property
    def minimum(self) -> Optimum:
        """That of a cost which is no quadratic, with its certificate."""
        return optimum_of(self.fitted_rows(), self.settings, self.scaling.unit)

    @property
    def is_solved_exactly(self) -> bool:
        if self.settings.is_quadratic:
            return True
        return self.minimum.escape is None and self.minimum.certificate.is_small

    @cached_property
    def best(self) -> Model:
        if self.origin.rows and self.settings.loss != "logistic":
            self._check_collinearity()
        if not self.settings.is_quadratic:
            if self.minimum.escape is not None:
                raise ValueError(separation_note(self.minimum.escape, self.encoding, self.factor))
            return self.minimum.model
        weights, mean = self.solution.weights, self.factor.mean * self.encoding.intercept
        model = Model.through(mean[:-1], mean[-1], weights, self.factor)
        level = mean[-1] if self.encoding.intercept else self.factor.mean[:-1] @ weights
        cost = mean_squared_error(self.factor, float(level), weights) / 2
        cost += self.settings.penalty(weights * self.scaling.unit)
        if not np.isfinite([*weights, cost]).all():
            raise ValueError("The coefficients are too large for float64. Use other units.")
        # The solution's own intercept is refined.
        intercept = self.solution.intercept
        level = model.level if model.centre.any() else intercept
        return model._replace(intercept=intercept, level=level, cost=cost)

    def _check_collinearity(self) -> None:
        """A row that is wild in several columns makes them look alike, whatever the others hold."""
        if not (dependent := self.solution.structure.dependent):
            return
        sample, rows = self.sample()[0], self.dataset
        is_wild = np.concatenate([wild_rows(values, sample) for values, _ in rows.blocks()])
        if not 0 < is_wild.sum() < self.n_rows / 2:
            return
        rest = least_squares(
            factor_of(rows.subset(~is_wild), self.encoding), self.encoding.intercept
        )
        if rest.structure.rank > self.solution.structure.rank:
            place = rows.numbering.named(rows.numbering.numbers()[is_wild])
            raise ValueError(
                f"The values on {place} are so far from the rest that float64 cannot tell "
                f"'{self.encoding.names[next(iter(dependent))]}' from other features. If they "
                "stand for missing values, name them with --missing."
            )

    @cached_property
    def optimum(self) -> Floats | None:
        """θ*, as trained; None if the classes are separable, or it could not be certified."""
        if not self.is_solved_exactly:
            return None
        theta = self.trained(self.best)
        if self.settings.loss == "squared" and self.settings.scale == "standard":
            theta[: self.encoding.intercept] = self.factor.mean[-1]
        return theta

    @cached_property
    def constant(self) -> Floats:
        """The parameters of the best constant prediction, or of zero if there is no intercept."""
        theta = self.start
        theta[: self.encoding.intercept] = best_constant(self.fitted_rows(), self.settings)
        return theta

    def with_settings(self, **changes: Any) -> "Regression":
        """The same rows with another scale or penalty."""
        return replace(self, settings=replace(self.settings, **changes))

    def trained(self, model: Model) -> Floats:
        """A model's parameters, as trained."""
        is_centred = self.settings.scale == "standard"
        first = model.at(self.scaling.centre) if is_centred else model.intercept
        return np.append([first] * self.encoding.intercept, model.weights * self.scaling.unit)

    def model(self, theta: Floats, cost: float) -> Model:
        """Trained parameters in the data's own units."""
        scaling, has_intercept = self.scaling, self.encoding.intercept
        with np.errstate(over="ignore", invalid="ignore"):
            weights = theta[has_intercept:] * scaling.gain
        level = theta[0] if has_intercept else 0.0
        return Model.through(scaling.centre, level, weights, self.factor)._replace(cost=cost)

    def scores_of(self, model: Model, columns: Floats) -> Floats:
        """Xθ for rows like `sample`'s."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.encoding.product(columns, model.centre, model.weights) + model.level

    def predict(self, model: Model | Floats, columns: Floats) -> Floats:
        """The predictions of a model, or of parameters as trained, for rows like `sample`'s."""
        model = model if isinstance(model, Model) else self.model(np.asarray(model), np.nan)
        scores = self.scores_of(model, columns)
        return sigmoid(scores) if self.settings.loss == "logistic" else scores

    @property
    def is_penalised(self) -> Floats:
        """1 for each weight, and 0 for the intercept."""
        return (np.arange(self.start.size) >= self.encoding.intercept).astype(float)

    @cached_property
    def task(self) -> Task:
        return task_of(self)

    def spectrum_from(self, start: Floats) -> Spectrum:
        """That of the squared error and the ridge penalty, for a run from `start`."""
        if self.settings.ridge and (start != self.start).any():
            return self._spectrum(start)
        return self.spectrum

    @cached_property
    def spectrum(self) -> Spectrum:
        return self._spectrum(self.start)

    def _spectrum(self, start: Floats) -> Spectrum:
        X, _ = self.reduced
        ridge = self.settings.ridge * self.is_penalised
        # The optimum is in the span of the rows already, so the start stands for the error.
        return Spectrum.of(X / np.sqrt(len(X)), self.rank, ridge, start)

    @property
    def curvatures(self) -> Floats:
        """The eigenvalues of the Hessian in the directions that matter, largest first."""
        return self.spectrum.curvatures

    def scales(self, start: Floats) -> Scales:
        X, _ = self.reduced
        curvature = np.linalg.eigvalsh((X @ X.T if len(X) < X.shape[1] else X.T @ X) / len(X))[-1]
        if self.settings.loss == "logistic":
            curvature /= 4
        elif self.settings.loss == "absolute":
            # It has no curvature; this is that of the parabola that touches it at the start.
            curvature /= self.program.cost(start) or 1.0
        distance = 1.0 if self.optimum is None else np.abs(self.optimum - start).max(initial=0)
        return Scales((curvature + self.settings.ridge) or 1.0, distance or 1.0)

    def facts(self) -> dict[str, str]:
        facts = {
            "Rows": f"{self.n_rows:,}",
            "Parameters": f"{self.start.size:,}",
            "Scaling": self.settings.scale,
            "Loss": self.settings.loss,
            "Lowest cost": "unknown" if self.optimum is None else f"{self.best.cost:.10g}",
            "Condition number": f"{self.spectrum.condition_number:,.6g}",
        }
        if self.settings.is_quadratic and self.rank:
            facts["Largest stable rate for gd"] = (
                f"{Method().largest_stable_rate(self.curvatures[0]):.6g}"
            )
        return facts

    def cost_at(self, points: Floats) -> Floats:
        program, loss = self.program, LOSSES[self.settings.loss]
        # For a picture, some of the rows will do; but reduced rows only work all together.
        every = 1 if self.settings.loss == "squared" else len(program.y) // MOST_ROWS_DRAWN + 1
        X, y = program.X[::every], program.y[::every]
        some = np.array_split(points, len(points) * len(y) // 2**18 + 1)
        costs = [loss.value(part @ X.T, y, program.delta).mean(axis=1) for part in some]
        return (
            np.concatenate(costs) + points**2 @ program.ridge / 2 + np.abs(points) @ program.lasso
        )
