"""Drives the compiled loop chunk by chunk, which gives progress, Ctrl-C and bounded memory."""

import time
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import jax
import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.support.parallel import checkpoint, waiting
from descentlab.support.progress import Advance
from descentlab.support.types import Integers, PyTree
from descentlab.support.user_code import describe_error
from descentlab.training.batches import Batches
from descentlab.training.config import RunConfig
from descentlab.training.devices import mesh_for, rows_in
from descentlab.training.loop import Chunk, Loop, Trace
from descentlab.training.programs import beginning_of, program_for
from descentlab.training.recorder import Recorder
from descentlab.training.trials import Trials

LONGEST_CHUNK = 1024
#: Short enough for Ctrl-C, and long enough to be worth setting up large working arrays for.
CHUNK_SECONDS = 0.5
#: A cautious guess at multiplications a second, for the length of the first chunk.
ASSUMED_SPEED = 1e9


#: (parameters, statistics)
type Point = tuple[PyTree, PyTree]


class Visits(NamedTuple):
    """Steps at which a run pauses to show where it is."""

    steps: Integers
    visit: Callable[[int, Point], None]


class OptimizerError(Exception):
    """An optimiser could not be traced or run."""


def drive(
    config: RunConfig,
    optimizer: Optimizer,
    trials: Trials,
    recorder: Recorder,
    advance: Advance,
    visits: Visits | None = None,
) -> Point:
    """Run every chunk into `recorder`, and return where it ends, if it is a single run."""
    task, batch_size = config.task, config.batch_size
    # Floats are arguments of the program. Anything else, such as nesterov=True, shapes it.
    settings = {
        name: np.full(len(trials), value, config.precision)
        for name, value in trials.settings.items()
        if isinstance(value, float | np.ndarray)
    }
    static = {name: value for name, value in trials.settings.items() if name not in settings}
    loop = Loop(task, optimizer.rule, static, recorder.has_path, config.step_work, config.inspected)
    mesh = mesh_for(len(trials))
    shared = config.loop_inputs(mesh)
    rows = rows_in(config.precision, config.problem) if batch_size else None
    batches = batch_size and Batches(rows, batch_size, config.sampling, config.seed, LONGEST_CHUNK)
    longest = batches.steps_per_chunk if batches else LONGEST_CHUNK

    def prepared(first: int, wanted: float) -> Chunk | None:
        # A step records before it moves, so one more pass than there are steps measures the end.
        length = min(max(int(wanted), 1), longest, config.steps + 1 - first)
        if visits:
            length = int(np.min(visits.steps[visits.steps >= first] + 1 - first, initial=length))
        if not length:
            return None
        rates = np.zeros((longest, len(trials)), config.precision)
        multipliers = trials.multipliers[first : first + length]
        with np.errstate(over="ignore"):
            shares = multipliers.take(trials.schedule, axis=1)
            np.multiply(shares, trials.rates, out=rates[: len(shares)])
        chunk = Chunk(
            np.array(first == 0),
            np.array(length, np.int32),
            rates,
            is_scored=task.held_out and recorder.is_scored(first, longest),
            first=task.noiseless and np.array(first, np.uint32),
        )
        if not batches:
            return chunk
        is_measured = recorder.is_measured(first, longest)
        return chunk._replace(batches=batches.take(length), is_measured=is_measured)

    def reached() -> Point:
        return config.unflattened([np.array(leaf)[0] for leaf in point])

    work = task.work if recorder.measures_all else config.step_work
    wanted = CHUNK_SECONDS * ASSUMED_SPEED / (len(trials) * (work + 100))
    chunk = prepared(0, wanted)
    program, carry, done = None, None, 0
    while chunk:
        checkpoint()
        length, inputs = int(chunk.length), (shared, settings, chunk)
        try:
            program = program or program_for(loop, optimizer.identity, inputs, mesh)
            began = time.perf_counter()
            carry = carry or beginning_of(shared.start, program.state, len(trials))
            *carry, point, traced = program.run(*carry, jax.tree.leaves(inputs))
            with waiting():
                # The call returns at once, so the next chunk is made ready while this one runs.
                chunk = prepared(done + length, wanted)
                trace = Trace(
                    *jax.tree.map(itemgetter(slice(length)), jax.tree.map(np.asarray, traced))
                )
                seconds = time.perf_counter() - began
        except (Exception, SystemExit) as error:
            raise OptimizerError(describe_error(error)) from error
        wanted = length * CHUNK_SECONDS / seconds
        recorder.add(done, trace, seconds)
        advance(length)
        done += length
        if visits and done - 1 in visits.steps:
            visits.visit(done - 1, reached())
    return reached() if recorder.is_single else (None, None)
