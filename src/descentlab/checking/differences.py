"""The gradient of a user's cost: by JAX where it can be traced, and else by finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from descentlab.checking.finding import CallError
from descentlab.support.types import Floats

#: (the gradient, how far from it a right answer may be)
Truth = tuple[Floats, Floats]


def value_or_nan(cost: Callable[..., Any], *arguments: Any) -> float:
    """Outside a cost's domain NumPy gives NaN, but `math` raises."""
    try:
        return float(np.sum(cost(*arguments)))
    except (ValueError, ArithmeticError, TypeError, CallError):
        return np.nan


class Differentiator:
    """Differentiates `cost(vector, *others)`, and remembers how."""

    def __init__(self, cost: Callable[..., Any], by_jax: bool = True) -> None:
        self._cost = cost
        self._traced: Callable[..., Any] | None = None
        if by_jax:
            import jax

            self._traced = jax.jit(jax.grad(lambda *all_: cost(*all_).sum()))

    @property
    def method(self) -> str:
        return "jax.grad" if self._traced else "finite differences"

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
