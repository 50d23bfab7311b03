"""Trying every convention that a function's names allow, to find one that makes sense of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from descentlab.checking import names
from descentlab.checking.answers import Answers, Calls, misshapen
from descentlab.checking.conventions import (
    COLUMN_Y,
    COLUMNS,
    FLAT,
    SEVERAL,
    STYLES,
    Convention,
    Shapes,
    Style,
    takes,
    tiers,
)
from descentlab.checking.costs import OwnCost, own_cost
from descentlab.checking.failures import misshapen_finding, raised_finding
from descentlab.checking.finding import CallError, Finding, Rank
from descentlab.checking.models import Intent
from descentlab.checking.outputs import readings
from descentlab.checking.subject import Slot, Subject
from descentlab.checking.verdicts import verdict_on
from descentlab.support.options import option

#: Only this many of the likeliest ways to give out the roles are tried in every style.
MAX_STYLED = 4


def _best(findings: list[Finding]) -> Finding | None:
    return min(findings, key=lambda own: (own.rank, own.mistake is None), default=None)


class ConventionSearch:
    def __init__(
        self, subject: Subject, cost: Subject | None, loss: str | None, columns: bool
    ) -> None:
        self._subject, self._cost, self._columns = subject, cost, columns
        self._intent = Intent.of("" if cost else subject.name, loss)
        self._expected = [COLUMN_Y, COLUMNS] if columns else [FLAT]
        self._raised: list[tuple[CallError, Convention]] = []
        #: Answers of the right shape, in an expected style, that nothing explains.
        self._unexplained: list[Answers] = []
        #: Those that were no use, so that the same from another convention is passed over.
        self._useless: set[Any] = set()

    def finding(self) -> Finding | None:
        """None if it cannot be read as a function of a model and its data."""
        findings: list[Finding] = []
        others = [style for style in STYLES if style not in self._expected]
        if self._subject.uses("jax"):  # it compiles for each new shape
            others = [style for style in others if style in (FLAT, COLUMN_Y, COLUMNS)]
        for place, roles in enumerate(names.assignments(self._subject)):
            found = self._under(roles, self._expected + others * (place < MAX_STYLED))
            if found and found.rank == Rank.RIGHT:
                return found
            findings += [found] if found else []
        return _best(findings) or raised_finding(self._raised)

    def _under(self, roles: dict[Slot, str], styles: list[Style]) -> Finding | None:
        """The finding for the most features that it takes."""
        others: list[Finding] = []
        self._unexplained, self._useless = [], set()
        for tier in tiers(set(roles.values())):
            # Where sizes are equal, or there are classes, arrays may broadcast by chance.
            wider = [own for own in self._unexplained if own.convention.layout.features == SEVERAL]
            if not (found := self._in_tier(roles, tier, styles)):
                continue
            if found.rank == Rank.RIGHT and any(
                own.convention.model.name == found.loss and _mixes_features(own) for own in wider
            ):
                message = (
                    f"It is right with {tier[0].amount}, but it takes more, and with those it is "
                    "wrong. Look for an index that should run over the features."
                )
                return found.wrong("unknown", message)
            if found.rank <= Rank.PARTLY_RIGHT:
                return found
            others.append(found)
        return _best(others)

    def _in_tier(
        self, roles: dict[Slot, str], tier: list[Shapes], styles: list[Style]
    ) -> Finding | None:
        findings: list[Finding] = []
        expected = None
        for style in styles:
            # Pandas is slow, and code that needs it asks an array for what that does not have.
            lacks = (AttributeError, IndexError, TypeError)
            if style.is_pandas and not any(isinstance(own.error, lacks) for own, _ in self._raised):
                continue
            for layout in tier:
                for finding in self._in_layout(roles, layout, style):
                    if finding.rank == Rank.RIGHT:
                        return self._with_its_style(finding, style, expected)
                    # Once part of it is right as expected, only being all right says more.
                    if not (expected and expected.rank == Rank.PARTLY_RIGHT):
                        findings.append(finding)
            if style is self._expected[-1] and (expected := _best(findings)):
                is_about_shapes = expected.mistake in ("broadcast", "shape")
                if expected.rank == Rank.NAMED and not is_about_shapes:
                    break
        return _best(findings)

    def _in_layout(self, roles: dict[Slot, str], layout: Shapes, style: Style) -> Iterator[Finding]:
        clashes = False
        for convention, cost in self._conventions(roles, layout, style):
            if clashes and not convention.model.has_classes:
                continue  # it has the same shapes
            yield from self._findings(convention, cost)
            error, last = self._raised[-1] if self._raised else (None, None)
            clashes = last is convention and bool(
                re.search("shape|dimension", str(error and error.error))
            )

    def _conventions(
        self, roles: dict[Slot, str], layout: Shapes, style: Style
    ) -> list[tuple[Convention, OwnCost | None]]:
        conventions = [
            Convention(self._subject, roles, layout, style, model, coding)
            for model in self._intent.models
            for coding in (model.codings if takes(layout, style, model) else ())
        ]
        if not self._cost:
            return [(convention, None) for convention in conventions]
        costs = [(own, own_cost(self._cost, own, style in self._expected)) for own in conventions]
        # A cost that is no model's is tried on classes, since those suit any cost.
        usual = [(own, cost) for own, cost in costs if cost and cost.factor]
        other = [(own, cost) for own, cost in costs if cost and not own.model.is_real]
        return [*(usual or other[:1])]

    def _with_its_style(self, right: Finding, style: Style, expected: Finding | None) -> Finding:
        """Code that quietly gives a wrong answer for the expected shapes may have been meant for
        them, though it is right for others."""
        if expected and self._columns and style is FLAT:
            works, fix = "flat vectors", f"leave out {option('columns', True)}"
        elif expected and style is COLUMNS:
            works, fix = "column vectors, of shape (m, 1)", f"pass {option('columns', True)}"
        else:
            return right
        message = (
            f"It is right only if y and the weights are {works}. Otherwise a column meets a flat "
            "vector, and they broadcast or clash."
        )
        is_only_reshaped = (expected.mistake, expected.rank) == ("shape", Rank.NAMED)
        finding = right.wrong("shape" if is_only_reshaped else "broadcast", message)
        finding, settle = replace(finding, example=expected.example), f"If you mean those, {fix}."
        return (
            finding.wrong("broadcast", f"{message} {settle}")
            if self._columns
            else finding.unchecked(settle)
        )

    def _findings(self, convention: Convention, cost: OwnCost | None) -> Iterator[Finding]:
        # After several steps, a loop's history cannot be taken for its parameters.
        calls, probe = Calls(convention), convention.probes[convention.form == "loop"].unpenalised
        is_expected, found = convention.style in self._expected, []
        try:
            found = readings(convention, calls.at(probe), probe)
            if convention.form != "gradient" and not calls.changed(probe, ("w", "b", "theta")):
                found = [reading for reading in found if not reading.is_left]
            if not found:
                raise misshapen(convention, calls.at(probe), probe)
            for answers in (Answers(calls, reading) for reading in found):
                if (key := answers.key + (cost.key if cost else ())) in self._useless:
                    continue
                finding = verdict_on(answers, self._intent, cost, is_expected)
                if finding.rank >= Rank.PARTLY_RIGHT:
                    self._useless.add(key)
                    self._unexplained += [answers] if is_expected else []
                if finding.rank < Rank.NONE:
                    # Strange arguments can make any code give zeros, or broadcast.
                    is_chance = finding.mistake in ("all-zero", "broadcast") or not finding.loss
                    is_weak = finding.rank > Rank.PARTLY_RIGHT or (finding.rank and is_chance)
                    is_foreign = is_weak and not is_expected
                    yield replace(finding, rank=Rank.FOREIGN) if is_foreign else finding
        except CallError as error:
            if error.mistake != "shape":
                self._raised.append((error, convention))
            elif is_expected and not found:  # or else it is for just so many features
                is_known = bool(self._intent.how_known(convention.model) or cost)
                yield misshapen_finding(error, calls, is_known)


def _mixes_features(answers: Answers) -> bool:
    """Whether one weight's answer depends on another's feature. One-feature code that is handed a
    matrix treats each column alone, or gives the same for all."""
    probe = answers.convention.probes[0].unpenalised

    def weights_after(column: int) -> Any:
        X = probe.X.copy()
        X[:, column] += 0.5
        return answers.at(replace(probe, X=X))[1][1:]

    with suppress(CallError):
        got = answers.at(probe)[1][1:]
        if np.isfinite(got).all() and np.ptp(got) > 1e-6 * np.abs(got).max():
            return bool(
                (weights_after(1)[-1] != got[-1]).any() or (weights_after(-1)[0] != got[0]).any()
            )
    return False
