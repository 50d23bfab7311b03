"""The verdict on a function that gave no gradient: is the fault its own, or our guess's?"""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from descentlab.checking.answers import Calls, expected_at
from descentlab.checking.conventions import FLAT, Convention
from descentlab.checking.factors import USUAL, RatioTest, any_constant, common_factor
from descentlab.checking.finding import TOLERANCE, CallError, Finding, Rank, Stop
from descentlab.checking.formulas import Formula
from descentlab.checking.outputs import Part, parts_of
from descentlab.checking.probes import Probe
from descentlab.support.options import option


def _other_shapes() -> str:
    return (
        f"If it takes other shapes, give its cost with {option('cost', ...)}, and in Python an "
        f"example of its arguments with {option('at', ...)}."
    )


def misshapen_finding(error: CallError, calls: Calls, is_known: bool) -> Finding:
    convention = calls.convention
    probe = convention.probes[0].unpenalised
    finding = Finding("wrong", "shape", error.message, Rank.MISSHAPEN, convention.assumed())
    call = calls.at(probe)
    parts = parts_of(convention, call, False)
    if _is_crossed(parts, probe):
        message = f"A column minus a flat vector has broadcast to an m × m matrix. {error.message}"
        return Finding("wrong", "broadcast", message, Rank.NAMED, finding.assumed)
    if convention.form == "gradient" and _holds_the_gradient(
        parts, probe, convention.layout.packing.is_pair
    ):
        return Finding(
            "wrong",
            "shape",
            error.message,
            Rank.PARTLY_RIGHT,
            finding.assumed,
            loss=probe.model.loss,
        )
    is_by_row = bool(parts) and all(len(probe.y) in part.values.shape for part in parts)
    if call.output is None or (is_known and parts and not is_by_row and convention.form != "loop"):
        return finding
    return finding.unchecked(_other_shapes())


def _holds_the_gradient(parts: list[Part], probe: Probe, is_pair: bool) -> bool:
    """Whether the intercept's part is there, or the numbers add up to what a gradient's would."""
    right, rows = expected_at(Formula(), probe, "gradient"), len(probe.y)
    total = sum(part.values.sum() for part in parts)
    # One row's gradient, handed all the rows, adds up to m times theirs.
    factors = [own for own in USUAL if not own.power or all(p.values.size < rows for p in parts)]
    pairs = [(total, right.sum()), (total, right[1:].sum())]
    pairs += [
        (p.values.sum(), right[0].sum())
        for p in parts
        if p.values.size == 1 and is_pair and parts[1:]
    ]
    allowed = TOLERANCE * probe.terms.sum()
    tests = [
        RatioTest(np.array(got), np.array(own), allowed, rows)
        for got, own in pairs
        if abs(own) > 1e3 * allowed
    ]
    return any(common_factor([test], factors) for test in tests)


def _is_crossed(parts: list[Part], probe: Probe) -> bool:
    """Whether a misshapen output came from an m × m matrix of every ŷ minus every y."""
    if probe.model.has_classes:
        return False
    errors = probe.model.predictions(probe.scores)[:, None] - probe.y
    guesses = [X.T @ both for both in (errors, errors.T) for X in (probe.X, probe.X[:, 1:])]
    for part in parts:
        for guess in guesses:
            with suppress(ValueError):
                allowed = np.full(guess.size, 1e-4 * np.abs(guess).max())
                if any_constant(
                    [RatioTest(part.values.reshape(guess.size), guess.ravel(), allowed)]
                ):
                    return True
    return False


def _runs_when_long(convention: Convention) -> bool:
    """Code that reports its progress may count on hundreds of steps."""
    for steps in (100, 1000):
        with suppress(CallError, Stop):
            Calls(convention).at(replace(convention.probes[0], steps=steps))
            return True
    return False


def raised_finding(raised: list[tuple[CallError, Convention]]) -> Finding | None:
    """For a function that raised however it was called."""
    if not raised:
        return None

    def telling(pair: tuple[CallError, Convention]) -> tuple[object, ...]:
        # An exception says more the further in it came.
        error, convention = pair
        is_singular = str(convention.slots.get("X")) == "x"
        return error.line, convention.style is FLAT, convention.layout.is_flat == is_singular

    worst, convention = max(raised, key=telling)
    finding = Finding("wrong", worst.mistake, worst.message, Rank.RAISES, convention.assumed())
    if worst.mistake != "raises":
        return Finding("unchecked", worst.mistake, worst.message, Rank.RAISES)
    if isinstance(worst.error, ImportError | OSError):
        return finding.unchecked("To settle it, check it where that is to be found.")
    if convention.form == "loop" and _runs_when_long(convention):
        return finding.unchecked(
            "It does so only for a few steps, which is how a loop is checked. To settle it, make "
            "it work for any count from 1 up."
        )
    furthest = [error for error, own in raised if error.line == worst.line and own.style is FLAT]
    is_alike = len({error.message for error in furthest}) == 1 and len(furthest) > 1
    is_off_the_end = all(
        re.search(r"index (\d+) is out of bounds.* size \1\b", e.message) for e in furthest
    )
    is_certain = isinstance(worst.error, NameError | NotImplementedError) or (
        furthest
        and convention.subject.is_whole
        and not isinstance(worst.error, AssertionError | KeyError)
        and (
            is_off_the_end
            or (
                is_alike
                and not re.search(
                    r"array|shape|index|float|dimension|scalar", str(worst.error), re.I
                )
            )
        )
    )
    return (
        finding
        if is_certain
        else finding.unchecked(f"It does so however it is called here. {_other_shapes()}")
    )
