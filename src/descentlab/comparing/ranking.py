"""Ranking tuned contestants, so that only real differences separate them."""

from dataclasses import dataclass, replace

import numpy as np

from descentlab.comparing.tuning import Tuned
from descentlab.support.types import Floats
from descentlab.training.trials import Outcomes

#: Final gaps within this share of each other are the same result.
SAME_GAP = 0.01
#: With minibatches, a difference is real if a paired t-test over the seeds is this sure of it.
CONFIDENCE = 0.99
#: The quantiles over the seeds between which a curve's band is drawn.
BAND = {"low": 0.1, "high": 0.9}


@dataclass(frozen=True, eq=False)
class RankedResult:
    tuned: Tuned
    #: The best trial: on each fresh seed with minibatches, else once.
    scored: Outcomes
    rank: int = 0

    @property
    def label(self) -> str:
        return f"{self.tuned.optimizer.name} · {self.tuned.schedule.name}"

    @property
    def keys(self) -> Floats:
        """The median over the seeds of (failure, steps to tolerance, final gap or cost)."""
        return over_seeds(self.scored.sort_key())

    @property
    def median_run(self) -> Outcomes:
        """The outcome on the seed where it did neither best nor worst."""
        return self.scored.median_run(len(self.scored.status))

    @property
    def has_failed(self) -> bool:
        return bool(self.keys[0])

    @property
    def has_converged(self) -> bool:
        return bool(np.isfinite(self.keys[1]))

    def curve(self, quantile: float = 0.5) -> Floats:
        """The ranking metric at each checkpoint: the median over the seeds by default."""
        return over_seeds(self.scored.curves, quantile)


def over_seeds(values: Floats, quantile: float = 0.5) -> Floats:
    """A quantile along the last axis that is one of the values, so that it is what ran."""
    seeds = values.shape[-1]
    return np.sort(values, axis=-1)[..., min(int(quantile * seeds), seeds - 1)]


def ranked(results: list[RankedResult]) -> list[RankedResult]:
    """Best first. One that cannot be told from the best of the rank above shares that rank."""

    def order(result: RankedResult) -> tuple[float, ...]:
        failure, steps, final = result.keys
        # Under the tolerance, a smaller gap is no better.
        return failure, steps, 0 if result.has_converged else final

    placed: list[RankedResult] = []
    for place, result in enumerate(sorted(results, key=order), start=1):
        is_tied = bool(placed) and _alike(placed[placed[-1].rank - 1], result)
        placed.append(replace(result, rank=placed[-1].rank if is_tied else place))
    return placed


def _alike(better: RankedResult, worse: RankedResult) -> bool:
    if better.has_failed or worse.has_failed:
        return bool(better.keys[0] == worse.keys[0])
    if better.has_converged != worse.has_converged:
        return False
    (_, *first), (_, *second) = better.scored.sort_key(), worse.scored.sort_key()
    if better.has_converged:
        unreached = 2 * better.tuned.config.steps
        differences = np.minimum(second[0], unreached) - np.minimum(first[0], unreached)
        margin = 0.0
    elif better.scored.goal:
        gaps = np.clip([first[1], second[1]], better.scored.tolerance, 1e300)
        differences, margin = np.log(gaps[1] / gaps[0]), SAME_GAP
    else:
        differences = np.minimum(second[1], 1e100) - np.minimum(first[1], 1e100)
        first_cost, last_cost = better.curve()[[0, -1]]
        # With no minimum to measure from, only rounding makes two costs the same.
        margin = max(1e-12 * abs(last_cost), 1e-26 * abs(first_cost))
    if len(differences) > 1:
        from scipy.special import stdtrit

        t = stdtrit(len(differences) - 1, (1 + CONFIDENCE) / 2)
        margin = max(margin, t * differences.std(ddof=1) / np.sqrt(len(differences)))
    return bool(abs(differences.mean()) <= margin)
