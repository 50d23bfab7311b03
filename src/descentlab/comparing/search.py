"""A search for the best rate and hyperparameters, in rounds of trials that run side by side.

1. Scan the rate with the default hyperparameters, and scan further while the best is on an edge.
   Scan it again with the hyperparameters that their ranges hint at.
2. Spread trials over the hyperparameters, at rates around the best.
3. Refine: step from the best trials along the differences between good ones, which follows the
   narrow, slanting valleys that rate and momentum make.

Every setting is rounded, as it will be printed, before it is tried.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descentlab.optimizers.ranges import Range, rounded_rates
from descentlab.support.types import Floats, Integers

ROUND = 32
MAX_WIDENINGS = 3
#: With few trials, the first scan still gets up to this many rates, at most so many decades apart.
MIN_SCANNED, WIDEST_STEP = 12, 0.8
#: Rates within this many decades of each other are the same once rounded.
FINEST = 0.005
#: Points are in one valley within this many decades of rate, and this share of each other range.
VALLEY, MAX_VALLEYS = (0.35, 0.2), 5
#: The share of the first refining round that goes to valleys other than the best's.
OTHER_VALLEYS = 0.5

#: Each hyperparameter's value in each trial.
type Settings = dict[str, NDArray[Any]]
#: (rates, hyperparameters) → keys of shape (keys, trials). Lower is better, the first key first.
type Evaluate = Callable[[Floats, Settings], Floats]


class HyperparameterSearch:
    """The trials so far, as points: log₁₀ of the rate, then each position within its range."""

    def __init__(
        self,
        log_rates: tuple[float, float],
        ranges: Mapping[str, Range],
        seed: int,
        limits: tuple[float, float] | None = None,
        is_noisy: bool = False,
    ) -> None:
        """`log_rates` are where to look first. No rate is ever outside `limits`."""
        self._log_rates, self._ranges, self._rng = log_rates, ranges, np.random.default_rng(seed)
        self._limits = limits or (1e-300, 1e300)
        self._is_rate_fixed = log_rates[0] == log_rates[1]
        self._defaults = np.array([span.position(span.default) for span in ranges.values()])
        self._hints = [span.position(span.hint or span.default) for span in ranges.values()]
        self._is_rate_bounded, self._is_noisy = limits is not None, is_noisy
        self._tops = [span.position(span.limit or span.high) for span in ranges.values()]
        self._points = np.zeros((0, 1 + len(ranges)))
        self._rates, self._settings = self._values(self._points)
        #: The trials before this one were on another problem, and no longer count.
        self._first = 0
        self._keys: list[Floats] = []
        #: The trials that count, best first.
        self.order: Integers = np.zeros(0, int)

    def __len__(self) -> int:
        return len(self._points)

    def tried(self, chosen: Any = slice(None)) -> tuple[Floats, Settings]:
        return self._rates[chosen], {name: own[chosen] for name, own in self._settings.items()}

    def key(self, trial: int | np.integer) -> Floats:
        return np.hstack(self._keys)[:, trial - self._first]

    def leaders(self) -> Integers:
        """`order`, without repeats of a setting."""
        rates, settings = self.tried(self.order)
        rows = np.column_stack([rates, *settings.values()])
        return self.order[np.sort(np.unique(rows, axis=0, return_index=True)[1])]

    def explore(self, evaluate: Evaluate, trials: int, size: int = ROUND) -> None:
        """Spend exactly `trials` trials, or one if there is nothing to choose, `size` a round."""
        sizes, (low, high) = _rounds(trials, 4, size), self._log_rates
        if self._is_rate_fixed:
            others = self._spread(sizes.pop() - 1 if self._ranges else 0, low, high)
            self._run(evaluate, np.vstack([self._at_defaults(np.array([low])), others]))
        else:
            if (count := sizes.pop()) < (fewest := min(3 * trials // 4, MIN_SCANNED)):
                count, sizes = fewest, _rounds(trials - fewest, 3, size)
            # A few rates go where the best is likeliest, and no further apart than can find it.
            unseen = 0 if self._is_rate_bounded else max(high - low - WIDEST_STEP * (count - 1), 0)
            scanned, step = np.linspace(
                low + 0.7 * unseen, high - 0.3 * unseen, count, retstep=True
            )
            self._run(evaluate, self._at_defaults(scanned))
            for _ in range(MAX_WIDENINGS):
                if not (direction := self._edge()) or len(sizes) < 2:
                    break
                beyond = direction * step * np.arange(1, sizes.pop() + 1)
                self._run(evaluate, self._at_defaults(self._best[0] + beyond))

        # The best rate at the defaults and the best overall can lie in different valleys, so
        # spread around the first, and also over the top of the range that the problem suggests.
        centre = self._best[0]
        windows = [
            (centre - 0.7, centre + 1.3),
            (high - 0.45 * (high - low), high - 0.05 * (high - low)),
        ]
        if self._is_noisy:  # noise, not stability, is what limits the rate
            windows = [(centre - 0.5, centre + 0.5)] * 2
        rounds = max(len(sizes) // 6, 1)
        if self._hints != list(self._defaults) and len(sizes) > 3 and not self._is_rate_fixed:
            points = self._at_defaults(np.linspace(*windows[1], sizes.pop()))
            points[:, 1:] = self._hints
            self._run(evaluate, points)
            windows = windows[1:]
        for window in windows * rounds if self._ranges else []:
            if len(sizes) > 1:
                self._run(evaluate, self._spread(sizes.pop(), *window))
        self.refine(evaluate, sum(sizes), progress=0, rounds=len(sizes), size=size)

    def refine(
        self,
        evaluate: Evaluate,
        trials: int,
        progress: float = 1,
        rounds: int = 1,
        size: int = ROUND,
    ) -> None:
        """Steps shrink from round to round, from those of `progress`, between 0 and 1."""
        sizes = _rounds(trials, rounds, size) if self._ranges or not self._is_rate_fixed else []
        for count, now in zip(sizes, np.linspace(progress, 1, len(sizes)), strict=True):
            self._run(evaluate, self._refined(count, now))

    def carry_over(self, evaluate: Evaluate, trials: int) -> None:
        """Go on with a similar problem: from the best settings, at their own rates and others."""
        leaders, count = self.leaders(), min(max((trials + 1) // 2, min(trials, 4)), ROUND)
        # The quickest there may be too bold here, so slower ones come along.
        chosen = spread_over(leaders[: len(leaders) // 2 + 1], -(-count // 2))
        points = self._points[np.resize(np.repeat(chosen, 2), count)]
        if not self._is_rate_fixed:
            points[1::2, 0] += np.resize([-0.06, -0.2, 0.06, -0.12], count // 2)
        self._first, self._keys = len(self), []
        self._run(evaluate, points if self._ranges or not self._is_rate_fixed else points[:1])
        self.refine(evaluate, trials - count, progress=0.7 if trials <= 2 * ROUND else 0.2)

    @property
    def _best(self) -> Floats:
        return self._points[self.order[0]]

    def _values(self, points: Floats) -> tuple[Floats, Settings]:
        columns = zip(self._ranges.items(), points.T[1:], self._defaults, strict=True)
        settings = {
            name: np.where(column == default, span.default, span.rounded(span.value(column)))
            for (name, span), column, default in columns
        }
        rates = 10 ** points[:, 0]
        for name, span in self._ranges.items():
            if span.rate_power and not self._is_rate_bounded:
                rates = rates * ((1 - settings[name]) / (1 - span.default)) ** span.rate_power
        return rounded_rates(rates).clip(*self._limits), settings

    def _run(self, evaluate: Evaluate, points: Floats) -> None:
        points[:, 0] = points[:, 0].clip(*np.log10(self._limits))
        points[:, 1:] = points[:, 1:].clip(0, self._tops)
        rates, settings = self._values(points)
        self._keys.append(evaluate(rates, settings))
        self._points, self._rates = np.vstack([self._points, points]), np.append(self._rates, rates)
        self._settings = {
            name: np.append(self._settings[name], settings[name]) for name in settings
        }
        self.order = self._first + np.lexsort(np.hstack(self._keys)[::-1])

    def _edge(self) -> int:
        """−1 or 1 if the best rate is the lowest or the highest so far and may go on, else 0."""
        rates, keys = self._points[:, 0], np.hstack(self._keys)
        lowest, highest = np.log10(self._limits)
        # Where no trial differs from the best, the rates are too small to move anything.
        is_flat = np.isfinite(keys).all() and (keys == keys[:, :1]).all()
        if rates.max() < highest and (is_flat or self._best[0] == rates.max()):
            return 1
        return -int(lowest < rates.min() == self._best[0])

    def _at_defaults(self, log_rates: Floats) -> Floats:
        return np.column_stack([log_rates, np.tile(self._defaults, (len(log_rates), 1))])

    def _spread(self, count: int, low: float, high: float) -> Floats:
        """Steps of the generalised golden ratio, which leave no large hole."""
        size = self._points.shape[1]
        ratio = np.roots([1, *[0] * (size - 1), -1, -1]).real.max()
        places = len(self) + np.arange(count)[:, None]
        points = (0.5 + places * ratio ** -np.arange(1.0, size + 1)) % 1
        low, high = self._log_rates if self._is_rate_fixed else (low, high)
        points[:, 0] = low + (high - low) * points[:, 0]
        return points

    def _valleys(self) -> Floats:
        """The best points that are far from every better one."""
        points = self._points[self.order[: 2 * ROUND]]
        scaled = points / np.append(VALLEY[0], np.full(len(self._ranges), VALLEY[1]))
        is_near = np.all([np.abs(own[:, None] - own) < 1 for own in scaled.T], axis=0)
        return points[~np.tril(is_near, -1).any(axis=1)][:MAX_VALLEYS]

    def _refined(self, count: int, progress: float) -> Floats:
        rng, share = self._rng, min(len(self.order) / (2 * ROUND), 1)
        good = self._points[self.order[: max(round((16 - 8 * progress) * share), 2)]]
        parents = good[
            (rng.random(count) ** 2 * min((8 - 6 * progress) * share, len(good))).astype(int)
        ]
        # A narrow valley may be the deepest, though nothing has yet hit its floor.
        others = self._valleys()[1:]
        exploring = int(count * OTHER_VALLEYS * (1 - progress)) if len(others) else 0
        parents[:exploring] = others[np.arange(exploring) % max(len(others), 1)]
        one, other = good[rng.integers(len(good), size=(2, count))]
        # Mixed sizes of jitter keep the search moving when the good trials have bunched up.
        jitter = rng.normal(size=parents.shape) * 10 ** rng.uniform(-1.3, 0, (count, 1))
        jitter *= np.append(0 if self._is_rate_fixed else 0.6, np.full(len(self._ranges), 0.15))
        along = rng.uniform(0.2, 0.9, (count, 1)) * (one - other)
        along[:exploring] = 0
        points = parents + along + jitter * (1 - 0.6 * progress)
        if not self._ranges:
            # With only a rate to find, half go evenly between the best's two neighbours.
            rates, best = self._points[self.order, 0], self._best[0]
            low = rates[rates < best - FINEST].max(initial=best - 1)
            high = rates[rates > best + FINEST].min(initial=best + 1)
            points[count // 2 :, 0] = np.linspace(low, high, count - count // 2 + 2)[1:-1]
        return points


def spread_over(trials: Sequence[int] | Integers, count: int) -> list[int]:
    """Up to `count` of them: the first few, and then ever fewer, as far as the last."""
    if len(trials) <= count:
        return list(map(int, trials))
    places = (
        np.arange(count) + np.geomspace(1, len(trials) - count + 1, count).round().astype(int) - 1
    )
    return [int(trials[place]) for place in places]


def _rounds(trials: int, at_least: int, size: int) -> list[int]:
    parts = np.array_split(np.arange(trials), max(-(-trials // size), at_least))
    return [len(part) for part in parts if len(part)]
