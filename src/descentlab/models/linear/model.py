"""A linear model's coefficients, in the data's own units."""

from typing import NamedTuple

import numpy as np

from descentlab.models.common.scaling import round_centre
from descentlab.models.solvers.factor import Factor, mean_squared_error
from descentlab.support.types import Floats


class LinearModel(NamedTuple):
    intercept: float
    weights: Floats
    #: A round point near any features that are far from zero, and the prediction there. Far from
    #: zero, the intercept alone would lose the predictions' digits.
    centre: Floats
    level: float
    cost: float = np.nan

    @classmethod
    def through(cls, point: Floats, level: float, weights: Floats, factor: Factor) -> "LinearModel":
        """The model with these weights that predicts `level` at `point`."""
        centre = round_centre(factor)
        with np.errstate(over="ignore", invalid="ignore"):
            intercept, at_centre = level - point @ weights, level + (centre - point) @ weights
        return cls(float(intercept), weights + 0.0, centre, float(at_centre))  # no negative zeros

    def recentred(self, factor: Factor) -> "LinearModel":
        centre = round_centre(factor)
        if np.array_equal(centre, self.centre):
            return self
        return self._replace(
            centre=centre, level=float(self.at(centre)) if centre.any() else self.intercept
        )

    def plus(self, other: "LinearModel") -> "LinearModel":
        """The sum of two models with one centre."""
        intercept, weights = self.intercept + other.intercept, self.weights + other.weights
        return LinearModel(intercept, weights, self.centre, self.level + other.level)

    def squared_error(self, factor: Factor) -> float:
        """The mean, over the rows that this is the factor of."""
        return mean_squared_error(factor, float(self.at(factor.mean[:-1])), self.weights)

    def at(self, features: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return (features - self.centre) @ self.weights + self.level
