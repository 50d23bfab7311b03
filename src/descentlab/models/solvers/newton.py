"""Proximal Newton's method, for a smooth loss with any penalties."""

from typing import Any

import numpy as np

from descentlab.maths.losses import soft_threshold
from descentlab.models.solvers.factor import PIECE_SIZE
from descentlab.models.solvers.program import (
    ROUNDING_SHARE,
    Certificate,
    ConvexProgram,
    Minimum,
    share_of,
)
from descentlab.support.parallel import checkpoint
from descentlab.support.types import EPSILON, Floats

MAX_ITERATIONS = 500


@np.errstate(over="ignore", invalid="ignore")  # a line search tries far points
def minimise(program: ConvexProgram, theta: Floats) -> Minimum:
    if not len(theta):
        return Minimum(theta, Certificate("gradient norm", 0.0, 0.0))
    lasso, scores = program.lasso, program.scores(theta)
    can_escape = program.separates(scores) is not None and not (program.ridge.any() or lasso.any())
    cost, damping, finishing = program.cost(theta, scores), 1.0, 2
    last_scores: Any = np.inf
    for _ in range(MAX_ITERATIONS):
        checkpoint()
        if can_escape and program.separates(scores):
            return Minimum(theta, Certificate("gradient norm", np.nan, np.inf), drift=theta)
        # Near the end the Hessian has stopped changing, and it is the most expensive thing here.
        if program.straightens or not np.abs(scores - last_scores).max() < 1e-2:
            hessian, last_scores = program.hessian(scores, damping), scores
        grad = program.smooth_gradient(theta, grads := program.grads(scores))
        target = quadratic_minimum(hessian, grad, lasso, theta)
        step = target - theta
        promised = max(-(grad @ step + lasso @ (np.abs(target) - np.abs(theta))), 0.0)
        # Rounding a score moves the cost by its gradient times as much.
        noise = EPSILON * np.vdot(np.abs(grads), np.abs(scores)) / len(scores)
        reached = program.scores(target)
        lower = program.cost(target, reached)
        if promised <= program.RESOLUTION * cost + noise or not step.any():
            # The cost can no longer tell steps apart, but the gradient still can.
            if lower <= cost * (1 + 1e-13) + 4 * noise:
                theta, scores = target, reached
            damping, finishing = damping / 1e3, finishing - 1
            if finishing:
                continue
            break
        share = 1.0
        # Far from the minimum a step can be too long by any factor: halve it while it could matter.
        while not lower <= cost - 1e-4 * share * promised and share * promised > EPSILON * cost:
            share /= 2
            target = theta + share * step
            lower = program.cost(target, reached := program.scores(target))
        if not lower <= cost - 1e-4 * share * promised:
            break
        theta, scores = target, reached
        cost, damping = lower, min(damping * (0.1 if share == 1 else 4), 1)

    # At a true minimum Newton's steps shrink to nothing. On the way to infinity they never do.
    is_drifting = can_escape and np.abs(program.scores(step)).max() > 0.05
    return Minimum(
        theta, _certificate(program, theta, scores, promised), step if is_drifting else None
    )


def _certificate(
    program: ConvexProgram, theta: Floats, scores: Floats, promised: float
) -> Certificate:
    X, lasso, grads = program.X, program.lasso, program.grads(scores)
    grad = program.smooth_gradient(theta, grads)
    unmet = np.where(theta == 0, soft_threshold(grad, lasso), grad + lasso * np.sign(theta))
    rounding = program.curvatures(scores) * (np.abs(scores) + np.abs(theta).max())
    sizes = (np.abs(grads) + ROUNDING_SHARE * rounding) / len(X)
    length = PIECE_SIZE // X.shape[1] + 1
    pieces = (slice(first, first + length) for first in range(0, len(X), length))
    terms = np.sum([sizes[piece].T @ np.abs(X[piece]) for piece in pieces], axis=0).T.ravel()
    kind = "optimality conditions" if lasso.any() else "gradient norm"
    return Certificate(kind, share_of(unmet, terms + lasso), promised)


def quadratic_minimum(hessian: Floats, grad: Floats, lasso: Floats, centre: Floats) -> Floats:
    """Minimise grad·d + dᵀHd/2 + Σ lasso·|θ| over θ = centre + d, by an active set.

    With the signs of the nonzero parameters fixed, this is a linear system. Parameters join when
    their gradient outweighs their penalty, and leave, as exact zeros, when a step would flip them.
    """
    theta, is_free = centre.copy(), lasso == 0
    signs, is_active = np.sign(theta), is_free | (theta != 0)
    for _ in range(100 + 20 * len(theta)):
        active = np.flatnonzero(is_active)
        system = hessian[np.ix_(active, active)]
        # Along a flat direction this gives a long step, which ends where a parameter reaches zero.
        system[np.diag_indices_from(system)] *= 1 + 8 * EPSILON * len(active)
        system[np.diag_indices_from(system)] += 1e-300
        move = np.zeros(len(theta))
        move[active] = -np.linalg.solve(system, (grad + lasso * signs)[active])
        flips = ~is_free & (move * signs < 0) & (np.abs(move) >= np.abs(theta))
        shares = np.divide(-theta, move, out=np.ones(len(theta)), where=flips)
        share = shares.min()
        theta, grad = theta + share * move, grad + (share * move[active]) @ hessian[active]
        if flips.any():
            stopped = flips & (shares == share)
            theta[stopped], is_active[stopped] = 0, False
            continue
        excess = np.where(is_active, 0, np.abs(grad) - lasso * (1 + 1e-11))
        if not excess.max(initial=0) > 0:
            break
        joining = np.argsort(-excess)[: 1 + len(active) // 8]
        joining = joining[excess[joining] > 0]
        is_active[joining], signs[joining] = True, -np.sign(grad[joining])
    return theta
