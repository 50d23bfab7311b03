"""The optimum of a linear model whose cost is no quadratic, from the features in their own units.

A wild value would drown the other rows' digits. So rows that have one are first brought near or
left out, which changes nothing if the answer leaves them where the loss is straight or flat. Any
that it does not are put back, and the answer is found again.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from descentlab.models.common.scaling import WILD, Scaling, typical
from descentlab.models.common.settings import Settings
from descentlab.models.linear.model import LinearModel
from descentlab.models.solvers import interior_point, newton
from descentlab.models.solvers.factor import Factor, column_norms, factorise
from descentlab.models.solvers.least_squares import Solution, least_squares, row_space
from descentlab.models.solvers.newton import EPSILON
from descentlab.models.solvers.program import Certificate, ConvexProgram
from descentlab.support.checks import check_memory
from descentlab.support.types import Floats, Mask

#: Beyond this margin an escaping row's loss, and its gradient, are exactly zero in float64.
FLAT_MARGIN = 750
#: Up to this many wild rows are put back one at a time, since each may settle the others.
FEW_ROWS = 10
#: Rounding of the largest target up to this share of a typical one costs nothing that matters.
SAFE_ROUNDING = 1e-9
MAX_ROUNDS = 12


class Optimum(NamedTuple):
    model: LinearModel
    certificate: Certificate
    #: If the cost falls for ever, the direction of the weights in which it does.
    escape: Floats | None = None


@dataclass(frozen=True, eq=False)
class Rows:
    """What is fitted. The squared loss needs only the factor."""

    factor: Factor
    intercept: bool
    features: Floats
    y: Floats

    @cached_property
    def solution(self) -> Solution:
        return least_squares(self.factor, self.intercept)

    def without(self, is_left_out: Mask) -> "Rows":
        features, y = self.features[~is_left_out], self.y[~is_left_out]
        return Rows(factorise(lambda: [(features, y)], len(y)), self.intercept, features, y)


def optimum_of(
    rows: Rows, settings: Settings, unit: Floats, start: LinearModel | None = None
) -> Optimum:
    """The penalties apply to unit·w."""
    if escape := settings.loss_fn.escape:
        found = _without_sure_rows(rows, settings, unit, escape.side(rows.y))
    elif settings.loss_fn.is_robust:
        found = _with_targets_near(rows, settings, unit, start)
    else:
        found = _solved(rows, settings, unit)
    model = found.model
    if settings.loss_fn.is_quadratic:
        loss = model.squared_error(rows.factor) / 2
    else:
        scores = model.at(rows.features)
        with np.errstate(over="ignore", invalid="ignore"):
            loss = float(settings.loss_fn.value(scores, rows.y, settings.huber_delta).mean())
    cost = float(loss + settings.penalty(model.weights * unit))
    return found._replace(model=model._replace(cost=cost))


def best_constant(rows: Rows, settings: Settings) -> float:
    """The score that costs least if every row gets it; 0 if there is no intercept."""
    if not rows.intercept or not settings.loss_fn.has_delta:
        return _first_guess(rows, settings)
    alone = Rows(rows.factor.of_columns([-1]), True, rows.features[:, :0], rows.y)
    return optimum_of(alone, settings, np.zeros(0)).model.level


def _first_guess(rows: Rows, settings: Settings) -> float:
    return settings.loss_fn.best_constant(rows.factor.mean[-1], rows.y) if rows.intercept else 0.0


def _with_targets_near(
    rows: Rows, settings: Settings, unit: Floats, start: LinearModel | None
) -> Optimum:
    (_, spread), delta = typical(rows.y), settings.huber_delta or 0.0
    base, targets, y = None, rows.y, _clipped(rows.y, delta)
    for rounds in count():
        found = _solved(rows, settings, unit, y, None if base else start)
        moved = np.flatnonzero(y != targets)
        beyond = np.sign(targets - y)[moved] * (y[moved] - found.model.at(rows.features[moved]))
        reached = moved[beyond < delta + spread]
        y[reached] = targets[reached]
        rounding = EPSILON * np.abs(y - np.median(y)).max() / (spread or 1.0)
        if rounding > SAFE_ROUNDING and rounds < MAX_ROUNDS and not settings.is_penalised:
            # The model must fit a wild target. Least squares takes that out, and leaves the rest.
            base, targets = _residuals(rows, y, base)
            y = _clipped(targets, delta)
        elif not len(reached):
            break
    certificate = found.certificate._replace(value=max(found.certificate.value, rounding))
    return Optimum(found.model.plus(base) if base else found.model, certificate)


def _clipped(y: Floats, delta: float) -> Floats:
    middle, spread = typical(y)
    return y.clip(middle - WILD * spread - delta, middle + WILD * spread + delta)


def _residuals(rows: Rows, y: Floats, base: LinearModel | None) -> tuple[LinearModel, Floats]:
    """`base` plus the least-squares fit to `y`, and what that leaves of the rows' own targets."""
    factor = factorise(lambda: [(rows.features, y)], len(y))
    mean, weights = factor.mean * rows.intercept, least_squares(factor, rows.intercept).weights
    model = LinearModel.through(mean[:-1], mean[-1], weights, rows.factor)
    model = model.plus(base) if base else model
    residuals = rows.y - model.at(rows.features)
    terms = np.abs(rows.features - model.centre) @ np.abs(model.weights)
    return model, np.where(np.abs(residuals) > 64 * EPSILON * terms, residuals, 0)


def _without_sure_rows(rows: Rows, settings: Settings, unit: Floats, sides: Floats) -> Optimum:
    is_left_out = np.zeros(len(rows.y), bool)
    for column, spread in zip(rows.features.T, rows.factor.spread, strict=False):
        middle, usual = typical(column[:: len(column) // 100 + 1])
        if spread * np.sqrt(len(column)) > WILD * usual > 0:
            is_left_out |= np.abs(column - middle) > WILD * usual
    while 0 < is_left_out.sum() < len(is_left_out):
        # The penalties weigh against the mean over all the rows.
        more = len(is_left_out) / np.count_nonzero(~is_left_out)
        weighed = replace(settings, ridge=settings.ridge * more, lasso=settings.lasso * more)
        found = _solved(rows.without(is_left_out), weighed, unit)
        left_out = np.flatnonzero(is_left_out)
        margins = sides[left_out] * found.model.at(rows.features[left_out])
        if found.escape is not None:
            break
        if margins.min() > FLAT_MARGIN:
            return found
        unsure = margins.argmin() if len(left_out) <= FEW_ROWS else ~(margins > FLAT_MARGIN)
        is_left_out[left_out[unsure]] = False
    return _solved(rows, settings, unit)


def _solved(
    rows: Rows, settings: Settings, unit: Floats, y: Any = None, start: LinearModel | None = None
) -> Optimum:
    """In well-conditioned coordinates z: w = basis @ z, after the score at the features' mean."""
    factor, first = rows.factor, int(rows.intercept)
    mean, y = factor.mean[:-1] * first, rows.y if y is None else y
    standard = Scaling.of(factor, "standard", rows.intercept)
    if settings.loss_fn.is_quadratic:
        X, y = standard.reduced(factor)
    else:
        X = standard.columns(rows.features)
    # Standardising keeps the penalties separate, one for each weight.
    live = np.flatnonzero(standard.gain * unit)
    sizes, basis = (standard.gain * unit)[live], None
    if not settings.is_penalised:
        basis = _whitening(rows)
    elif not settings.lasso and rows.solution.structure.rank < len(live):
        basis = row_space(factor, rows.intercept, rows.solution.structure, unit)
    if basis is None:
        X = X[:, np.append(np.arange(first), live + first)]
    else:
        change = np.zeros((X.shape[1], first + basis.shape[1]))
        change[:first, :first], change[first:, first:] = 1, basis * standard.unit[:, None]
        X = X @ change
        sizes = np.ones(basis.shape[1])
    sizes = np.append(np.zeros(first), sizes)

    def weights_of(z: Floats) -> Floats:
        if basis is not None:
            return basis @ z[first:]
        weights = np.zeros(len(unit))
        weights[live] = z[first:] * standard.gain[live]
        return weights

    guess = _first_guess(rows, settings)
    z: Floats = np.zeros(len(sizes))
    # A target far from zero is solved for from its middle.
    offset = guess if settings.loss_fn.is_robust else 0.0
    z[:first] = guess - offset
    if start is not None:  # given only with no penalty, where the columns are orthonormal
        z = (start.at(rows.features) - offset) @ X / len(X)
    penalties = settings.ridge * sizes**2, settings.lasso * sizes
    program = ConvexProgram(settings.loss, X, y - offset, *penalties, settings.huber_delta)
    check_memory(24 * len(z) ** 2, f"Solving for {len(z):,} parameters", "Use fewer features.")
    solver = newton if settings.loss_fn.is_smooth or not len(z) else interior_point
    z, certificate, drift = solver.minimise(program, z)
    model = LinearModel.through(mean, z[0] + offset if first else 0.0, weights_of(z), factor)
    escape = settings.loss_fn.escape
    if escape and drift is not None and _is_free_to_drift(rows, escape.side(rows.y) * (X @ z)):
        return Optimum(model, certificate, weights_of(drift))
    return Optimum(model, certificate)


def _whitening(rows: Rows) -> Floats:
    """A basis in which the features are uncorrelated, and those that add nothing are left out."""
    factor, structure, inverse = rows.factor, rows.solution.structure, rows.solution.inverse
    if inverse is None:
        wide = factor.rows(rows.intercept)[:, structure.kept]
        lengths, rank = column_norms(wide), structure.rank
        _, singular, directions = np.linalg.svd(wide / lengths, full_matrices=False)
        inverse = (directions[:rank] / singular[:rank, None] / lengths).T
    basis = np.zeros((len(factor.mean) - 1, inverse.shape[1]))
    basis[structure.kept] = inverse * np.sqrt(factor.count)
    return basis


def _is_free_to_drift(rows: Rows, margins: Floats) -> bool:
    """The cost falls for ever only along a direction that moves no row that is in doubt."""
    is_sure = margins > 15
    if is_sure.all() or (margins > 0).all():
        return True
    return rows.without(is_sure).solution.structure.rank < rows.solution.structure.rank
