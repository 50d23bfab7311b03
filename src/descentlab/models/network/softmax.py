"""The certified optimum of softmax regression, by Newton's method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from descentlab.maths.losses import LOSSES, softmax
from descentlab.maths.network import Layers
from descentlab.models.common.design import Design
from descentlab.models.common.scaling import Scaling
from descentlab.models.solvers import newton
from descentlab.models.solvers.program import Certificate, ConvexProgram
from descentlab.support.types import Floats

#: The Hessian is dense, so an exact fit is offered for up to this many parameters.
MAX_PARAMETERS = 4000
#: A direction that the rows move along by less than this share of the most is left at zero.
FLAT = 1e-10
#: The rows' terms of the Hessian are made about this many numbers at a time.
PIECE_SIZE = 2**21


class SoftmaxOptimum(NamedTuple):
    #: As trained.
    layers: Layers
    cost: float
    certificate: Certificate
    #: Whether the cost falls for ever.
    is_separable: bool


def softmax_optimum(design: Design) -> SoftmaxOptimum:
    """Of all the weights that predict alike, those whose sum over the classes is zero."""
    settings, first, own = design.settings, int(design.encoding.intercept), design.scaling
    standard = Scaling.of(design.factor, "standard", bool(first))
    features, y = design.dataset.in_memory(design.encoding)
    X, sizes = standard.columns(features), np.append(np.zeros(first), standard.gain * own.unit)
    # It is solved for in well-conditioned coordinates, with θ = basis @ z.
    basis = np.eye(len(sizes))[:, (sizes > 0) | (np.arange(len(sizes)) < first)]
    if settings.is_penalised:
        sizes = sizes @ basis
    else:
        _, singular, axes = np.linalg.svd(
            np.linalg.qr(X, "r") / np.sqrt(len(X)), full_matrices=False
        )
        is_moved = singular > FLAT * singular.max(initial=0)
        basis, sizes = axes[is_moved].T / singular[is_moved], np.zeros(is_moved.sum())
    classes = len(design.target.levels or ())
    ridge, lasso = np.repeat([settings.ridge * sizes**2, settings.lasso * sizes], classes, axis=1)
    program = SoftmaxProgram(settings.loss, X @ basis, y, ridge, lasso, classes=classes)
    z, certificate, drift = newton.minimise(program, np.zeros(len(ridge)))
    theta = basis @ z.reshape(-1, classes)
    weights = theta[first:] * standard.gain[:, None]
    layer = {"w": weights * own.unit[:, None] + 0.0}
    if first:
        layer["b"] = theta[0] + (own.centre - standard.centre) @ weights
    return SoftmaxOptimum([dict(layer)], program.cost(z), certificate, drift is not None)


@dataclass(frozen=True, eq=False)
class SoftmaxProgram(ConvexProgram):
    """θ is a matrix, flattened: a row for each column of X, and a column for each class."""

    classes: int = 2
    # Where classes separate, its Hessian, which is a difference, turns to rounding below this.
    RESOLUTION = 1e-13

    def scores(self, theta: Floats) -> Floats:
        return self.X @ theta.reshape(-1, self.classes)

    def curvatures(self, scores: Floats) -> Floats:
        chances = np.asarray(softmax(scores))
        return chances * (1 - chances)

    def hessian(self, scores: Floats, damping: float) -> Floats:
        """Σ xxᵀ ⊗ (diag(p) − ppᵀ) / m, and the ridge."""
        X, size, classes, count = self.X, self.X.shape[1], self.classes, len(self.ridge)
        chances = np.asarray(softmax(scores))
        hessian, own = np.zeros((count, count)), np.zeros((size, count))
        for rows in np.array_split(np.arange(len(X)), len(X) * count // PIECE_SIZE + 1):
            spread = (X[rows, :, None] * chances[rows, None]).reshape(len(rows), -1)
            hessian -= spread.T @ spread
            own += X[rows].T @ spread
        blocks, every = hessian.reshape(size, classes, size, classes), np.arange(classes)
        blocks[:, every, :, every] += own.reshape(size, size, classes).transpose(2, 0, 1)
        hessian /= len(X)
        # Adding the same to every class's weight changes nothing, so give that way some curvature.
        for row in np.flatnonzero((self.ridge + self.lasso)[::classes] == 0):
            blocks[row, :, row] += 1 / classes
        return hessian + np.diag(self.ridge + 1e-15)

    def separates(self, scores: Floats) -> bool:
        """They do if every row's own class is more likely than all the others together."""
        return bool((LOSSES[self.loss].value(scores, self.y, None) < np.log(2) - 1e-9).all())
