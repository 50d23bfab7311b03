"""The table of losses: what one row costs, and its derivatives by hand. Adding one is one entry.

Each is a function of the row's score s = x·θ and its target y, written with the array's own
namespace so that it serves JAX and NumPy alike. δ matters only to Huber's. Under softmax a row has
a score for each class, and y is the number of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from descentlab.support.types import Array, Floats, Mask, Scalar

MAX_CLASSES = 1000

type Delta = Scalar | None
#: (s, y, δ) → a number for each row
type RowFunction = Callable[[Array, Array, Any], Array]


def _same(x: Array) -> Array:
    return x


class Link(NamedTuple):
    """How a score and the target's mean are related."""

    to_score: Callable[[Array], Array]
    to_mean: Callable[[Array], Array]


IDENTITY = Link(_same, _same)


class Domain(NamedTuple):
    """The targets that a loss takes, if it does not take every number."""

    holds: Callable[[Floats], Mask]
    #: Completes "a target that is".
    words: str


SEPARABLE = "The classes are separable, wholly or in part"


class Escape(NamedTuple):
    """For a loss that some rows lower for ever as their scores run off to infinity."""

    #: y → the sign of the way that each row's score would run; 0 for a row that has a best score.
    side: Callable[[Floats], Floats]
    #: What is true of the data when that leaves no finite optimum.
    cause: str


@dataclass(frozen=True, eq=False)
class Loss:
    summary: str
    value: RowFunction
    #: ∂/∂s and ∂²/∂s²
    grad: RowFunction
    curvature: RowFunction
    link: Link = IDENTITY
    #: Newton's method is for any smooth convex loss; the others each solve just their own.
    solver: Literal["least squares", "newton", "interior point"] = "newton"
    #: What a fit reports besides its errors: means over the rows, and sums.
    mean_scores: Mapping[str, RowFunction] = field(default_factory=dict)
    total_scores: Mapping[str, RowFunction] = field(default_factory=dict)
    #: (the start's scores, y) → about the largest curvature on the way, for a first guess of a rate
    usual_curvature: Callable[[Floats, Floats], float] = lambda s, y: 1.0
    #: Whether the target is a class, numbered from 0. Without a score for each, there are two.
    classifies: bool = False
    has_score_per_class: bool = False
    domain: Domain | None = None
    #: Whether it is a straight line in s − y beyond δ, or throughout if it has no δ.
    is_robust: bool = False
    has_delta: bool = False
    #: For a loss made of parabolas and lines: how far a score is from the next piece.
    to_next_piece: RowFunction | None = None
    escape: Escape | None = None
    #: What a reader of its coefficients should know.
    note: str = ""
    #: `value` in plain JAX or optax, for a script.
    formula: str = ""

    def __post_init__(self) -> None:
        errors = np.array([-2.0, 0.5])
        slopes = {"least squares": errors, "interior point": np.sign(errors)}.get(self.solver)
        if slopes is not None and (self.grad(errors, 0 * errors, 1.0) != slopes).any():
            raise ValueError(f"The {self.solver} solver would minimise another loss than this one.")
        if self.classifies and self.link is IDENTITY:
            raise ValueError("A loss that classifies needs a link that gives probabilities.")

    @property
    def is_quadratic(self) -> bool:
        """If so, a few rows made from the table's QR factor stand for all of them."""
        return self.solver == "least squares"

    @property
    def most_classes(self) -> int:
        return MAX_CLASSES if self.has_score_per_class else 2 * self.classifies

    @property
    def is_smooth(self) -> bool:
        return self.solver != "interior point"

    def best_constant(self, mean: float, y: Array) -> float:
        """The score that costs least if every row gets it; only a first guess if there is a δ."""
        if self.is_robust:
            return float(np.median(y))
        with np.errstate(divide="ignore"):
            score = float(self.link.to_score(np.array(mean)))
        return score if np.isfinite(score) else 0.0

    def change(self, s: Array, old: Array, y: Array, delta: Delta = None) -> Array:
        """value(s) − value(old). On the straight part it is the same however far off y is, so y is
        brought near first, and a wild one costs no digits."""
        if self.is_robust:
            xp, reach = s.__array_namespace__(), 0.0 if delta is None else delta
            y = xp.clip(y, xp.minimum(s, old) - reach, xp.maximum(s, old) + reach)
        return self.value(s, y, delta) - self.value(old, y, delta)

    def cost(self, theta: Array, X: Array, y: Array, delta: Delta = None) -> Array:
        """J(θ) = Σ loss(Xθ, y) / m"""
        return self.value(X @ theta, y, delta).sum() / len(y)

    def gradient(self, theta: Array, X: Array, y: Array, delta: Delta = None) -> Array:
        """∇J = Xᵀ grad(Xθ, y) / m"""
        return (self.grad(X @ theta, y, delta).T @ X).T / len(y)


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


def _huber(s: Array, y: Array, delta: Scalar) -> Array:
    """r²/2 while |r| ≤ δ, and δ(|r| − δ/2) beyond, for r = s − y"""
    clipped = (s - y).clip(-delta, delta)
    return clipped * (s - y - clipped / 2)


def _logistic(s: Array, y: Array, _delta: Delta) -> Array:
    """−y·log σ(s) − (1 − y)·log(1 − σ(s)) = max(s, 0) − ys + log(1 + e^−|s|), for y of 0 or 1"""
    size = magnitude(s)
    return (s + size) / 2 - y * s + _log1p(_exp(-size))


def _log1p(u: Array) -> Array:
    """log(1 + u) for u from 0 to 1. XLA takes float64 logarithms one at a time, which is most of
    a step's work; the series 2(z + z³/3 + z⁵/5 + …), for z = u/(2 + u), is as exact."""
    if u.__array_namespace__() is np:
        return np.log1p(u)
    z = u / (2 + u)
    return 2 * z * reduce(lambda rest, odd: 1 / odd + z * z * rest, range(31, 0, -2), 0 * z)


def _logistic_grad(s: Array, y: Array, _delta: Delta) -> Array:
    """σ(s) − y, as −σ(−s) where y is 1: subtracting would round a sure row's slope to zero"""
    side = 1 - 2 * y
    return side * sigmoid(side * s)


def _exp(s: Array) -> Array:
    return s.__array_namespace__().exp(s)


def _poisson(s: Array, y: Array, _delta: Delta) -> Array:
    """Half the deviance, μ − y − y·log(μ/y) for μ = eˢ, in a form that large counts leave exact"""
    xp = s.__array_namespace__()
    log_ratio = s - xp.log(xp.where(y > 0, y, 1))
    excess = xp.expm1(log_ratio) - log_ratio
    return xp.where(y > 0, y * excess, xp.exp(s))


def softmax(s: Array) -> Array:
    """pₖ = exp(sₖ) / Σ exp(s), from scores that are lowered until none can overflow"""
    weights = _exp(s - s.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _is_own_class(s: Array, y: Array) -> Array:
    return y[..., None] == np.arange(s.shape[-1])[(None,) * y.ndim]


def _cross_entropy(s: Array, y: Array, _delta: Delta) -> Array:
    """−log p_y = log Σ exp(s) − s_y"""
    xp, lowered = s.__array_namespace__(), s - s.max(axis=-1, keepdims=True)
    own = xp.where(_is_own_class(s, y), lowered, 0).sum(axis=-1)
    return xp.log(_exp(lowered).sum(axis=-1)) - own


def _softmax_curvature(s: Array, _y: Array, _delta: Delta) -> Array:
    """diag(p) − ppᵀ"""
    p = softmax(s)
    return p[..., None] * (np.eye(s.shape[-1])[(None,) * (s.ndim - 1)] - p[..., None, :])


LOSSES = {
    "squared": Loss(
        "Half the squared error: least squares, which predicts the mean.",
        lambda s, y, _: (s - y) ** 2 / 2,
        lambda s, y, _: s - y,
        lambda s, *_: 1 + 0 * s,
        solver="least squares",
        formula="(s - y) ** 2 / 2",
    ),
    "absolute": Loss(
        "The size of the error, which predicts the median.",
        lambda s, y, _: magnitude(s - y),
        lambda s, y, _: sign(s - y),
        lambda s, *_: 0 * s,
        solver="interior point",
        formula="(s - y) * jnp.sign(s - y)",
        # It has none; this is that of the parabola that touches it at the start.
        usual_curvature=lambda s, y: 1 / (abs(s - y).mean() or 1.0),
        is_robust=True,
    ),
    "huber": Loss(
        "Squared for errors up to δ and straight beyond, so that outliers pull less.",
        _huber,
        lambda s, y, delta: (s - y).clip(-delta, delta),
        lambda s, y, delta: 1.0 * (magnitude(s - y) <= delta),
        is_robust=True,
        has_delta=True,
        to_next_piece=lambda s, y, delta: magnitude(magnitude(s - y) - delta),
        formula="optax.huber_loss(s, y, delta=delta)",
    ),
    "logistic": Loss(
        "For a target with two values. It predicts a probability.",
        _logistic,
        _logistic_grad,
        lambda s, *_: (p := sigmoid(-magnitude(s))) * (1 - p),
        link=Link(lambda p: np.log(p / (1 - p)), sigmoid),
        mean_scores={"accuracy": lambda s, y, _: (s > 0) == y, "log_loss": _logistic},
        usual_curvature=lambda s, y: 1 / 4,
        classifies=True,
        formula="optax.sigmoid_binary_cross_entropy(s, y)",
        escape=Escape(lambda y: 2 * y - 1, SEPARABLE),
    ),
    "softmax": Loss(
        "For a target with any number of classes. It predicts the probability of each.",
        _cross_entropy,
        lambda s, y, _: softmax(s) - _is_own_class(s, y),
        _softmax_curvature,
        link=Link(np.log, softmax),
        mean_scores={
            "accuracy": lambda s, y, _: s.argmax(axis=-1) == y,
            "log_loss": _cross_entropy,
        },
        classifies=True,
        has_score_per_class=True,
        formula="optax.softmax_cross_entropy_with_integer_labels(s, y.astype(int))",
    ),
    "poisson": Loss(
        "For counts. It predicts their mean, as the exponential of the score.",
        _poisson,
        lambda s, y, _: _exp(s) - y,
        lambda s, *_: _exp(s),
        link=Link(np.log, _exp),
        total_scores={"deviance": lambda s, y, _: 2 * _poisson(s, y, _)},
        usual_curvature=lambda s, y: max(y.mean(), 1.0),
        formula="jnp.exp(s) - y - y * s + jax.scipy.special.xlogy(y, y)",
        domain=Domain(lambda y: y >= 0, "at least 0"),
        escape=Escape(lambda y: -1.0 * (y == 0), "Some rows with a count of 0 are separable"),
        note="Coefficients are on the log scale: a step of 1 in a feature multiplies the "
        "predicted mean by e to the power of its coefficient.",
    ),
}
