"""Where the minimum is unknown: whether a run has found one, and whether there is any."""

import jax
import numpy as np

from descentlab.support.types import Floats
from descentlab.theory.diagnosis import SETTLED, Diagnosis
from descentlab.theory.remedies import RunSetup, searching
from descentlab.training.run import Run
from descentlab.training.runner import run_one

#: Parameters are moved by about this share, to see whether they rest on a saddle.
NUDGE = 1e-4
#: A cost this many times further under zero than any known level has run away.
FAR = 1e4


def is_at_minimum(run: Run, found: Diagnosis) -> bool:
    """Whether, with no minimum to go by, it has come to rest and no other run ends lower."""
    original, lasts = found.original, [own.last for own in found.attempts]
    if original.setup.config.task.minimum is not None or original.status == "diverged":
        return False
    lowest = np.nanmin([*run.training_curve[run.steps // 2 :], *lasts])
    return bool(lasts and original.last - lowest <= 2 * SETTLED * (original.first - lowest))


def _searched(setup: RunSetup) -> Floats:
    setup = searching(setup)
    return run_one(setup.config, setup.optimizer, setup.trial).costs[:, 0]


def is_unbounded(found: Diagnosis) -> bool:
    """Whether the runs fell far below zero without agreeing on a bottom, and L-BFGS finds
    none either."""
    original, first = found.original, found.original.first
    lowest, second, *_ = np.sort([first, *(own.last for own in [original, *found.attempts])])
    if original.setup.config.task.minimum is not None or not lowest < -abs(first):
        return False
    if lowest == -np.inf:
        return True
    if second - lowest < 0.01 * (first - lowest):
        return False
    costs = _searched(original.setup)
    deepest = np.nanmin(costs)
    if not np.isfinite(costs[-1]):
        return bool(min(deepest, lowest) < -FAR * (abs(first) + 1))
    has_missed_it = lowest < -FAR * (abs(deepest) + 1)  # it found a local minimum
    is_still_falling = costs[-len(costs) // 10] - costs[-1] > 0.02 * (first - deepest + 1)
    return bool(has_missed_it or is_still_falling)


def escape_from(run: Run) -> float | None:
    """The cost that L-BFGS falls to from beside a settled run's end; None at a minimum."""
    params, rng = run.outcomes.params, np.random.default_rng(0)
    nudge = jax.tree.map(
        lambda at: NUDGE * (np.abs(at) + 1) * rng.normal(size=np.shape(at)), params
    )
    rounding = 1e-6 * abs(run.cost) + NUDGE * abs(run.outcomes.costs[0, 0] - run.cost)
    for side in (np.add, np.subtract):  # x³ falls on only one
        costs = _searched(
            RunSetup.of(run).configured(given_start=jax.tree.map(side, params, nudge))
        )
        if (costs < run.cost - 2 * abs(costs[0] - run.cost) - rounding).any():
            return float(np.nanmin(costs))
    return None
