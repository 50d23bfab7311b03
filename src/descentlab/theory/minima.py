"""Where the minimum is unknown: whether a run has found one, and whether there is any."""

import jax
import numpy as np

from descentlab.theory.diagnosis import SETTLED, Diagnosis
from descentlab.theory.remedies import RunSetup, searching
from descentlab.training.run import Run
from descentlab.training.runner import run_one

#: Parameters are moved by about this share, to see whether they rest on a saddle.
NUDGE = 1e-4


def is_at_minimum(run: Run, found: Diagnosis) -> bool:
    """Whether, with no minimum to go by, it has come to rest and no other run ends lower."""
    original, lasts = found.original, [own.last for own in found.attempts]
    if original.setup.config.task.minimum is not None or original.status == "diverged":
        return False
    lowest = np.nanmin([*run.training_curve[run.steps // 2 :], *lasts])
    return bool(lasts and original.last - lowest <= 2 * SETTLED * (original.first - lowest))


def is_unbounded(found: Diagnosis) -> bool:
    """Whether the runs fell far below zero without agreeing on a bottom, and L-BFGS finds
    none either."""
    original = found.original
    lasts = [own.last for own in [original, *found.attempts]]
    lowest, second, *_ = np.sort([*lasts, original.first])
    if original.setup.config.task.minimum is not None or not lowest < -abs(original.first):
        return False
    if lowest == -np.inf:
        return True
    if second - lowest < 0.01 * (original.first - lowest):
        return False
    setup = searching(original.setup)
    costs = run_one(setup.config, setup.optimizer, setup.trial).costs[:, 0]
    halfway = np.nanmin(costs[: len(costs) // 2])
    has_overflowed = not np.isfinite(costs[-1]) and halfway < 1e3 * lowest
    fall = original.first - np.nanmin([*costs, lowest])
    return bool(has_overflowed or fall > 1.5 * (original.first - halfway))


def escape_from(run: Run) -> float | None:
    """The cost that a settled run falls to if it is nudged and run on; None at a minimum."""
    rng = np.random.default_rng(0)
    nudged = jax.tree.map(
        lambda leaf: leaf + NUDGE * (np.abs(leaf) + 1) * rng.normal(size=np.shape(leaf)),
        run.outcomes.params,
    )
    setup = RunSetup.of(run).configured(given_start=nudged)
    costs = run_one(setup.config, setup.optimizer, setup.trial).costs[:, 0]
    luck = 2 * abs(costs[0] - run.cost) + NUDGE * abs(run.outcomes.costs[0, 0] - run.cost)
    return float(np.nanmin(costs)) if (costs < run.cost - luck).any() else None
