"""Runs trials: one alone and in full detail, or many in blocks on every core."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import Schedule
from descentlab.support.checks import check_memory, fitting_in_memory
from descentlab.support.jax_settings import in_use
from descentlab.support.options import option
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, ignore, tracking
from descentlab.support.types import Integers
from descentlab.training.config import RunConfig
from descentlab.training.devices import shareable, usual_width
from descentlab.training.driver import OptimizerError, Visits, drive
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import traced_for
from descentlab.training.recorder import Recorder
from descentlab.training.trials import Trials

#: A block's working arrays stay under about this many numbers.
BLOCK_SIZE = 2**26
#: Past this many multiplications, a step outweighs both compiling and the Python around it.
HEAVY_WORK = 2e4


class Job(NamedTuple):
    config: RunConfig
    optimizer: Optimizer
    trials: Trials


def run_one(
    config: RunConfig,
    optimizer: Optimizer,
    trial: Trials,
    advance: Advance = ignore,
    visits: Visits | None = None,
) -> Outcomes:
    """A single trial, with its cost at every step, its path and its final parameters."""
    return _run_block(config, optimizer, trial, advance, True, visits)


def run_many(
    jobs: list[Job], advance: Advance = ignore, widest: int | None = None
) -> list[Outcomes]:
    """The outcomes of each job, with thinned curves.

    A block holds up to `widest` trials. With 1 it is the program of a single run, and rounds as
    that does.
    """
    blocks: list[_Block] = []
    for index, (config, optimizer, all_trials) in enumerate(jobs):
        for positions, trials in all_trials.by_program():
            width = 1 if optimizer.at_values else block_width(config, len(trials), widest)
            blocks += [
                _Block(index, trials, first, width, positions[first : first + width])
                for first in range(0, len(trials), width)
            ]
    # Different optimisers first, so that their programs compile side by side; and among them the
    # more elaborate first, so that no core is left alone with a long compile at the end.
    blocks.sort(key=lambda block: (block.first, -len(jobs[block.job].optimizer.ranges)))

    def run(block: _Block) -> Outcomes:
        (config, optimizer, _), count = jobs[block.job], len(block.positions)
        padded = block.trials.take(block.first + np.minimum(np.arange(block.width), count - 1))
        outcomes = _run_block(config, optimizer, padded, lambda steps: advance(steps * count))
        return outcomes if count == block.width else outcomes.take(slice(count))

    parts: list[list[tuple[Integers, Outcomes]]] = [[] for _ in jobs]
    most = min(runs_at_once(job.config) for job in jobs)
    spare = int(all(job.config.task.work <= HEAVY_WORK for job in jobs))
    for block, outcomes in zip(blocks, in_parallel(run, blocks, spare, most), strict=True):
        parts[block.job].append((block.positions, outcomes))
    return [_in_order(*zip(*part, strict=True)) for part in parts]


class _Block(NamedTuple):
    job: int
    trials: Trials
    first: int
    width: int
    #: Where its trials stand in the job.
    positions: Integers


def _in_order(positions: Sequence[Integers], parts: Sequence[Outcomes]) -> Outcomes:
    joined, places = Outcomes.joined(parts), np.concatenate(positions)
    return joined if (np.diff(places) > 0).all() else joined.take(places.argsort())


def block_width(config: RunConfig, count: int, widest: int | None = None) -> int:
    """Trials run side by side in blocks of one width, so that any number reuses one program."""
    width, numbers = widest or usual_width(), config.trial_size
    is_heavy = config.task.work > HEAVY_WORK and not widest
    # Padding a block is cheaper than compiling another, unless each step is heavy.
    while width > 1 and (width * numbers > BLOCK_SIZE or (is_heavy and width >= 2 * count)):
        width //= 2
    return shareable(width)


def runs_at_once(config: RunConfig) -> int:
    """How many blocks fit in memory together."""
    return fitting_in_memory(8 * config.trial_size * block_width(config, usual_width()))


def refuse_if_too_large(config: RunConfig, n_trials: int, n_schedules: int) -> None:
    check_memory(
        n_trials * (40 * len(config.checkpoints) + 500) + 16 * n_schedules * config.steps,
        f"{n_trials:,} trials of {config.steps:,} steps",
        "Ask for fewer trials or steps.",
    )


def _run_block(
    config: RunConfig,
    optimizer: Optimizer,
    trials: Trials,
    advance: Advance,
    is_single: bool = False,
    visits: Visits | None = None,
) -> Outcomes:
    recorder = Recorder(config, len(trials), is_single)
    if optimizer.is_users:
        optimizer = traced_for(optimizer, config, trials.settings_of(0))
    if optimizer.at_values:
        optimizer = optimizer.at_values(float(trials.rates[0]), trials.settings_of(0))
    try:
        if optimizer.error:
            raise OptimizerError(optimizer.error)
        with in_use(config.precision):
            point = drive(config, optimizer, trials, recorder, advance, visits)
    except OptimizerError as error:
        if is_single and not optimizer.is_users:
            raise ValueError(f"{optimizer.name} cannot run like this: {error}") from error.__cause__
        return recorder.blank("error", str(error))
    return recorder.outcomes(optimizer, trials.multipliers[-1, trials.schedule], point)


def run_at(
    config: RunConfig,
    optimizer: Optimizer,
    schedule: Schedule,
    learning_rate: float | None,
    settings: dict[str, Any],
) -> tuple[Trials, Outcomes]:
    rate = np.array([schedule.peak(learning_rate, config.steps)])
    if learning_rate is None and not schedule.is_absolute:
        settings = optimizer.with_units(settings, config.scales)
    trial = Trials.under(schedule, config.steps, rate, settings)
    with tracking(
        "Training", config.steps + 1, f"To shorten it, lower {option('steps')}."
    ) as advance:
        return trial, run_one(config, optimizer, trial, advance)
