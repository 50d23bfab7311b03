"""Running an optimiser in the problem's own units.

Optax's methods hold absolute numbers, such as an epsilon of 1e-8 or a first step of 1e-6, that suit
parameters and gradients of about 1. Far from that they would stall, or act as another method.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from descentlab.problems.problem import Scales

#: What a learning rate is measured in. Gradient descent's is 1/curvature; Adam's is a distance,
#: since it divides the gradient's size out; a "ratio" is a share of the parameters' own size; and
#: a "free" optimiser finds its own rate, so that its multiplier stays at 1.
RateUnit = Literal["curvature", "distance", "ratio", "free", "unknown"]
#: The absolute numbers in a method. An epsilon does harm only where gradients are small.
Constants = Literal["none", "epsilon", "steps"]

#: Sizes within this many powers of ten of 1 suit optax's constants as they are.
ORDINARY = 2


class Units(NamedTuple):
    parameter: float = 1.0
    gradient: float = 1.0

    @classmethod
    def suited(cls, scales: Scales, constants: Constants) -> "Units":
        sizes = scales.distance, scales.distance * scales.curvature
        parameter, gradient = np.log10(sizes).clip(-140, 140).round().astype(int)
        if constants == "epsilon" and gradient < -ORDINARY:
            return cls(1.0, float(f"1e{gradient}"))
        if constants == "steps" and max(abs(parameter), abs(gradient)) > ORDINARY:
            return cls(float(f"1e{parameter}"), float(f"1e{gradient}"))
        return cls()

    @classmethod
    def of(cls, given: Sequence[float] = ()) -> "Units":
        """The powers of two nearest to a `units` setting: scaling by those rounds nothing, which
        a line search at the optimum would notice."""
        return cls(*(2.0 ** round(np.log2(unit)) for unit in given))

    def of_cost(self) -> float:
        return self.parameter * self.gradient

    def of_rate(self, unit: RateUnit) -> float:
        if unit in ("ratio", "free"):
            return 1.0
        return self.parameter if unit == "distance" else self.parameter / self.gradient

    def measure(self, scales: Scales) -> Scales:
        return Scales(
            scales.curvature * self.parameter / self.gradient, scales.distance / self.parameter
        )


def in_units(optimizer: Any, parameter: float, gradient: float) -> Any:
    """`optimizer`, seeing the parameters and the gradient in these units."""
    import optax

    scale, cost = optax.tree.scale, parameter * gradient
    convert = {
        "value": lambda value: value / cost,
        "grad": lambda grad: scale(1 / gradient, grad),
        "value_fn": lambda fn: lambda params: fn(scale(parameter, params)) / cost,
        "obj_fn": lambda fn: lambda params: fn(scale(parameter, params)) / cost,
        "grad_fn": lambda fn: lambda p, index: scale(1 / gradient, fn(scale(parameter, p), index)),
    }

    def update(grads: Any, state: Any, params: Any, **extras: Any) -> Any:
        extras = {name: convert[name](value) for name, value in extras.items()}
        updates, state = optimizer.update(
            scale(1 / gradient, grads), state, scale(1 / parameter, params), **extras
        )
        return scale(parameter, updates), state

    return optax.GradientTransformationExtraArgs(
        lambda params: optimizer.init(scale(1 / parameter, params)), update
    )
