"""Tests of what least squares assumes, in one pass over the rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from descentlab.problems.regression import Model, Regression
from descentlab.support.types import Floats, Integers

SIGNIFICANCE = 0.05
#: Cook's distance from which one row moves the fit enough to be worth a look.
INFLUENTIAL = 0.5
MOST_SHOWN = 3000
PIECE_SIZE = 2**19


class Check(NamedTuple):
    test: str
    statistic: float
    p_value: float
    ok: bool
    sentence: str


class Shown(NamedTuple):
    """A spread of rows for the figures, the most influential among them."""

    row: Integers
    fitted: Floats
    residual: Floats
    previous_residual: Floats
    leverage: Floats
    influence: Floats


@dataclass
class _Sums:
    """Products of the columns (1, e, e², ŷ², ŷ³), with each other and with a basis of X."""

    with_basis: Floats
    gram: Floats = field(default_factory=lambda: np.zeros((5, 5)))
    squared_steps: float = 0.0
    influential: int = 0


def can_check(problem: Regression, model: Model) -> str:
    """Why the assumptions cannot be checked, or nothing if they can."""
    if problem.n_rows - problem.rank < 3:
        return "There are too few rows, for so many parameters, to check the assumptions."
    if not 2 * model.cost > (1e-13 * problem.factor.magnitude[-1]) ** 2:
        return "The fit is perfect, so there are no residuals to check."
    return ""


def check_assumptions(problem: Regression, model: Model) -> tuple[dict[str, Check], Shown]:
    from scipy.special import chdtrc, fdtrc, ndtr

    m, rank, has_intercept = problem.n_rows, problem.rank, problem.encoding.intercept
    sums, shown = _accumulate(problem, model)
    gram = sums.gram
    # What is left of the five columns once X has explained all that it can.
    rest = gram - sums.with_basis.T @ sums.with_basis

    # Ramsey's RESET: do ŷ² and ŷ³ explain any of the residuals?
    sizes, axes = np.linalg.eigh(rest[3:, 3:])
    is_new = sizes > 1e-9 * gram[3:, 3:].trace()
    gained = ((rest[1, 3:] @ axes[:, is_new]) ** 2 / sizes[is_new]).sum()
    added, freedom = int(is_new.sum()), m - rank - int(is_new.sum())
    f = gained / added / (max(rest[1, 1] - gained, 1e-300) / freedom) if added else 0.0
    linearity = ("Ramsey's RESET", f, fdtrc(added, freedom, f) if added else 1.0)

    watson = sums.squared_steps / gram[1, 1]
    independence = ("Durbin–Watson", watson, 2 * ndtr(-abs(2 - watson) * np.sqrt(m) / 2))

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
            f"Neighbouring rows' residuals {'move together' if watson < 2 else 'alternate'}, so if "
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
        "influential rows": _influence(shown, sums.influential),
    }
    return checks, shown


def _tested(test: str, statistic: float, p_value: float, passed: str, failed: str) -> Check:
    ok = bool(p_value >= SIGNIFICANCE)
    chance = f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"
    sentence = f"{passed if ok else failed} ({test} {statistic:.3g}, {chance})."
    return Check(test, float(statistic), float(p_value), ok, sentence)


def _influence(shown: Shown, count: int) -> Check:
    worst = int(shown.influence.argmax())
    largest, row = float(shown.influence[worst]), f"row {shown.row[worst] + 1:,} of those used"
    if count:
        others = f", and {count - 1:,} more are influential too" if count > 1 else ""
        sentence = (
            f"The fit leans on {row} (Cook's distance {largest:.3g}){others}: check the data."
        )
    else:
        sentence = f"No row is unduly influential (Cook's distance is at most {largest:.2g})."
    return Check("Cook's distance", largest, np.nan, not count, sentence)


def _accumulate(problem: Regression, model: Model) -> tuple[_Sums, Shown]:
    m, factor, has_intercept = problem.n_rows, problem.factor, problem.encoding.intercept
    kept, inverse = problem.solution.structure.kept, problem.solution.inverse
    assert inverse is not None
    # Features → (an orthonormal basis of them, their part of ŷ)
    to_basis = np.zeros((len(model.weights), len(kept) + 1))
    to_basis[kept, :-1], to_basis[:, -1] = inverse, model.weights
    centre, level = (factor.mean[:-1], model.level) if has_intercept else (0.0, 0.0)
    noise = np.sqrt(2 * model.cost * m / (m - problem.rank))
    fitted_size = (factor.spread if has_intercept else factor.magnitude)[-1]
    sums, parts = _Sums(np.zeros((problem.rank, 5))), []
    draw, first, previous, largest = np.random.default_rng(0).random, 0, np.nan, -1.0
    length = max(PIECE_SIZE // (len(model.weights) + 1), 64)
    for features, targets in problem.blocks():
        for start in range(0, len(targets), length):
            y = targets[start : start + length]
            mapped = (features[start : start + length] - centre) @ to_basis
            basis, part = mapped[:, :-1], mapped[:, -1]
            e, f = (y - level - part) / noise, part / fitted_size
            columns = np.array([np.ones(len(y)), e, e * e, f * f, f * f * f])
            sums.gram += columns @ columns.T
            sums.with_basis[has_intercept:] += (columns @ basis).T
            before = np.append(previous, e[:-1])
            sums.squared_steps += np.nansum((e - before) ** 2)
            leverage = np.einsum("ij,ij->i", basis, basis) + has_intercept / m
            # A row that has a parameter to itself is fitted exactly, whatever it holds.
            slack = np.where(leverage < 1 - 1e-9, 1 - leverage, np.inf)
            influence = e * e * leverage / (problem.rank * slack**2)
            sums.influential += int((influence > INFLUENTIAL).sum())
            is_shown = (draw(len(y)) < MOST_SHOWN / m) | (influence > INFLUENTIAL)
            if influence.max() > largest:
                is_shown[influence.argmax()], largest = True, influence.max()
            each = (
                first + np.arange(len(y)),
                part + level,
                e * noise,
                before * noise,
                leverage,
                influence,
            )
            parts.append([values[is_shown] for values in each])
            first, previous = first + len(y), e[-1]
    if has_intercept:
        sums.with_basis[0] = sums.gram[0] / np.sqrt(m)
    return sums, Shown(*map(np.concatenate, zip(*parts, strict=True)))
