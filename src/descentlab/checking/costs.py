"""A user's own cost as what a gradient is compared with, and which usual cost it is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from descentlab.checking.conventions import Convention
from descentlab.checking.differences import Differentiator, Truth
from descentlab.checking.factors import COSTS, ONE, USUAL, Multiplier
from descentlab.checking.formulas import RIDGES, Formula, Penalty
from descentlab.checking.names import assignments
from descentlab.checking.probes import Probe
from descentlab.checking.subject import Subject
from descentlab.support.types import Floats
from descentlab.support.words import significant

#: A cost is a usual one within this share, which leaves room for a small number inside a log.
ALIKE = 2e-4
#: Only so many of the ways to give out its roles are tried.
MAX_READINGS = 4


def multiple_of(
    got: Floats, unit: Floats, rows: Floats, slack: Floats | float = 0.0
) -> Multiplier | None:
    """The constant, times a power of the rows, that turns `unit` into `got`."""
    if not (unit.any() and got.any()):
        return None
    fits = []
    for power in (0, 1, -1, 2, -2):
        scaled = unit * rows**power
        weights = 1 / (np.abs(scaled) + np.abs(scaled).mean()) ** 2
        constant = float((weights * got) @ scaled / (weights @ scaled**2))
        fits.append((float(np.abs(got - constant * scaled).sum()), abs(power), constant, power))
    *_, constant, power = min(fits)
    for rounded in (significant(constant, digits) for digits in (2, 4, 8)):
        errors = np.abs(got - rounded * unit * rows**power)
        if rounded and (errors <= ALIKE * np.abs(got) + slack).all():
            return Multiplier(rounded, power)
    return None


class OwnCost:
    """Calling it gives its gradient, so that it can be a formula's term."""

    def __init__(
        self,
        value: Callable[[Probe], Any],
        probes: list[Probe],
        is_penalised: bool,
        is_returned: bool = False,
        by_jax: bool = False,
    ) -> None:
        """Raises what `value` does, or ValueError, unless it is one finite number at each probe."""
        self._value, self._probes, self.is_penalised = value, probes, is_penalised
        self._plain, self._penalised = (
            np.array([np.asarray(value(p), float).reshape(()) for p in own])
            for own in ([p.unpenalised for p in probes], probes if is_penalised else [])
        )
        if not (np.isfinite(self._plain).all() and np.isfinite(self._penalised).all()):
            raise ValueError("it is not finite")
        self._by_jax = by_jax
        #: Whether the function under test gives it, beside its gradient.
        self.is_returned, self._known = is_returned, dict[Probe, Truth]()

    @cached_property
    def _differentiate(self) -> Differentiator:
        def value(theta: Any, X: Any, y: Any, penalty: Any) -> Any:
            theta = theta.reshape(-1, *self._probes[0].theta.shape[1:])
            return self._value(replace(self._probes[0], theta=theta, X=X, y=y, penalty=penalty))

        return Differentiator(value, self._by_jax)

    @property
    def key(self) -> tuple[bytes]:
        return (self._plain.astype(np.float32).tobytes(),)

    @property
    def method(self) -> str:
        return self._differentiate.method

    def _truth(self, probe: Probe) -> Truth:
        if probe not in self._known:
            found = self._differentiate(probe.theta.ravel(), probe.X, probe.y, probe.penalty)
            self._known[probe] = (
                found[0].reshape(probe.theta.shape),
                found[1].reshape(probe.theta.shape),
            )
        return self._known[probe]

    def __call__(self, probe: Probe) -> Floats:
        return self._truth(probe)[0]

    def doubt(self, probe: Probe) -> Floats:
        """How far finite differences may be out."""
        return self._truth(probe)[1] * probe.steps

    @cached_property
    def _rows(self) -> Floats:
        return np.array([len(probe.y) for probe in self._probes], float)

    @cached_property
    def factor(self) -> Multiplier | None:
        """How many times the model's own cost it is, leaving out the penalty."""
        usual = np.array([p.model.mean_loss(p.scores, p.y) for p in self._probes])
        return multiple_of(self._plain, usual, self._rows)

    @cached_property
    def penalty(self) -> Penalty | None:
        for on_intercept in (False, True) if self.is_penalised else ():
            unit = np.array([Penalty(ONE, on_intercept).cost(probe) for probe in self._probes])
            slack = 1e-6 * np.abs(self._plain)
            if factor := multiple_of(self._penalised - self._plain, unit, self._rows, slack):
                return Penalty(factor, on_intercept)
        return None

    @property
    def formula(self) -> Formula | None:
        """Its gradient in closed form, if it is a usual cost."""
        if self.factor is None or (self.is_penalised and self.penalty is None):
            return None
        return Formula(factors=(self.factor, self.factor), penalty=self.penalty)

    def notes(self) -> tuple[str, ...]:
        model, factor, penalty = self._probes[0].model, self.factor, self.penalty
        if factor is None:
            return (
                "Your cost is not J = Σ(ŷ − y)²/2m, nor that of logistic or softmax regression. If "
                "it is meant to be, check it.",
            )
        known = f": it is {COSTS[factor]}" if model.loss == "squared" and factor in COSTS else ""
        notes = [
            f"Your cost agrees with {model.cost}."
            if factor == ONE
            else f"Your cost is {factor} times {model.cost}{known}."
        ]
        if penalty and penalty.on_intercept:
            notes.append("It penalises the intercept too, which a ridge usually leaves alone.")
        elif penalty in RIDGES:
            notes.append(f"Its penalty is {RIDGES[penalty]}.")
        elif penalty and factor in USUAL:
            halved = Multiplier(0.5).times(penalty.factor)
            notes.append(f"Its penalty is ({halved})·λ·‖w‖², which is no usual ridge: check it.")
        return tuple(notes)


def own_cost(cost: Subject, like: Convention, by_jax: bool) -> OwnCost | None:
    """The user's cost, if it takes its arguments as the function is getting them."""
    options = [
        own
        for own in assignments(cost)
        if ("w" in own.values()) == ("w" in like.slots) and "rate" not in own.values()
    ]
    # Where its names leave doubt, they mean what the function's do.
    options.sort(
        key=lambda own: sum(like.roles.get(slot, role) != role for slot, role in own.items())
    )
    found = []
    for roles in options[:MAX_READINGS]:
        unset = () if like.penalty else ("penalty", "inverse")
        given = {
            slot: role for slot, role in roles.items() if slot.is_required or role not in unset
        }
        own = replace(like, subject=cost, roles=given)

        def value(probe: Probe, own: Convention = own) -> Any:
            # A cost may write to its arguments.
            probe = replace(probe, X=probe.X + 0, y=probe.y + 0, theta=probe.theta + 0)
            return cost.invoke(own.arguments(probe)).output

        with suppress(Exception):  # it is not for this convention
            found.append(OwnCost(value, like.probes, bool(own.penalty), by_jax=by_jax))
    return next((own for own in found if own.factor), found[0] if found else None)
