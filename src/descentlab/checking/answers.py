"""A function's answers at the probes, under one convention and one reading of its output."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from descentlab.checking.conventions import Convention
from descentlab.checking.finding import MAX_SHOWN, TOLERANCE, CallError, Example, shown
from descentlab.checking.formulas import Form, Formula
from descentlab.checking.outputs import OutputConvention, Part, as_theta, parts_of, shapes_of
from descentlab.checking.probes import Probe, smallest
from descentlab.checking.subject import Call, Slot
from descentlab.checking.syntax import return_line
from descentlab.support.types import Floats, Mask

#: A step in float32 rounds θ by this share.
ROUNDING = 3e-7
#: Answers that were rounded to this many decimals, and no fewer, are compared as finely as that.
DECIMALS = range(4, 8)


class Calls:
    """One convention's calls, each made once."""

    def __init__(self, convention: Convention, extra: dict[Slot, Any] | None = None) -> None:
        self.convention, self._extra = convention, extra or {}
        self._made: dict[Probe, Call] = {}

    def at(self, probe: Probe) -> Call:
        if probe not in self._made:
            self._made[probe] = self._call(probe)
        return self._made[probe]

    def _call(self, probe: Probe) -> Call:
        convention = self.convention
        # A function that gives one derivative at a time is asked for each.
        count = (
            len(probe.theta) - convention.layout.packing.is_pair
            if "index" in convention.slots
            else 1
        )
        calls = [
            convention.subject.call(convention.arguments(probe, index) | self._extra)
            for index in range(count)
        ]
        if "index" not in convention.slots:
            return calls[0]
        with suppress(ValueError, TypeError):
            return calls[0]._replace(
                output=np.array([np.squeeze(own.output) for own in calls], float)
            )
        return calls[0]

    def changed(self, probe: Probe, roles: Collection[str]) -> list[Slot]:
        """The slots with any of these roles that the call has changed."""
        given, after = self.convention.arguments(probe).items(), self.at(probe).after
        wanted = [slot for slot, role in self.convention.roles.items() if role in roles]
        return [slot for slot, own in given if slot in wanted and not _is_same(own, after[slot])]


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return all(_is_same(one[key], other.get(key)) for key in one)
    if isinstance(one, tuple):
        return all(map(_is_same, one, other))
    with suppress(ValueError):
        return np.array_equal(np.ravel(one), np.ravel(other))
    return False


@lru_cache(maxsize=8192)
def expected_at(formula: Formula, probe: Probe, form: Form) -> Floats:
    return formula.answer(probe, form)


@lru_cache(maxsize=512)
def _from(probe: Probe, start: bytes) -> Probe:
    return probe.at(np.frombuffer(start).reshape(probe.theta.shape))


class Answers:
    def __init__(self, calls: Calls, reading: OutputConvention, form: Form | None = None) -> None:
        self.calls, self.reading, self.convention = calls, reading, calls.convention
        self.form = form or self.convention.form
        self._got: dict[Probe, tuple[Probe, Floats, float]] = {}

    @property
    def key(self) -> tuple[Any, ...]:
        """Alike for conventions that come to the same thing."""
        convention, first = self.convention, self.convention.probes[0]
        tried = [first.unpenalised, *([first] if convention.penalty else [])]
        numbers = [self.at(probe)[1].astype(np.float32).tobytes() for probe in tried]
        return convention.model, self.reading.kind, self.reading.is_swapped, *numbers

    def parts(self, probe: Probe) -> list[Part]:
        return parts_of(self.convention, self.calls.at(probe), self.reading.is_left)

    def _read(self, probe: Probe) -> Floats:
        parts = self.parts(probe)
        try:
            return as_theta(self.convention, self.reading, parts, probe)
        except (ValueError, IndexError) as error:
            raise misshapen(self.convention, self.calls.at(probe), probe) from error

    def _start(self, probe: Probe) -> Probe:
        """A loop may make its own start. At a rate of zero, that is where it ends."""
        slots = self.convention.slots
        own = slots.get("w") or slots.get("theta")
        if self.form != "loop" or (own and own.kind == "argument"):
            return probe
        start = 0 * probe.theta
        with suppress(CallError):
            ended = self._read(replace(probe, rate=0.0, steps=1))
            start = ended if np.isfinite(ended).all() else start
        return probe if np.array_equal(start, probe.theta) else _from(probe, start.tobytes())

    def at(self, probe: Probe) -> tuple[Probe, Floats, float]:
        """The probe as it began; the answer, as `Formula.answer` has it; and its own rounding."""
        if probe not in self._got:
            got, began = self._read(probe), self._start(probe)
            known = got[np.isfinite(got)]
            coarse = (10.0**-n / 2 for n in DECIMALS if (known.round(n) == known).all())
            rounding = next(coarse, 0.0) if (known.round(DECIMALS[0] - 1) != known).any() else 0.0
            if self.form != "gradient":
                got, rounding = (began.theta - got) / probe.rate, rounding / probe.rate
            self._got[probe] = began, got, rounding
        return self._got[probe]

    def allowed(self, probe: Probe, expected: Floats) -> Floats:
        began, _, rounding = self.at(probe)
        steps, sizes = probe.steps if self.form == "loop" else 1, began.terms
        # A formula that is many times the usual one has that many times its rounding.
        axes = tuple(range(-sizes.ndim, 0))
        scale = np.fmax(np.abs(expected).max(axes, keepdims=True) / sizes.max(), steps)
        moving = (self.form != "gradient") * steps * ROUNDING * np.abs(began.theta) / probe.rate
        return TOLERANCE * scale * sizes + moving + 1.01 * rounding

    def agreement(self, probe: Probe, expected: Floats, slack: Floats | float = 0.0) -> Mask:
        """For each component, of one formula's answer or of a stack of them."""
        got = self.at(probe)[1]
        is_near = np.abs(got - expected) <= self.allowed(probe, expected) + slack
        return (is_near & np.isfinite(expected)) | np.isnan(got)

    def expected(self, formula: Formula, probe: Probe) -> Floats:
        return expected_at(formula, self.at(probe)[0], self.form)

    def agree(self, formula: Formula, probe: Probe) -> Mask:
        doubt = getattr(formula.terms[0], "doubt", None)
        expected = self.expected(formula, probe)
        return self.agreement(probe, expected, doubt(self.at(probe)[0]) if doubt else 0.0)

    def fit(self, formula: Formula, probes: Iterable[Probe]) -> bool:
        return all(self.agree(formula, probe).all() for probe in probes)

    def example(self, right: Formula, probes: list[Probe]) -> Example | None:
        """The smallest that fails."""
        for probe in [*smallest(probes[0]), *probes]:
            with suppress(CallError):
                (began, got, _), expected = self.at(probe), self.expected(right, probe)
                if np.isfinite(expected).all() and not (agrees := self.agree(right, probe)).all():
                    if self.form != "gradient":
                        got, expected = (began.theta - probe.rate * own for own in (got, expected))
                    return self._example(began, got.ravel(), expected.ravel(), agrees.ravel())
        return None

    def _example(self, probe: Probe, got: Floats, expected: Floats, agrees: Mask) -> Example:
        given = self.convention.arguments(probe).items()
        inputs = {
            str(slot): shown(value)
            for slot, value in given
            if self.convention.roles[slot] != "index"
        }
        rows = np.flatnonzero(~np.isnan(got))
        rows = np.sort(rows[np.argsort(agrees[rows], kind="stable")[:MAX_SHOWN]])
        components = self.convention.components(probe)
        return Example(
            inputs, [components[at] for at in rows], got[rows], expected[rows], agrees[rows]
        )


def misshapen(convention: Convention, call: Call, probe: Probe) -> CallError:
    shaped, is_gradient = convention.shaped(probe.theta), convention.form == "gradient"
    what, shapes = "the gradient" if is_gradient else "the new parameters", [shaped["theta"]]
    if convention.layout.packing.is_pair:
        what, shapes = "dw and db" if is_gradient else "the new w and b", [shaped["w"], shaped["b"]]
    return CallError(
        "shape",
        f"The function returns {shapes_of(call.output)} for {len(probe.y)} rows. It should return "
        f"{what}, with shape {' and '.join(str(np.shape(own)) for own in shapes)}."
        f"{return_line(convention.subject.function)}",
    )
