"""The settings that all the trials of one call share."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import jax
import numpy as np
from jax.sharding import Mesh

from descentlab.optimizers.optimizer import RunSpec
from descentlab.problems.problem import Problem, Scales, checked_problem
from descentlab.problems.task import COPIES, Task, check_model_size
from descentlab.support.checks import check_int, check_memory, check_positive, one_of
from descentlab.support.options import option
from descentlab.support.pickling import PicklesFields
from descentlab.support.trees import count_numbers
from descentlab.support.types import Integers, PyTree
from descentlab.training.batches import SAMPLINGS
from descentlab.training.criterion import Criterion
from descentlab.training.devices import dtype_in, in_precision, placed
from descentlab.training.loop import LoopInputs

#: How many of a run's last steps are all kept, to tell growth from an oscillation.
TAIL = 16
#: Minibatch sweeps measure the whole data at every step only up to this many multiplications.
CHEAP_MEASURING = 2e6
#: With held-out rows, a single run does so up to this many.
MAX_HELD_OUT_MEASURING = 1e10
#: Where one measurement takes more than this many, screening makes it only this far into a run.
EXPENSIVE_MEASUREMENT = 5e4
SCREENING_SHARES = np.array([0, 0.003, 0.01, 0.03, *np.linspace(0.1, 0.9, 9), 0.96, 0.98, 1])
#: Where only the last level counts, these are enough; and none is closer to the next than so many.
LAST_SHARES, CLOSEST = np.array([0.96, 0.98, 1]), 8
#: About how many checkpoints there are where each scores held-out rows.
SCORED_CHECKPOINTS = 100
#: Each one's epsilon, over float64's.
PRECISIONS = {"float64": 1.0, "float32": 2.0**29}
#: float32 is refused where it cannot tell a gap of this from zero.
MAX_FLOAT32_ROUNDING = 0.01


@dataclass(frozen=True, eq=False)
class RunConfig(PicklesFields):
    problem: Problem
    steps: int
    tolerance: float
    #: None for full batches.
    batch_size: int | None
    #: For the batches, a random start and an optimiser's own randomness.
    seed: int
    criterion: Criterion
    precision: str = "float64"
    sampling: str = "shuffle"
    #: None for the problem's own.
    given_start: PyTree = None
    given_statistics: PyTree = None
    #: How far any all-zero array of the start is moved, for methods that cannot leave zero.
    off_zero: float = 0.0
    #: What is run in place of the problem's own task.
    surrogate: Task | None = None
    #: Where measuring is expensive, how much of a single run is wanted; or only how any run ends.
    detail: Literal["steps", "checkpoints", "end"] = "steps"
    #: For how many parameters a single run keeps each gradient, and the optimiser's state.
    inspected: int = 0

    @classmethod
    def checked(
        cls,
        problem: Any,
        steps: Any,
        tolerance: Any,
        batch_size: Any,
        seed: Any,
        start: Any,
        precision: Any = "float64",
        sampling: Any = "shuffle",
        rank_by: Any = None,
        maximize: Any = None,
        goal: Any = None,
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
        problem, seed = problem.current(), check_int("seed", seed, least=0)
        tolerance, task = check_positive("tolerance", tolerance), problem.task
        one_of(option("precision"), precision, PRECISIONS)
        is_expensive = task.held_out and steps * task.work > MAX_HELD_OUT_MEASURING
        config = cls(
            problem,
            steps,
            tolerance,
            batch_size,
            seed,
            Criterion.checked(task, rank_by, maximize, goal),
            precision if task.precision == "float64" else task.precision,
            one_of(option("sampling"), sampling, SAMPLINGS),
            None if start is None else problem.checked_start(start),
            None if start is None else problem.statistics_in(start),
            detail="checkpoints" if is_expensive else "steps",
        )
        check_model_size(config.n_parameters, config.intermediate_size)
        blur = config.rounding / (task.baseline or np.inf)
        if config.precision != task.precision and blur > MAX_FLOAT32_ROUNDING:
            raise ValueError(
                f"In float32, rounding alone is a gap of {blur:.2g} on '{problem.name}', as when a "
                f"target is far from zero. Centre it, or use {option('precision', 'float64')}."
            )
        return config

    @property
    def task(self) -> Task:
        problem = self.problem
        return self.surrogate or (problem.task if self.is_double else problem.float32_task)

    @property
    def is_random(self) -> bool:
        """Whether another seed gives another run."""
        return self.is_noisy or self.has_random_start

    @property
    def is_noisy(self) -> bool:
        """Whether each step's gradient is random."""
        return bool(self.batch_size or self.task.noiseless)

    @property
    def training_metric(self) -> str:
        return self.task.training_metric

    @property
    def is_screening(self) -> bool:
        return self.detail == "end"

    @property
    def is_double(self) -> bool:
        return self.precision == "float64"

    @property
    def rounding(self) -> float:
        """The task's, in this precision."""
        return self.task.rounding * PRECISIONS[self.precision] ** self.task.rounding_power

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

    @cached_property
    def statistics(self) -> PyTree:
        return self.problem.statistics_at(self.seed, self.given_statistics)

    @property
    def has_zero_start(self) -> bool:
        return not all(leaf.any() for leaf in jax.tree.leaves(self.start))

    @cached_property
    def n_parameters(self) -> int:
        return count_numbers(self.start)

    @property
    def intermediate_size(self) -> float:
        """About how many numbers one trial holds besides its parameters."""
        task = self.task
        if task.size is None:
            return 4 * task.work / max(self.n_parameters, 1)
        if not (self.batch_size and task.rows_at_once):
            return task.size
        return task.size * max(self.batch_size, task.rows_at_once) / self.problem.n_rows

    @property
    def trial_size(self) -> float:
        return COPIES * self.n_parameters + self.intermediate_size

    @property
    def step_work(self) -> float:
        """About how many multiplications one step's cost takes."""
        if not self.batch_size:
            return self.task.work
        return self.batch_size * max(self.task.work / self.problem.n_rows, self.n_parameters)

    def work_per_step(self, is_in_full: bool = False) -> float:
        """With that of measuring a minibatch run on all the rows: at every step if `is_in_full`."""
        if not self.batch_size:
            return self.step_work
        share = 1 if is_in_full or self.measures_every_step else len(self.checkpoints) / self.steps
        return self.step_work + self.task.work * share / 2

    @property
    def seconds_per_step(self) -> float:
        """A rough guess for a trial in a block, to weigh one piece of work against another."""
        return 1e-7 + self.work_per_step() * 7e-10

    @cached_property
    def checkpoints(self) -> Integers:
        """The steps at which a sweep keeps its curves, and held-out rows are scored."""
        steps, criterion = self.steps, self.criterion
        if self.is_screening and self.is_noisy and criterion.goal is None:
            if not (criterion.is_gap or self.measures_every_step) or criterion.is_held_out:
                before_end = ((1 - LAST_SHARES) * steps / CLOSEST).astype(int) * CLOSEST
                return np.unique([0, *(steps - before_end)])
            if self.batch_size and self.task.work > EXPENSIVE_MEASUREMENT:
                return np.unique((steps * SCREENING_SHARES).round().astype(int))
        if criterion.is_held_out and criterion.goal is None:
            return thinned(steps, self.is_noisy, SCORED_CHECKPOINTS)
        return thinned(steps, self.is_noisy)

    @property
    def lower_bound(self) -> float:
        """For methods that step by the cost's height. A minibatch's can be under the minimum."""
        return 0.0 if self.is_noisy else self.task.minimum or 0.0

    @property
    def measures_every_step(self) -> bool:
        return self.batch_size is None or self.steps * self.task.work <= CHEAP_MEASURING

    @cached_property
    def spec(self) -> RunSpec:
        data = self.task.data
        if self.batch_size:
            batch = jax.tree.map(lambda all_: all_[: self.batch_size], self.problem.rows)
            data = data._replace(rows=batch)
        shapes = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape, dtype_in(self.precision, leaf.dtype)),
            data,
        )
        start = in_precision(self.precision, self.start)
        return RunSpec(
            self.task, start, shapes, self.steps, self.lower_bound, self.seed, self.precision
        )

    def loop_inputs(self, mesh: Mesh | None) -> LoopInputs:
        given = self.task.minimum or 0.0, self.lower_bound, self.seed % 2**32
        rest = in_precision(self.precision, list(map(np.array, given)))
        start, statistics = in_precision(self.precision, (self.start, self.statistics))
        data, validation = placed(self.task, mesh, self.precision)
        return LoopInputs(start, data._replace(statistics=statistics), validation, *rest)

    def unflattened(self, leaves: list[Any]) -> tuple[PyTree, PyTree]:
        """(parameters, statistics)"""
        return jax.tree.unflatten(jax.tree.structure((self.start, self.statistics)), leaves)

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this configuration; None stands for the default."""
        return {
            "steps": self.steps,
            "tolerance": self.tolerance,
            "batch_size": self.batch_size,
            "sampling": None if self.sampling == "shuffle" else self.sampling,
            "seed": self.seed,
            "start": jax.tree.map(np.ndarray.tolist, self.given_start),
            "precision": None if self.is_double else self.precision,
        }

    @property
    def batches_in_words(self) -> str:
        return f"{SAMPLINGS[self.sampling].__name__} batches of {self.batch_size:,}"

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
