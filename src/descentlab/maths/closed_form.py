"""The optimum as the textbook derives it, by setting the gradient to zero.

These are for reading and checking. `least_squares` reaches the same answers without forming XᵀX,
which squares the condition number.
"""

import numpy as np

from descentlab.support.types import Array


def best_line(x: Array, y: Array) -> tuple[Array, Array]:
    """θ₁ = Σ(x − x̄)(y − ȳ) / Σ(x − x̄)² and θ₀ = ȳ − θ₁x̄. Returns (θ₀, θ₁)."""
    dx, dy = x - x.mean(), y - y.mean()
    slope = (dx * dy).sum() / (dx**2).sum()
    return y.mean() - slope * x.mean(), slope


def normal_equation(X: Array, y: Array) -> Array:
    """Solve XᵀXθ = Xᵀy. Where XᵀX is singular, this is the shortest of the solutions."""
    return np.linalg.lstsq(X.T @ X, X.T @ y)[0]
