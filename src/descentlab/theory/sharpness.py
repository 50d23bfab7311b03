"""The Hessian's top eigenvalue along a run, by Lanczos's method on Hessian-vector products."""

from functools import partial
from operator import itemgetter

import jax
import numpy as np
import pandas as pd

from descentlab.problems.task import Data
from descentlab.support.jax_settings import in_use
from descentlab.support.parallel import checkpoint
from descentlab.support.progress import tracking
from descentlab.support.trees import flattened, unflattened
from descentlab.support.types import Array, Floats
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.training.config import RunConfig, thinned
from descentlab.training.devices import in_precision, rows_in
from descentlab.training.driver import Point, Visits
from descentlab.training.run import Run
from descentlab.training.runner import run_one

#: About how many steps it is read at; or the second, where a cost takes this many multiplications.
CHECKPOINTS, FEWER, EXPENSIVE = 60, 12, 1e7
#: Up to this many parameters, the whole Hessian takes no more products than Lanczos's method.
MAX_DENSE = 24
#: A run is at the edge of stability while its sharpness is within these shares of the threshold.
EDGE = (0.9, 1.2)


def stability_of(run: Run) -> Method | None:
    """The method whose threshold holds for this run, if one is known."""
    return None if run.config.is_noisy else method_of(run.optimizer_spec, run.trial.settings)


def sharpness_along(run: Run) -> pd.DataFrame:
    """step, sharpness, and the threshold past which the next step is unstable, if one is known."""
    config = run.config
    steps = thinned(run.steps, True, 2 * (FEWER if config.task.work > EXPENSIVE else CHECKPOINTS))
    values = dict.fromkeys(steps.tolist(), np.nan)
    if quadratic := QuadraticTheory.of(config):
        values = dict.fromkeys(values, float(quadratic.eigenvalues[0]))
    elif run.status != "error":
        top = _TopEigenvalue(config)
        with tracking("Measuring sharpness", len(steps)) as advance:

            def visit(step: int, point: Point) -> None:
                values[step] = top.at(point)
                advance(1)

            run_one(config, run.optimizer_spec, run.trial, visits=Visits(steps, visit))
    method = stability_of(run)
    rates = run.rates[np.minimum(steps, run.steps - 1)]
    with np.errstate(divide="ignore"):
        thresholds = method.largest_stable_rate(1.0) / rates if method else np.nan
    return pd.DataFrame(
        {"step": steps, "sharpness": list(values.values()), "threshold": thresholds}
    )


def sharpness_notes(run: Run, table: pd.DataFrame) -> list[str]:
    """For a run that has a threshold."""
    table = table.dropna()
    if len(table) and not table["sharpness"].any():
        return []  # a cost of straight pieces has all its curvature in the kinks
    if run.status == "diverged" or table.empty:
        table = table[table["sharpness"] > table["threshold"]]
        return [
            f"At step {row.step:,} the sharpness, the Hessian's top eigenvalue, is "
            f"{row.sharpness:.4g}: past the {row.threshold:.4g} at which this rate turns unstable."
            for row in table.head(1).itertuples()
        ]
    first, last = table.iloc[0], table.iloc[-1]
    sentence = (
        f"The sharpness, the Hessian's top eigenvalue, goes from {first['sharpness']:.4g} to "
        f"{last['sharpness']:.4g}"
    )
    if not run.has_constant_rate:
        return [f"{sentence}."]
    sentence += f". At this rate, a sharpness over {last['threshold']:.4g} is unstable."
    is_near = (table["sharpness"] / table["threshold"]).between(*EDGE)
    if is_near[table["step"] >= run.steps / 2].mean() >= 0.9 and not is_near.iloc[0]:
        sentence += " Through its second half, the run stays at that edge of stability."
    return [sentence]


class _TopEigenvalue:
    """Of the cost on all the rows, with any noise off."""

    def __init__(self, config: RunConfig) -> None:
        task, n_rows = config.task, config.problem.n_rows
        self._config, self._rng = config, np.random.default_rng(0)
        self._last = np.zeros(config.n_parameters)
        data = in_precision(config.precision, task.data)
        #: The rows in pieces that fit in memory, each with its share of the mean.
        self._pieces = [(data, 1.0)]
        if n_rows:
            rows, length = rows_in(config.precision, config.problem), task.rows_at_once or n_rows
            self._pieces = [
                (
                    data._replace(rows=jax.tree.map(itemgetter(slice(at, at + length)), rows)),
                    min(length, n_rows - at) / n_rows,
                )
                for at in range(0, n_rows, length)
            ]
        with in_use(config.precision):
            self._pieces = [(jax.device_put(piece), share) for piece, share in self._pieces]

        def product(point: Array, vector: Array, data: Data) -> Array:
            gradient = jax.grad(lambda at: task.surface(unflattened(at, config.start), data))
            # Backward twice, since a cost with a custom backward pass has no forward mode.
            return jax.grad(lambda at: gradient(at) @ vector)(point)

        self._product = jax.jit(product)

    def _times(self, point: Point, vector: Floats) -> Floats:
        checkpoint()
        at, vector = (
            np.asarray(own, self._config.precision) for own in (flattened(point[0]), vector)
        )
        parts = [
            share
            * np.asarray(
                self._product(at, vector.ravel(), data._replace(statistics=point[1])), float
            )
            for data, share in self._pieces
        ]
        return np.sum(parts, axis=0)

    def at(self, point: Point) -> float:
        from scipy.sparse.linalg import LinearOperator, eigsh

        size, times = len(self._last), partial(self._times, point)
        # The last eigenvector is a good guess, but alone it could hide a new one.
        guess = self._last + 0.1 * self._rng.normal(size=size) / size**0.5
        scale = float(np.abs(times(guess)).max())
        if not 0 < scale < np.inf:
            return 0.0 if scale == 0 else np.nan
        if size <= MAX_DENSE:
            return float(np.linalg.eigvalsh([times(axis) for axis in np.eye(size)])[-1])
        # The shift keeps the relative tolerance of use where the top eigenvalue is zero.
        shifted = LinearOperator((size, size), lambda own: times(own) / scale + own, dtype=float)
        [value], vectors = eigsh(shifted, 1, which="LA", v0=guess, ncv=12, tol=1e-4)
        self._last = vectors[:, 0]
        return float((value - 1) * scale)
