"""Our own derivations by hand, each checked against JAX."""

from collections.abc import Iterator

import jax
import numpy as np

from descentlab.checking.probes import probes
from descentlab.maths import closed_form, lesson_b, linear
from descentlab.support.types import Array

TOLERANCE = 1e-12


def relative_errors() -> Iterator[tuple[str, float]]:
    """(what was checked, its error relative to the size of the true answer)"""

    def error(got: Array | tuple[Array, Array], expected: Array) -> float:
        return float(np.linalg.norm(np.subtract(got, expected)) / np.linalg.norm(expected))

    X, y, theta = probes((3, 5))[0]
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
    truth = jax.jit(jax.grad(lesson_b.summed_error, argnums=(0, 1)))(*theta[:2], x, y)
    yield (
        "lesson B's gradient, corrected",
        error(lesson_b.corrected_gradient(theta[0], theta[1], x, y), np.array(truth)),
    )
