"""A penalised loss to minimise, and its certified minimum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from descentlab.maths.losses import LOSSES
from descentlab.support.types import Floats


@dataclass(frozen=True, eq=False)
class Program:
    """Σ loss(Xθ, y)/m + Σ ridge·θ²/2 + Σ lasso·|θ|, with penalties for each parameter."""

    loss: str
    X: Floats
    y: Floats
    ridge: Floats
    lasso: Floats
    delta: float | None = None

    def cost(self, theta: Floats) -> float:
        penalty = self.ridge @ theta**2 / 2 + self.lasso @ np.abs(theta)
        return float(LOSSES[self.loss].cost(theta, self.X, self.y, self.delta) + penalty)

    def smooth_gradient(self, theta: Floats) -> Floats:
        """That of everything but the lasso penalty."""
        return LOSSES[self.loss].gradient(theta, self.X, self.y, self.delta) + self.ridge * theta


class Certificate(NamedTuple):
    #: "gradient norm", "optimality conditions" or "duality gap", and how far that is from zero.
    kind: str
    value: float
    #: How far above the true minimum the cost may be.
    uncertainty: float


class Minimum(NamedTuple):
    theta: Floats
    certificate: Certificate
    #: If the cost falls for ever, the direction in which it does.
    escape: Floats | None = None
