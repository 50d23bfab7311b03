"""A penalised loss to minimise, and its certified minimum."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from descentlab.maths.losses import IDENTITY, LOSSES
from descentlab.models.solvers.factor import PIECE_SIZE
from descentlab.support.types import EPSILON, Floats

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
    #: A step that promises under this share of the cost is too fine for the cost to judge.
    RESOLUTION: ClassVar[float] = 16 * EPSILON

    def scores(self, theta: Floats) -> Floats:
        return self.X @ theta

    def cost(self, theta: Floats, scores: Floats | None = None) -> float:
        """`scores` are Xθ, if that is at hand."""
        with np.errstate(over="ignore", invalid="ignore"):
            penalty = self.ridge @ theta**2 / 2 + self.lasso @ np.abs(theta)
            scores = self.scores(theta) if scores is None else scores
            return float(LOSSES[self.loss].value(scores, self.y, self.delta).mean() + penalty)

    def grads(self, scores: Floats) -> Floats:
        return np.asarray(LOSSES[self.loss].grad(scores, self.y, self.delta))

    def curvatures(self, scores: Floats) -> Floats:
        return np.asarray(LOSSES[self.loss].curvature(scores, self.y, self.delta))

    def smooth_gradient(self, theta: Floats, grads: Floats | None = None) -> Floats:
        """That of everything but the lasso penalty. `grads` are those of Xθ, if at hand."""
        grads = self.grads(self.scores(theta)) if grads is None else grads
        return (grads.T @ self.X).T.ravel() / len(self.y) + self.ridge * theta

    @property
    def straightens(self) -> bool:
        """Whether it is a loss on the error s − y that may lose its curvature as that grows."""
        return LOSSES[self.loss].link is IDENTITY and not LOSSES[self.loss].is_quadratic

    def hessian(self, scores: Floats, damping: float) -> Floats:
        X, y, weights = self.X, self.y, self.curvatures(scores)
        if self.straightens:
            # Far rows have no curvature, which could leave a step unbounded. They get some of their
            # weight in reweighted least squares, and less each time that a full step works.
            secants = self.grads(scores) / np.where(scores == y, np.inf, scores - y)
            weights = np.maximum(weights, damping * secants)
        roots, hessian = np.sqrt(weights / len(y)), np.diag(self.ridge)
        length = max(PIECE_SIZE // X.shape[1], 4 * X.shape[1])
        for first in range(0, len(y), length):
            piece = X[first : first + length] * roots[first : first + length, None]
            hessian += piece.T @ piece
        return hessian

    @cached_property
    def _sides(self) -> Floats | None:
        escape = LOSSES[self.loss].escape
        return escape.side(self.y) if escape else None

    def separates(self, scores: Floats) -> bool | None:
        """Whether scaling these up lowers every row's loss for ever; None if no scores could."""
        return None if self._sides is None else bool((scores * self._sides > 0).all())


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


def share_of(error: Floats | float, terms: Floats | float) -> float:
    """The largest |error| as a share of its terms, where 0 of 0 is none."""
    return float(np.max(np.abs(error) / np.maximum(terms, 1e-300), initial=0))


class Minimum(NamedTuple):
    theta: Floats
    certificate: Certificate
    #: The last step, if it still moved some score though the cost could no longer tell.
    drift: Floats | None = None
