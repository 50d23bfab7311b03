"""Performance profiles (Dolan and Moré): on what share of problems is each contestant within a
factor of the quickest?"""

import numpy as np

from descentlab.studies.contest import Contest
from descentlab.studies.ranking import Standing

#: Where nobody converges, the goal is to get this close to the best result, as a share of the
#: way from the start.
NEARLY_BEST = 1e-3


def efforts(contest: Contest) -> list[float]:
    """Each standing's gradient evaluations to reach the goal; infinite if it never does."""
    best = contest.standings[0]
    if best.has_converged:
        return [
            max(float(s.middling.evaluations[0]), 1) if s.has_converged else np.inf
            for s in contest.standings
        ]
    first, last = best.curve()[[0, -1]]
    return [
        _effort(standing, last + NEARLY_BEST * (first - last)) for standing in contest.standings
    ]


def _effort(standing: Standing, goal: float) -> float:
    above = np.flatnonzero(~(standing.curve() <= goal))
    steps = standing.scored.steps
    reached = above[-1] + 1 if len(above) else 0
    if standing.has_failed or reached == len(steps):
        return np.inf
    return max(float(steps[reached] * standing.middling.evaluations[0] / steps[-1]), 1)
