"""A penalised loss to minimise, and its certified minimum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from descentlab.maths.losses import LOSSES
from descentlab.support.types import Floats

LARGEST_CERTIFICATE = 1e-7
#: The scores' own size counts this much among a certificate's terms, to allow for their rounding.
ROUNDING_SHARE = 1e-5


@dataclass(frozen=True, eq=False)
class ConvexProgram:
    """Σ loss(Xθ, y)/m + Σ ridge·θ²/2 + Σ lasso·|θ|, with penalties for each parameter."""

    loss: str
    X: Floats
    y: Floats
    ridge: Floats
    lasso: Floats
    delta: float | None = None

    def cost(self, theta: Floats, scores: Floats | None = None) -> float:
        """`scores` are Xθ, if that is at hand."""
        with np.errstate(over="ignore", invalid="ignore"):
            penalty = self.ridge @ theta**2 / 2 + self.lasso @ np.abs(theta)
            scores = self.X @ theta if scores is None else scores
            return float(LOSSES[self.loss].value(scores, self.y, self.delta).mean() + penalty)

    def smooth_gradient(self, theta: Floats) -> Floats:
        """That of everything but the lasso penalty."""
        grad = LOSSES[self.loss].gradient(theta, self.X, self.y, self.delta)
        return np.asarray(grad) + self.ridge * theta


class Certificate(NamedTuple):
    #: "gradient norm", "optimality conditions" or "duality gap".
    kind: str
    #: How far that is from zero, as a share of the terms that cancel in it.
    value: float
    #: How far above the true minimum the cost may be.
    uncertainty: float

    @property
    def is_small(self) -> bool:
        return bool(self.value <= LARGEST_CERTIFICATE)


def share_of(error: Floats, terms: Floats) -> float:
    """The largest |error| as a share of its terms, where 0 of 0 is none."""
    return float(np.max(np.abs(error) / np.maximum(terms, 1e-300), initial=0))


class Minimum(NamedTuple):
    theta: Floats
    certificate: Certificate
    #: The last step, if it still moved some score though the cost could no longer tell.
    drift: Floats | None = None
