"""Ranking tuned contestants, so that only real differences separate them."""

from dataclasses import dataclass, replace

import numpy as np

from descentlab.studies.tuning import Tuned, merit
from descentlab.support.types import Floats
from descentlab.training.trials import Outcomes

#: Final gaps within this share of each other are the same result.
SAME_GAP = 0.01
#: With minibatches, a difference is real if a paired t-test over the seeds is this sure of it.
CONFIDENCE = 0.99
#: The quantiles over the seeds between which a curve's band is drawn.
BAND = {"low": 0.1, "high": 0.9}


@dataclass(frozen=True, eq=False)
class Standing:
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
        ordered = np.sort(merit(self.scored), axis=1)
        return ordered[:, ordered.shape[1] // 2]

    @property
    def middling(self) -> Outcomes:
        """The outcome on the seed where it did neither best nor worst."""
        order = np.lexsort(merit(self.scored)[::-1])
        return self.scored.take([order[len(order) // 2]])

    @property
    def has_failed(self) -> bool:
        return bool(self.keys[0])

    @property
    def has_converged(self) -> bool:
        return bool(np.isfinite(self.keys[1]))

    @property
    def knows_gap(self) -> bool:
        return self.tuned.conditions.problem.task.minimum is not None

    def curve(self, quantile: float = 0.5) -> Floats:
        """The gap, or else the cost, at each checkpoint: the median over the seeds by default."""
        curves = self.scored.gaps if self.knows_gap else self.scored.costs
        ordered = np.sort(curves, axis=1)
        return ordered[:, min(int(quantile * ordered.shape[1]), ordered.shape[1] - 1)]


def ranked(standings: list[Standing]) -> list[Standing]:
    """Best first. One that cannot be told from the best of the rank above shares that rank."""

    def order(standing: Standing) -> tuple[float, ...]:
        failure, steps, final = standing.keys
        # Under the tolerance, a smaller gap is no better.
        return failure, steps, 0 if standing.has_converged else final

    result: list[Standing] = []
    for place, standing in enumerate(sorted(standings, key=order), start=1):
        is_tied = bool(result) and _alike(result[result[-1].rank - 1], standing)
        result.append(replace(standing, rank=result[-1].rank if is_tied else place))
    return result


def _alike(better: Standing, worse: Standing) -> bool:
    if better.has_failed or worse.has_failed:
        return bool(better.keys[0] == worse.keys[0])
    if better.has_converged != worse.has_converged:
        return False
    (_, *first), (_, *second) = merit(better.scored), merit(worse.scored)
    if better.has_converged:
        unreached = 2 * better.tuned.conditions.steps
        differences = np.minimum(second[0], unreached) - np.minimum(first[0], unreached)
        margin = 0.0
    elif better.knows_gap:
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
