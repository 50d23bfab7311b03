"""The data and parameters on which gradients of the linear model are compared."""

from functools import cache
from typing import NamedTuple

import numpy as np

from descentlab.support.types import Floats

MAX_ROWS, MAX_FEATURES = 41, 5


class Probe(NamedTuple):
    #: With the column of ones first, so that θ's first entry is the intercept.
    X: Floats
    y: Floats
    theta: Floats

    @property
    def errors(self) -> Floats:
        return self.X @ self.theta - self.y

    @property
    def terms(self) -> Floats:
        """The size of what each component of the gradient sums, to which rounding is relative."""
        return (
            np.abs(self.X).T @ (np.abs(self.X) @ np.abs(self.theta) + np.abs(self.y)) / len(self.y)
        )


@cache
def probes(features: tuple[int, int], is_gentle: bool = False) -> list[Probe]:
    """Random points on uncentred data: errors of one sign, of the other, of both, large and small.

    There are two shapes, never square. Gentle ones suit any cost: small scores, and y of 0 or 1.
    """
    rng = np.random.default_rng(0)
    made = []
    for rows, columns in zip((7, 11 if is_gentle else MAX_ROWS), features, strict=True):
        for size, centre, offset in [
            (1, 2, -9),
            (1, -2, 9),
            (1, 1, 0),
            (30, 1, 40),
            (0.05, 3, 0.1),
        ]:
            X = np.column_stack([np.ones(rows), size * rng.normal(centre, 1, (rows, columns))])
            theta = rng.uniform(0.5, 2, columns + 1) * rng.choice([-1, 1], columns + 1)
            y = X @ theta + size * rng.normal(0, 3, rows) + offset
            if is_gentle:
                theta, y = theta / np.abs(X).max() / columns, rng.permutation(np.arange(rows) % 2.0)
            made.append(Probe(X, y, theta))
    return made


def smallest(features: int) -> Probe:
    """Small whole numbers, for an example that can be followed by hand."""
    rows = 4 if features == 2 else 2 if features > 2 else 3
    X = np.array([[1, 1, 3, 2], [1, 2, 1, 5], [1, 4, 2, 1], [1, 3, 5, 4]], float)
    theta = np.array([1.0, 2, -1, 3])
    return Probe(X[:rows, : features + 1], np.array([1.0, 0, 1, 0])[:rows], theta[: features + 1])
