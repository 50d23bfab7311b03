"""Naming the mistake in a gradient of the linear model.

A mistake is named only if its formula gives the function's own answers at every probe.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from descentlab.checking import factors
from descentlab.checking.conventions import CallConvention
from descentlab.checking.factors import SLIPS, USUAL, Multiplier, RatioTest, common_factor
from descentlab.checking.finding import TOLERANCE, CallError
from descentlab.checking.probes import Probe
from descentlab.support.types import Floats

Named = tuple[str, str]
Formula = Callable[[Probe], Floats]

PARTS = {"The intercept's derivative": slice(1), "The weights' derivative": slice(1, None)}

#: What is found inside the sum where x belongs (or, for the intercept, 1).
_MULTIPLIERS: dict[str, Formula] = {
    "the weight itself": lambda p: p.theta + 0 * p.X,
    "the slope": lambda p: p.theta[1] + 0 * p.X,
    "the intercept": lambda p: p.theta[0] + 0 * p.X,
    "1": lambda p: np.ones_like(p.X),
    "y": lambda p: p.y[:, None] + 0 * p.X,
    "ŷ": lambda p: (p.X @ p.theta)[:, None] + 0 * p.X,
    "the error again": lambda p: p.errors[:, None] + 0 * p.X,
    "x²": lambda p: p.X**2,
    "w·x": lambda p: p.X * p.theta,
    "the first feature": lambda p: p.X[:, 1:2] + 0 * p.X,
    "the last feature": lambda p: p.X[:, -1:] + 0 * p.X,
    "the mean of x": lambda p: p.X.mean(axis=0) + 0 * p.X,
}


def _formulas() -> Iterator[tuple[str, str, Formula]]:
    yield (
        "intercept-left-out",
        "leaves the intercept out of the prediction, so its error is w·x − y",
        lambda p: p.X.T @ (p.errors - p.theta[0]) / len(p.y),
    )
    crossed = "subtracts every y from every ŷ: a column minus a flat vector broadcasts to m × m"
    yield "broadcast", crossed, lambda p: p.X.T @ (p.X @ p.theta - p.y.mean()) / len(p.y)
    yield "broadcast", crossed, lambda p: p.X.T @ ((p.X @ p.theta).mean() - p.y) / len(p.y)
    for name, multiplier in _MULTIPLIERS.items():
        yield (
            "wrong-factor",
            f"multiplies each error by {name} inside the sum, where x belongs (1 for "
            "the intercept)",
            lambda p, multiplier=multiplier: p.errors @ multiplier(p) / len(p.y),  # type: ignore[misc]
        )
    yield "absolute-error", "drops each error's sign", lambda p: np.abs(p.errors) @ p.X / len(p.y)
    yield "squared-error", "squares each error", lambda p: p.errors**2 @ p.X / len(p.y)
    yield "target-left-out", "never subtracts y", lambda p: (p.errors + p.y) @ p.X / len(p.y)


def is_swapped(
    convention: CallConvention, probes: Sequence[Probe], truths: Sequence[tuple[Floats, Floats]]
) -> bool:
    for probe, (expected, allowed) in zip(probes, truths, strict=True):
        got = convention.reversed_gradient(probe)
        if got is None or not RatioTest(got, expected, allowed).agrees().all():
            return False
    return True


def by_a_factor(comparisons: Sequence[RatioTest], is_against_j: bool) -> Named | None:
    if factor := common_factor(comparisons, USUAL + SLIPS) or factors.any_constant(comparisons):
        owner = factors.COSTS.get(factor._replace(constant=abs(factor.constant)))
        belongs = ""
        if is_against_j and owner and factor != Multiplier(-1):
            sign = "minus " if factor.constant < 0 else ""
            belongs = f" It is {sign}the gradient of {owner}, not of J."
        return factor.mistake or "unknown", factors.scale_message(factor) + belongs
    found = {
        subject: common_factor([c.part(part) for c in comparisons])
        for subject, part in PARTS.items()
    }
    wrong = [(subject, factor) for subject, factor in found.items() if factor and factor.mistake]
    if None in found.values() or len({factor.mistake for _, factor in wrong}) != 1:
        return None
    return wrong[0][1].mistake or "", " ".join(factors.scale_message(f, s) for s, f in wrong)


def by_a_formula(
    convention: CallConvention, probes: Sequence[Probe], comparisons: Sequence[RatioTest]
) -> Named | None:
    """Each part of the gradient must be right, up to a usual factor, or have the same mistake."""
    parts = dict(list(PARTS.items())[convention.compared])
    wrong = {
        s: part
        for s, part in parts.items()
        if not common_factor([c.part(part) for c in comparisons])
    }
    if not wrong:
        return None
    subject = "The gradient" if len(wrong) == len(parts) else next(iter(wrong))

    def explains(formula: Formula, part: slice) -> bool:
        guesses = [(formula(probe), probe, c) for probe, c in zip(probes, comparisons, strict=True)]
        against = [
            RatioTest(c.got, guess, TOLERANCE * (probe.terms + np.abs(guess)), c.rows).part(part)
            for guess, probe, c in guesses
        ]
        return common_factor(against) is not None

    for mistake, what, formula in _formulas():
        if all(explains(formula, part) for part in wrong.values()):
            return mistake, f"{subject} {what}."
    if list(wrong.values()) == [slice(1)] and not any(c.got[0] for c in comparisons):
        return (
            "intercept-left-out",
            "The intercept's derivative is always 0: it is never worked out.",
        )
    return _by_rows(convention, probes[0], subject, list(wrong.values()))


def _by_rows(
    convention: CallConvention, probe: Probe, subject: str, parts: list[slice]
) -> Named | None:
    """Finds the rows whose targets make no difference, and sees if leaving them out explains it."""
    rows, got = len(probe.y), convention.gradient(probe)
    try:
        moved = np.array(
            [convention.gradient(probe._replace(y=probe.y + 5 * one)) for one in np.eye(rows)]
        )
    except CallError:
        return None
    counted = set()
    for part in parts:
        is_used = (moved[:, part] != got[part]).any(axis=1)
        if is_used.all() or not is_used.any():
            return None
        partial = (probe.errors * is_used) @ probe.X / rows
        among = USUAL + [Multiplier(f.constant * rows / is_used.sum()) for f in USUAL] + SLIPS
        if not common_factor(
            [RatioTest(got, partial, TOLERANCE * probe.terms, rows).part(part)], among
        ):
            return None
        counted.add(tuple(np.flatnonzero(is_used)))
    if counted == {(rows - 1,)}:
        return (
            "last-row-only",
            f"{subject} comes from the last row alone: look for = where += belongs, or a "
            "line that has slipped out of the loop.",
        )
    skipped = sorted(set(range(rows)) - set.intersection(*map(set, counted)))
    return "rows-skipped", (
        f"{subject} leaves rows out: of {rows}, it never uses {', '.join(map(str, skipped))} "
        "(counting from 0). Check the loop's range, and that return comes after the loop."
    )


def is_crossed(output: Any, probe: Probe) -> bool:
    """Whether a misshapen output came from an m × m matrix of every ŷ minus every y."""
    errors = (probe.X @ probe.theta)[:, None] - probe.y
    guesses = [
        e for both in (errors, errors.T) for e in (probe.X.T @ both, probe.X[:, 1:].T @ both)
    ]
    for part in output if isinstance(output, tuple | list) else [output]:
        for guess in guesses:
            if hasattr(part, "shape") and np.squeeze(part).shape == np.squeeze(guess).shape:
                allowed = np.full(guess.size, 1e-4 * np.abs(guess).max())
                if factors.any_constant([RatioTest(np.ravel(part), guess.ravel(), allowed)]):
                    return True
    return False
