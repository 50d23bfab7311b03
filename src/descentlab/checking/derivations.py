"""Our own derivations by hand, each checked against JAX."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd

from descentlab.checking.check import checked
from descentlab.checking.formulas import mean_gradient
from descentlab.checking.models import MODELS, SQUARED
from descentlab.checking.probes import probes
from descentlab.checking.result import GradientCheck
from descentlab.maths import closed_form, lesson_b, linear
from descentlab.maths.losses import LOSSES
from descentlab.support.types import Array
from descentlab.views.document import Document, Section
from descentlab.views.result import Result

TOLERANCE = 1e-12


def relative_errors() -> Iterator[tuple[str, float]]:
    """(what was checked, its error relative to the size of the true answer)"""

    def error(got: Array | tuple[Array, Array], expected: Array) -> float:
        return float(np.linalg.norm(np.subtract(got, expected)) / np.linalg.norm(expected))

    probe = probes(SQUARED, (3, 5))[0]
    X, y, theta = probe.X, probe.y, probe.theta
    line, x = X[:, :2], X[:, 1]
    slopes = jax.jit(jax.grad(linear.cost))
    yield (
        "one-feature gradient",
        error(linear.line_gradient(theta[0], theta[1], x, y), slopes(theta[:2], line, y)),
    )
    yield "matrix gradient", error(linear.gradient(theta, X, y), slopes(theta, X, y))
    yield "Hessian", error(linear.hessian(X), jax.jit(jax.hessian(linear.cost))(theta, X, y))
    for name, best, columns in [
        ("closed-form line", np.array(closed_form.best_line(x, y)), line),
        ("normal equation", closed_form.normal_equation(X, y), X),
    ]:
        there, at_zero = (np.linalg.norm(slopes(point, columns, y)) for point in (best, 0 * best))
        yield f"{name} (the gradient vanishes)", float(there / at_zero)
    for model in (own for own in MODELS.values() if own.is_usual and own is not SQUARED):
        at = probes(model, (4, 6))[0]
        cost = lambda theta, at=at: LOSSES[at.model.loss].value(at.X @ theta, at.y, None).mean()  # noqa: E731
        yield (
            f"gradient of {model.title}",
            error(mean_gradient(at), jax.jit(jax.grad(cost))(at.theta)),
        )
    truth = jax.jit(jax.grad(lesson_b.summed_error, argnums=(0, 1)))(*theta[:2], x, y)
    yield (
        "lesson B's gradient, corrected",
        error(lesson_b.corrected_gradient(theta[0], theta[1], x, y), np.array(truth)),
    )


@dataclass(frozen=True, eq=False, repr=False)
class SelfCheck(Result):
    """Our own derivations against JAX, and lesson B's mistake being caught."""

    errors: dict[str, float]
    lesson: GradientCheck

    @classmethod
    def run(cls) -> "SelfCheck":
        with jax.enable_x64(True):
            errors = dict(relative_errors())
        lesson = checked(lesson_b.printed_gradient, lesson_b.summed_error)
        return cls(errors, GradientCheck(*lesson))

    @property
    def ok(self) -> bool:
        return max(self.errors.values()) < TOLERANCE and self.lesson.mistake == "wrong-factor"

    @property
    def verdict(self) -> str:
        return "right" if self.ok else "wrong"

    @property
    def message(self) -> str:
        if not self.ok:
            return (
                "A derivation disagrees with JAX, or lesson B's mistake was missed: see the table."
            )
        return (
            f"All {len(self.errors)} derivations by hand, the normal equation included, agree with "
            f"JAX to {TOLERANCE:g}, and lesson B's mistake is caught as wrong-factor."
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
            "verdict": self.verdict,
            "mistake": None if self.ok else "unknown",
            "message": self.message,
        }
        return outcome | {"relative_errors": self.errors, "lesson_b": self.lesson.to_dict()}
