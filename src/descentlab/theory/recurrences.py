"""What the spectrum of a quadratic says about gradient descent, with and without momentum.

Along an eigenvector of the Hessian with eigenvalue λ, the error e has gradient λe and costs λe²/2,
whatever happens along the others. So a run is a set of scalar recurrences, one for each λ.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from descentlab.support.types import Floats
from descentlab.support.words import significant

MAX_STEPS = 1e15
#: A direction that holds under this share of the goal is left out.
NEGLIGIBLE = 1e-12


class Method(NamedTuple):
    """v ← βv + g, then θ ← θ − αv; with Nesterov's look ahead, θ ← θ − α(g + βv)."""

    momentum: float = 0.0
    nesterov: bool = False

    def largest_stable_rate(self, curvature: float) -> float:
        """2/L for plain descent, 2(1 + β)/L for heavy ball, 2(1 + β)/((1 + 2β)L) for Nesterov."""
        return 2 * (1 + self.momentum) / ((1 + 2 * self.momentum * self.nesterov) * curvature)


def best_worst_case(eigenvalues: Floats, family: Method) -> tuple[float, Method]:
    """The textbook's setting, whose slowest direction shrinks fastest: 2/(L + μ) for gd."""
    largest, smallest = float(eigenvalues.max()), float(eigenvalues.min())
    if not family.momentum:
        return 2 / (largest + smallest), family
    if family.nesterov:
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
                    grad = eigenvalues * errors
                    velocity = method.momentum * velocity + grad
                    ahead = grad + method.momentum * velocity if method.nesterov else velocity
                    path[step] = errors = errors - rate * ahead
            else:
                path = errors * np.cumprod(1 - some[:, None] * eigenvalues, axis=0)
            errors = path[-1] if len(path) else errors
            curve.append(path**2 @ eigenvalues / 2)
    return np.concatenate(curve)


def _modes(pull: Floats, beta: Floats | float, nesterov: bool) -> tuple[np.ndarray, np.ndarray]:
    """(r₁, r₂) and a, for which e(t) = (a·r₁ᵗ + (1 − a)·r₂ᵗ)·e(0) where αλ is `pull`."""
    # They are the roots of r² − (1 + β − c)r + d, and e(1) = (1 − c)·e(0).
    c, d = pull * (1 + beta * nesterov), beta * (1 - pull * nesterov)
    apart = np.sqrt(((1 + beta - c) ** 2 - 4 * d).astype(complex))
    apart = np.where(np.abs(apart) < 1e-7, 1e-7, apart)
    roots = np.array([1 + beta - c + apart, 1 + beta - c - apart]) / 2
    return roots, (1 - c - roots[1]) / apart


def steps_to_reach(
    excess: float, eigenvalues: Floats, errors: Floats, rate: float, method: Method
) -> float:
    """The step from which J − J* stays under `excess` at a constant rate; infinite if none does."""
    if not rate < method.largest_stable_rate(eigenvalues.max()):
        return np.inf
    beta = method.momentum
    roots, share = _modes(rate * eigenvalues, beta, method.nesterov)

    logs, weights = np.log(roots + 1e-300), eigenvalues * errors**2 / 2
    with np.errstate(divide="ignore", over="ignore"):
        # The step after which each direction is too small to matter.
        heights = np.log(weights * (np.abs(share) + np.abs(1 - share)) ** 2 / (NEGLIGIBLE * excess))
        ends = np.where(heights > 0, heights, 0) / np.maximum(-2 * logs.real.max(axis=0), 1e-300)

    def is_above(steps: Floats) -> Floats:
        left = ends >= steps[0]
        powers = np.exp(logs[:, None, left] * steps[:, None])
        shrunk = (share[left] * powers[0] + (1 - share[left]) * powers[1]).real
        return ~(shrunk**2 @ weights[left] <= excess)

    top = min(ends.max() + 2, MAX_STEPS)
    steps = np.unique(np.append(0, np.geomspace(1, top, int(100 * np.log10(top))).round()))
    if len(steps) > 80 and is_above(steps[-80:]).any():
        steps = steps[-80:]
    while (above := is_above(steps)).any():
        last = np.flatnonzero(above)[-1]
        if last == len(steps) - 1:
            return np.inf
        if steps[last + 1] - steps[last] <= 1:
            # Momentum rings, so the coarse search may have stepped over a later rise. Many
            # directions ring out of step, which evens that out.
            ahead = min(steps[last] // 3, 2000, 20_000 // len(errors)) if beta else 0
            later = steps[last] + np.arange(ahead + 1)
            return float(later[is_above(later)][-1] + 1)
        steps = np.unique(np.linspace(steps[last], steps[last + 1], 40).round())
    return float(steps[0])


def quickest(
    excess: float,
    eigenvalues: Floats,
    errors: Floats,
    family: Method,
    rivals: Sequence[tuple[float, Method]] = (),
) -> tuple[float, Method]:
    """The rate, and any momentum, with the fewest steps to `excess`, in the fewest digits."""

    @cache
    def steps(setting: tuple[float, Method]) -> float:
        return steps_to_reach(excess, eigenvalues, errors, *setting)

    textbook = best_worst_case(eigenvalues, family)
    rate, method = min(textbook, _by_envelope(excess, eigenvalues, errors, textbook), key=steps)
    # The narrower the bowl, the nearer the best setting is to the edge, and the more digits matter.
    for digits in range(3, 18):
        typed = (
            significant(rate, digits),
            method._replace(momentum=round(method.momentum, digits)),
        )
        if steps(typed) <= 1.001 * steps((rate, method)):
            break
    return min([typed, *rivals], key=steps)


def _by_envelope(
    excess: float, eigenvalues: Floats, errors: Floats, first: tuple[float, Method]
) -> tuple[float, Method]:
    """A search on ever finer grids. The envelope of the ringing is smooth, where steps are not."""
    family, weights = first[1], eigenvalues * errors**2 / 2
    # The coordinates: log(1 − β), and the logit of the rate's share of its limit.
    centre = np.array([np.log1p(-family.momentum), 0.0])
    reach = np.array([2.0 if family.momentum else 0, np.log(eigenvalues[0] / eigenvalues[-1]) + 4])
    grid = np.array(np.meshgrid(*(np.linspace(-1, 1, 9 if own else 1) for own in reach)))
    for _ in range(7):
        points = centre + reach * grid.reshape(2, -1).T
        betas = (-np.expm1(points[:, :1])).clip(0)
        limits = [Method(b, family.nesterov).largest_stable_rate(eigenvalues[0]) for b in betas]
        rates = np.array(limits) / (1 + np.exp(-points[:, 1:]))
        roots, share = _modes(rates * eigenvalues, betas, family.nesterov)
        logs, sizes = np.log(np.abs(roots) + 1e-300), np.abs([share, 1 - share])
        low, high = np.zeros_like(rates), np.full_like(rates, np.log(MAX_STEPS))
        for _ in range(22):
            middle = (low + high) / 2
            with np.errstate(over="ignore", invalid="ignore"):
                envelope = (sizes * np.exp(logs * np.exp(middle))).sum(axis=0)
                is_there = (envelope**2 @ weights <= excess)[:, None]
            low, high = np.where(is_there, low, middle), np.where(is_there, middle, high)
        best = high.argmin()
        centre, reach = points[best], reach / 2.5
    return float(rates[best, 0]), Method(float(betas[best, 0]) + 0.0, family.nesterov)
