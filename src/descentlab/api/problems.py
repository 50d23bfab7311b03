"""Making problems: from arrays, or from a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from descentlab.api.result import call
from descentlab.data import samples
from descentlab.data.arrays import from_arrays
from descentlab.data.frames import from_frame
from descentlab.problems.regression import Regression
from descentlab.problems.scaling import SCALES
from descentlab.support.checks import one_of, whole

SAMPLES = {"students": samples.students, "six-points": samples.six_points}


def regression(
    X: Any, y: Any, *, scale: str = "standard", intercept: bool = True, degree: int = 1
) -> Regression:
    """A linear model of `y` from the columns of `X`."""
    options = {"scale": scale, "intercept": intercept, "degree": degree}
    source = call("regression", "X", "y", **options)
    scale, degree = one_of("scale", scale, SCALES), whole("degree", degree)
    return Regression.of(from_arrays(X, y), scale, intercept, degree, source)


def load(
    data: Any = "students",
    target: str | None = None,
    features: Sequence[str] | None = None,
    *,
    scale: str = "standard",
    intercept: bool = True,
    degree: int = 1,
    seed: int = 0,
) -> Regression:
    """A linear model on a CSV file, a DataFrame or a built-in sample."""
    if isinstance(data, pd.DataFrame):
        frame, name = data, "table"
    elif str(data) in SAMPLES:
        frame, name = SAMPLES[data](seed), data + " (synthetic)" * (data == "students")
        target = target or ("math score" if data == "students" else None)
    else:
        frame, name = pd.read_csv(data, keep_default_na=False, na_values=[""]), Path(data).name
    source = call("load", repr(str(data)), target=target, features=features, scale=scale, seed=seed)
    scale, degree = one_of("scale", scale, SCALES), whole("degree", degree)
    return Regression.of(
        from_frame(frame, name, target, features), scale, intercept, degree, source
    )
