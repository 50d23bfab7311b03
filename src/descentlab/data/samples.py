"""The built-in tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd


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


class Sample(NamedTuple):
    #: seed → table. Its docstring is the line that `descentlab list` shows.
    make: Callable[[int], pd.DataFrame]
    target: str = "y"
    is_synthetic: bool = True


SAMPLES = {
    "students": Sample(students, target="math score"),
    "six-points": Sample(six_points, is_synthetic=False),
}
