"""A linear model on a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.losses import IDENTITY
from descentlab.models.linear.model import Model, round_centre
from descentlab.models.linear.optimum import Optimum, Rows, best_constant, optimum_of, wild_rows
from descentlab.models.linear.provenance import Provenance, separation_note, structure_notes
from descentlab.models.linear.settings import Scaling, Settings
from descentlab.models.linear.solvers.factor import Factor, factorise, mean_squared_error
from descentlab.models.linear.solvers.least_squares import Solution, least_squares
from descentlab.models.linear.solvers.program import ConvexProgram
from descentlab.models.linear.solvers.refinement import refined
from descentlab.problems.problem import Spectrum
from descentlab.support.options import option
from descentlab.support.pickling import field_values
from descentlab.support.types import Floats, Integers
from descentlab.support.words import call, counted

MAX_ROWS_DRAWN = 5000


#: Beyond these sizes, the squares of a target's errors leave float64.
SMALLEST_TARGET, LARGEST_TARGET = 1e-130, 1e150


def factor_of(dataset: Dataset, encoding: Encoding) -> Factor:
    if encoding.has_sparse and dataset.count > encoding.width + 2:
        from descentlab.models.linear.solvers.indicators import factorise_with_indicators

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
class Regression:
    """The table, the cost and its optimum. `LinearProblem` offers it to the training loop."""

    origin: Provenance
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

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)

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
        if self.settings.loss_fn.escape and self.origin.rows and self._why_unbounded:
            structure.append(self._why_unbounded)
        return (*self.origin.notes, *self.encoding.notes(), *structure)

    @property
    def n_rows(self) -> int:
        return self.factor.count

    @property
    def rank(self) -> int:
        return self.solution.structure.rank + self.encoding.intercept

    @property
    def parameter_names(self) -> list[str]:
        return (
            ["intercept", *self.encoding.names]
            if self.encoding.intercept
            else [*self.encoding.names]
        )

    @property
    def start(self) -> Floats:
        return np.zeros(self.encoding.intercept + self.encoding.width)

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

    def sample(self, most: int = MAX_ROWS_DRAWN) -> tuple[Floats, Floats]:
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
    def program(self) -> ConvexProgram:
        """The cost as it is trained: on the reduced rows, where the loss allows."""
        settings, penalised = self.settings, self.is_penalised
        X, y = self.reduced if settings.loss_fn.is_quadratic else self.rows
        penalties = settings.ridge * penalised, settings.lasso * penalised
        return ConvexProgram(settings.loss, X, y, *penalties, settings.huber_delta)

    def fitted_rows(self) -> Rows:
        if self.settings.loss_fn.is_quadratic:
            return Rows(self.factor, self.encoding.intercept, np.zeros((0, 0)), np.zeros(0))
        return Rows(self.factor, self.encoding.intercept, *self.dataset.in_memory(self.encoding))

    @cached_property
    def minimum(self) -> Optimum:
        """That of a cost which is no quadratic, with its certificate."""
        return optimum_of(self.fitted_rows(), self.settings, self.scaling.unit)

    @property
    def _why_unbounded(self) -> str:
        if self.minimum.escape is None:
            return ""
        return separation_note(
            self.minimum.escape, self.encoding, self.factor, self.settings.loss_fn
        )

    @property
    def is_solved_exactly(self) -> bool:
        if self.settings.is_quadratic:
            return True
        return self.minimum.escape is None and self.minimum.certificate.is_small

    @cached_property
    def best(self) -> Model:
        if self.origin.rows and not self.settings.loss_fn.classifies:
            self._check_collinearity()
        if not self.settings.is_quadratic:
            if self._why_unbounded:
                raise ValueError(self._why_unbounded)
            return self.minimum.model
        weights, mean = self.solution.weights, self.factor.mean * self.encoding.intercept
        level = mean[-1] if self.encoding.intercept else self.factor.mean[:-1] @ weights
        cost = mean_squared_error(self.factor, float(level), weights) / 2
        if self.settings.ridge:
            cost += self.settings.penalty(weights * self.scaling.unit)
        if not (math.isfinite(cost) and np.isfinite(weights).all()):
            raise ValueError("The coefficients are too large for float64. Use other units.")
        # The solution's own intercept is refined.
        intercept, centre = self.solution.intercept, round_centre(self.factor)
        level = mean[-1] + (centre - mean[:-1]) @ weights if centre.any() else intercept
        return Model(intercept, weights + 0.0, centre, float(level), cost)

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
                f"stand for missing values, name them with {option('missing', ...)}."
            )

    @cached_property
    def optimum(self) -> Floats | None:
        """θ*, as trained; None if the classes are separable, or it could not be certified."""
        if not self.is_solved_exactly:
            return None
        theta = self.trained(self.best)
        if self.settings.loss_fn.is_quadratic and self.settings.scale == "standard":
            theta[: self.encoding.intercept] = self.factor.mean[-1]
        return theta

    @cached_property
    def constant(self) -> Floats:
        """The parameters of the best constant prediction, or of zero if there is no intercept."""
        theta = self.start
        theta[: self.encoding.intercept] = best_constant(self.fitted_rows(), self.settings)
        return theta

    def with_settings(self, **changes: Any) -> Self:
        """The same rows with another scale or penalty."""
        return replace(self, settings=replace(self.settings, **changes))

    def trained(self, model: Model) -> Floats:
        """A model's parameters, as trained."""
        is_centred = self.settings.scale == "standard"
        first = model.at(self.scaling.centre) if is_centred else model.intercept
        return np.append(
            [first] if self.encoding.intercept else [], model.weights * self.scaling.unit
        )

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
        scores, link = self.scores_of(model, columns), self.settings.loss_fn.link
        if link is IDENTITY:
            return scores
        with np.errstate(over="ignore"):
            return np.asarray(link.to_mean(scores))

    @property
    def is_penalised(self) -> Floats:
        """1 for each weight, and 0 for the intercept."""
        return (np.arange(self.start.size) >= self.encoding.intercept).astype(float)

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
    def eigenvalues(self) -> Floats:
        """The eigenvalues of the Hessian in the directions that matter, largest first."""
        return self.spectrum.eigenvalues


AnyRegression = TypeVar("AnyRegression", bound=Regression)
