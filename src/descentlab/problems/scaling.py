"""The map between features in their own units and the columns that are trained on."""

from dataclasses import dataclass

import numpy as np

from descentlab.maths.factor import Factor
from descentlab.maths.rank import DEPENDENCE
from descentlab.support.types import Floats

SCALES = ("standard", "none")


@dataclass(frozen=True, eq=False)
class Scaling:
    """A trained column is (feature − centre) · gain; the column of ones, if any, comes first."""

    centre: Floats
    #: Zero for a constant feature, which would otherwise take a share of the intercept.
    gain: Floats
    intercept: bool

    @classmethod
    def of(cls, factor: Factor, scale: str, intercept: bool) -> "Scaling":
        size = (factor.spread if intercept else factor.magnitude)[:-1]
        is_live = size > DEPENDENCE * factor.magnitude[:-1]
        if scale == "none":
            return cls(np.zeros(len(size)), is_live.astype(float), intercept)
        centre = factor.mean[:-1] if intercept else np.zeros(len(size))
        return cls(centre, is_live / np.where(is_live, size, 1), intercept)

    @property
    def unit(self) -> Floats:
        """The trained weight that a coefficient of 1 becomes."""
        return np.divide(1, self.gain, out=np.zeros(len(self.gain)), where=self.gain > 0)

    def columns(self, features: Floats) -> Floats:
        X = np.empty((len(features), self.intercept + len(self.gain)))
        X[:, : self.intercept] = 1
        scaled = np.subtract(features, self.centre, out=X[:, self.intercept :])
        scaled *= self.gain
        return X

    def reduced(self, factor: Factor) -> tuple[Floats, Floats]:
        """A few rows (X, y) with the same cost and gradient at every θ as the whole table."""
        root = np.sqrt(factor.count)
        rows = np.vstack([root * (factor.mean - np.append(self.centre, 0)), factor.centred])
        rows[:, :-1] *= self.gain
        if self.intercept:
            rows = np.column_stack([root * np.eye(len(rows), 1), rows])
        rows *= np.sqrt(len(rows) / factor.count)
        return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()
