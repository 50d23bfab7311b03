"""Gradients that are right but for a factor: a sign, a constant, or the number of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from descentlab.support.types import Floats


class Multiplier(NamedTuple):
    """constant · m^power, or with `fewer`, constant · m/(m − 1)."""

    constant: float
    power: int = 0
    fewer: bool = False

    def at(self, rows: int) -> float:
        return self.constant * float(rows) ** self.power * (rows / (rows - 1) if self.fewer else 1)

    def times(self, other: "Multiplier") -> "Multiplier":
        constant, power = self.constant * other.constant, self.power + other.power
        return Multiplier(constant, power, self.fewer or other.fewer)

    def __str__(self) -> str:
        number = f"{self.constant:.6g}".replace("-", "−")
        if not (self.power or self.fewer):
            return number
        if self.power < 0:
            return f"{number}/m{'²' * (self.power < -1)}"
        multiple = number.removesuffix("1") if abs(self.constant) == 1 else number
        return f"{multiple}m{'²' * (self.power > 1)}" + "/(m − 1)" * self.fewer

    @property
    def mistake(self) -> str | None:
        if self.constant < 0:
            return "sign"
        if self.fewer or self.power:
            return "not-averaged" if self.power == 1 and self in USUAL else "wrong-average"
        return None if self.constant == 1 else "constant-factor"


ONE = Multiplier(1)
#: The factors that the usual ways of writing a squared error give.
USUAL = [
    Multiplier(sign * size, power) for power in (0, 1) for sign in (1, -1) for size in (1, 2, 0.5)
]
SLIPS = [Multiplier(1, -1), Multiplier(1, fewer=True)]

#: The cost whose gradient is this many times J's.
COSTS = {
    ONE: "J = Σ(ŷ − y)²/2m",
    Multiplier(2): "the mean squared error, Σ(ŷ − y)²/m",
    Multiplier(0.5): "Σ(ŷ − y)²/4m, half of J",
    Multiplier(1, 1): "half the summed squared error, Σ(ŷ − y)²/2",
    Multiplier(2, 1): "the summed squared error, Σ(ŷ − y)²",
}


class RatioTest(NamedTuple):
    """One call's answer beside what it is compared with."""

    got: Floats
    expected: Floats
    allowed: Floats | float
    rows: int = 2

    def agrees(self, factor: Multiplier = ONE) -> np.ndarray:
        scale = factor.at(self.rows)
        return np.abs(self.got - scale * self.expected) <= abs(scale) * self.allowed


def common_factor(
    comparisons: Sequence[RatioTest], among: Sequence[Multiplier] = USUAL
) -> Multiplier | None:
    fits = (f for f in among if all(comparison.agrees(f).all() for comparison in comparisons))
    return next(fits, None)


def any_constant(comparisons: Sequence[RatioTest]) -> Multiplier | None:
    """The one constant, whatever it is, by which every component is off."""
    got, expected = (np.concatenate([c[side] for c in comparisons]) for side in (0, 1))
    constant = float(got @ expected / (expected @ expected)) if expected.any() else 0.0
    return common_factor(comparisons, [Multiplier(constant)]) if constant else None


def scale_message(factor: Multiplier, subject: str = "The gradient") -> str:
    fixes = {
        "sign": "the sign is wrong, so descent would climb. The error is ŷ − y, not y − ŷ",
        "constant-factor": "a constant factor is off",
        "not-averaged": "it sums over the m rows, and never divides by m",
        "wrong-average": "it is divided by something other than m, the number of rows",
    }
    return f"{subject} is {factor} times what it should be: {fixes[factor.mistake or '']}."
