"""The verdict on one reading of a function: its answers against the right formulas, then the wrong.

The rows' part is judged first, with any penalty at zero; then the penalty, at ten other values.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from descentlab.checking import mistakes
from descentlab.checking.answers import Answers
from descentlab.checking.costs import OwnCost, multiple_of
from descentlab.checking.factors import ONE, Multiplier
from descentlab.checking.finding import Finding, Rank
from descentlab.checking.formulas import LASSOS, RIDGES, Form, Formula, Penalty
from descentlab.checking.mistakes import Variant, variants_of
from descentlab.checking.models import SQUARED, Intent
from descentlab.checking.names import INERT, roles_of
from descentlab.checking.probes import Probe
from descentlab.checking.syntax import return_line
from descentlab.support.options import option
from descentlab.support.types import Floats

#: A function within this share of a model's gradient everywhere is meant to be that.
NEARLY = 0.02
#: Names that speak of a cost with another factor than the model's own.
OTHER_COSTS = re.compile(r"(?<![a-z])(mse|sse|rss)(?![a-z])|likelihood|log_?lik", re.I)
SUBJECTS = {"gradient": "The gradient", "step": "The step", "loop": "The loop"}


def _give() -> str:
    return f"give its cost with {option('cost', ...)}"


def to_settle() -> str:
    return f"To settle it, say what it is for with {option('loss', ...)}, or {_give()}."


@lru_cache(maxsize=256)
def _stacked(right: Formula, probe: Probe, form: Form, *known: bool) -> Floats:
    """Every variant's answer at one probe, which rules out nearly all of them at once."""
    variants = variants_of(right, probe.model, form, *known)
    return np.array([own.formula.answer(probe, form) for own in variants])


@dataclass(frozen=True, eq=False)
class Judge:
    answers: Answers
    intent: Intent
    cost: OwnCost | None = None

    @property
    def known(self) -> str:
        """How the model is known, such as "by its name"; empty if it is only a guess."""
        return self.intent.how_known(self.answers.convention.model)

    @property
    def _probes(self) -> list[Probe]:
        return self.answers.convention.probes

    @property
    def _plain(self) -> list[Probe]:
        return [probe.unpenalised for probe in self._probes]

    @property
    def _is_identified(self) -> bool:
        return not self.cost or self.cost.factor is not None

    @property
    def _right_formula(self) -> Formula:
        """That for the rows' part. Of a user's cost, the closed form is the one to vary."""
        if not self.cost:
            return Formula()
        factor = self.cost.factor
        return Formula(factors=(factor, factor)) if factor else Formula((self.cost, self.cost))

    def _fits(self, closed: Formula | None, probes: list[Probe]) -> bool:
        """A user's cost may differ from its closed form by a hair, and then either will do."""
        answers, cost = self.answers, self.cost
        if closed and not self._is_near(closed, probes[:1]):
            return False
        formulas = [closed] if closed else []
        if cost and (cost.is_penalised or not probes[0].penalty):
            formulas.insert(len(formulas) if cost.is_returned else 0, Formula((cost, cost)))
        return any(answers.fit(formula, probes) for formula in formulas)

    def _is_near(self, right: Formula, probes: list[Probe]) -> bool:
        expected = ((probe, self.answers.expected(right, probe)) for probe in probes)
        return all(
            self.answers.agreement(p, own, NEARLY * np.abs(own)).all() for p, own in expected
        )

    def finding(self) -> Finding:
        right, cost = self._right_formula, self.cost
        if not self._fits(right, self._plain):
            found = next(self._named(right, self._plain), None)
            return self._wrong(found, right, self._plain) if found else self._unexplained(right)
        is_penalised = self.answers.convention.penalty or (cost and cost.is_penalised)
        return self._penalty(right) if is_penalised else self._right("")

    def if_right(self) -> Finding | None:
        finding = self.finding() if self._fits(self._right_formula, self._plain) else None
        return finding if finding and finding.rank == Rank.RIGHT else None

    def _named(self, right: Formula, probes: list[Probe]) -> Iterator[Variant]:
        answers, model, form = self.answers, probes[0].model, self.answers.form
        known = self._is_identified, bool(self.known or self.cost)
        stack = _stacked(right, answers.at(probes[0])[0], form, *known)
        are_near = answers.agreement(probes[0], stack, 1e-5 * np.abs(stack)).reshape(len(stack), -1)
        variants = variants_of(right, model, form, *known)
        candidates = [variants[at] for at in np.flatnonzero(are_near.all(axis=1))]
        yield from (own for own in candidates if answers.fit(own.formula, probes))
        if not right.penalty and (factor := self._ratio(right, None, probes)) and factor != ONE:
            own = mistakes.scaled(right, model, form, factor, "The gradient")
            yield from [own] if answers.fit(own.formula, probes) else []

    def _ratio(self, unit: Formula, base: Formula | None, probes: list[Probe]) -> Multiplier | None:
        """The factor for which single steps are `base`, plus that many times what `unit` adds."""
        answers, columns, factor = self.answers, [], None
        # From zero, a penalty first shows in the second step.
        count = 2 if base and not answers.at(probes[0])[0].theta.any() else 1
        for probe in (p for p in probes if p.steps == count or answers.form != "loop"):
            got, whole = answers.at(probe)[1], answers.expected(unit, probe)
            rest = answers.expected(base, probe) if base else 0 * whole
            own = got - rest, whole - rest, 0 * got + len(probe.y), 3 * answers.allowed(probe, got)
            columns.append(np.reshape(own, (4, -1))[:, np.isfinite(got).ravel()])
            if not (factor := multiple_of(*np.hstack(columns))):
                break
        return factor

    def _penalty(self, right: Formula) -> Finding:
        answers, cost, probes = self.answers, self.cost, self._probes
        name = answers.convention.subject.name + " " + str(answers.convention.penalty)
        usual = LASSOS if re.search(r"lasso|l1", name, re.I) else RIDGES
        if cost and cost.is_penalised:
            if self._fits(closed := cost.formula, probes):
                return self._right("")
            if closed is None:
                return self._unknown(Formula((cost, cost)), probes, "The penalty's part is wrong")
            rights = [closed]
        else:
            rights = [replace(right, penalty=penalty) for penalty in usual]
            for own, spelling in zip(rights, usual.values(), strict=True):
                if answers.fit(own, probes):
                    return self._right(f", with the penalty {spelling}")
        slot = answers.convention.penalty
        if (
            slot
            and slot.default is None
            and not (cost and cost.is_penalised)
            and answers.fit(right, probes)
        ):
            return self._right(f"; {slot} does nothing")  # courses leave such a place for later
        for own in rights:
            if found := next(self._named(own, probes), None):
                return self._wrong(found, own, probes)
        for on_intercept in (False, True):
            unit = replace(right, penalty=Penalty(ONE, on_intercept))
            if factor := self._ratio(unit, right, probes):
                # It is held to the spelling that it is nearest to.
                own = next(
                    (r for r in rights if r.penalty and r.penalty.factor.power == factor.power),
                    rights[0],
                )
                found = mistakes.with_penalty(own, Penalty(factor, on_intercept))
                if answers.fit(found.formula, probes):
                    return self._wrong(found, own, probes)
        finding = self._unknown(rights[0], probes, "The penalty differs from a ridge")
        if cost or re.search(r"ridge|l2", name, re.I):
            return finding
        return finding.unchecked(f"If it is another penalty, {_give()}.")

    def _standard(self) -> str:
        model, cost = self._probes[0].model, self.cost
        if cost and cost.is_returned:
            return "the gradient of the cost that it returns"
        if cost:
            return f"your cost's gradient, by {cost.method}"
        return f"the gradient of {model.cost}, {model.gradient}"

    def _described(self, finding: Finding) -> Finding:
        convention, cost = self.answers.convention, self.cost
        notes = cost.notes() if cost else ()
        if self._is_identified:
            how = "by your cost" if cost else self.known or "by what fits"
            notes = (f"It was taken for {convention.model.title}, {how}.", *notes)
        assumed = convention.assumed(self.answers.reading.words(convention))
        loss = convention.model.name if self._is_identified else None
        return replace(finding, assumed=assumed, notes=notes, loss=loss)

    def _right(self, penalty: str) -> Finding:
        form, kind = self.answers.form, self.answers.reading.kind
        noun = "derivative" if form == "gradient" else "step"
        subject = {"w": f"The weights' {noun}", "b": f"The intercept's {noun}"}.get(kind)
        verb = "it agrees with" if form == "gradient" else "it descends by"
        message = (
            f"{subject or SUBJECTS[form]} is right: at {len(self._probes)} random points {verb} "
            f"{self._standard()}{penalty}."
        )
        return self._described(Finding.right(message))

    def _expected(self, right: Formula) -> str:
        penalty = f", plus {right.penalty}" if right.penalty else ""
        return f"It was compared with {self._standard()}{'' if self.cost else penalty}."

    def _wrong(self, found: Variant, right: Formula, probes: list[Probe]) -> Finding:
        message = f"{found.sentence} {self._expected(right)}"
        example = self.answers.example(right, probes)
        finding = self._described(Finding("wrong", found.mistake, message, example=example))
        doubt = "" if self.cost else self._doubt(found)
        return finding.unchecked(doubt) if doubt else finding

    def _doubt(self, found: Variant) -> str:
        """Why a formula with a mistake's name may be right for what its author had in mind."""
        convention, formula = self.answers.convention, found.formula
        slot, give = convention.penalty, _give()
        if found.is_plausible and not self.known:
            return f"That is right for another model. {to_settle()}"
        is_plainly_ridge = slot and slot.is_required and roles_of(slot.name) == ("penalty",)
        if found.mistake == "penalty-left-out" and slot and not is_plainly_ridge:
            return f"If {slot} is meant to do nothing, remove it; if it is a ridge, add that."
        packed = convention.slots.get("theta")
        if found.mistake == "penalised-intercept" and packed and convention.layout.packing.has_ones:
            says_weights = re.match(r"w|coef|beta|β", packed.name.strip("_"), re.I)
            return (
                f"That is right only if X has no column of ones: if so, {give}."
                if says_weights
                else ""
            )
        is_whole = formula == Formula(factors=(formula.factors[0],) * 2)
        is_mse = formula.factors[0] == Multiplier(2) and convention.model is SQUARED
        if is_whole and OTHER_COSTS.search(convention.subject.name):
            return f"Its name suggests that this is meant: if so, {give}."
        if is_whole and is_mse and self.answers.form != "gradient" and not self.intent.is_asked:
            return (
                "In a step, that only doubles the rate. To settle it, say which cost was set: "
                f"{option('loss', 'mse')}, or {option('loss', 'squared')} for J."
            )
        return ""

    def _unknown(self, right: Formula, probes: list[Probe], opening: str) -> Finding:
        message = f"{opening}, in no way that has a name here. {self._expected(right)}"
        example = self.answers.example(right, probes)
        return self._described(
            Finding("wrong", "unknown", message, Rank.PARTLY_RIGHT, example=example)
        )

    def _unexplained(self, right: Formula) -> Finding:
        answers, convention = self.answers, self.answers.convention
        is_gradient, is_known = answers.form == "gradient", bool(self.known or self.cost)
        assumed = convention.assumed(answers.reading.words(convention))
        if not self.cost and convention.subject.uses("std", "var", "ptp", "fit_transform"):
            message = (
                "It seems to scale its own data. To settle it, check the part that comes after."
            )
            return Finding("unchecked", "unknown", message, Rank.NOT_FINITE)
        if any(are_lost := [np.isinf(answers.at(probe)[1]).any() for probe in self._plain[:2]]):
            message = (
                f"The function returns NaN or infinity.{return_line(convention.subject.function)}"
            )
            rank = Rank.NOT_FINITE if convention.model.is_real or is_known else Rank.FOREIGN
            finding = Finding("wrong", "not-finite", message, rank, assumed)
            return finding if is_known or all(are_lost) else finding.unchecked(to_settle())
        if not (self.cost or "inverse" in convention.slots) and (doubt := self._built_in(right)):
            return self._described(Finding("unchecked", "unknown", doubt))
        has_knobs = "setting" in convention.slots or any(
            slot.kind != "global" and isinstance(slot.default, int | float | str)
            for slot in convention.subject.slots
            if slot not in convention.roles and not INERT.search(slot.name)
        )
        # A loop may scale its data, or decay its rate, and be none the worse.
        is_plain = (self.cost and is_gradient) or (answers.form != "loop" and not has_knobs)
        is_sure = self._is_identified and ((self.cost and is_plain) or self._is_partly_right(right))
        if is_sure or (is_known and is_plain):
            finding = self._unknown(right, self._plain, f"{SUBJECTS[answers.form]} is wrong")
            return finding if is_sure else replace(finding, rank=Rank.UNEXPLAINED)
        what = convention.model.title if self.known else "linear, logistic or softmax regression"
        kind = "gradient" if is_gradient else "descent"
        message = f"It is no plain {kind} of {what}, nor one with a known mistake."
        settle = "To settle it, check its gradient by itself." if is_known else to_settle()
        return Finding("wrong", "unknown", message, Rank.UNEXPLAINED, assumed).unchecked(settle)

    def _built_in(self, right: Formula) -> str:
        """A message, if it is right but for a number that is written into it."""
        answers, probes = self.answers, self._plain
        for on_intercept, shape in [(False, np.positive), (True, np.positive), (False, np.sign)]:
            unit = Penalty(ONE, on_intercept, shape, fixed=1.0)
            factor = self._ratio(replace(right, penalty=unit), right, probes)
            own = factor and replace(right, penalty=unit._replace(factor=factor))
            if factor and own and factor.constant > 0 and answers.fit(own, probes):
                return (
                    f"It is right but for a penalty of {factor} on each "
                    f"{'parameter' if on_intercept else 'weight'}, which is no argument. To settle "
                    "it, make that an argument, lam."
                )
        # θ itself is the gradient of a ridge of 1 on no rows.
        start = Formula(factors=(Multiplier(0),) * 2, penalty=Penalty(ONE, True, fixed=1.0))
        step = replace(start, factors=(Multiplier(-1),) * 2)
        if answers.form == "gradient" and (rate := self._ratio(step, start, probes)):
            return (
                f"It is a step with a rate of {rate} written into it. To settle it, make that an "
                "argument, learning_rate."
            )
        return ""

    def _is_partly_right(self, right: Formula) -> bool:
        """Whether some component is right at every probe, or all of them nearly."""
        answers = self.answers
        probes = [p for p in self._plain if p.steps == 1 or answers.form != "loop"]
        if not answers.at(probes[0])[0].theta.any():
            return False  # from zero, many a method takes the same first step
        if answers.fit(right, probes):
            return False  # it goes on in another way, as with momentum
        are_right = np.ones_like(probes[0].theta, bool)
        for probe in probes:
            own = answers.agree(right, probe) & ~np.isnan(answers.at(probe)[1])
            if not (are_right := are_right & own[: len(are_right)]).any():
                return self._is_near(right, probes)
        return True
