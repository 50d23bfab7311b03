"""A few rows that behave like a tall table, to search for settings on.

They are mapped so that their Hessian at the table's optimum is the table's, shifted so that their
scores there stay as they were, and tilted so that their gradient there is the table's too.
"""

from dataclasses import replace

import numpy as np

from descentlab.maths.losses import LOSSES
from descentlab.models.linear.blocked import RowBlocks
from descentlab.models.linear.costs import work_of
from descentlab.models.linear.expansions import Expansion
from descentlab.models.solvers.program import ConvexProgram
from descentlab.problems.task import Task
from descentlab.support.types import Floats

MIN_ROWS, ROWS_PER_PARAMETER = 256, 12
#: A surrogate is worth compiling for if the table has this many times its rows.
MIN_SAVING = 3
#: Eigenvalues under this share of the largest are flat directions.
FLAT = 1e-13
#: A sample that has less than this share of the curvature in some direction has missed its rows.
MIN_SHARE = 0.05
#: The weights are adjusted this many times, to match gradients this far back from the optimum to
#: zero. Adaptive methods remember those. The slack keeps the weights from swinging to match them.
CALIBRATIONS, WAYPOINTS, SLACK = 4, (0.0, 0.1, 0.25, 0.5, 0.75, 1.0), 1e-3


def surrogate_for(task: Task, program: ConvexProgram) -> Task | None:
    """None if the table is small, its loss has no Hessian, or its optimum is unknown."""
    whole, loss, (n_rows, size) = task.data.rows, LOSSES[program.loss], program.X.shape
    count = max(MIN_ROWS, ROWS_PER_PARAMETER * size)
    if not (isinstance(whole, RowBlocks) and whole.near and n_rows >= MIN_SAVING * count):
        return None
    optimum, hessian = np.asarray(whole.near.point), whole.near.hessian
    spread = np.sqrt(np.diag(hessian)) + (np.diag(hessian) == 0)
    eigenvalues, axes = np.linalg.eigh(hessian / np.outer(spread, spread))
    is_curved = eigenvalues > FLAT * eigenvalues[-1]
    if not is_curved.any():
        return None
    root, axes = np.sqrt(eigenvalues[is_curved]), axes[:, is_curved]
    # In these coordinates the table's Hessian is the identity.
    whitened, back = program.X @ (axes / root / spread[:, None]), (axes * root).T * spread
    scores = program.X @ optimum
    curvature = loss.curvature(scores, program.y, program.delta)

    chosen, weight = _sample(curvature * (whitened**2).sum(axis=1), count)
    rows, at = whitened[chosen], (scores[chosen], program.y[chosen], program.delta)
    # The table's gradients on the way from zero, in the whitened coordinates.
    slopes = [loss.grad((1 - way) * scores, program.y, program.delta) for way in WAYPOINTS]
    wanted = np.array(slopes) @ whitened / n_rows
    for turn in range(CALIBRATIONS + 1):
        shares, directions = np.linalg.eigh((rows.T * weight * curvature[chosen]) @ rows)
        if shares[0] < MIN_SHARE:
            return None
        mapped = rows @ (directions / np.sqrt(shares)) @ directions.T
        X = mapped @ back
        if turn < CALIBRATIONS:
            own = [loss.grad(at[0] - way * X @ optimum, *at[1:]) for way in WAYPOINTS]
            weight = _calibrated(
                weight, np.hstack([mapped * g[:, None] for g in own]), wanted.ravel()
            )
    tilt = whole.near.grad - (weight * loss.grad(*at)) @ X
    value = weight @ loss.value(*at) + tilt @ optimum
    blocks = RowBlocks(
        X.T.copy()[None], at[1][None], weight[None], offset=(at[0] - X @ optimum)[None], tilt=tilt
    )
    near = Expansion(optimum, np.array(value), whole.near.grad, hessian)
    fixed = task.data.fixed
    return replace(
        task,
        data=task.data._replace(
            rows=blocks.with_expansion(near, program.delta),
            fixed=fixed._replace(fitted=None if fixed.fitted is None else at[0][None]),
        ),
        minimum=(task.minimum or 0.0) + float(value - whole.near.value),
        held_out=None,
        work=work_of(loss, count, size),
    )


def _calibrated(weight: Floats, terms: Floats, wanted: Floats) -> Floats:
    """Weights near these, under which the columns of `terms` sum to about `wanted`."""
    size = np.sqrt(weight @ terms**2) + 1e-300
    terms, missing = terms / size, (wanted - weight @ terms) / size
    gram = (terms.T * weight) @ terms + SLACK * np.eye(len(size))
    return weight * np.clip(1 + terms @ np.linalg.solve(gram, missing), 0.2, 5)


def _sample(leverage: Floats, count: int) -> tuple[np.ndarray, Floats]:
    """Rows and their weights. Half the draws go by leverage, so as not to miss a rare category."""
    chances = (1 / len(leverage) + leverage / leverage.sum()) / 2
    # Evenly spaced draws along a shuffled order: a likely row is drawn as often as it should be.
    order = np.random.default_rng(0).permutation(len(chances))
    chosen = order[np.cumsum(chances[order]).searchsorted((np.arange(count) + 0.5) / count)]
    return chosen, 1 / (count * len(chances) * chances[chosen])
