"""Checking a function of (X, y, parameters), against J or against the user's own cost."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from descentlab.checking import factors, mistakes, names
from descentlab.checking.calling import Function, invoked, parameters
from descentlab.checking.conventions import ArgumentLayout, CallConvention, layouts
from descentlab.checking.factors import RatioTest, common_factor
from descentlab.checking.finding import TOLERANCE, CallError, Example, Finding, shown
from descentlab.checking.names import returned_orders
from descentlab.checking.probes import Differentiator, Probe, Truth, of_j, probes, smallest
from descentlab.maths import linear
from descentlab.support.options import option

EXPECTED = "Expected: ∂J/∂w = Σ(ŷ − y)·x / m and ∂J/∂b = Σ(ŷ − y) / m, which is Xᵀ(Xθ − y)/m."

#: What a penalty is set to when a cost takes one. At 0, a wrong penalty term would not show.
SETTING = 0.7


@dataclass(frozen=True)
class Reference:
    """What a gradient is compared with."""

    truth: Callable[[Probe], Truth]
    name: Callable[[], str]
    #: How many times J it is; None for a cost of another kind.
    factor: factors.Multiplier | None
    notes: tuple[str, ...] = ()
    is_j: bool = False


J = Reference(of_j, lambda: "jax.grad of J = Σ(ŷ − y)²/2m", factors.ONE, is_j=True)


def role_options(function: Function, partner: Function | None) -> list[dict[str, str]]:
    """Roles for the arguments that need a value, and for any penalty that `partner` takes too."""
    required = [parameter.name for parameter in parameters(function)]
    shared = inspect.signature(partner).parameters if partner else ()
    optional = [
        name
        for name in inspect.signature(function).parameters
        if name in shared and name not in required and "setting" in (names.roles_of(name) or ())
    ]
    return [roles | dict.fromkeys(optional, "setting") for roles in names.assignments(required)]


def check(function: Function, cost: Function | None, columns: bool) -> Finding | None:
    """None if the function, or the cost, cannot be read as one of a linear model."""
    standards: dict[tuple[ArgumentLayout, bool], Reference | None] = {}

    def standard_for(convention: CallConvention) -> Reference | None:
        key = convention.layout, convention.columns
        if cost and key not in standards:
            standards[key] = _own_standard(cost, convention)
        return standards[key] if cost else J

    finding = _best(function, cost, columns, standard_for)
    if finding and finding.mistake not in (None, "mutates-input") and not finding.is_only_reshaped:
        other = _best(function, cost, not columns, standard_for)
        if other and other.mistake is None:
            works, fix = (
                ("flat vectors", f"leave out {option('columns', True)}")
                if columns
                else ("column vectors, of shape (m, 1)", f"pass {option('columns', True)}")
            )
            message = (
                f"The gradient is right only if y and the weights are {works}. Otherwise a column "
                "meets a flat vector, and they broadcast or clash. If you mean those "
                f"shapes, {fix}."
            )
            return replace(finding, mistake="broadcast", message=message)
    return finding


def _best(
    function: Function,
    cost: Function | None,
    columns: bool,
    standard_for: Callable[[CallConvention], Reference | None],
) -> Finding | None:
    best = None
    options = [
        (roles, said)
        for roles in role_options(function, cost)
        for said in returned_orders(function, roles)
    ]
    for roles, said in options:
        setting = SETTING if cost else 0.0
        finding = _under_roles(
            partial(CallConvention, function, roles, columns=columns, setting=setting, said=said),
            roles,
            standard_for,
        )
        if finding and (best is None or finding.badness < best.badness):
            best = finding
        if best and best.mistake is None:
            break
    return best


def _under_roles(
    read: Callable[[ArgumentLayout], CallConvention],
    roles: dict[str, str],
    standard_for: Callable[[CallConvention], Reference | None],
) -> Finding | None:
    """The finding for the most demanding layout that the function takes."""
    faults: list[tuple[CallError, CallConvention]] = []
    for tier in layouts(roles):
        findings = []
        for layout in tier:
            convention = read(layout)
            # One number from a function that ran on a matrix is a sum too many, not a lone slope.
            has_summed = layout.packing == "slope" and faults and faults[0][0].mistake == "shape"
            if has_summed or not (standard := standard_for(convention)):
                continue
            points = [
                convention.suited(p) for p in probes(layout.features, standard.factor is None)
            ]
            try:
                findings.append(_compared(convention, points, standard))
            except CallError as fault:
                if finding := _telling(fault, convention, points, standard):
                    findings.append(finding)
                faults.append((fault, convention))
        if findings:
            return min(findings, key=lambda finding: finding.badness)
    if not faults:
        return None
    # A wrong shape says more than an exception, and an exception more the further in it came.
    is_one_feature = roles.get("x") == "X"
    worst, convention = max(
        faults,
        key=lambda f: (f[0].mistake == "shape", f[0].line, f[1].layout.is_flat == is_one_feature),
    )
    return Finding(worst.mistake, worst.message, convention.assumed())


def _telling(
    fault: CallError, convention: CallConvention, points: list[Probe], standard: Reference
) -> Finding | None:
    """A finding, if the fault is the function's own and not that of a layout it was never for."""
    mistake, message = fault.mistake, fault.message
    if mistake == "shape" and _swapped(convention, points, standard):
        mistake, message = "swapped", _SWAPPED
    elif mistake == "shape" and mistakes.is_crossed(fault.output, points[0]):
        mistake = "broadcast"
        message = f"A column minus a flat vector has broadcast to an m × m matrix. {message}"
    elif mistake == "raises" or (
        mistake == "shape"
        and not _takes_the_features(fault.output, convention, points[0], standard)
    ):
        return None
    is_reshaped = mistake == "shape" and _count(fault.output) == len(points[0].theta)
    return Finding(mistake, message, convention.assumed(), is_only_reshaped=is_reshaped)


def _count(output: Any) -> int:
    return sum(map(_count, output)) if isinstance(output, tuple | list) else np.size(output)


def _takes_the_features(
    output: Any, convention: CallConvention, probe: Probe, standard: Reference
) -> bool:
    """Whether a misshapen output shows that the function did use all of this layout's features."""
    expected, allowed = standard.truth(probe)
    if not isinstance(output, tuple | list):
        return np.size(output) >= len(expected)
    intercepts = (
        np.ravel(part)
        for part in output
        if isinstance(part, float) or getattr(part, "size", 0) == 1
    )
    return convention.layout.packing == "apart" and any(
        common_factor([RatioTest(part, expected[:1], allowed[:1], len(probe.y))])
        for part in intercepts
    )


_SWAPPED = (
    "The values are right, but the intercept's derivative and the weights' have changed places. "
    "Return them in the order of the parameters, or under names that say which is which."
)


def _swapped(convention: CallConvention, points: list[Probe], standard: Reference) -> bool:
    try:
        return mistakes.is_swapped(convention, points, [standard.truth(point) for point in points])
    except CallError:
        return False


def _comparison(convention: CallConvention, probe: Probe, standard: Reference) -> RatioTest:
    got, (expected, allowed) = convention.gradient(probe), standard.truth(probe)
    if convention.layout.packing == "slope":
        got[0] = expected[0] = 0
    return RatioTest(got, expected, allowed, len(probe.y))


def _compared(convention: CallConvention, points: list[Probe], standard: Reference) -> Finding:
    comparisons = [_comparison(convention, probe, standard) for probe in points]
    if all(comparison.agrees().all() for comparison in comparisons):
        message = (
            f"The gradient is right: it agrees with {standard.name()} at {len(points)} "
            "random points."
        )
        return Finding(None, message, convention.assumed(), notes=standard.notes)
    named = ("swapped", _SWAPPED) if _swapped(convention, points, standard) else None
    named = named or mistakes.by_a_factor(comparisons, standard.is_j)
    if not named and standard.factor:
        named = mistakes.by_a_formula(convention, points, comparisons)
    mistake, message = named or (
        "unknown",
        "The gradient is wrong, in no way that has a name here.",
    )
    expected = EXPECTED if standard.is_j else f"It was compared with {standard.name()}."
    if standard.factor and not standard.is_j:
        expected += f" That is {standard.factor} times Xᵀ(Xθ − y)/m."
    example = next(_failures(convention, points, comparisons, standard))
    return Finding(mistake, f"{message} {expected}", convention.assumed(), example, standard.notes)


def _failures(
    convention: CallConvention,
    points: list[Probe],
    comparisons: list[RatioTest],
    standard: Reference,
) -> Iterator[Example]:
    """Smallest first."""
    pairs = list(zip(points, comparisons, strict=True))
    tiny = convention.suited(smallest(2 if convention.layout.features[0] > 1 else 1))
    with suppress(CallError):
        pairs.insert(0, (tiny, _comparison(convention, tiny, standard)))
    for probe, comparison in pairs:
        if np.isfinite(comparison.expected).all() and not comparison.agrees().all():
            inputs = {name: shown(value) for name, value in convention.arguments(*probe).items()}
            part = comparison.part(convention.compared)
            components = convention.components(len(probe.theta) - 1)[convention.compared]
            yield Example(inputs, components, part.got, part.expected, part.agrees())


def _own_standard(cost: Function, like: CallConvention) -> Reference | None:
    """The user's cost as the standard, if it takes its arguments in this layout."""
    options = [
        roles
        for roles in role_options(cost, like.function)
        if any(like.layout in tier for tier in layouts(roles))
    ]
    # Where its names leave doubt, they mean what the gradient's do.
    options.sort(key=lambda roles: roles != like.roles)
    readable = []
    for roles in options:
        convention = replace(like, function=cost, roles=roles)

        def value(theta: Any, X: Any, y: Any, convention: CallConvention = convention) -> Any:
            return invoked(cost, convention.arguments(X + 0, y + 0, theta + 0))

        points = [
            convention.suited(probe) for probe in probes(like.layout.features, is_gentle=True)
        ]
        try:
            values = [np.asarray(value(p.theta, p.X, p.y), float).reshape(1) for p in points]
        except Exception:  # it is not for this layout
            continue
        js = [np.array([linear.cost(p.theta, p.X, p.y)]) for p in points]
        against_j = [
            RatioTest(v, j, TOLERANCE * j, len(p.y))
            for v, j, p in zip(values, js, points, strict=True)
        ]
        if np.isfinite(values).all():
            readable.append((common_factor(against_j) or factors.any_constant(against_j), value))
    if not readable:
        return None
    factor, own = next((pair for pair in readable if pair[0]), readable[0])
    differentiate = Differentiator(own)

    def gradient(probe: Probe) -> Truth:
        slopes, doubt = differentiate(probe.theta, probe.X, probe.y)
        size = (
            probe.terms * abs(factor.at(len(probe.y)))
            if factor
            else np.abs(slopes).mean() + np.abs(slopes)
        )
        return slopes.copy(), TOLERANCE * size + doubt

    if factor is None:
        note = (
            "Your cost is not J = Σ(ŷ − y)²/2m, nor a multiple of it. If it is meant to "
            "be, check it."
        )
    elif factor == factors.ONE:
        note = "Your cost agrees with J = Σ(ŷ − y)²/2m."
    else:
        known = f": it is {factors.COSTS[factor]}" if factor in factors.COSTS else ""
        note = f"Your cost is {factor} times J = Σ(ŷ − y)²/2m{known}."
    return Reference(
        gradient, lambda: f"your cost's gradient, by {differentiate.method}", factor, (note,)
    )
