"""Tests of what least squares assumes."""

from typing import NamedTuple

import numpy as np

from descentlab.data.dataset import Numbering
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.residual_sums import DrawnRows, Sums, sums_of

SIGNIFICANCE = 0.05


class Check(NamedTuple):
    test: str
    statistic: float
    p_value: float
    ok: bool
    sentence: str


def why_unchecked(problem: Regression, model: LinearModel) -> str:
    """Why the assumptions cannot be checked, or nothing if they can."""
    if problem.n_rows - problem.rank < 3:
        return "There are too few rows, for so many parameters, to check the assumptions."
    if not 2 * model.cost > (1e-13 * problem.factor.magnitude[-1]) ** 2:
        return "The fit is perfect, so there are no residuals to check."
    return ""


def check_assumptions(
    problem: Regression, model: LinearModel
) -> tuple[dict[str, Check], DrawnRows]:
    from scipy.special import chdtrc, fdtrc, ndtr

    m, rank, has_intercept = problem.n_rows, problem.rank, problem.encoding.intercept
    sums, shown = sums_of(problem, model)
    gram = sums.gram
    # What is left of the five columns once X has explained all that it can.
    rest = gram - sums.explained

    # Ramsey's RESET: do ŷ² and ŷ³ explain any of the residuals?
    sizes, axes = np.linalg.eigh(rest[3:, 3:])
    is_new = sizes > 1e-9 * gram[3:, 3:].trace()
    gained = ((rest[1, 3:] @ axes[:, is_new]) ** 2 / sizes[is_new]).sum()
    added, freedom = int(is_new.sum()), m - rank - int(is_new.sum())
    f = gained / added / (max(rest[1, 1] - gained, 1e-300) / freedom) if added else 0.0
    linearity = ("Ramsey's RESET", f, fdtrc(added, freedom, f) if added else 1.0)

    watson = sums.squared_steps / gram[1, 1]
    usual, deviation = _watson_moments(sums, m, rank)
    independence = ("Durbin–Watson", watson, 2 * ndtr(-abs(usual - watson) / deviation))

    # Koenker's Breusch–Pagan test: m·R² of e² on X and a constant.
    lacks_constant = not has_intercept and rest[0, 0] > 1e-9 * m
    unexplained = rest[2, 2] - (rest[0, 2] ** 2 / rest[0, 0] if lacks_constant else 0)
    variation = gram[2, 2] - gram[0, 2] ** 2 / m
    lagrange = m * (1 - unexplained / variation) if variation > 1e-9 * gram[2, 2] else 0.0
    slopes = rank - 1 + lacks_constant
    variance = ("Breusch–Pagan", lagrange, chdtrc(slopes, max(lagrange, 0)) if slopes else 1.0)

    mean, square, cube, fourth = gram[0, 1] / m, gram[1, 1] / m, gram[1, 2] / m, gram[2, 2] / m
    spread = square - mean**2
    skew = (cube - 3 * mean * square + 2 * mean**3) / spread**1.5
    kurtosis = (fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4) / spread**2
    jarque = m / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4)
    normality = ("Jarque–Bera", jarque, chdtrc(2, jarque))

    move = "move together" if watson < usual else "alternate"
    tails = "heavy tails" if kurtosis > 3 else "light tails"
    shape = f"a skew of {skew:.2g}" if skew**2 > (kurtosis - 3) ** 2 / 4 else tails
    checks = {
        "linearity": _tested(
            *linearity,
            "The residuals show no curve that the model misses",
            "The residuals curve, so a straight line misses something: try a higher degree",
        ),
        "independence": _tested(
            *independence,
            "Neighbouring rows' residuals look independent",
            f"Neighbouring rows' residuals {move}, so if "
            "the rows are in order of time or place, the intervals cannot be trusted",
        ),
        "equal variance": _tested(
            *variance,
            "The residuals have about equal variance throughout",
            "The residuals' variance changes with the features, so the intervals are only rough",
        ),
        "normal residuals": _tested(
            *normality,
            "The residuals look normal",
            f"The residuals are not normal, with {shape}; with many rows that matters little",
        ),
        "influential rows": _influence(shown, sums.influential, problem.dataset.numbering),
    }
    return checks, shown


def _watson_moments(sums: Sums, m: int, rank: int) -> tuple[float, float]:
    """The mean and standard deviation of Durbin and Watson's statistic for this X, if the errors
    are independent. On smooth features, such as sorted powers, the mean is well over 2."""
    first, second, third = sums.traces
    total, squares, freedom = 2 * (m - 1) - first, 2 * (3 * m - 4) - 2 * second + third, m - rank
    variance = 2 * (squares - total**2 / freedom) / (freedom * (freedom + 2))
    return total / freedom, max(variance, 1e-12) ** 0.5


def _tested(test: str, statistic: float, p_value: float, passed: str, failed: str) -> Check:
    ok = bool(p_value >= SIGNIFICANCE)
    chance = f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"
    sentence = f"{passed if ok else failed} ({test} {statistic:.3g}, {chance})."
    return Check(test, float(statistic), float(p_value), ok, sentence)


def _influence(shown: DrawnRows, count: int, numbering: Numbering) -> Check:
    worst = int(shown.influence.argmax())
    largest = float(shown.influence[worst])
    row = numbering.named([shown.row[worst]])
    size = f"{largest:.3g}" if np.isfinite(largest) else "too large to compute"
    if count:
        others = f", and {count - 1:,} more are influential too" if count > 1 else ""
        sentence = f"The fit leans on {row} (Cook's distance {size}){others}: check the data."
    else:
        sentence = f"No row is unduly influential (Cook's distance is at most {largest:.2g})."
    return Check("Cook's distance", largest, np.nan, not count, sentence)
