"""What the spectrum of a quadratic says about gradient descent, with and without momentum.

Along an eigenvector of the Hessian with eigenvalue λ, the error e has gradient λe and costs λe²/2,
whatever happens along the others. So a run is a set of scalar recurrences, one for each λ.
"""

from typing import NamedTuple

import numpy as np

from descentlab.support.types import Floats

MAX_STEPS = 1e15


class Method(NamedTuple):
    """v ← βv + g, then θ ← θ − αv; with Nesterov's look ahead, θ ← θ − α(g + βv)."""

    momentum: float = 0.0
    nesterov: bool = False

    def largest_stable_rate(self, curvature: float) -> float:
        """2/L for plain descent, 2(1 + β)/L for heavy ball, 2(1 + β)/((1 + 2β)L) for Nesterov."""
        return 2 * (1 + self.momentum) / ((1 + 2 * self.momentum * self.nesterov) * curvature)


def best_rate(eigenvalues: Floats) -> float:
    """2/(L + μ), at which gradient descent shrinks its slowest direction fastest."""
    return float(2 / (eigenvalues.max() + eigenvalues.min()))


def best_with_momentum(eigenvalues: Floats, nesterov: bool = False) -> tuple[float, Method]:
    """The rate and momentum with the fastest worst-case decay."""
    largest, smallest = float(eigenvalues.max()), float(eigenvalues.min())
    if nesterov:
        root = (3 * largest / smallest + 1) ** 0.5
        return 4 / (3 * largest + smallest), Method((root - 2) / (root + 2), nesterov=True)
    root = (largest / smallest) ** 0.5
    return 4 / (largest**0.5 + smallest**0.5) ** 2, Method(((root - 1) / (root + 1)) ** 2)


def excess_curve(eigenvalues: Floats, errors: Floats, rates: Floats, method: Method) -> Floats:
    """J − J* at the start and after each step."""
    curve = [np.array([eigenvalues @ errors**2 / 2])]
    velocity = np.zeros_like(errors)
    with np.errstate(over="ignore", invalid="ignore"):
        for some in np.array_split(rates, len(rates) * len(errors) // 2**20 + 1):
            if method.momentum:
                path = np.empty((len(some), len(errors)))
                for step, rate in enumerate(some):
                    slope = eigenvalues * errors
                    velocity = method.momentum * velocity + slope
                    ahead = slope + method.momentum * velocity if method.nesterov else velocity
                    path[step] = errors = errors - rate * ahead
            else:
                path = errors * np.cumprod(1 - some[:, None] * eigenvalues, axis=0)
            errors = path[-1] if len(path) else errors
            curve.append(path**2 @ eigenvalues / 2)
    return np.concatenate(curve)


def steps_to_reach(
    excess: float, eigenvalues: Floats, errors: Floats, rate: float, method: Method
) -> float:
    """The step from which J − J* stays under `excess` at a constant rate; infinite if none does."""
    if not rate < method.largest_stable_rate(eigenvalues.max()):
        return np.inf
    # e(t) = a·r₁ᵗ + b·r₂ᵗ, for the roots of r² − (1 + β − c)r + d, where e(1) = (1 − c)·e(0).
    beta, pull = method.momentum, rate * eigenvalues
    c = pull * (1 + beta * method.nesterov)
    d = beta * (1 - pull * method.nesterov)
    apart = np.sqrt(((1 + beta - c) ** 2 - 4 * d).astype(complex))
    apart = np.where(np.abs(apart) < 1e-7, 1e-7, apart)
    roots = (1 + beta - c + np.array([[1], [-1]]) * apart) / 2
    share = (1 - c - roots[1]) / apart

    def is_above(steps: Floats) -> Floats:
        with np.errstate(all="ignore"):
            powers = roots[:, None] ** steps[:, None]
            shrunk = (share * powers[0] + (1 - share) * powers[1]).real
            return ~(shrunk**2 @ (eigenvalues * errors**2) / 2 <= excess)

    steps = np.unique(np.append(0, np.geomspace(1, MAX_STEPS, 1500).round()))
    while (above := is_above(steps)).any():
        last = np.flatnonzero(above)[-1]
        if last == len(steps) - 1:
            return np.inf
        if steps[last + 1] - steps[last] <= 1:
            # Momentum rings, so the coarse search may have stepped over a later rise.
            later = steps[last] + np.arange(min(steps[last] // 3, 2000) * bool(beta) + 1)
            return float(later[is_above(later)][-1] + 1)
        steps = np.unique(np.linspace(steps[last], steps[last + 1], 200).round())
    return float(steps[0])
