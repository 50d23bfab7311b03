"""The built-in tables."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from descentlab.support.checks import check_positive


def six_points(_seed: int) -> pd.DataFrame:
    """The six points of lesson B."""
    return pd.DataFrame({"x": [2, 3, 4, 5, 7, 9], "y": [20, 30, 40, 55, 77, 89]})


def students(seed: int) -> pd.DataFrame:
    """Synthetic exam scores, with the columns and correlations of lesson A's table."""
    rng = np.random.default_rng(seed)
    count = 1000

    def category(shares: dict[str, float]) -> np.ndarray:
        return rng.choice(list(shares), count, p=list(shares.values()))

    gender = category({"female": 0.52, "male": 0.48})
    groups = {"A": 0.09, "B": 0.19, "C": 0.32, "D": 0.26, "E": 0.14}
    group = category({f"group {letter}": share for letter, share in groups.items()})
    education = category(
        {
            "some high school": 0.18,
            "high school": 0.2,
            "some college": 0.22,
            "associate's degree": 0.22,
            "bachelor's degree": 0.12,
            "master's degree": 0.06,
        }
    )
    lunch = category({"standard": 0.65, "free/reduced": 0.35})
    course = category({"none": 0.64, "completed": 0.36})
    ability = rng.normal(0, 12.6, count) + 8 * (lunch == "standard") + 7 * (course == "completed")

    def score(mean: float, male: float, noise: float) -> np.ndarray:
        raw = mean + ability + male * (gender == "male") + rng.normal(0, noise, count)
        return raw.round().clip(0, 100)

    return pd.DataFrame(
        {
            "gender": gender,
            "race/ethnicity": group,
            "parental level of education": education,
            "lunch": lunch,
            "test preparation course": course,
            "math score": score(56, male=5, noise=5.5),
            "reading score": score(65, male=-7, noise=3.2),
            "writing score": score(65, male=-9, noise=3.0),
        }
    )


def _table(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, columns=[f"x{number + 1}" for number in range(X.shape[1])]).assign(y=y)


def quadratic(seed: int, condition: float = 100.0, features: int = 10) -> pd.DataFrame:
    """A bowl in ten dimensions, of any condition number (100 by default)."""
    if not check_positive("condition", condition) >= 1:
        raise ValueError(f"A condition number is at least 1, not {condition!r}.")
    rng, rows = np.random.default_rng(seed), 200
    across, turn = (np.linalg.qr(rng.normal(size=(n, features)))[0] for n in (rows, features))
    X = across * np.sqrt(rows * np.geomspace(1, 1 / condition, features)) @ turn
    # The optimum is about as far along every axis of the bowl.
    truth = rng.uniform(1, 3, features) @ turn
    return _table(X, X @ truth + rng.normal(0, 0.1, rows))


def ravine(seed: int, condition: float = 50.0) -> pd.DataFrame:
    """A narrow bowl in two dimensions, of any condition number (50 by default)."""
    return quadratic(seed, condition, features=2)


def correlated(seed: int) -> pd.DataFrame:
    """Eight features, each correlated 0.95 with the one before."""
    rng = np.random.default_rng(seed)
    covariance = 0.95 ** np.abs(np.subtract.outer(range(8), range(8)))
    X = rng.normal(size=(300, 8)) @ np.linalg.cholesky(covariance).T
    return _table(X, 1 + X @ rng.normal(size=8) + rng.normal(0, 0.5, len(X)))


def outliers(seed: int) -> pd.DataFrame:
    """The line y = 1 + 2x, with a tenth of its points far off; the Huber loss by default."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 10, 60))
    y = 1 + 2 * x + rng.normal(0, 1, len(x))
    y[rng.choice(np.arange(40, 60), 6, replace=False)] -= rng.uniform(15, 30, 6)
    return pd.DataFrame({"x": x, "y": y})


def sparse(seed: int) -> pd.DataFrame:
    """Thirty features of which only the first five matter; a lasso of 0.1 by default."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 30)) + 0.7 * rng.normal(size=(100, 1))
    return _table(X, X[:, :5] @ [3, -2.5, 2, -1.5, 1] + rng.normal(0, 0.5, len(X)))


def logistic(seed: int) -> pd.DataFrame:
    """Two overlapping classes, from four correlated features; the logistic loss by default."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 4)) + rng.normal(size=(200, 1))
    return _table(X, 1.0 * (X @ [1.5, -1, 0.5, 0] + rng.logistic(size=len(X)) > 0.5))


def spirals(seed: int) -> pd.DataFrame:
    """Three arms that wind around each other; a softmax network by default."""
    rng, arms = np.random.default_rng(seed), np.arange(600) % 3
    radii = rng.uniform(0.1, 1, len(arms))
    angles = 2 * np.pi * arms / 3 + 5 * radii + rng.normal(0, 0.35, len(arms))
    return _table(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), arms)


def zipf(seed: int) -> pd.DataFrame:
    """Ten classes, from 100 rows down to 3, in six features; softmax with a ridge by default."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(range(10), (100 / np.arange(1, 11) ** 1.5).astype(int)))
    return _table(rng.normal(size=(10, 6))[classes] + rng.normal(size=(len(classes), 6)), classes)


class Sample(NamedTuple):
    #: seed → table. Its docstring is the line that `descentlab list` shows.
    make: Callable[..., pd.DataFrame]
    #: The options of `dl.load` that it comes with.
    options: Mapping[str, Any] = {}
    target: str = "y"
    is_synthetic: bool = True
    takes_condition: bool = False


_AS_GIVEN = {"scale": "none", "intercept": False}

SAMPLES = {
    "students": Sample(students, target="math score"),
    "six-points": Sample(six_points, is_synthetic=False),
    "quadratic": Sample(quadratic, _AS_GIVEN, takes_condition=True),
    "ravine": Sample(ravine, _AS_GIVEN, takes_condition=True),
    "correlated": Sample(correlated),
    "outliers": Sample(outliers, {"loss": "huber"}),
    "sparse": Sample(sparse, {"lasso": 0.1}),
    "logistic": Sample(logistic, {"loss": "logistic"}),
    "spirals": Sample(spirals, {"loss": "softmax", "hidden": [12, 12], "test_size": 0.75}),
    "zipf": Sample(zipf, {"loss": "softmax", "ridge": 0.001}),
}
