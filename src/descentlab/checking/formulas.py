"""A gradient, or a descent, as a formula with parts that a mistake can replace."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from descentlab.checking.factors import ONE, Multiplier
from descentlab.checking.probes import Probe
from descentlab.support.types import Floats

#: What a function does: it gives the gradient, takes one step, or takes many.
type Form = Literal["gradient", "step", "loop"]
#: probe → something shaped like θ
type Term = Callable[[Probe], Floats]
#: (the gradient, the probe to start from, the steps) → the last θ
type Descent = Callable[[Term, Probe, int], Floats]


def mean_gradient(probe: Probe) -> Floats:
    return probe.X.T @ probe.errors / len(probe.y)


def descend(gradient: Term, probe: Probe, steps: int) -> Floats:
    for _ in range(steps):
        probe = probe.at(probe.theta - probe.rate * gradient(probe))
    return probe.theta


class Penalty(NamedTuple):
    """factor · λ · shape(w), on the weights and perhaps the intercept."""

    factor: Multiplier
    on_intercept: bool = False
    shape: Callable[[Floats], Floats] = np.positive
    #: For one that is written into the function: λ itself.
    fixed: float | None = None

    def gradient(self, probe: Probe) -> Floats:
        size = self.factor.at(len(probe.y)) * (self.fixed or probe.penalty)
        return size * self.shape(probe.theta) * (1 if self.on_intercept else probe.is_weight)

    def cost(self, probe: Probe) -> float:
        return float((self.gradient(probe) * probe.theta).sum() / 2)

    def __str__(self) -> str:
        return f"({self.factor})·λ·{'θ' if self.on_intercept else 'w'}".replace("(1)·", "")


#: The usual spellings of a ridge, each with its term in the cost.
RIDGES = {
    Penalty(Multiplier(1, -1)): "λ/2m·‖w‖²",
    Penalty(ONE): "λ/2·‖w‖²",
    Penalty(Multiplier(2)): "λ·‖w‖²",
    Penalty(Multiplier(2, -1)): "λ/m·‖w‖²",
}
LASSOS = {
    Penalty(ONE, shape=np.sign): "λ·‖w‖₁",
    Penalty(Multiplier(1, -1), shape=np.sign): "λ/m·‖w‖₁",
}


@lru_cache(maxsize=4096)
def _kept(term: Term, probe: Probe) -> Floats:
    return term(probe)


@dataclass(frozen=True)
class Formula:
    #: The part of the gradient that comes from the rows, and its factor: each for the intercept,
    #: and then for the weights.
    terms: tuple[Term, Term] = (mean_gradient, mean_gradient)
    factors: tuple[Multiplier, Multiplier] = (ONE, ONE)
    penalty: Penalty | None = None
    descent: Descent = descend

    def gradient(self, probe: Probe) -> Floats:
        intercept, weights = (
            _kept(term, probe) * factor.at(len(probe.y))
            for term, factor in zip(self.terms, self.factors, strict=True)
        )
        own = np.where(probe.is_weight, weights, intercept)
        return own + self.penalty.gradient(probe) if self.penalty else own

    @np.errstate(all="ignore")
    def answer(self, probe: Probe, form: Form) -> Floats:
        """The gradient; or how far the steps move θ downhill over the rate, which is much alike."""
        if form == "gradient":
            return self.gradient(probe)
        moved = self.descent(self.gradient, probe, probe.steps if form == "loop" else 1)
        return (probe.theta - moved) / probe.rate
