"""Gradient descent as a polynomial: T steps multiply each error by Π(1 − αₜλ), in any order.

So a schedule is a choice of that polynomial's roots, 1/αₜ.
"""

import numpy as np

from descentlab.support.types import Floats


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
