"""Finding each step's rate for gradient descent: as a polynomial's roots, and by autodiff."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize

from descentlab.optimizers.rules import Oracle, gradient_descent
from descentlab.support.jax_settings import quickly_compiled
from descentlab.support.types import Array, Floats
from descentlab.theory.quadratic import QuadraticTheory

MAX_STEPS = 1000
ITERATIONS = 400
#: Past this share of the start's J − J*, a real run is all rounding, so learning stops there.
FLOOR = 1e-30


@quickly_compiled
@jax.value_and_grad
def _log_final_excess(log_rates: Array, eigenvalues: Array, errors: Array) -> Array:
    """Gradient descent, run along the Hessian's own axes so that a step costs O(n)."""

    def cost(error: Array) -> Array:
        return eigenvalues @ error**2 / 2

    oracle = Oracle(cost, jax.value_and_grad(cost), 0.0, 0)

    def step(error: Array, rate: Array) -> tuple[Array, None]:
        return gradient_descent(rate, oracle).step(error, ())[0], None

    final, _ = jax.lax.scan(step, errors, jnp.exp(log_rates))
    return jnp.log(oracle.cost(final) / oracle.cost(errors) + FLOOR)


def candidates(quadratic: QuadraticTheory, steps: int) -> Iterator[Floats]:
    """Stably ordered schedules: two starting points, and what is learned from each.

    The cost has many local minima in the rates. Chebyshev's steps need only the spectrum's ends;
    the roots of conjugate gradients' polynomial start in the best valley.
    """
    eigenvalues, errors = quadratic.eigenvalues, quadratic.errors
    roots = conjugate_gradients(eigenvalues, errors, steps)[1]
    starts = [chebyshev_rates(eigenvalues, steps)]
    if len(roots):
        # With more steps than directions, going round again cleans up what rounding left.
        starts.append(np.resize(stably_ordered(roots), steps))

    def objective(log_rates: Floats) -> tuple[float, Floats]:
        with jax.enable_x64(True):
            value, grads = map(np.asarray, _log_final_excess(log_rates, eigenvalues, errors))
        return (float(value), grads) if np.isfinite(grads).all() else (1e3, 0 * log_rates)

    bounds = [(-np.log(eigenvalues[0]) - 1, -np.log(eigenvalues[-1]) + 1)] * steps
    for start in starts:
        yield (start if len(roots) < steps and start is starts[-1] else stably_ordered(start))
        first = np.log(stably_ordered(start))
        options = {"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS}
        found = optimize.minimize(objective, first, jac=True, bounds=bounds, options=options)
        yield stably_ordered(np.exp(found.x))


def best_peak(quadratic: QuadraticTheory, multipliers: Floats) -> float:
    """The peak rate with the smallest final gap under a schedule."""
    eigenvalues, weights = quadratic.eigenvalues, quadratic.eigenvalues * quadratic.errors**2
    peaks = np.geomspace(0.05, 12, 120) / eigenvalues[0]
    for _ in range(3):
        with np.errstate(over="ignore", invalid="ignore"):
            shrunk = [
                np.prod(1 - np.outer(peak * multipliers, eigenvalues), axis=0) for peak in peaks
            ]
            best = int(np.nanargmin(np.square(shrunk) @ weights))
        peak = peaks[best]
        peaks = np.linspace(peaks[max(best - 1, 0)], peaks[min(best + 1, len(peaks) - 1)], 21)
    return float(peak)


def chebyshev_rates(eigenvalues: Floats, steps: int) -> Floats:
    """The rates with the best worst case for any spectrum between the same two ends."""
    largest, smallest = eigenvalues.max(), eigenvalues.min()
    angles = np.pi * (np.arange(steps) + 0.5) / steps
    return 1 / (smallest + (largest - smallest) * np.cos(angles / 2) ** 2)


def stably_ordered(rates: Floats) -> Floats:
    """Leja's order: each root as far as can be from those before, so that no error swells on the
    way. The order changes nothing in exact arithmetic, and everything in float64."""
    roots, order = 1 / rates, [int(rates.argmin())]
    distances = np.zeros(len(rates))
    for _ in range(len(rates) - 1):
        distances += np.log(np.abs(roots - roots[order[-1]]) + 1e-14 * roots)
        distances[order[-1]] = -np.inf
        order.append(int(distances.argmax()))
    return rates[order]


def conjugate_gradients(eigenvalues: Floats, errors: Floats, steps: int) -> tuple[Floats, Floats]:
    """J − J* at each step of conjugate gradients, and the rates that give its last polynomial.

    It takes the best point that the gradients so far can reach, so no schedule does better. The
    basis is kept orthogonal, since the usual recurrence loses to rounding and would be no bound.
    """
    root = np.sqrt(eigenvalues)
    left, basis = root * errors, np.zeros((0, len(errors)))
    curve, krylov = [left @ left / 2], basis
    direction = eigenvalues * errors
    for _ in range(min(steps, len(errors))):
        fresh = _orthogonal(direction, krylov)
        if fresh is None:
            break
        krylov, direction = np.vstack([krylov, fresh]), eigenvalues * fresh
        reach = _orthogonal(root * fresh, basis)
        if reach is not None:
            basis, left = np.vstack([basis, reach]), left - (reach @ left) * reach
        curve.append(left @ left / 2)
    roots = np.linalg.eigvalsh(krylov * eigenvalues @ krylov.T).clip(eigenvalues.min())
    return np.pad(curve, (0, steps + 1 - len(curve)), "edge"), 1 / roots


def _orthogonal(vector: Floats, basis: Floats) -> Floats | None:
    rest = vector - basis @ vector @ basis
    rest -= basis @ rest @ basis
    length = np.linalg.norm(rest)
    return rest / length if length > 1e-14 * np.linalg.norm(vector) else None
