"""The choices that turn a table into a cost."""

from dataclasses import dataclass

import numpy as np

from descentlab.maths.losses import LOSSES
from descentlab.problems.scaling import SCALES
from descentlab.support.checks import one_of, positive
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
            object.__setattr__(self, "huber_delta", positive("huber_delta", self.huber_delta))
            if self.loss != "huber":
                raise ValueError("huber_delta is only for the Huber loss: add loss='huber'.")
        for name in ("ridge", "lasso"):
            object.__setattr__(self, name, positive(name, getattr(self, name), or_zero=True))

    def penalty(self, weights: Floats) -> float:
        """On the weights as trained."""
        ridge = self.ridge / 2 * weights @ weights if self.ridge else 0.0
        return float(ridge + self.lasso * np.abs(weights).sum())

    @property
    def is_penalised(self) -> bool:
        return bool(self.ridge or self.lasso)

    @property
    def is_quadratic(self) -> bool:
        return self.loss == "squared" and not self.lasso

    @property
    def is_least_squares(self) -> bool:
        return self.is_quadratic and not self.ridge
