"""The optimum of a linear model whose cost is no quadratic, from the features in their own units.

A wild value would drown the other rows' digits. So rows that have one are first brought near or
left out, which changes nothing if the answer leaves them where the loss is straight or flat. Any
that it does not are put back, and the answer is found again.
"""

__lazy_modules__ = ["descentlab.models.solvers"]

from itertools import count
from typing import Any, NamedTuple

import numpy as np

from descentlab.models.common.rows import Rows
from descentlab.models.common.scaling import WILD, typical
from descentlab.models.common.settings import Settings
from descentlab.models.linear.model import LinearModel
from descentlab.models.solvers import interior_point, newton
from descentlab.models.solvers.factor import factorise
from descentlab.models.solvers.least_squares import least_squares
from descentlab.models.solvers.program import Certificate, ConvexProgram
from descentlab.support.checks import check_memory
from descentlab.support.types import EPSILON, Floats

#: Rounding of the largest target up to this share of a typical one costs nothing that matters.
SAFE_ROUNDING = 1e-9
MAX_ROUNDS = 12


class Optimum(NamedTuple):
    model: LinearModel
    certificate: Certificate
    #: If the cost falls for ever, the direction of the weights in which it does.
    escape: Floats | None = None


def optimum_of(
    rows: Rows, settings: Settings, unit: Floats, start: LinearModel | None = None
) -> Optimum:
    """The penalties apply to unit·w."""
    if escape := settings.loss_fn.escape:
        found = rows.solved(
            settings,
            lambda some, weighed: _solved(some, weighed, unit),
            lambda own, X, y: escape.side(y) * own.model.at(X) if own.escape is None else None,
        )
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


def _solved(
    rows: Rows, settings: Settings, unit: Floats, y: Any = None, start: LinearModel | None = None
) -> Optimum:
    """`y` takes the place of the rows' own targets."""
    factor, first = rows.factor, int(rows.intercept)
    X, own_y, ridge, lasso, weights_of = rows.coordinates(settings, unit)
    mean, y = factor.mean[:-1] * first, own_y if y is None else y
    guess = _first_guess(rows, settings)
    z: Floats = np.zeros(len(ridge))
    # A target far from zero is solved for from its middle.
    offset = guess if settings.loss_fn.is_robust else 0.0
    z[:first] = guess - offset
    if start is not None:  # given only with no penalty, where the columns are orthonormal
        z = (start.at(rows.features) - offset) @ X / len(X)
    program = ConvexProgram(settings.loss, X, y - offset, ridge, lasso, settings.huber_delta)
    check_memory(24 * len(z) ** 2, f"Solving for {len(z):,} parameters", "Use fewer features.")
    solver = newton if settings.loss_fn.is_smooth or not len(z) else interior_point
    z, certificate, drift = solver.minimise(program, z)
    model = LinearModel.through(mean, z[0] + offset if first else 0.0, weights_of(z), factor)
    escape = settings.loss_fn.escape
    if escape and drift is not None and not rows.in_doubt(escape.side(rows.y) * (X @ z)):
        return Optimum(model, certificate, weights_of(drift))
    return Optimum(model, certificate)
