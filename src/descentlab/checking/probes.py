"""The points at which a function is tried."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from descentlab.checking.models import CourseModel
from descentlab.support.types import Floats
from descentlab.support.words import significant

CLASSES = 3
#: No two of a probe's sizes are equal, so that an array the wrong way round fails.
ROWS = (9, 13)
#: Each probe's (scale, centre) of the features, offset of the errors, penalty and steps.
KINDS = [
    (1, 2, -9, 0.7, 1),
    (1, -2, 9, 2.5, 3),
    (1, 1, 0, 0.3, 2),
    (30, 1, 40, 1.9, 1),
    (0.05, 3, 0.1, 0.11, 5),
]


@dataclass(frozen=True, eq=False)
class Probe:
    model: CourseModel
    #: With any column of ones first, so that θ begins with the intercept.
    X: Floats
    y: Floats
    #: A vector; or with classes, a column for each.
    theta: Floats
    has_intercept: bool
    #: λ; and for a step or a loop, its rate and its count.
    penalty: float
    rate: float
    steps: int

    @property
    def n_features(self) -> int:
        return self.X.shape[1] - self.has_intercept

    @cached_property
    def scores(self) -> Floats:
        return self.X @ self.theta

    @cached_property
    def errors(self) -> Floats:
        return self.model.errors(self.scores, self.y)

    @cached_property
    def is_weight(self) -> Floats:
        """Shaped like θ: 0 for the intercept, and else 1."""
        mask = np.ones_like(self.theta)
        mask[: self.has_intercept] = 0
        return mask

    @cached_property
    def terms(self) -> Floats:
        """The size of what each component of the gradient sums, to which rounding is relative."""
        sizes = np.abs(self.X) @ np.abs(self.theta) + np.abs(self.errors)
        return np.abs(self.X).T @ sizes / len(self.y) + self.penalty * np.abs(self.theta)

    def at(self, theta: Floats) -> "Probe":
        return replace(self, theta=theta)

    @cached_property
    def unpenalised(self) -> "Probe":
        return replace(self, penalty=0.0)


@cache
def probes(
    model: CourseModel, features: tuple[int, int], has_intercept: bool = True
) -> list[Probe]:
    """Ten random points on uncentred data: errors of one sign, of the other, large and small."""
    rng, made = np.random.default_rng(0), []
    for rows, columns in zip(ROWS, features, strict=True):
        for size, centre, offset, penalty, steps in KINDS:
            X = np.column_stack([np.ones(rows), size * rng.normal(centre, 1, (rows, columns))])
            X = X[:, not has_intercept :]
            shape = (X.shape[1], CLASSES) if model.has_classes else X.shape[1:]
            theta = rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)
            if model.is_real:
                y = X @ theta + size * rng.normal(0, 3, rows) + offset
            else:
                # Scores stay small, where a sigmoid written plainly or clipped is still exact.
                theta = (theta.T / np.abs(X).max(axis=0) / len(theta) ** 0.5).T
                y = rng.permutation(np.arange(rows) % (CLASSES if model.has_classes else 2))
            rate = rng.uniform(0.3, 0.6) / (np.linalg.norm(X, 2) ** 2 / rows + 2 * penalty)
            made.append(
                Probe(model, X, y, theta, has_intercept, penalty, significant(rate, 2), steps)
            )
    return made


def smallest(like: Probe) -> list[Probe]:
    """Small round numbers, for an example that can be followed by hand."""
    model, count = like.model, min(like.n_features, 2)
    rows = 4 if count == 2 else 3
    X = np.array([[1, 1, 3], [1, 2, 1], [1, 4, 2], [1, 3, 5]], float)[:rows, : count + 1]
    theta: Floats = np.array([1.0, 2, -1][: count + 1])
    y = np.array([2 if model.has_classes else 1, 0, 1, 0][:rows], like.y.dtype)
    if model.has_classes:
        theta = np.outer(theta, [0.25, 0, -0.5])
    elif not model.is_real:
        theta = theta / 4
    first = not like.has_intercept
    return [
        Probe(
            model,
            X[:, first:],
            y,
            theta[first:],
            like.has_intercept,
            2.0 if like.penalty else 0.0,
            0.1,
            steps,
        )
        for steps in (1, 2)
    ]
