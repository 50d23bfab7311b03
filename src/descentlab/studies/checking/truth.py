"""The true gradient: by `jax.grad` where a cost can be traced, else by finite differences."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np

from descentlab.maths import linear
from descentlab.studies.checking.finding import TOLERANCE
from descentlab.studies.checking.probes import MOST_FEATURES, MOST_ROWS, Probe
from descentlab.support.types import Floats

#: (the gradient, how far from it a right answer may be)
Truth = tuple[Floats, Floats]


@cache
def _gradient_of_j() -> Callable[..., Any]:
    return jax.jit(jax.grad(linear.cost))


def of_j(probe: Probe) -> Truth:
    # Padded with zeros, which add nothing to J's sum, every probe shares one compiled program.
    (rows, width), X = probe.X.shape, np.zeros((MOST_ROWS, MOST_FEATURES + 1))
    X[:rows, :width] = probe.X
    theta, y = np.pad(probe.theta, (0, X.shape[1] - width)), np.pad(probe.y, (0, MOST_ROWS - rows))
    slopes = np.asarray(_gradient_of_j()(theta, X, y))[:width] * MOST_ROWS / rows
    return slopes, TOLERANCE * probe.terms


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

        def central(index: int, step: float) -> float:
            move = np.zeros(len(point))
            move[index] = step
            higher, lower = (np.sum(self._cost(point + sign * move, *others)) for sign in (1, -1))
            return float(higher - lower) / (2 * step)

        slopes, doubts = np.zeros((2, len(point)))
        for index, size in enumerate(np.maximum(np.abs(point), 1e-2)):
            # Richardson's extrapolation cancels the leading error. Too long a step meets curvature
            # or a kink, and too short a one rounding, so keep where the estimates agree best.
            rough = np.array([central(index, step) for step in size * 0.25 ** np.arange(10)])
            fine = (16 * rough[1:] - rough[:-1]) / 15
            changes = np.nan_to_num(np.abs(np.diff(fine)), nan=np.inf)
            spread = np.maximum(changes[1:], changes[:-1])
            best = int(np.where(fine[1:-1] == 0, spread + 1e-300, spread).argmin())
            slopes[index], doubts[index] = fine[best + 1], 3 * spread[best]
        return slopes, doubts
