"""The tradeoff between batch size and steps: exact where theory reaches, and measured elsewhere."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from descentlab.optimizers.ranges import rounded_rates
from descentlab.optimizers.schedules import SCHEDULES
from descentlab.support.parallel import checkpoint
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Integers, Mask
from descentlab.theory.minibatch import MinibatchTheory
from descentlab.theory.recurrences import steps_to_reach
from descentlab.theory.remedies import RunSetup
from descentlab.training.criterion import Criterion
from descentlab.training.outcomes import Outcomes
from descentlab.training.runner import Job, run_many
from descentlab.training.trials import Trials

#: The exact tradeoff follows some hundreds of curves at once, so it stops at fewer parameters; and
#: after this many steps, or the run's own if those are more.
MAX_PARAMETERS, HORIZON = 32, 10_000
#: The rates that are tried, as shares of the highest whose noise floor is under the goal.
SHARES = np.append(np.geomspace(0.002, 0.42, 15), 1 - np.geomspace(0.5, 0.01, 9))
#: Under momentum, then these multiples of the best.
CLOSER = np.geomspace(0.7, 1.45, 12)
#: Measuring tries this many rates over the whole range, then as many near the best on fresh seeds.
RATES, NEAR_DECADES, SEEDS = 16, 0.6, 3
#: The seeds' mean is smoothed over this many checkpoints, to stand in for the expected curve.
WINDOW = 6
#: Each size is a compile, and one is left out if its runs would take longer than about this.
MAX_MEASURED_SIZES, MAX_SECONDS = 10, 30


class BatchTradeoff(NamedTuple):
    #: batch_size, best_rate, steps_to_goal, rows_read; and if exact, largest_stable_rate.
    table: pd.DataFrame
    #: "gap" or "cost", its value to reach, and the steps allowed for that.
    metric: str
    goal: float
    horizon: int
    is_exact: bool

    @property
    def critical(self) -> int | None:
        """The smallest batch that no larger one can halve the steps of."""
        steps = self.table["steps_to_goal"]
        enough = self.table["batch_size"][steps <= 2 * steps.min()]
        return int(enough.min()) if len(enough) else None


def _sizes(n_rows: int, own: int | None, most: int) -> Integers:
    """Powers of two, thinned to about so many, with the run's own and all the rows."""
    powers = 2 ** np.arange(int(np.log2(n_rows / 1.3)) + 1)
    return np.unique([*powers[:: -(-len(powers) // most) or 1], own or n_rows, n_rows])


def _table(sizes: Integers, rates: Floats, steps: Floats) -> pd.DataFrame:
    steps = np.where(np.isfinite(steps), steps, np.nan)
    columns = {"batch_size": sizes, "best_rate": np.where(np.isnan(steps), np.nan, rates)}
    return pd.DataFrame(columns | {"steps_to_goal": steps, "rows_read": steps * sizes})


def exact_tradeoff(
    theory: MinibatchTheory, batch_size: int | None, steps: int, goal: float
) -> BatchTradeoff:
    """The steps from which the expected gap stays under `goal`, at the best constant rate."""
    sizes, horizon = _sizes(len(theory.rows.y), batch_size, 14), max(HORIZON, steps)
    limits = np.array([theory.largest_stable_rate(size) for size in sizes])
    highest = [_highest_rate(theory, *each, goal) for each in zip(sizes, limits, strict=True)]
    rates = np.array([rounded_rates(top * SHARES) for top in highest])
    best, needed = rates[:, 0].copy(), np.full(len(sizes), np.inf)

    def try_rates(tried: Floats) -> None:
        tried = np.minimum(tried, rates[:, -1:])
        steps = _steps_to(theory, goal, tried, sizes, np.minimum(needed, horizon + 1))
        is_better = steps.min(axis=1) < needed
        best[is_better] = tried[np.arange(len(sizes)), steps.argmin(axis=1)][is_better]
        np.minimum(needed, steps.min(axis=1), out=needed)

    try_rates(rates)
    if theory.method.momentum:
        # Ringing leaves narrow windows of good rates, and one size's may serve the others.
        try_rates(np.array([rounded_rates(own * CLOSER) for own in best]))
        try_rates(np.tile(np.unique(best), (len(sizes), 1)))
    table = _table(sizes, best, needed).assign(largest_stable_rate=limits)
    return BatchTradeoff(table, "gap", goal, horizon, True)


def _highest_rate(theory: MinibatchTheory, size: int, limit: float, goal: float) -> float:
    low, high = np.log(limit) - 32, np.log(limit)
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if theory.noise_floor(np.exp(middle), size) < goal else (low, middle)
        )
    return float(np.exp(low))


def _steps_to(
    theory: MinibatchTheory, goal: float, rates: Floats, sizes: Integers, to_beat: Floats
) -> Floats:
    """For each size and rate. A rate is dropped once it cannot take fewer steps than its size's
    `to_beat`, or than another rate."""
    needed, last_above = np.full(rates.shape, np.inf), np.full(rates.size, -1)
    # Noise only adds to the gap, so a rate that is too slow without it is too slow.
    quadratic, method = theory.quadratic, theory.method
    excess = goal * quadratic.unit
    at_least = [
        steps_to_reach(excess, quadratic.eigenvalues, quadratic.errors, float(rate), method)
        for rate in rates.flat
    ]
    left = np.flatnonzero(np.reshape(at_least, rates.shape) < to_beat[:, None])
    moments, step = theory.first_moments(len(left)), 0
    # Momentum rings, so a curve that is under the goal is watched for a while longer.
    memory = 3 * method.momentum / (1 - method.momentum)
    while len(left):
        checkpoint()
        of_size = left // rates.shape[1]
        transition = theory.transition(rates.flat[left], sizes[of_size])
        for _ in range(max(step // 8, 8)):
            last_above[left[theory.gaps(moments) > goal]] = step
            moments, step = theory.stepped(moments, *transition), step + 1
        arrival = last_above[left] + 1
        is_done = (arrival < to_beat[of_size]) & (step > 1.2 * arrival + memory)
        needed.flat[left[is_done]] = arrival[is_done]
        to_beat = np.minimum(needed.min(axis=1), to_beat)
        goes_on = ~is_done & (np.maximum(arrival, np.take(at_least, left)) < to_beat[of_size])
        left, moments = left[goes_on], moments[:, :, goes_on]
    return needed


def _middle(rates: Floats) -> float:
    return float(rates[len(rates) // 2])


def _arrivals(runs: list[Outcomes], metric: str, goal: float) -> Floats:
    """For each rate, the seeds' median steps to `goal`; or more, if their mean leaves it again.
    A run may dip under the goal by luck, or as it rings."""
    first = [np.where(own.status == "diverged", np.nan, own.steps_to_goal) for own in runs]
    steps, curves = runs[0].steps, np.array([own.metrics[metric] for own in runs])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = curves.mean(axis=0)
        smooth = sliding_window_view(mean, min(WINDOW, len(steps)), axis=0).mean(axis=-1)

    def after_last(is_above: Mask) -> Floats:
        return np.where(is_above, steps[: len(is_above), None] + 1.0, 0).max(axis=0)

    arrivals = np.median(np.nan_to_num(first, nan=np.inf), axis=0)
    arrivals = np.maximum(arrivals, after_last(~(smooth <= goal)))
    # Soon after arriving, even a brief rise is a rebound, which smoothing would take for noise.
    arrivals = np.maximum(arrivals, after_last((mean > goal) & (steps[:, None] < 3 * arrivals)))
    return np.where(smooth[-1] <= goal, arrivals, np.inf)


def measured_tradeoff(setup: RunSetup, goal: float) -> BatchTradeoff:
    """The steps that real runs take to reach `goal` and stay there, at the best constant rate."""
    config, optimizer = setup.config, setup.optimizer
    metric, n_rows = config.training_metric, config.problem.n_rows
    config = replace(config, criterion=Criterion(metric, goal=goal))
    configs = {
        size: replace(config, batch_size=int(size) if size < n_rows else None)
        for size in _sizes(n_rows, config.batch_size, MAX_MEASURED_SIZES - 2)
    }
    total = RATES * (1 + SEEDS) * config.steps
    configs = {
        size: own
        for size, own in configs.items()
        if total * own.seconds_per_step <= MAX_SECONDS or size <= 4 * (config.batch_size or 1)
    }

    def arrivals(rates: list[Floats], seeds: range) -> Floats:
        """(size, rate)"""
        jobs = [
            Job(
                replace(own, seed=config.seed + seed),
                optimizer,
                Trials.under(SCHEDULES["constant"], config.steps, tried, setup.settings),
            )
            for own, tried in zip(configs.values(), rates, strict=True)
            for seed in seeds
        ]
        runs, count = run_many(jobs, advance, widest=RATES), len(seeds)
        return np.array(
            [_arrivals(runs[at : at + count], metric, goal) for at in range(0, len(runs), count)]
        )

    low, high = optimizer.rate_range(config.scales, optimizer.units_in(setup.settings))
    wide = rounded_rates(np.logspace(low, high, RATES))
    with tracking("Measuring batch sizes", len(configs) * total) as advance:
        first = arrivals([wide] * len(configs), range(1))
        first[first == 0] = np.inf  # a random start that is there already says nothing of rates
        centres = np.where(
            np.isfinite(first).any(axis=1),
            [_middle(wide[own == own.min()]) for own in first],
            setup.rate,
        )
        factors = np.logspace(-NEAR_DECADES, NEAR_DECADES, RATES) ** (high > low)
        near = [rounded_rates(centre * factors) for centre in centres]
        needed = arrivals(near, range(1, 1 + SEEDS))
    best = np.arange(len(configs)), needed.argmin(axis=1)
    table = _table(np.array(list(configs)), np.array(near)[best], needed[best])
    return BatchTradeoff(table, metric, goal, config.steps, False)
