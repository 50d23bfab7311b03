"""The choices that turn a table into a cost, and the scaling of the columns that are trained on."""

from dataclasses import dataclass

import numpy as np

from descentlab.maths.losses import LOSSES, Loss
from descentlab.models.linear.solvers.factor import Factor
from descentlab.models.linear.solvers.least_squares import DEPENDENCE
from descentlab.support.checks import check_positive, one_of
from descentlab.support.options import option
from descentlab.support.types import Floats


@dataclass(frozen=True)
class Settings:
    scale: str = "standard"
    loss: str = "squared"
    ridge: float = 0.0
    lasso: float = 0.0
    huber_delta: float | None = None

    def __post_init__(self) -> None:
        one_of("scale", self.scale, SCALES)
        one_of("loss", self.loss, LOSSES)
        if self.huber_delta is not None:
            object.__setattr__(self, "huber_delta", check_positive("huber_delta", self.huber_delta))
            if not self.loss_fn.has_delta:
                raise ValueError(
                    f"{option('huber_delta')} is only for the Huber loss: add "
                    f"{option('loss', 'huber')}."
                )
        for name in ("ridge", "lasso"):
            object.__setattr__(self, name, check_positive(name, getattr(self, name), or_zero=True))

    @property
    def loss_fn(self) -> Loss:
        return LOSSES[self.loss]

    def penalty(self, weights: Floats) -> float:
        """On the weights as trained."""
        ridge = self.ridge / 2 * weights @ weights if self.ridge else 0.0
        return float(ridge + self.lasso * np.abs(weights).sum())

    @property
    def is_penalised(self) -> bool:
        return bool(self.ridge or self.lasso)

    @property
    def is_quadratic(self) -> bool:
        return self.loss_fn.is_quadratic and not self.lasso

    @property
    def is_least_squares(self) -> bool:
        return self.is_quadratic and not self.ridge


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
