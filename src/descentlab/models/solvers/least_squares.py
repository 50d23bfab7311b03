"""The exact minimum of the squared error, from a table's factor."""

from dataclasses import dataclass

import numpy as np

from descentlab.models.solvers.factor import (
    LARGEST_GRAM_CONDITION,
    Factor,
    below_diagonal,
    column_norms,
    qr_r,
)
from descentlab.support.types import Floats, Integers

#: From this size, SciPy's routines for triangles repay the time that importing them takes.
LARGE_TRIANGLE = 1000
#: A combination of unit-length columns shorter than this, for each unit of its weights, is zero.
#: That covers values typed to 15 digits, and is far below NIST's full-rank Filip (about 1e-9).
DEPENDENCE = 2e-14
#: A column has a part in a dependence if its weight is at least this share of the largest.
SMALLEST_PART = 1e-9
CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Structure:
    """Which features carry information of their own."""

    #: The number of independent features, not counting the intercept.
    rank: int
    #: Features that cannot be told from the intercept or, without one, from zero.
    constant: Integers
    #: Each feature that earlier ones make, and those. Not worked out for a wide table.
    dependent: dict[int, list[int]]
    #: The features that get a weight of their own.
    kept: Integers
    is_wide: bool
    #: The weights of the kept features in each dependent one, as columns.
    combinations: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """The best intercept and weights, in the data's own units."""

    intercept: float
    weights: Floats
    structure: Structure
    #: R⁻¹ of the kept features (centred, with an intercept), if there is no penalty and R exists.
    inverse: Floats | None = None


def least_squares(factor: Factor, intercept: bool, ridge: Floats | None = None) -> Solution:
    """Minimise Σ(ŷ − y)²/2m + Σ(ridge·w)²/2.

    Without a penalty, a feature that earlier ones make gets the weight 0; in a wide table, the
    weights are the shortest that fit best, once the features are standardised.
    """
    rows = factor.rows(intercept)
    size = (factor.spread if intercept else factor.magnitude)[:-1]
    is_live = size > DEPENDENCE * factor.magnitude[:-1]
    live, constant = is_live.nonzero()[0], (~is_live).nonzero()[0]
    weights, inverse = np.zeros(len(size)), None

    if factor.count < len(live) + intercept:
        noise = DEPENDENCE * (factor.magnitude[live] / size[live]).max()
        weights[live], rank = _shortest(
            rows[:, live], rows[:, -1], size[live], factor.count - intercept, noise=noise
        )
        structure = Structure(rank, constant, {}, live, True, np.zeros((len(live), 0)))
    else:
        lengths = np.sqrt(factor.count) * factor.magnitude[:-1]
        kept, dependent, combinations = live, {}, np.zeros((len(live), 0))
        R = _triangle(rows, live)
        inverse = _inverse(R[:, :-1], lengths[live])
        if inverse is None:
            found = dependent_columns(R[:, :-1] / lengths[live])
            dependent = {int(live[at]): live[made != 0].tolist() for at, made in found.items()}
            kept = np.delete(live, list(found))
            combinations = np.reshape(list(found.values()), (-1, len(live))).T
            combinations = np.delete(combinations, list(found), axis=0)
            combinations *= lengths[list(dependent)] / lengths[kept, None]
            R = _triangle(rows, kept)
            inverse = _triangular_inverse(R[:, :-1])
        weights[kept] = _back_substituted(R)
        structure = Structure(len(kept), constant, dependent, kept, False, combinations)

    if ridge is not None:
        penalty, inverse = np.sqrt(factor.count) * ridge, None
        if structure.dependent:
            basis = row_space(factor, intercept, structure, penalty)
            weights = basis @ _penalised(rows[:, :-1] @ basis, rows[:, -1], np.ones(structure.rank))
        else:
            weights[live] = _penalised(rows[:, live], rows[:, -1], penalty[live])
    offset = factor.mean[-1] - factor.mean[:-1] @ weights if intercept else 0.0
    return Solution(float(offset), weights, structure, inverse)


def row_space(factor: Factor, intercept: bool, structure: Structure, unit: Floats) -> Floats:
    """A basis B of the weights that a ridge on unit·w can choose, with ‖unit·Bc‖ = ‖c‖.

    Any other direction changes no prediction, so only the penalty holds it at zero, and a small
    penalty would lose that to rounding.
    """
    kept = structure.kept
    features = np.append(kept, list(structure.dependent)).astype(int)
    if structure.is_wide:
        rows = factor.rows(intercept)[:, kept] / unit[kept]
        directions = np.linalg.svd(rows, full_matrices=False)[2][: structure.rank].T
    else:
        shares = structure.combinations * unit[kept, None] / unit[list(structure.dependent)]
        directions = np.linalg.qr(np.vstack([np.eye(len(kept)), shares.T]))[0]
    basis = np.zeros((len(unit), structure.rank))
    basis[features] = directions / unit[features, None]
    return basis


def ridge_path(factor: Factor, intercept: bool, gain: Floats, ridges: Floats) -> Floats:
    """The weights for each penalty ridge/2·‖w/gain‖², from one decomposition."""
    rows = factor.rows(intercept)
    V, singular, Ut = np.linalg.svd((rows[:, :-1] * gain).T, full_matrices=False)
    shrunk = singular / (singular**2 + factor.count * ridges[:, None])
    return (shrunk * (Ut @ rows[:, -1])) @ V.T * gain


def _triangle(rows: Floats, features: Integers) -> Floats:
    """[R | Qᵀy] for the chosen features."""
    is_ready = len(features) + 1 == len(rows) == rows.shape[1] and not rows[-1, :-1].any()
    if is_ready and not rows[below_diagonal(*rows.shape)].any():
        return rows[:-1]
    return qr_r(rows[:, np.append(features, -1)])[: len(features)]


def _inverse(R: Floats, lengths: Floats) -> Floats | None:
    """R⁻¹, if no column is close to dependent."""
    if not (np.abs(R.diagonal()) > DEPENDENCE * lengths).all():
        return None
    unit_inverse = _triangular_inverse(R / lengths)
    if not np.linalg.norm(unit_inverse) * DEPENDENCE < 1:
        return None
    return unit_inverse / lengths[:, None]


def _triangular_inverse(R: Floats) -> Floats:
    if len(R) < LARGE_TRIANGLE:
        return np.linalg.inv(R)
    from scipy.linalg import lapack

    return lapack.dtrtri(R.T, lower=True)[0].T


def _back_substituted(R: Floats) -> Floats:
    """The w with Rw = b, from [R | b]."""
    if len(R) < LARGE_TRIANGLE:
        return np.linalg.solve(R[:, :-1], R[:, -1])
    from scipy.linalg import solve_triangular

    return solve_triangular(R[:, :-1], R[:, -1], check_finite=False)


def _shortest(
    A: Floats, b: Floats, scale: Floats, most_rank: int, *, noise: float = 0.0, ridge: float = 0.0
) -> tuple[Floats, int]:
    """The w with the shortest scale·w that minimises ‖Aw − b‖² + ridge·‖scale·w‖², and A's rank."""
    A = A / scale
    squares, U = np.linalg.eigh(A @ A.T)
    squares, U = squares[-most_rank:] + ridge, U[:, -most_rank:]
    # The rows' products will do for the SVD if they lose few digits, as wide tables' mostly do.
    if squares[0] > squares[-1] * max(1 / LARGEST_GRAM_CONDITION, noise**2):
        return U @ (b @ U / squares) @ A / scale, most_rank
    V, singular, Ut = np.linalg.svd(A.T, full_matrices=False)
    rank = int((singular > noise * singular[0]).sum())
    singular = singular[:rank]
    return V[:, :rank] @ (Ut[:rank] @ b * singular / (singular**2 + ridge)) / scale, rank


def _penalised(A: Floats, b: Floats, penalty: Floats) -> Floats:
    """Minimise ‖Aw − b‖² + ‖penalty·w‖²."""
    if len(A) < len(penalty):
        return _shortest(A, b, penalty, len(A), noise=DEPENDENCE, ridge=1.0)[0]
    scale = np.hypot(column_norms(A), penalty)
    stacked = np.block([[A / scale, b[:, None]], [np.diag(penalty / scale), 0 * scale[:, None]]])
    return _back_substituted(qr_r(stacked)[: len(penalty)]) / scale


def dependent_columns(columns: Floats) -> dict[int, Floats]:
    """Map each dependent column to the weights with which earlier columns make it.

    `columns` are divided by their uncentred lengths, even if they have been centred since: rounding
    is relative to the values as stored, and this way units never change the rank.
    """
    n_rows, n_columns = columns.shape
    basis = np.zeros((n_rows, n_columns), order="F")
    # basis = kept columns @ recipe
    recipe = np.zeros((n_columns, n_columns), order="F")
    kept: list[int] = []
    dependent: dict[int, Floats] = {}
    for index, column in enumerate(columns.T):
        size = len(kept)
        known = basis[:, :size]
        along = known.T @ column
        rest = column - known @ along
        # Gram–Schmidt needs a second pass to stay orthogonal.
        again = known.T @ rest
        rest -= known @ again
        weights = recipe[:size, :size] @ (along + again)
        length = np.linalg.norm(rest)
        if length <= DEPENDENCE * np.sqrt(1 + weights @ weights):
            parts = np.abs(weights) > SMALLEST_PART * np.abs(weights).max(initial=0)
            dependent[index] = np.zeros(n_columns)
            dependent[index][kept] = weights * parts
            continue
        basis[:, size] = rest / length
        recipe[: size + 1, size] = np.append(-weights, 1) / length
        kept.append(index)
    return dependent


def standard_errors(factor: Factor, solution: Solution, intercept: bool) -> tuple[Floats, float]:
    """Those of (intercept, weights), NaN where there is none; and how many make the interval."""
    errors = np.full(len(solution.weights) + 1, np.nan)
    kept, inverse = solution.structure.kept, solution.inverse
    freedom = factor.count - len(kept) - intercept
    if inverse is None or freedom < 1:
        return errors, np.nan
    from scipy.special import stdtrit

    residuals = factor.rows(intercept) @ np.append(solution.weights, -1)
    noise = np.sqrt(residuals @ residuals / freedom)
    errors[kept + 1] = noise * column_norms(inverse.T)
    if intercept:
        errors[0] = noise * np.hypot(
            factor.count**-0.5, np.linalg.norm(factor.mean[kept] @ inverse)
        )
    return errors, float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
