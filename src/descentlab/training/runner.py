"""Runs trials: one alone and in full detail, or many in blocks on every core."""

import jax
import numpy as np

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.tracing import trace_optimizer
from descentlab.support.checks import check_memory
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import Advance, ignore
from descentlab.training.config import RunConfig
from descentlab.training.devices import shareable, usual_width
from descentlab.training.driver import OptimizerError, drive
from descentlab.training.recorder import Recorder
from descentlab.training.trials import Outcomes, Trials

#: A block's working arrays stay under about this many numbers.
BLOCK_SIZE = 2**26


def run_one(
    config: RunConfig, optimizer: Optimizer, trial: Trials, advance: Advance = ignore
) -> Outcomes:
    """A single trial, with its cost at every step, its path and its final parameters."""
    return _run_block(config, optimizer, trial, config.seed, advance, is_lone=True)


def run_many(
    config: RunConfig,
    entries: list[tuple[Optimizer, Trials, int]],
    advance: Advance = ignore,
) -> list[Outcomes]:
    """The outcomes of each (optimiser, trials, seed of the batches), with thinned curves."""
    blocks = []
    for index, (optimizer, trials, _) in enumerate(entries):
        width = 1 if optimizer.at_values else block_width(config, len(trials))
        for first in range(0, len(trials), width):
            blocks.append((first, index, width))
    # Different optimisers first, so that their programs compile side by side; and among them the
    # more elaborate first, so that no core is left alone with a long compile at the end.
    blocks.sort(key=lambda block: (block[0], -len(entries[block[1]][0].ranges)))

    def run(block: tuple[int, int, int]) -> Outcomes:
        first, index, width = block
        optimizer, trials, seed = entries[index]
        count = min(width, len(trials) - first)
        padded = trials.take(np.minimum(first + np.arange(width), len(trials) - 1))
        outcomes = _run_block(config, optimizer, padded, seed, lambda n: advance(n * count))
        return outcomes if count == width else outcomes.take(slice(count))

    parts: list[list[Outcomes]] = [[] for _ in entries]
    for (_, index, _), outcomes in zip(blocks, in_parallel(run, blocks), strict=True):
        parts[index].append(outcomes)
    return [Outcomes.joined(part) for part in parts]


def block_width(config: RunConfig, count: int) -> int:
    """Trials run side by side in blocks of one width, so that any number reuses one program."""
    task = config.problem.task
    numbers = 10 * config.n_parameters + 4 * task.work / max(config.n_parameters, 1)
    width = usual_width()
    # Padding a block is cheaper than compiling another, unless each step is heavy.
    while width > 1 and (width * numbers > BLOCK_SIZE or (task.work > 2e4 and width >= 2 * count)):
        width //= 2
    return shareable(width)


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
    seed: int,
    advance: Advance,
    is_lone: bool = False,
) -> Outcomes:
    recorder = Recorder(config, len(trials), is_lone)
    if optimizer.is_users and optimizer.identity is None and not optimizer.error:  # unpickled
        optimizer = trace_optimizer(optimizer, config.spec, trials.settings_of(0))
    if optimizer.at_values:
        optimizer = optimizer.at_values(float(trials.rates[0]), trials.settings_of(0))
    try:
        if optimizer.error:
            raise OptimizerError(optimizer.error)
        # float64 is a setting of the thread, which leaves the host program's own alone.
        with jax.enable_x64(True):
            point = drive(config, optimizer, trials, seed, recorder, advance)
    except OptimizerError as error:
        if is_lone and not optimizer.is_users:
            raise ValueError(f"{optimizer.name} cannot run like this: {error}") from error.__cause__
        criterion = config.problem.task.criterion
        return Outcomes.failed(len(trials), recorder.kept, criterion, config.tolerance, str(error))
    params = None
    if is_lone:
        lone = [np.array(leaf)[0] for leaf in point]
        params = jax.tree.unflatten(jax.tree.structure(config.start), lone)
    last_multiplier = trials.multipliers[-1, trials.schedule]
    return recorder.outcomes(optimizer, last_multiplier, params)
