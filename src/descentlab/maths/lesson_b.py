"""Lesson B's error for the line y = ax + b, with its derivative as printed and as corrected."""

from descentlab.support.types import Array


def summed_error(a: Array, b: Array, x: Array, y: Array) -> Array:
    """E = Σ(y − ax − b)²"""
    return ((y - a * x - b) ** 2).sum()


def printed_gradient(a: Array, b: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Wrong: ∂E/∂a has −a where −x belongs. It still vanishes at the optimum."""
    residual = y - a * x - b
    return (2 * residual * -a).sum(), (2 * residual * -1).sum()


def corrected_gradient(a: Array, b: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """∂E/∂a = Σ2(y − ax − b)(−x) and ∂E/∂b = Σ2(y − ax − b)(−1)"""
    residual = y - a * x - b
    return (2 * residual * -x).sum(), (2 * residual * -1).sum()
