"""A regression's cost, and its height above the minimum, as functions of (θ, data)."""

from dataclasses import dataclass
from typing import NamedTuple

from descentlab.maths import linear
from descentlab.problems.problem import Data
from descentlab.support.types import Array


class Constants(NamedTuple):
    #: The penalty on each parameter: zero for the intercept.
    ridge: Array
    #: θ*, and Xθ*
    optimum: Array
    fitted: Array


@dataclass(frozen=True)
class Costs:
    has_ridge: bool

    def cost(self, theta: Array, data: Data) -> Array:
        return linear.cost(theta, *data.rows) + self._ridge(theta, data)

    def excess(self, theta: Array, data: Data) -> Array:
        """J − J* = ‖Xθ − Xθ*‖²/2m, which keeps the digits that subtracting two costs would lose."""
        fixed = data.fixed
        return linear.cost(theta, data.rows[0], fixed.fitted) + self._ridge(
            theta - fixed.optimum, data
        )

    def _ridge(self, theta: Array, data: Data) -> Array:
        return (data.fixed.ridge * theta**2).sum() / 2 if self.has_ridge else 0.0
