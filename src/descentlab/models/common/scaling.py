"""Where the columns lie and how they are spread, and their scaling for training."""

from dataclasses import dataclass

import numpy as np

from descentlab.models.solvers.factor import Factor
from descentlab.models.solvers.least_squares import DEPENDENCE
from descentlab.support.types import Floats, Mask

SCALES = ("standard", "none")
#: A value is wild if it is this many typical deviations from the median.
WILD = 1e4
SAMPLE_ROWS = 1000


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


def round_centre(factor: Factor) -> Floats:
    """Rounded more coarsely than the rows are spread, since it is saved with the model."""
    mean, spread = factor.mean[:-1], factor.spread[:-1]
    is_far = (np.abs(mean) > 30 * spread) & (spread > 0)
    centre = np.zeros(len(mean))
    if is_far.any():
        step = 10 ** np.ceil(np.log10(3 * spread[is_far]))
        centre[is_far] = (mean[is_far] / step).round() * step
    return centre


def typical(values: Floats) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ."""
    values = values[:: len(values) // SAMPLE_ROWS + 1]
    middle = float(np.median(values))
    distances = np.abs(values[values != middle] - middle)
    spread = float(np.quantile(distances, 0.5, method="lower")) if len(distances) else 0.0
    # Where most values are the same, the few that differ may all be wild.
    return middle, spread if 2 * len(distances) >= len(values) else min(spread, abs(middle) or 1.0)


def wild_rows(features: Floats, sample: Floats) -> Mask:
    """Which rows have a wild value, going by a sample of rows."""
    middles, spreads = np.reshape([typical(column) for column in sample.T], (-1, 2)).T
    return ((np.abs(features - middles) > WILD * spreads) & (spreads > 0)).any(axis=1)
