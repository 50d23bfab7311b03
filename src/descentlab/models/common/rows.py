"""The rows of an exact fit: in well-conditioned coordinates, and without any that cannot matter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from descentlab.models.common.scaling import WILD, Scaling, typical
from descentlab.models.common.settings import Settings
from descentlab.models.solvers.factor import Factor, column_norms, factorise
from descentlab.models.solvers.least_squares import Solution, least_squares, row_space
from descentlab.support.types import Floats, Mask

#: Beyond this margin an escaping row's loss, and its gradient, are exactly zero in float64.
FLAT_MARGIN = 750
#: Up to this many wild rows are put back one at a time, since each may settle the others.
FEW_ROWS = 10
#: Beyond this one, a row is fitted so surely that it no longer holds any weight in place.
SURE_MARGIN = 15


class Coordinates(NamedTuple):
    """The parameters are z: any intercept, as the score at the features' mean, and then others."""

    X: Floats
    y: Floats
    #: The penalties on each.
    ridge: Floats
    lasso: Floats
    #: z → the features' weights in their own units. Either may have a column for each class.
    weights_of: Callable[[Floats], Floats]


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

    def coordinates(self, settings: Settings, unit: Floats) -> Coordinates:
        """The penalties apply to unit·w."""
        first, standard = int(self.intercept), Scaling.of(self.factor, "standard", self.intercept)
        if settings.loss_fn.is_quadratic:
            X, y = standard.reduced(self.factor)
        else:
            X, y = standard.columns(self.features), self.y
        # Standardising keeps the penalties separate, one for each weight.
        live = np.flatnonzero(standard.gain * unit)
        sizes, basis = (standard.gain * unit)[live], None
        if not settings.is_penalised:
            basis = self._whitening()
        elif not settings.lasso and self.solution.structure.rank < len(live):
            basis = row_space(self.factor, self.intercept, self.solution.structure, unit)
        if basis is None:
            X = X[:, np.append(np.arange(first), live + first)]
        else:
            change = np.zeros((X.shape[1], first + basis.shape[1]))
            change[:first, :first], change[first:, first:] = 1, basis * standard.unit[:, None]
            X, sizes = X @ change, np.ones(basis.shape[1])

        def weights_of(z: Floats) -> Floats:
            if basis is not None:
                return basis @ z[first:]
            weights = np.zeros((len(unit), *z.shape[1:]))
            weights[live] = (z[first:].T * standard.gain[live]).T
            return weights

        sizes = np.append(np.zeros(first), sizes)
        return Coordinates(X, y, settings.ridge * sizes**2, settings.lasso * sizes, weights_of)

    def _whitening(self) -> Floats:
        """A basis in which the features are uncorrelated, without those that add nothing."""
        factor, structure, inverse = self.factor, self.solution.structure, self.solution.inverse
        if inverse is None:
            wide = factor.rows(self.intercept)[:, structure.kept]
            lengths, rank = column_norms(wide), structure.rank
            _, singular, directions = np.linalg.svd(wide / lengths, full_matrices=False)
            inverse = (directions[:rank] / singular[:rank, None] / lengths).T
        basis = np.zeros((len(factor.mean) - 1, inverse.shape[1]))
        basis[structure.kept] = inverse * np.sqrt(factor.count)
        return basis

    def in_doubt(self, margins: Floats) -> "Rows | None":
        """Those that are not fitted surely. None if some direction of the weights moves none of
        them, and so lets the cost fall for ever."""
        is_sure = margins > SURE_MARGIN
        if is_sure.all() or (margins > 0).all():
            return None
        rest = self.without(is_sure)
        return rest if rest.solution.structure.rank >= self.solution.structure.rank else None

    def solved[Found](
        self,
        settings: Settings,
        solve: Callable[["Rows", Settings], Found],
        margins_of: Callable[[Found, Floats, Floats], Floats | None],
    ) -> Found:
        """`solve`, first without the rows that have a wild value, which would drown the others'
        digits. Any that the answer does not leave where the loss is flat are put back.

        `margins_of` takes an answer, features and targets. It gives None if there is no optimum.
        """
        is_left_out = np.zeros(len(self.y), bool)
        for column, spread in zip(self.features.T, self.factor.spread, strict=False):
            middle, usual = typical(column[:: len(column) // 100 + 1])
            if spread * np.sqrt(len(column)) > WILD * usual > 0:
                is_left_out |= np.abs(column - middle) > WILD * usual
        while 0 < is_left_out.sum() < len(is_left_out):
            # The penalties weigh against the mean over all the rows.
            more = len(is_left_out) / np.count_nonzero(~is_left_out)
            weighed = replace(settings, ridge=settings.ridge * more, lasso=settings.lasso * more)
            found, left_out = solve(self.without(is_left_out), weighed), np.flatnonzero(is_left_out)
            if (margins := margins_of(found, self.features[left_out], self.y[left_out])) is None:
                break
            if margins.min() > FLAT_MARGIN:
                return found
            unsure = margins.argmin() if len(left_out) <= FEW_ROWS else ~(margins > FLAT_MARGIN)
            is_left_out[left_out[unsure]] = False
        return solve(self, settings)
