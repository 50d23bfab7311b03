"""The settings that all the trials of one call share."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from descentlab.optimizers.optimizer import RunSpec
from descentlab.problems.problem import Problem, Scales, Task, checked_problem
from descentlab.support.checks import check_int, check_memory, check_positive
from descentlab.support.options import option
from descentlab.support.pickling import field_values
from descentlab.support.types import Integers, PyTree
from descentlab.training.devices import placed
from descentlab.training.loop import LoopInputs

#: How many of a run's last steps are all kept, to tell growth from an oscillation.
TAIL = 16
#: Minibatch sweeps measure the whole data at every step only up to this many multiplications.
CHEAP_MEASURING = 2e6
#: Where one measurement takes more than this many, screening makes it only this far into a run.
DEAR_MEASUREMENT = 5e4
SCREENING_SHARES = np.array([0, 0.003, 0.01, 0.03, *np.linspace(0.1, 0.9, 9), 0.96, 0.98, 1])


@dataclass(frozen=True, eq=False)
class RunConfig:
    problem: Problem
    steps: int
    tolerance: float
    #: None for full batches.
    batch_size: int | None
    #: For the batches, a random start and an optimiser's own randomness.
    seed: int
    #: None for the problem's own.
    given_start: PyTree = None
    #: How far any all-zero array of the start is moved, for methods that cannot leave zero.
    off_zero: float = 0.0
    #: What is run in place of the problem's own task.
    stand_in: Task | None = None
    #: Whether only how a run ends matters, so that a dear measurement can be made less often.
    is_screening: bool = False

    @classmethod
    def checked(
        cls, problem: Any, steps: Any, tolerance: Any, batch_size: Any, seed: Any, start: Any
    ) -> "RunConfig":
        problem = checked_problem(problem)
        steps = check_int("steps", steps)
        check_memory(64 * steps, f"{steps:,} steps", "Ask for fewer steps.")
        if batch_size is not None:
            batch_size = check_int("batch_size", batch_size)
            if not problem.n_rows:
                raise ValueError(
                    f"{option('batch_size')} needs rows to draw from, and '{problem.name}' has "
                    "none. A cost of your own has rows if its data are arrays of one length."
                )
            if batch_size >= problem.n_rows:
                batch_size = None
        return cls(
            problem.current(),
            steps,
            check_positive("tolerance", tolerance),
            batch_size,
            check_int("seed", seed, least=0),
            None if start is None else problem.checked_start(start),
        )

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)

    @property
    def task(self) -> Task:
        return self.stand_in or self.problem.task

    @property
    def is_random(self) -> bool:
        """Whether another seed gives another run."""
        return bool(self.batch_size) or self.has_random_start

    @property
    def has_random_start(self) -> bool:
        return self.given_start is None and self.problem.has_random_start

    @cached_property
    def start(self) -> PyTree:
        start = self.problem.start_at(self.seed) if self.given_start is None else self.given_start
        if not (size := self.off_zero):
            return start
        signs = np.random.default_rng(0)
        return jax.tree.map(
            lambda leaf: leaf if leaf.any() else signs.choice([-size, size], leaf.shape), start
        )

    @property
    def has_zero_start(self) -> bool:
        return not all(leaf.any() for leaf in jax.tree.leaves(self.start))

    @cached_property
    def n_parameters(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.start))

    @cached_property
    def checkpoints(self) -> Integers:
        """The steps at which a sweep keeps its curves."""
        if self.is_screening and self.batch_size and self.task.work > DEAR_MEASUREMENT:
            return np.unique((self.steps * SCREENING_SHARES).round().astype(int))
        return thinned(self.steps, is_noisy=self.batch_size is not None)

    @property
    def lower_bound(self) -> float:
        """For methods that step by the cost's height. A minibatch's can be under the minimum."""
        return 0.0 if self.batch_size else self.task.minimum or 0.0

    @property
    def measures_every_step(self) -> bool:
        return self.batch_size is None or self.steps * self.task.work <= CHEAP_MEASURING

    @cached_property
    def spec(self) -> RunSpec:
        data = self.task.data
        if self.batch_size:
            batch = jax.tree.map(lambda all_: all_[: self.batch_size], self.problem.rows)
            data = data._replace(rows=batch)
        shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), data)
        return RunSpec(self.task, self.start, shapes, self.steps, self.lower_bound, self.seed)

    def loop_inputs(self, mesh: Mesh | None) -> LoopInputs:
        numbers = self.task.minimum or 0.0, self.lower_bound, self.seed % 2**32
        return LoopInputs(self.start, placed(self.task, mesh), *map(np.array, numbers))

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this configuration; None stands for the default."""
        return {
            "steps": self.steps,
            "tolerance": self.tolerance,
            "batch_size": self.batch_size,
            "seed": self.seed,
            "start": jax.tree.map(np.ndarray.tolist, self.given_start),
        }

    def prepare(self) -> None:
        """Work out what all trials share before threads start, each of which would repeat it."""
        _ = self.task, self.batch_size and self.problem.rows

    @cached_property
    def scales(self) -> Scales:
        return self.problem.scales(self.start)


@lru_cache(maxsize=32)
def thinned(steps: int, is_noisy: bool = False, count: int = 200) -> Integers:
    """Evenly spread steps, with more near the start, where things happen fast."""
    count = count // 2 if is_noisy else count
    spread = [np.linspace(0, steps, count + 1), np.geomspace(1, steps, count // 3)]
    tail = [] if is_noisy else [np.arange(max(steps - TAIL, 0), steps)]
    return np.unique(np.concatenate(spread + tail).round().astype(int))
