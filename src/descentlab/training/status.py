"""What became of a run, read from its curve."""

import numpy as np

from descentlab.support.types import Floats, Integers, Mask
from descentlab.training.config import TAIL

#: A schedule has run out once it is down to this share of its peak.
RUN_OUT = 0.02
#: Relative changes under this are rounding.
NOISE = 1e-12
#: A gap that ends this many times its lowest, and rising, has turned unstable.
REBOUND = 100


def statuses(
    steps: Integers,
    curves: Floats,
    is_gap: bool,
    converged: Mask,
    last_multiplier: Floats,
    can_cycle: bool,
    is_noisy: bool,
    harmless: float = -np.inf,
) -> np.ndarray:
    """The status of each column of `curves`: gaps at `steps`, or costs if there is no gap.

    `can_cycle` is for optimisers that divide the gradient's size out. A curve of theirs that levels
    off is settling into an oscillation; gradient descent's is crawling along a flat direction.
    Ending above the start is no divergence while it is under `harmless`.
    """
    status = np.full(len(converged), "converged", dtype=object)
    left = np.flatnonzero(~converged)
    if not len(left):
        return status
    curves = curves[:, left]
    with np.errstate(all="ignore"):
        heights = curves if is_gap else curves - curves.min(axis=0)
        logs = np.log(np.maximum(heights, 1e-300))
        is_worse = curves[-1] > np.maximum(curves[0] + NOISE * np.abs(curves[0]), harmless)
        diverged = ~np.isfinite(curves[-1]) | is_worse | _growing(steps, logs)
        levels = logs
        if not is_gap:
            levels = curves / np.abs(curves[steps >= steps[-1] // 2]).max(axis=0)
            # A cost with no lower bound runs away downwards, and faster than at an even pace.
            fallen = curves[0] - curves
            diverged |= (
                (fallen[-1] > 1e6 * np.abs(curves[0]))
                & (fallen[-1] > np.maximum(1e6, 3 * fallen[steps.searchsorted(steps[-1] // 2)]))
                & _growing(steps, np.log(np.abs(fallen)))
            )
        improving = _improving(steps, levels, can_cycle)
        if is_noisy:
            # A cost shows progress less plainly than a gap does, so more of it is read.
            improving |= _trending_down(curves[steps >= steps[-1] * (0.35 if is_gap else 0.2)])
    status[left] = "stalled"
    status[left[improving | (last_multiplier[left] <= RUN_OUT)]] = "slow"
    status[left[diverged]] = "diverged"
    return status


def rebounding(steps: Integers, gaps: Floats, floor: float) -> Mask:
    """Whether each gap is on its way up at the end, far above its lowest and above rounding."""
    half = TAIL // 2
    if len(steps) < 2 * TAIL or steps[-TAIL] != steps[-1] - TAIL + 1:
        return np.zeros(gaps.shape[1], bool)
    is_up = gaps[-half:].max(axis=0) > np.maximum(gaps[-TAIL:-half].max(axis=0), 10 * floor)
    if not is_up.any():
        return is_up
    gaps = gaps[:, is_up]
    # The highest of each few steps, so that the troughs of an oscillation do not count.
    peaks = gaps[len(steps) % half :].reshape(-1, half, gaps.shape[1]).max(axis=1)
    # A slow swing that is dying down was higher, as long before its trough as the end is after.
    ends = steps[len(steps) % half :][half - 1 :: half]
    is_recent = ends[:, None] >= 2 * ends[peaks.argmin(axis=0)] - ends[-1]
    is_highest = peaks[-1] >= np.where(is_recent, peaks, 0).max(axis=0)
    with np.errstate(all="ignore"):
        is_far = peaks[-1] > REBOUND * peaks.min(axis=0)
        if (is_far & ~is_highest).any():
            is_highest |= _growing(steps, np.log(np.maximum(gaps, 1e-300)))
    is_up[is_up] = is_far & is_highest
    return is_up


def _growing(steps: Integers, logs: Floats) -> Mask:
    """Rising at the end by a steady or growing factor, as one unstable direction makes it."""
    tail = min(TAIL, steps[-1] // 2)
    if not 2 <= tail < len(steps) or steps[-tail - 1] != steps[-1] - tail:
        return np.zeros(logs.shape[1], bool)
    # Unstable directions flip sign each step, so compare every other one.
    stride = 2 if tail >= 4 else 1
    rises = np.diff(logs[-1 : -tail - 2 : -stride][::-1], axis=0)
    is_geometric = (rises.min(axis=0) > 1e3 * NOISE) & (rises[-1] > 0.98 * rises[0])
    if not is_geometric.any():
        return is_geometric
    # A burst like ones that it has recovered from before is an oscillation.
    earlier = logs[:-1]
    rebounds = earlier > np.minimum.accumulate(earlier) + np.log(10)
    is_late = (steps[:-1] > steps[-1] / 2)[:, None]
    return is_geometric & ~(rebounds & is_late & (earlier > logs[-1])).any(axis=0)


def _improving(steps: Integers, levels: Floats, can_cycle: bool) -> Mask:
    """Falling through the second half of the run, by more than its ripples or noise explain."""
    recent = levels[np.searchsorted(steps, steps[-1] // 2) :]
    if (count := min(6, len(recent))) < 2:
        return levels[-1] < levels[0]
    parts = recent[len(recent) % count :].reshape(count, -1, levels.shape[1])
    peaks, means = parts.max(axis=1), parts.mean(axis=1)
    is_steady = (peaks[1:] < peaks[:-1] - NOISE).all(axis=0)
    is_steady |= (means[1:] < means[:-1] - NOISE).all(axis=0)
    if can_cycle:
        drops = means[:-1] - means[1:]
        is_steady &= drops[-1] > np.minimum(drops[0] / 10, 1e-3)
    third = max(count // 3, 1)
    last, before = slice(-third, None), slice(-2 * third, -third)
    has_halved = (peaks[last].max(axis=0) < peaks[before].max(axis=0) - np.log(2)) & (
        means[last].mean(axis=0) < means[before].mean(axis=0) - np.log(2)
    )
    return is_steady | has_halved


def _trending_down(curves: Floats) -> Mask:
    """Kendall's test on the medians of 8 parts: a level curve passes once in 140 times."""
    if len(curves) < 8:
        return np.zeros(curves.shape[1], bool)
    medians = np.median(curves[len(curves) % 8 :].reshape(8, -1, curves.shape[1]), axis=1)
    earlier, later = np.triu_indices(8, 1)
    return (medians[later] < medians[earlier]).sum(axis=0) >= 24
