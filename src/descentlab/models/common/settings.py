"""The choices that turn a table into a cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from descentlab.maths.losses import LOSSES, Loss
from descentlab.models.common.scaling import SCALES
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


def loss_in(options: dict[str, Any]) -> Loss:
    return LOSSES[one_of("loss", options.get("loss", Settings.loss), LOSSES)]
