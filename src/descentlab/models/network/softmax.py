"""The certified optimum of softmax regression, by Newton's method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from descentlab.maths.losses import LOSSES, softmax
from descentlab.maths.network import outputs
from descentlab.models.common.design import Design
from descentlab.models.common.rows import SURE_MARGIN, Coordinates, Rows
from descentlab.models.common.scaling import round_centre
from descentlab.models.common.settings import Settings
from descentlab.models.network.model import Network
from descentlab.models.solvers import newton
from descentlab.models.solvers.program import Certificate, ConvexProgram
from descentlab.support.types import Floats

#: The Hessian is dense, so an exact fit is offered for up to this many parameters.
MAX_PARAMETERS = 4000
#: The rows' terms of the Hessian are made about this many numbers at a time.
PIECE_SIZE = 2**21


#: With the rows in doubt whitened, a direction with less curvature than this moves none of them.
FLAT = 1e-10


class SoftmaxOptimum(NamedTuple):
    model: Network
    certificate: Certificate
    #: If the cost falls for ever, the direction of the weights in which it does.
    escape: Floats | None = None


def softmax_optimum(design: Design, rows: Rows) -> SoftmaxOptimum:
    """Of all the weights that predict alike, those whose sum over the classes is zero."""
    settings, unit, classes = design.settings, design.scaling.unit, len(design.target.levels or ())
    centre = round_centre(design.factor) * rows.intercept

    def solve(some: Rows, weighed: Settings) -> SoftmaxOptimum:
        coordinates = some.coordinates(weighed, unit)
        program = SoftmaxProgram.of(coordinates, settings.loss, classes)
        flat, certificate, drift = newton.minimise(program, np.zeros(len(program.ridge)))
        z = flat.reshape(-1, classes)
        layer = {"w": coordinates.weights_of(z) + 0.0}
        if rows.intercept:
            layer["b"] = z[0] + (centre - some.factor.mean[:-1]) @ layer["w"]
        found = SoftmaxOptimum(Network(centre, [dict(layer)]), certificate)
        if drift is not None and _is_free_to_drift(some, weighed, unit, program.scores(flat)):
            return found._replace(escape=coordinates.weights_of(drift.reshape(z.shape)))
        return found

    def scores_of(found: SoftmaxOptimum, features: Floats) -> Floats:
        return np.asarray(outputs(found.model.layers, features - centre))

    found = rows.solved(
        settings,
        solve,
        lambda own, X, y: _margins(scores_of(own, X), y) if own.escape is None else None,
    )
    loss = settings.loss_fn.value(scores_of(found, rows.features), rows.y, None).mean()
    penalty = settings.penalty(np.ravel(found.model.layers[0]["w"] * unit[:, None]))
    return found._replace(model=found.model._replace(cost=float(loss + penalty)))


def _leads(scores: Floats, y: Floats) -> Floats:
    """Of each row's own class over every class."""
    return np.take_along_axis(scores, y.astype(int)[:, None], axis=1) - scores


def _margins(scores: Floats, y: Floats) -> Floats:
    is_own = y[:, None] == np.arange(scores.shape[1])
    return _leads(scores, y).min(axis=1, where=~is_own, initial=np.inf)


def _is_free_to_drift(rows: Rows, settings: Settings, unit: Floats, scores: Floats) -> bool:
    """A row in doubt holds together only the classes that it is in doubt between."""
    if not (rest := rows.in_doubt(margins := _margins(scores, rows.y))):
        return True
    is_rival = _leads(scores, rows.y)[~(margins > SURE_MARGIN)] <= SURE_MARGIN
    program = SoftmaxProgram.of(rest.coordinates(settings, unit), settings.loss, scores.shape[1])
    return bool(np.linalg.eigvalsh(program.hessian(np.where(is_rival, 0, -np.inf), 0))[0] < FLAT)


@dataclass(frozen=True, eq=False)
class SoftmaxProgram(ConvexProgram):
    """θ is a matrix, flattened: a row for each column of X, and a column for each class."""

    classes: int = 2
    # Where classes separate, its Hessian, which is a difference, turns to rounding below this.
    RESOLUTION = 1e-13

    @classmethod
    def of(cls, coordinates: Coordinates, loss: str, classes: int) -> "SoftmaxProgram":
        X, y, ridge, lasso, _ = coordinates
        return cls(loss, X, y, ridge.repeat(classes), lasso.repeat(classes), classes=classes)

    def scores(self, theta: Floats) -> Floats:
        return self.X @ theta.reshape(-1, self.classes)

    def curvatures(self, scores: Floats) -> Floats:
        chances = np.asarray(softmax(scores))
        return chances * (1 - chances)

    def hessian(self, scores: Floats, damping: float) -> Floats:
        """Σ xxᵀ ⊗ (diag(p) − ppᵀ) / m, and the ridge."""
        X, size, classes, count = self.X, self.X.shape[1], self.classes, len(self.ridge)
        chances = np.asarray(softmax(scores))
        hessian, own = np.zeros((count, count)), np.zeros((size, count))
        for rows in np.array_split(np.arange(len(X)), len(X) * count // PIECE_SIZE + 1):
            spread = (X[rows, :, None] * chances[rows, None]).reshape(len(rows), -1)
            hessian -= spread.T @ spread
            own += X[rows].T @ spread
        blocks, every = hessian.reshape(size, classes, size, classes), np.arange(classes)
        blocks[:, every, :, every] += own.reshape(size, size, classes).transpose(2, 0, 1)
        hessian /= len(X)
        # Adding the same to every class's weight changes nothing, so give that way some curvature.
        for row in np.flatnonzero((self.ridge + self.lasso)[::classes] == 0):
            blocks[row, :, row] += 1 / classes
        return hessian + np.diag(self.ridge + 1e-15)

    def separates(self, scores: Floats) -> bool:
        """They do if every row's own class is more likely than all the others together."""
        return bool((LOSSES[self.loss].value(scores, self.y, None) < np.log(2) - 1e-9).all())
