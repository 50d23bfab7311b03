"""The certified optimum of softmax regression, by Newton's method."""

from typing import NamedTuple

import numpy as np

from descentlab.maths.losses import Loss, soft_threshold
from descentlab.maths.network import Layers
from descentlab.models.linear.design import Design
from descentlab.models.linear.settings import Scaling
from descentlab.models.linear.solvers.newton import quadratic_minimum
from descentlab.models.linear.solvers.program import ROUNDING_SHARE, Certificate, Minimum, share_of
from descentlab.support.parallel import checkpoint
from descentlab.support.types import Floats

#: The Hessian is dense, so an exact fit is offered for up to this many parameters.
MAX_PARAMETERS = 4000
MAX_ITERATIONS = 200
#: Once a step promises less than this share of the cost, this many more are taken.
SETTLED, FINISHING_STEPS = 1e-12, 2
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
    program = _Program(
        settings.loss_fn, X @ basis, y, settings.ridge * sizes**2, settings.lasso * sizes
    )
    z, certificate, drift = program.minimum(len(design.target.levels or ()))
    theta = basis @ z
    weights = theta[first:] * standard.gain[:, None]
    layer = {"w": weights * own.unit[:, None] + 0.0}
    if first:
        layer["b"] = theta[0] + (own.centre - standard.centre) @ weights
    return SoftmaxOptimum([dict(layer)], program.cost(z), certificate, drift is not None)


class _Program(NamedTuple):
    """θ has a row for each column of X, with its own penalties, and a column for each class."""

    loss: Loss
    X: Floats
    y: Floats
    ridge: Floats
    lasso: Floats

    def cost(self, theta: Floats) -> float:
        penalty = self.ridge @ theta**2 / 2 + self.lasso @ np.abs(theta)
        return float(self.loss.cost(theta, self.X, self.y) + penalty.sum())

    def gradient(self, theta: Floats) -> Floats:
        return np.asarray(self.loss.gradient(theta, self.X, self.y)) + self.ridge[:, None] * theta

    def hessian(self, theta: Floats) -> Floats:
        """Σ xxᵀ ⊗ (diag(p) − ppᵀ) / m, and the ridge."""
        X, (size, classes) = self.X, theta.shape
        chances = np.asarray(self.loss.link.to_mean(X @ theta))
        hessian, own = np.zeros((theta.size, theta.size)), np.zeros((size, theta.size))
        for rows in np.array_split(np.arange(len(X)), len(X) * theta.size // PIECE_SIZE + 1):
            spread = (X[rows, :, None] * chances[rows, None]).reshape(len(rows), -1)
            hessian -= spread.T @ spread
            own += X[rows].T @ spread
        blocks, every = hessian.reshape(size, classes, size, classes), np.arange(classes)
        blocks[:, every, :, every] += own.reshape(size, size, classes).transpose(2, 0, 1)
        hessian /= len(X)
        # Adding the same to every class's weight changes nothing, so give that way some curvature.
        for row in np.flatnonzero(self.ridge + self.lasso == 0):
            blocks[row, :, row] += 1 / classes
        return hessian + np.diag(np.repeat(self.ridge, classes) + 1e-15)

    def minimum(self, classes: int) -> Minimum:
        theta: Floats = np.zeros((self.X.shape[1], classes))
        lasso = np.repeat(self.lasso, classes)
        is_free = not (self.ridge.any() or lasso.any())
        cost, finishing = self.cost(theta), FINISHING_STEPS
        for _ in range(MAX_ITERATIONS):
            checkpoint()
            if is_free and self._separates(theta):
                return Minimum(theta, Certificate("gradient norm", np.nan, np.inf), drift=theta)
            grad, flat = self.gradient(theta).ravel(), theta.ravel()
            target = quadratic_minimum(self.hessian(theta), grad, lasso, flat)
            promised = abs(grad @ (target - flat) + lasso @ (np.abs(target) - np.abs(flat)))
            step, share = (target - flat).reshape(theta.shape), 1.0
            # By now the cost can no longer tell steps apart, but the gradient still can.
            is_settled = promised <= SETTLED * cost
            limit = cost * (1 + SETTLED) if is_settled else cost
            while (
                not self.cost(theta + share * step) <= limit - 1e-4 * share * promised
                and share > 1e-12
            ):
                share /= 2
            theta = target.reshape(theta.shape) if share == 1 else theta + share * step
            cost, finishing = self.cost(theta), finishing - is_settled
            if finishing < 0 or share <= 1e-12:
                break
        # At a true minimum Newton's steps shrink to nothing. On the way to infinity they never do.
        is_drifting = is_free and np.abs(self.X @ step).max(initial=0) > 0.05
        return Minimum(theta, self._certificate(theta, promised), step if is_drifting else None)

    def _separates(self, theta: Floats) -> bool:
        """Whether every row's own class is more likely than all the others together."""
        return bool((self.loss.value(self.X @ theta, self.y, None) < np.log(2) - 1e-9).all())

    def _certificate(self, theta: Floats, promised: float) -> Certificate:
        grad, lasso, scores = self.gradient(theta), self.lasso[:, None], self.X @ theta
        unmet = np.where(theta == 0, soft_threshold(grad, lasso), grad + lasso * np.sign(theta))
        sizes = np.abs(self.loss.grad(scores, self.y, None)) + ROUNDING_SHARE
        kind = "optimality conditions" if lasso.any() else "gradient norm"
        return Certificate(
            kind, share_of(unmet, np.abs(self.X).T @ sizes / len(self.X) + lasso), promised
        )
