"""The table of losses: what one row costs, and its derivatives by hand. Adding one is one entry.

Each is a function of the row's score s = x·θ and its target y, written with the array's own
namespace so that it serves JAX and NumPy alike. δ matters only to Huber's.
"""

from collections.abc import Callable
from typing import NamedTuple

from descentlab.support.types import Array

RowFunction = Callable[[Array, Array, Array], Array]


class Loss(NamedTuple):
    value: RowFunction
    #: ∂/∂s and ∂²/∂s²
    slope: RowFunction
    curvature: RowFunction
    #: Whether it is a straight line in s − y beyond δ, or throughout if it has no δ.
    is_robust: bool = False

    def change(self, s: Array, old: Array, y: Array, delta: Array = None) -> Array:
        """value(s) − value(old). On the straight part it is the same however far off y is, so y is
        brought near first, and a wild one costs no digits."""
        if self.is_robust:
            xp, reach = s.__array_namespace__(), 0.0 if delta is None else delta
            y = xp.clip(y, xp.minimum(s, old) - reach, xp.maximum(s, old) + reach)
        return self.value(s, y, delta) - self.value(old, y, delta)

    def cost(self, theta: Array, X: Array, y: Array, delta: Array = None) -> Array:
        """J(θ) = Σ loss(Xθ, y) / m"""
        return self.value(X @ theta, y, delta).sum() / len(y)

    def gradient(self, theta: Array, X: Array, y: Array, delta: Array = None) -> Array:
        """∇J = Xᵀ slope(Xθ, y) / m"""
        return self.slope(X @ theta, y, delta) @ X / len(y)


def sign(x: Array) -> Array:
    return x.__array_namespace__().sign(x)


def magnitude(x: Array) -> Array:
    """|x|, with a slope of 0 at 0; that of JAX's own `abs` is 1."""
    return x * sign(x)


def soft_threshold(x: Array, amount: Array) -> Array:
    """The proximal step of amount·|x|: move towards zero, and stop there."""
    return x - x.clip(-amount, amount)


def sigmoid(s: Array) -> Array:
    """σ(s) = 1/(1 + e⁻ˢ), with no exponent that can overflow."""
    xp = s.__array_namespace__()
    small = xp.exp(-xp.abs(s))
    return xp.where(s >= 0, 1, small) / (1 + small)


def _huber(s: Array, y: Array, delta: Array) -> Array:
    """r²/2 while |r| ≤ δ, and δ(|r| − δ/2) beyond, for r = s − y"""
    clipped = (s - y).clip(-delta, delta)
    return clipped * (s - y - clipped / 2)


def _logistic(s: Array, y: Array, _delta: Array) -> Array:
    """−y·log σ(s) − (1 − y)·log(1 − σ(s)) = max(s, 0) − ys + log(1 + e^−|s|), for y of 0 or 1"""
    xp, size = s.__array_namespace__(), magnitude(s)
    return (s + size) / 2 - y * s + xp.log1p(xp.exp(-size))


def _logistic_slope(s: Array, y: Array, _delta: Array) -> Array:
    """σ(s) − y, as −σ(−s) where y is 1: subtracting would round a sure row's slope to zero"""
    side = 1 - 2 * y
    return side * sigmoid(side * s)


LOSSES = {
    "squared": Loss(
        lambda s, y, _: (s - y) ** 2 / 2, lambda s, y, _: s - y, lambda s, *_: 1 + 0 * s
    ),
    "absolute": Loss(
        lambda s, y, _: magnitude(s - y),
        lambda s, y, _: sign(s - y),
        lambda s, *_: 0 * s,
        is_robust=True,
    ),
    "huber": Loss(
        _huber,
        lambda s, y, delta: (s - y).clip(-delta, delta),
        lambda s, y, delta: 1.0 * (abs(s - y) <= delta),
        is_robust=True,
    ),
    "logistic": Loss(_logistic, _logistic_slope, lambda s, *_: (p := sigmoid(-abs(s))) * (1 - p)),
}
