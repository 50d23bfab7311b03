"""A primal–dual interior-point method for the absolute loss, with any penalties.

A lasso term is one more absolute residual, so the program is Σ|Aθ − b| + Σ ridge·θ²/2. Each
residual is split as p − n with p, n ≥ 0, and has a dual variable u between −1 and 1.
"""

import numpy as np

from descentlab.models.solvers.program import (
    ROUNDING_SHARE,
    Certificate,
    ConvexProgram,
    Minimum,
    share_of,
)
from descentlab.support.types import EPSILON, Floats

MAX_ITERATIONS = 100
#: Each step goes this share of the way to the boundary.
REACH = 0.9995


def minimise(program: ConvexProgram, theta: Floats) -> Minimum:
    m, is_sparse = len(program.y), program.lasso > 0
    A = np.vstack([program.X, np.diag(m * program.lasso)[is_sparse]])
    b, ridge = np.append(program.y, np.zeros(is_sparse.sum())), m * program.ridge
    residuals = A @ theta - b
    margin = np.abs(residuals).mean() + 1e-300
    # Rows 0 and 1 hold p and n, and the dual slack that u has left: 1 − u and 1 + u.
    primal, dual_slack = np.maximum([residuals, -residuals], 0) + margin, np.ones((2, len(b)))
    noise = EPSILON * np.abs(b).sum()
    for _ in range(MAX_ITERATIONS):
        gap = (primal * dual_slack).sum()
        if gap <= 1e-14 * primal.sum() + noise:
            break
        weights = 1 / (primal / dual_slack).sum(axis=0)
        root = A * np.sqrt(weights)[:, None]
        system = root.T @ root + np.diag(ridge)
        system.flat[:: len(system) + 1] *= 1 + 1e-15
        unmet = (
            A.T @ (dual_slack[1] - dual_slack[0]) / 2 + ridge * theta,
            A @ theta - b - primal[0] + primal[1],
        )
        # Mehrotra's predictor shows how far the gap can fall, and the corrector aims there.
        _, primal_step, dual_step = _direction(
            A, system, weights, primal, dual_slack, unmet, -primal * dual_slack
        )
        share = _longest(primal, primal_step, dual_slack, dual_step)
        aim = (
            (((primal + share * primal_step) * (dual_slack + share * dual_step)).sum() / gap) ** 3
            * gap
            / primal.size
        )
        move, primal_step, dual_step = _direction(
            A,
            system,
            weights,
            primal,
            dual_slack,
            unmet,
            aim - primal * dual_slack - primal_step * dual_step,
        )
        share = REACH * _longest(primal, primal_step, dual_slack, dual_step)
        theta = theta + share * move
        primal = primal + share * primal_step
        dual_slack = dual_slack + share * dual_step

    # A residual is zero at the optimum if its dual variable stays clear of the bounds.
    is_zero = (
        primal.max(axis=0) / np.abs(A).max(axis=1).clip(1e-300)
        < dual_slack.min(axis=0) * 1e-7 * np.abs(theta).max()
    )
    dual = (dual_slack[1] - dual_slack[0]) / 2
    exact = theta.copy()
    exact[np.flatnonzero(is_sparse)[is_zero[m:]]] = 0
    theta = exact if program.cost(exact) <= program.cost(theta) * (1 + 1e-11) else theta
    # If the dual variables are feasible, the Lagrangian bounds the minimum from below.
    infeasible = share_of(dual @ A + ridge * theta, np.abs(A).sum(axis=0))
    cost, lagrangian = program.cost(theta), dual @ (A @ theta - b) + ridge @ theta**2 / 2
    gap = max(cost - lagrangian / m, 0.0)
    value = max(infeasible, share_of(gap, cost + ROUNDING_SHARE * np.abs(b).mean()))
    return Minimum(theta, Certificate("duality gap", value, gap))


def _direction(
    A: Floats,
    system: Floats,
    weights: Floats,
    primal: Floats,
    dual_slack: Floats,
    unmet: tuple[Floats, Floats],
    wanted: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Newton's step in (θ, primal, dual slack) that changes their product by `wanted`."""
    pull = unmet[1] - wanted[0] / dual_slack[0] + wanted[1] / dual_slack[1]
    move = -np.linalg.solve(system, unmet[0] + A.T @ (weights * pull))
    dual_step = np.array([[-1], [1]]) * (weights * (A @ move + pull))
    return move, (wanted - primal * dual_step) / dual_slack, dual_step


def _longest(primal: Floats, primal_step: Floats, dual_slack: Floats, dual_step: Floats) -> float:
    """The largest share of a step, up to 1, that keeps everything positive."""
    return 1 / max(1, (-primal_step / primal).max(), (-dual_step / dual_slack).max())
