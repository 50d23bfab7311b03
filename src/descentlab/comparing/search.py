"""A search for the best rate and hyperparameters, in rounds of trials that run side by side.

1. Scan the rate with the default hyperparameters, and scan further while the best is on an edge.
2. Spread trials over the hyperparameters, at rates around the best.
3. Refine: step from the best trials along the differences between good ones, which follows the
   narrow, slanting valleys that rate and momentum make.
4. Scan the rate again at the best hyperparameters, which polishes it and shows its sensitivity.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from descentlab.optimizers.ranges import Range
from descentlab.support.types import Floats, Integers, Mask

ROUND = 32
MAX_WIDENINGS = 3
#: Decades of rate below and above the best that the last scan covers.
SCAN_RATES = (-3.0, 1.5)

#: (rates, hyperparameters) → keys of shape (keys, trials). Lower is better, the first key first.
Evaluate = Callable[[Floats, dict[str, Floats]], Floats]


@dataclass(frozen=True, eq=False)
class Search:
    rates: Floats
    settings: dict[str, Floats]
    best: int

    @property
    def best_settings(self) -> dict[str, Any]:
        return {name: float(values[self.best]) for name, values in self.settings.items()}

    @property
    def along_rate(self) -> Mask:
        """The trials that differ from the best in their rate alone."""
        same = [values == values[self.best] for values in self.settings.values()]
        return np.all([np.ones(len(self.rates), bool), *same], axis=0)


def search(
    evaluate: Evaluate,
    log_rates: tuple[float, float],
    ranges: Mapping[str, Range],
    trials: int,
    seed: int,
) -> Search:
    """Spend exactly `trials` trials. The rate stays at 1 if `log_rates` is (0, 0)."""
    space = _Space(evaluate, ranges, is_rate_fixed=log_rates[0] == log_rates[1])
    rng = np.random.default_rng(seed)
    sizes = [len(part) for part in np.array_split(np.arange(trials), max(-(-trials // ROUND), 4))]
    last = 0 if space.is_rate_fixed else sizes.pop()

    low, high = log_rates
    if space.is_rate_fixed:
        others = space.spread(sizes.pop() - 1, rng, low, high)
        space.run(np.vstack([space.at_defaults(np.array([low])), others]))
    else:
        space.run(space.at_defaults(np.linspace(low, high, sizes.pop())))
        for _ in range(MAX_WIDENINGS):
            direction = space.edge()
            if not direction or len(sizes) < 2:
                break
            beyond = np.linspace(0, direction * (high - low), sizes.pop() + 1)[1:]
            space.run(space.at_defaults(space.best[0] + beyond))

    # The best rate at the defaults and the best overall can lie in different valleys, so spread
    # around the first, and also over the top of the range that the problem suggests.
    centre = space.best[0]
    windows = [
        (centre - 0.7, centre + 1.3),
        (high - 0.45 * (high - low), high - 0.05 * (high - low)),
    ]
    for window in windows * max(len(sizes) // 6, 1) if ranges else []:
        if len(sizes) > 1:
            space.run(space.spread(sizes.pop(), rng, *window))
    for index, size in enumerate(sizes):
        space.run(space.refined(size, rng, progress=index / max(len(sizes) - 1, 1)))
    if last:
        space.run(space.scan(last))
    return Search(*space.values(space.points), int(space.order[0]))


class _Space:
    """The trials so far, as points: log₁₀ of the rate, then each position within its range."""

    def __init__(self, evaluate: Evaluate, ranges: Mapping[str, Range], is_rate_fixed: bool):
        self._evaluate, self._ranges, self.is_rate_fixed = evaluate, ranges, is_rate_fixed
        self._defaults = np.array([span.position(span.default) for span in ranges.values()])
        self._tops = [span.position(span.limit or span.high) for span in ranges.values()]
        self._keys: list[Floats] = []
        self.points = np.zeros((0, 1 + len(ranges)))
        self.order: Integers = np.zeros(0, int)

    @property
    def best(self) -> Floats:
        return self.points[self.order[0]]

    def values(self, points: Floats) -> tuple[Floats, dict[str, Floats]]:
        columns = zip(self._ranges.items(), points.T[1:], self._defaults, strict=True)
        return 10 ** points[:, 0], {
            name: np.where(column == default, span.default, span.value(column))
            for (name, span), column, default in columns
        }

    def run(self, points: Floats) -> None:
        points[:, 0] = points[:, 0].clip(-300, 300)
        points[:, 1:] = points[:, 1:].clip(0, self._tops)
        self._keys.append(self._evaluate(*self.values(points)))
        self.points = np.vstack([self.points, points])
        self.order = np.lexsort(np.hstack(self._keys)[::-1])

    def edge(self) -> int:
        """−1 or 1 if the best rate is the lowest or the highest so far, else 0."""
        rates = self.points[:, 0]
        keys = np.hstack(self._keys)
        # Where no trial differs from the best, the rates are too small to move anything.
        if np.isfinite(keys[-1]).all() and (keys == keys[:, :1]).all():
            return 1
        return int(self.best[0] == rates.max()) - int(self.best[0] == rates.min())

    def at_defaults(self, log_rates: Floats) -> Floats:
        return np.column_stack([log_rates, np.tile(self._defaults, (len(log_rates), 1))])

    def spread(self, count: int, rng: np.random.Generator, low: float, high: float) -> Floats:
        """A Latin hypercube: each coordinate is covered evenly, whatever the others do."""
        strata = np.tile(np.arange(count)[:, None], self.points.shape[1])
        points = (rng.permuted(strata, axis=0) + rng.random(strata.shape)) / max(count, 1)
        points[:, 0] = 0 if self.is_rate_fixed else low + (high - low) * points[:, 0]
        return points

    def refined(self, count: int, rng: np.random.Generator, progress: float) -> Floats:
        good = self.points[self.order[: round(16 - 8 * progress)]]
        parents = good[(rng.random(count) ** 2 * min(8 - 6 * progress, len(good))).astype(int)]
        one, other = good[rng.integers(len(good), size=(2, count))]
        # Mixed sizes of jitter keep the search moving when the good trials have bunched up.
        jitter = rng.normal(size=parents.shape) * 10 ** rng.uniform(-1.5, 0, (count, 1))
        jitter *= np.append(0 if self.is_rate_fixed else 0.6, np.full(len(self._ranges), 0.15))
        along = rng.uniform(0.2, 0.9, (count, 1)) * (one - other)
        return parents + along + jitter * (1 - 0.6 * progress)

    def scan(self, count: int) -> Floats:
        """Rates on both sides of the best, closer together near it."""
        below, above = count // 2, count - count // 2
        offsets = np.append(
            np.geomspace(SCAN_RATES[0], -0.01, below), np.geomspace(0.002, SCAN_RATES[1], above)
        )
        points = np.tile(self.best, (count, 1))
        points[:, 0] += offsets
        return points
