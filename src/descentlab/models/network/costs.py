"""A network's cost, as pure functions of (layers, rows)."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import jax
import numpy as np

from descentlab.maths.losses import Loss, RowFunction, magnitude, soft_threshold
from descentlab.maths.network import Layers, outputs
from descentlab.models.common.design import LOSS_WORK, Design
from descentlab.models.common.settings import Settings
from descentlab.models.network.softmax import SoftmaxOptimum
from descentlab.problems.functions import Functions
from descentlab.problems.objective import Definition, Objective
from descentlab.problems.task import Data, Proximal, Task
from descentlab.problems.tracing import LIVE_ARRAYS, rows_that_fit
from descentlab.support.types import Array


@dataclass(frozen=True)
class NetworkCosts:
    """It prints the same in every process, which is what names its compiled programs."""

    settings: Settings
    has_ones: bool
    #: A score is level + spread × the output.
    level: float
    spread: float

    def scores(self, layers: Layers, X: Array) -> Array:
        own = outputs(layers, X[:, int(self.has_ones) :])
        return (
            own
            if self.settings.loss_fn.has_score_per_class
            else self.level + self.spread * own[:, 0]
        )

    def mean(self, function: RowFunction, layers: Layers, rows: tuple[Array, Array]) -> Array:
        X, y = rows
        return function(self.scores(layers, X), y, self.settings.huber_delta).sum() / len(y)

    def smooth(self, layers: Layers, rows: tuple[Array, Array]) -> Array:
        """All but the lasso penalty."""
        loss = self.mean(partial(_row_losses, self.settings.loss_fn), layers, rows)
        if not self.settings.ridge:
            return loss
        return loss + self.settings.ridge / 2 * sum((layer["w"] ** 2).sum() for layer in layers)

    def cost(self, layers: Layers, rows: tuple[Array, Array]) -> Array:
        if not self.settings.lasso:
            return self.smooth(layers, rows)
        size = sum(magnitude(layer["w"]).sum() for layer in layers)
        return self.smooth(layers, rows) + self.settings.lasso * size

    def prox(self, layers: Layers, rate: Array, _data: Data) -> Layers:
        return [own | {"w": soft_threshold(own["w"], rate * self.settings.lasso)} for own in layers]


@partial(jax.custom_jvp, nondiff_argnums=(0, 3))
def _row_losses(loss: Loss, s: Array, y: Array, delta: float | None) -> Array:
    """`loss.value`, whose derivative in s is the one by hand."""
    return loss.value(s, y, delta)


@_row_losses.defjvp
def _change(
    loss: Loss, delta: float | None, inputs: tuple[Array, Array], changes: tuple[Array, Array]
) -> tuple[Array, Array]:
    terms = loss.grad(*inputs, delta) * changes[0]
    return loss.value(*inputs, delta), terms.sum(axis=-1) if loss.has_score_per_class else terms


def objective_of(
    design: Design,
    costs: NetworkCosts,
    start: Layers,
    optimum: Layers | None,
    best: SoftmaxOptimum | None,
) -> Objective:
    sizes = [start[0]["w"].shape[0], *(layer["w"].shape[1] for layer in start)]
    size = LIVE_ARRAYS * design.n_rows * max(sizes[1:])
    metrics = {name: partial(costs.mean, own) for name, own in design.metrics.items()}
    return Objective(
        Definition(
            design.name,
            Functions(costs.cost, metrics),
            start,
            design.rows,
            design.source,
            identity=repr(costs),
            minimum=best.model.cost if best else None,
            optima=[optimum] if optimum else [],
            validation=design.held_out_rows,
            work=design.n_rows
            * (sum(one * other for one, other in pairwise(sizes)) + LOSS_WORK * sizes[-1]),
            size=size,
            is_mean=True,
            rows_at_once=rows_that_fit(size, design.n_rows),
        )
    )


def task_of(design: Design, costs: NetworkCosts, task: Task, best: SoftmaxOptimum | None) -> Task:
    """The objective's task, with what a table lets us add to it."""
    if costs.settings.lasso:
        smooth = Proximal(lambda layers, data: costs.smooth(layers, data.rows), costs.prox)
        task = replace(task, proximal=smooth)
    if best is None:
        return task
    # The best constant prediction gives each class its share of the rows; or all alike.
    shares = np.bincount(design.rows[1].astype(int)) / design.n_rows
    constant = -shares @ np.log(shares) if design.encoding.intercept else np.log(len(shares))
    baseline, uncertainty = float(constant - best.model.cost), 2 * best.certificate.uncertainty
    is_known = baseline > 100 * max(task.rounding, uncertainty)
    return replace(task, baseline=baseline if is_known else None, uncertainty=uncertainty)
