"""What else bears on a verdict, once the numbers are judged: what the function says of itself, what
it returns beside its answer, what it changes, and what was left untried."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from descentlab.checking.answers import Answers, Calls, misshapen
from descentlab.checking.conventions import FLAT, NUDGE
from descentlab.checking.costs import OwnCost
from descentlab.checking.finding import CallError, Finding, Rank
from descentlab.checking.formulas import Formula
from descentlab.checking.judging import Judge, to_settle
from descentlab.checking.models import SQUARED, Intent, spoken_of
from descentlab.checking.names import INERT, roles_of
from descentlab.checking.outputs import is_reshaped, named_part
from descentlab.checking.probes import Probe
from descentlab.checking.syntax import code_of, dictionary_keys, plain
from descentlab.support.options import option
from descentlab.support.types import Floats
from descentlab.support.user_code import MODULE_PREFIX

SWAPPED = (
    "The values are right, but the intercept's and the weights' have changed places. Return them "
    "in the order of the parameters, or under names that say which is which."
)


def verdict_on(
    answers: Answers, intent: Intent, cost: OwnCost | None, is_expected: bool
) -> Finding:
    convention, reading = answers.convention, answers.reading
    judge, probe = Judge(answers, intent, cost), convention.probes[0]
    if reading.is_swapped:
        right = judge.if_right()
        return (
            right.wrong("swapped", SWAPPED)
            if right
            else Finding("unchecked", "unknown", "", Rank.NONE)
        )
    finding = judge.finding()
    if finding.rank > Rank.NAMED and convention.form == "step" and not reading.is_left:
        as_gradient = replace(judge, answers=Answers(answers.calls, reading, "gradient"))
        if right := as_gradient.if_right():
            rate = convention.slots["rate"]
            finding = right.unchecked(
                f"But it never uses {rate}. To settle it, use or remove that."
            )
    if reading.cost is not None and not cost:
        finding = _with_returned_cost(judge, reading.cost, finding)
    if reading.kind in ("w", "b"):
        finding = _as_partial(answers, finding)
    kept = ("X", "y", "points", *(("w", "b", "theta") if convention.form == "gradient" else ()))
    changed = (
        answers.calls.changed(probe, kept) if finding.rank <= Rank.NAMED or is_expected else []
    )
    for slot in (own for own in changed if own.kind == "argument"):
        message = convention.subject.on_changing(convention.arguments(probe), slot)
        changing = replace(finding.wrong("mutates-input", message), example=None)
        return replace(changing, rank=min(max(finding.rank, Rank.NAMED), Rank.NOT_FINITE))
    if finding.rank != Rank.RIGHT:
        return finding
    if convention.style is FLAT and is_reshaped(convention, reading, answers.parts(probe), probe):
        return finding.wrong("shape", misshapen(convention, answers.calls.at(probe), probe).message)
    doubt = _unexercised(answers) or ("" if cost else _other_model(answers, intent))
    return finding.unchecked(doubt) if doubt else finding


def _with_returned_cost(judge: Judge, place: int, finding: Finding) -> Finding:
    """A cost that comes beside the gradient says what that is meant to be, and must match it."""
    answers, convention = judge.answers, judge.answers.convention
    is_right = finding.rank == Rank.RIGHT
    is_named = bool(answers.parts(convention.probes[0])[place].label)
    # A cost that is no model's is tried on classes, since those suit any cost.
    is_other = finding.mistake == "unknown" and not (judge.known or convention.model.is_real)
    is_open = (finding.verdict, finding.mistake) == ("unchecked", "penalised-intercept")
    if not (
        is_right
        or is_open
        or is_other
        or finding.mistake in ("constant-factor", "not-averaged", "sign")
    ):
        return finding

    def value(probe: Probe) -> Floats:
        return answers.parts(probe)[place].values

    with suppress(ValueError, IndexError):
        cost = OwnCost(value, convention.probes, bool(convention.penalty), is_returned=True)
        if is_named or cost.factor:
            if (own := replace(judge, cost=cost).if_right()) and is_right:
                return replace(finding, notes=(*finding.notes, "Its cost goes with its gradient."))
            message = (
                "The gradient is that of one usual cost, but the cost that comes with it is "
                "another, so the two do not go together."
            )
            if own or not (is_right or (is_open and cost.formula)):
                return own or finding
            example = answers.example(Formula((cost, cost)), convention.probes)
            mismatch = replace(finding, notes=(*finding.notes, *cost.notes()), example=example)
            return mismatch.wrong("cost-mismatch", message)
    doubt = (
        "But it returns another number too, which is not its cost. To settle it, leave that out."
    )
    return finding.unchecked(doubt) if is_right else finding


def _as_partial(answers: Answers, finding: Finding) -> Finding:
    """One derivative alone must be the one that it is said to be."""
    convention, kind = answers.convention, answers.reading.kind
    probe = convention.probes[0].unpenalised
    said = named_part(convention, answers.parts(probe)[answers.reading.places[0]])
    if said is None and finding.mistake == "wrong-factor" and probe.n_features == 1:
        return finding.unchecked("But it may be the intercept's. If so, say so in its name.")
    is_for_all = convention.form == "step" and "weights" in convention.subject.name.lower()
    if is_for_all and finding.rank == Rank.RIGHT:
        return finding.unchecked(
            "But it gives no new intercept. If that is meant, say so in its name: update_w."
        )
    if said == kind or (said is None and kind == "w" and finding.rank <= Rank.NAMED):
        return finding
    if said is None and finding.rank == Rank.RIGHT:
        return finding.unchecked(
            "If that is all that it is for, say so in its name: intercept_gradient."
        )
    if said is None and (kind == "b" or probe.theta[1:].size > probe.theta[0].size):
        raise misshapen(convention, answers.calls.at(probe), probe)
    return replace(finding, rank=Rank.NONE)


def _other_model(answers: Answers, intent: Intent) -> str:
    """A doubt, if what is written around a function speaks of another model than it fits."""
    subject, model = answers.convention.subject, answers.convention.model
    if intent.model is SQUARED and model is not SQUARED:
        return f"But its name speaks of {SQUARED.title}. {to_settle()}"
    if intent.model or model is not SQUARED or not (code := code_of(subject.function)):
        return ""
    is_loaded = subject.namespace.get("__name__", "").startswith(MODULE_PREFIX)
    texts = {
        "docstring": plain(subject.function).__doc__ or "",
        "code": " ".join(code.co_names),
        "file's name": Path(code.co_filename).name if is_loaded else "",
    }
    for where, text in texts.items():
        if (spoken := spoken_of(text)) and SQUARED not in spoken:
            return (
                f"But its {where} speaks of {spoken[0].title}, for which it is wrong. {to_settle()}"
            )
    return ""


def _unexercised(answers: Answers) -> str:
    """A doubt, if a setting that bears on the result was left at zero."""
    convention = answers.convention
    probe, keys = convention.probes[1], dictionary_keys(convention.subject.function)
    for key in () if convention.penalty else keys:
        roles = roles_of(key) or ()
        if roles == ("penalty",) or ("penalty" in roles and convention.form == "gradient"):
            return f"But it looks up '{key}', which was not tried. Make that an argument."
    for slot in convention.subject.slots:
        is_off = slot.default is None or (
            isinstance(slot.default, int | float) and not slot.default
        )
        if slot in convention.roles or not is_off or INERT.search(slot.name):
            continue
        with suppress(CallError):
            nudged = Calls(convention, {slot: True if slot.default is False else NUDGE})
            got = Answers(nudged, answers.reading).at(probe)[1]
            if not np.array_equal(got, answers.at(probe)[1], equal_nan=True):
                return (
                    f"But {slot} changes the result, and was left at {slot.default}. To settle it, "
                    f"give a cost that takes it too, with {option('cost', ...)}, or remove it."
                )
    return ""
