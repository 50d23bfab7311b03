"""Drives the compiled loop chunk by chunk, which gives progress, Ctrl-C and bounded memory."""

import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from descentlab.support.checks import affordable
from descentlab.support.parallel import checkpoint, in_parallel
from descentlab.support.progress import Advance, ignore
from descentlab.support.types import Array, Floats, Integers, Tree
from descentlab.support.user_code import describe_error
from descentlab.training.batches import Batches
from descentlab.training.conditions import Conditions, thinned
from descentlab.training.loop import Chunk, Loop, Trace
from descentlab.training.optimizer import Optimizer
from descentlab.training.programs import program_for
from descentlab.training.recorder import Recorder
from descentlab.training.trials import Outcomes, Trials

#: Trials run side by side in blocks of this many, so that any number reuses one program.
BLOCK = 32
#: A block's working arrays stay under about this many numbers.
BLOCK_SIZE = 2**26
LONGEST_CHUNK = 1024
CHUNK_SECONDS = 0.1
#: A cautious guess at multiplications a second, for the length of the first chunk.
ASSUMED_SPEED = 2e9


class OptimizerError(Exception):
    """An optimiser could not be traced or run."""


def run_one(
    conditions: Conditions, optimizer: Optimizer, trial: Trials, advance: Advance = ignore
) -> Outcomes:
    """A single trial, with its cost at every step, its path and its final parameters."""
    return _run_block(conditions, optimizer, trial, conditions.seed, advance, is_lone=True)


def run_many(
    conditions: Conditions,
    entries: list[tuple[Optimizer, Trials, int]],
    advance: Advance = ignore,
) -> list[Outcomes]:
    """The outcomes of each (optimiser, trials, seed of the batches), with thinned curves."""
    blocks = []
    for index, (_, trials, _) in enumerate(entries):
        width = block_width(conditions, len(trials))
        for first in range(0, len(trials), width):
            blocks.append((first, index, width))
    # Different optimisers first, so that their programs compile side by side.
    blocks.sort()

    def run(block: tuple[int, int, int]) -> Outcomes:
        first, index, width = block
        optimizer, trials, seed = entries[index]
        count = min(width, len(trials) - first)
        padded = trials.take(np.minimum(first + np.arange(width), len(trials) - 1))
        outcomes = _run_block(conditions, optimizer, padded, seed, lambda n: advance(n * count))
        return outcomes if count == width else outcomes.take(slice(count))

    parts: list[list[Outcomes]] = [[] for _ in entries]
    for (_, index, _), outcomes in zip(blocks, in_parallel(run, blocks), strict=True):
        parts[index].append(outcomes)
    return [Outcomes.joined(part) for part in parts]


def block_width(conditions: Conditions, count: int) -> int:
    task = conditions.problem.task
    numbers = 10 * conditions.n_parameters + 4 * task.work / max(conditions.n_parameters, 1)
    width = BLOCK
    # Padding a block is cheaper than compiling another, unless each step is heavy.
    while width > 1 and (width * numbers > BLOCK_SIZE or (task.work > 2e4 and width >= 2 * count)):
        width //= 2
    return width


def refuse_if_too_large(conditions: Conditions, n_trials: int, n_schedules: int) -> None:
    affordable(
        n_trials * (40 * len(conditions.checkpoints) + 500) + 16 * n_schedules * conditions.steps,
        f"{n_trials:,} trials of {conditions.steps:,} steps",
        "Ask for fewer trials or steps.",
    )


def _run_block(
    conditions: Conditions,
    optimizer: Optimizer,
    trials: Trials,
    seed: int,
    advance: Advance,
    is_lone: bool = False,
) -> Outcomes:
    recorder = Recorder(conditions, len(trials), is_lone)
    try:
        # float64 is a setting of the thread, which leaves the host program's own alone.
        with jax.enable_x64(True):
            point = _drive(conditions, optimizer, trials, seed, recorder, advance)
    except OptimizerError as error:
        if not optimizer.is_users:
            raise ValueError(f"{optimizer.name} cannot run like this: {error}") from error.__cause__
        return Outcomes.failed(len(trials), recorder.kept, conditions.tolerance, str(error))
    params = None
    if is_lone:
        params = jax.tree.structure(conditions.start).unflatten(np.array(leaf)[0] for leaf in point)
    last_multiplier = trials.multipliers[-1, trials.schedule]
    return recorder.outcomes(optimizer.gradients_per_step, last_multiplier, params)


def _drive(
    conditions: Conditions,
    optimizer: Optimizer,
    trials: Trials,
    seed: int,
    recorder: Recorder,
    advance: Advance,
) -> list[Array]:
    """Run every chunk into `recorder`, and return the leaves of the final parameters."""
    task, batch_size = conditions.problem.task, conditions.batch_size
    # Floats are arguments of the program. Anything else, such as nesterov=True, shapes it.
    settings = {
        name: np.full(len(trials), value, float)
        for name, value in trials.settings.items()
        if isinstance(value, float | np.floating | np.ndarray)
    }
    static = {name: value for name, value in trials.settings.items() if name not in settings}
    loop = Loop(task, optimizer.rule, static, recorder.records_path)
    batches = Batches(conditions.problem.n_rows, batch_size, seed) if batch_size else None
    longest = min(LONGEST_CHUNK, max(2**20 // (batch_size or 1), 1))
    length = int(CHUNK_SECONDS * ASSUMED_SPEED / (len(trials) * (task.work + 100)))
    program, carry, point, done = None, None, [], 0

    # A step records before it moves, so one more pass than there are steps measures the end.
    while done <= conditions.steps:
        checkpoint()
        length = max(min(length, longest, conditions.steps + 1 - done), 1)
        rates = np.zeros((longest, len(trials)))
        multipliers = trials.multipliers[done : done + length]
        np.multiply(multipliers[:, trials.schedule], trials.rates, out=rates[: len(multipliers)])
        chunk = Chunk(np.array(done == 0), np.array(length, np.int32), rates, None, None)
        if batches:
            chunk = chunk._replace(
                batches=_padded(batches.take(length).astype(np.int32), longest),
                is_measured=_padded(recorder.is_measured(done, length), longest),
            )
        inputs = (conditions.shared, settings, chunk)
        try:
            program = program or program_for(loop, optimizer.identity, inputs)
            began = time.perf_counter()
            carry, point, traced = program.run(carry or program.blank, jax.tree.leaves(inputs))
            trace = Trace(*(None if part is None else np.asarray(part)[:length] for part in traced))
        except Exception as error:
            raise OptimizerError(describe_error(error)) from error
        recorder.add(done, trace)
        advance(length)
        done += length
        length = min(int(length * CHUNK_SECONDS / (time.perf_counter() - began)), 16 * length)
    return point


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *values.shape[1:]), values.dtype)
    padded[: len(values)] = values
    return padded
