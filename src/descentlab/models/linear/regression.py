"""A linear model on a table."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from descentlab.models.common.design import Design, factor_of
from descentlab.models.common.notes import separation_note, structure_notes
from descentlab.models.common.scaling import round_centre, wild_rows
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.optimum import Optimum, best_constant, optimum_of
from descentlab.models.solvers.factor import mean_squared_error
from descentlab.models.solvers.least_squares import Solution, least_squares
from descentlab.models.solvers.program import ConvexProgram
from descentlab.models.solvers.refinement import refined
from descentlab.problems.problem import Spectrum
from descentlab.support.options import option
from descentlab.support.types import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Design):
    """The table, the cost and its optimum. `LinearProblem` offers it to the training loop."""

    def __repr__(self) -> str:
        return self.described_as("Regression")

    def model_notes(self) -> list[str]:
        if not self.factor.is_known:
            return []
        notes = structure_notes(self.solution.structure, self.encoding, self.n_rows, self.settings)
        return [self.settings.loss_fn.note, *notes, self.why_unbounded if self.origin.rows else ""]

    @property
    def rank(self) -> int:
        return self.solution.structure.rank + self.encoding.intercept

    @property
    def parameter_names(self) -> list[str]:
        return self.terms

    @property
    def start(self) -> Floats:
        return np.zeros(self.encoding.intercept + self.encoding.width)

    @cached_property
    def reduced(self) -> tuple[Floats, Floats]:
        return self.scaling.reduced(self.factor)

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

    @cached_property
    def minimum(self) -> Optimum:
        """That of a cost which is no quadratic, with its certificate."""
        return optimum_of(self.fitted_rows(), self.settings, self.scaling.unit)

    @property
    def why_unbounded(self) -> str:
        if not (escape := self.settings.loss_fn.escape) or self.minimum.escape is None:
            return ""
        return separation_note(escape.cause, self.minimum.escape, self)

    @property
    def is_solved_exactly(self) -> bool:
        if self.settings.is_quadratic:
            return True
        return self.minimum.escape is None and self.minimum.certificate.is_small

    @cached_property
    def best(self) -> LinearModel:
        if self.origin.rows and not self.settings.loss_fn.classifies:
            self._check_collinearity()
        if not self.settings.is_quadratic:
            if self.why_unbounded:
                raise ValueError(self.why_unbounded)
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
        return LinearModel(intercept, weights + 0.0, centre, float(level), cost)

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

    def trained(self, model: LinearModel) -> Floats:
        """A model's parameters, as trained."""
        is_centred = self.settings.scale == "standard"
        first = model.at(self.scaling.centre) if is_centred else model.intercept
        return np.append(
            [first] if self.encoding.intercept else [], model.weights * self.scaling.unit
        )

    def model(self, theta: Floats, cost: float) -> LinearModel:
        """Trained parameters in the data's own units."""
        scaling, has_intercept = self.scaling, self.encoding.intercept
        with np.errstate(over="ignore", invalid="ignore"):
            weights = theta[has_intercept:] * scaling.gain
        level = theta[0] if has_intercept else 0.0
        return LinearModel.through(scaling.centre, level, weights, self.factor)._replace(cost=cost)

    def scores_of(self, model: LinearModel, columns: Floats) -> Floats:
        """Xθ for rows like `sample`'s."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.encoding.product(columns, model.centre, model.weights) + model.level

    def predict(self, model: LinearModel | Floats, columns: Floats) -> Floats:
        """The predictions of a model, or of parameters as trained, for rows like `sample`'s."""
        model = model if isinstance(model, LinearModel) else self.model(np.asarray(model), np.nan)
        return self.predicted(self.scores_of(model, columns))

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
