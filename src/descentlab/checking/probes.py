"""The points at which gradients are compared, and the true gradient there."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np

from descentlab.checking.finding import TOLERANCE
from descentlab.maths import linear
from descentlab.support.types import Floats

MAX_ROWS, MAX_FEATURES = 41, 5


class Probe(NamedTuple):
    #: With the column of ones first, so that θ's first entry is the intercept.
    X: Floats
    y: Floats
    theta: Floats

    @property
    def errors(self) -> Floats:
        return self.X @ self.theta - self.y

    @property
    def terms(self) -> Floats:
        """The size of what each component of the gradient sums, to which rounding is relative."""
        return (
            np.abs(self.X).T @ (np.abs(self.X) @ np.abs(self.theta) + np.abs(self.y)) / len(self.y)
        )


@cache
def probes(features: tuple[int, int], is_gentle: bool = False) -> list[Probe]:
    """Random points on uncentred data: errors of one sign, of the other, of both, large and small.

    There are two shapes, never square. Gentle ones suit any cost: small scores, and y of 0 or 1.
    """
    rng = np.random.default_rng(0)
    made = []
    for rows, columns in zip((7, 11 if is_gentle else MAX_ROWS), features, strict=True):
        for size, centre, offset in [
            (1, 2, -9),
            (1, -2, 9),
            (1, 1, 0),
            (30, 1, 40),
            (0.05, 3, 0.1),
        ]:
            X = np.column_stack([np.ones(rows), size * rng.normal(centre, 1, (rows, columns))])
            theta = rng.uniform(0.5, 2, columns + 1) * rng.choice([-1, 1], columns + 1)
            y = X @ theta + size * rng.normal(0, 3, rows) + offset
            if is_gentle:
                theta, y = theta / np.abs(X).max() / columns, rng.permutation(np.arange(rows) % 2.0)
            made.append(Probe(X, y, theta))
    return made


def smallest(features: int) -> Probe:
    """Small whole numbers, for an example that can be followed by hand."""
    rows = 4 if features == 2 else 2 if features > 2 else 3
    X = np.array([[1, 1, 3, 2], [1, 2, 1, 5], [1, 4, 2, 1], [1, 3, 5, 4]], float)
    theta = np.array([1.0, 2, -1, 3])
    return Probe(X[:rows, : features + 1], np.array([1.0, 0, 1, 0])[:rows], theta[: features + 1])


#: (the gradient, how far from it a right answer may be)
Truth = tuple[Floats, Floats]


@cache
def _gradient_of_j() -> Callable[..., Any]:
    return jax.jit(jax.grad(linear.cost))


def of_j(probe: Probe) -> Truth:
    # Padded with zeros, which add nothing to J's sum, every probe shares one compiled program.
    (rows, width), X = probe.X.shape, np.zeros((MAX_ROWS, MAX_FEATURES + 1))
    X[:rows, :width] = probe.X
    theta, y = np.pad(probe.theta, (0, X.shape[1] - width)), np.pad(probe.y, (0, MAX_ROWS - rows))
    slopes = np.asarray(_gradient_of_j()(theta, X, y))[:width] * MAX_ROWS / rows
    return slopes, TOLERANCE * probe.terms


def value_or_nan(cost: Callable[..., Any], *arguments: Any) -> float:
    """Outside a cost's domain NumPy gives NaN, but `math` raises."""
    try:
        return float(np.sum(cost(*arguments)))
    except (ValueError, ArithmeticError, TypeError):
        return np.nan


class Differentiator:
    """Differentiates `cost(vector, *others)`, and remembers how."""

    def __init__(self, cost: Callable[..., Any]) -> None:
        self._cost = cost
        self._traced: Callable[..., Any] | None = jax.jit(jax.grad(lambda *all_: cost(*all_).sum()))

    @property
    def method(self) -> str:
        return "jax.grad" if self._traced else "finite differences (JAX cannot trace the cost)"

    def __call__(self, point: Floats, *others: Any) -> Truth:
        """The gradient, and a bound on its own error."""
        if self._traced:
            try:
                return np.asarray(self._traced(point, *others)), np.zeros(len(point))
            except Exception:  # a user's cost can fail under tracing in any way at all
                self._traced = None

        def value(index: int, step: float) -> float:
            moved = point.copy()
            moved[index] += step
            return value_or_nan(self._cost, moved, *others)

        slopes, doubts = np.zeros((2, len(point)))
        for index, size in enumerate(np.maximum(np.abs(point), 1e-2)):
            steps = size * 0.25 ** np.arange(10)
            higher, lower = np.array([[value(index, sign * h) for h in steps] for sign in (1, -1)])
            is_float32 = np.array_equal(higher[3:], higher[3:].astype(np.float32))
            rounding = (2e-7 if is_float32 else 4e-16) * (np.abs(higher) + np.abs(lower)) / steps
            # Richardson's extrapolation cancels the leading error. Too long a step meets curvature
            # or a kink, and too short a one rounding, so keep where the estimates agree best.
            rough = (higher - lower) / (2 * steps)
            fine = (16 * rough[1:] - rough[:-1]) / 15
            changes = np.abs(np.diff(fine))
            errors = np.nan_to_num(
                3 * np.maximum(changes[1:], changes[:-1]) + rounding[2:-1], nan=np.inf
            )
            slopes[index], doubts[index] = fine[errors.argmin() + 1], errors.min()
        return slopes, doubts
