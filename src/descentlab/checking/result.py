"""Checking a gradient, and the result of that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import pandas as pd

from descentlab.checking import any_cost, derivations, linear_model
from descentlab.checking.calling import parameters
from descentlab.checking.finding import Finding
from descentlab.checking.names import roles_of
from descentlab.maths import lesson_b
from descentlab.support.options import option
from descentlab.views.document import Document, Section
from descentlab.views.result import Result


def _reads_data(cost: Callable[..., Any]) -> bool:
    """Whether a cost's names suggest a model and its data, unlike those of f(x, y, z)."""
    roles = [roles_of(parameter.name) for parameter in parameters(cost)]
    return any(own and own[0] in ("w", "theta") for own in roles)


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck(Result):
    name: str
    _finding: Finding

    @property
    def ok(self) -> bool:
        return self.mistake is None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def mistake(self) -> str | None:
        return self._finding.mistake

    @property
    def message(self) -> str:
        """What was found, what was expected, and what was assumed."""
        return " ".join([self._finding.message, *self._finding.notes, self._finding.assumed])

    @property
    def example(self) -> pd.DataFrame | None:
        """The smallest failing example, component by component."""
        example = self._finding.example
        if example is None:
            return None
        columns = (example.components, example.got, example.expected, example.agrees)
        return pd.DataFrame(
            dict(zip(("component", "yours", "expected", "agrees"), columns, strict=True))
        )

    def summary(self) -> Document:
        finding = self._finding
        sections = [Section("", [*finding.notes, finding.assumed])]
        if finding.example:
            inputs = [f"{name} = {value}" for name, value in finding.example.inputs.items()]
            sections.append(Section("The smallest failing example", inputs, self.example, digits=8))
        return Document(f"{self.name}: {self.mistake or 'ok'}", finding.message, sections)

    def fields(self) -> dict[str, Any]:
        example = self._finding.example
        shown = example and {"inputs": example.inputs, "components": self.example}
        return {"ok": self.ok, "mistake": self.mistake, "message": self.message, "example": shown}


@dataclass(frozen=True, eq=False, repr=False)
class SelfCheck(Result):
    """Our own derivations against JAX, and lesson B's mistake being caught."""

    errors: dict[str, float]
    lesson: GradientCheck

    @classmethod
    def run(cls) -> "SelfCheck":
        with jax.enable_x64(True):
            errors = dict(derivations.relative_errors())
        return cls(errors, checked_gradient(lesson_b.printed_gradient, lesson_b.summed_error))

    @property
    def ok(self) -> bool:
        return (
            max(self.errors.values()) < derivations.TOLERANCE
            and self.lesson.mistake == "wrong-factor"
        )

    @property
    def message(self) -> str:
        if not self.ok:
            return (
                "A derivation disagrees with JAX, or lesson B's mistake was missed: see the table."
            )
        return (
            f"All {len(self.errors)} derivations by hand, the normal equation included, agree with "
            f"JAX to {derivations.TOLERANCE:g}, and lesson B's mistake is caught as wrong-factor."
        )

    def summary(self) -> Document:
        table = pd.DataFrame(self.errors.items(), columns=["derivation", "relative error"])
        lesson = self.lesson.summary()
        caught = Section(f"Lesson B's {lesson.title}", [lesson.headline])
        sections = [Section("", table=table, digits=2), caught, *lesson.sections]
        return Document("descentlab's own derivations", self.message, sections)

    def fields(self) -> dict[str, Any]:
        outcome = {
            "ok": self.ok,
            "mistake": None if self.ok else "unknown",
            "message": self.message,
        }
        return outcome | {"relative_errors": self.errors, "lesson_b": self.lesson.to_dict()}


def checked_gradient(
    fn: Callable[..., Any],
    cost: Callable[..., Any] | None = None,
    columns: bool = False,
    at: Any = None,
) -> GradientCheck:
    for name, function in {"fn": fn, "cost": cost or fn}.items():
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {type(function).__name__}.")
    if at is not None and cost is None:
        raise ValueError(
            f"{option('at', ...)} is an example of the arguments of {option('cost', ...)}, so "
            "it needs a cost."
        )
    # TF32 matrix products on a GPU would make a right gradient look wrong.
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        finding = None
        if cost is None or (at is None and _reads_data(cost)):
            finding = linear_model.check(fn, cost, columns)
        if finding is None and cost is not None:
            is_several = isinstance(at, tuple) and len(parameters(cost)) > 1
            finding = any_cost.check(fn, cost, at if at is None or is_several else (at,))
    if finding is None:
        names = ", ".join(parameter.name for parameter in parameters(fn))
        raise ValueError(
            f"A function of ({names}) is no gradient of the linear model, which takes (X, y, w, b) "
            f"or (X, y, w). For any other, name its cost with {option('cost', ...)}."
        )
    return GradientCheck(getattr(fn, "__name__", "the function"), finding)
