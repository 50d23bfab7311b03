"""The one training loop: a chunk of steps for a block of trials, as a pure function.

Data, start, rates and hyperparameters are all arguments, so one compiled program serves every
rate, schedule and same-shaped data set. Python calls it chunk after chunk (see `runner`).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from descentlab.optimizers.rules import Oracle, Rule, remembering
from descentlab.problems.task import TRIAL_AXIS, Data, Task
from descentlab.support.types import Array, PyTree


class LoopInputs(NamedTuple):
    """What every trial has in common."""

    start: PyTree
    data: Data
    #: The held-out rows.
    validation: PyTree
    #: J*, or zero where it is unknown.
    minimum: Array
    lower_bound: Array
    seed: Array


class Chunk(NamedTuple):
    """The inputs of up to a fixed number of steps; only the first `length` are run."""

    is_first: Array
    length: Array
    #: (steps, trials)
    rates: Array
    #: The rows of each step, and whether to measure at it; None for full batches.
    batches: PyTree = None
    is_measured: Array | None = None
    #: Whether to score the held-out rows at each step; None if there are none.
    is_scored: Array | None = None
    #: For a random cost, the number of the first step.
    first: Array | None = None


#: (params, (optimiser state, statistics), (reported point, its statistics))
type Carry = tuple[PyTree, tuple[PyTree, PyTree], tuple[PyTree, PyTree]]


class Trace(NamedTuple):
    """What each step records, before it moves."""

    measure: Array
    searched: Array | None
    path: Array | None
    scores: Array | None
    #: For the first few parameters: the gradient, then each part of the state that it leads to.
    inner: Array | None


@dataclass(frozen=True, eq=False)
class Loop:
    task: Task
    #: (rate, oracle, **hyperparameters) → Rule
    rule: Callable[..., Rule]
    #: The hyperparameters that shape the computation, and so cannot be arguments.
    static: dict[str, Any]
    records_path: bool
    #: About how many multiplications a step takes.
    step_work: float
    #: For how many parameters to record what goes on inside the optimiser.
    inspected: int = 0

    def begin(self, shared: LoopInputs, settings: dict[str, Array], rates: Array) -> PyTree:
        """Each trial's optimiser state and statistics before the first step."""

        def one(rate: Array, own: dict[str, Array]) -> PyTree:
            oracle = self._oracle(shared, shared.data)
            state = self.rule(rate, oracle, **self.static, **own).init(shared.start)
            return jax.tree.map(jnp.asarray, (state, shared.data.statistics))

        return _each_trial(one, rates, settings)

    def advance(
        self, trials: Carry, shared: LoopInputs, settings: dict[str, Array], chunk: Chunk
    ) -> tuple[Carry, Trace]:

        def step(index: Array, trials: Carry) -> tuple[Carry, Trace]:
            def now(values: Array) -> Array:
                return lax.dynamic_index_in_dim(
                    values, index, keepdims=False, allow_negative_indices=False
                )

            data, is_measured = shared.data, None
            if chunk.is_measured is not None:
                rows = jax.tree.map(now, chunk.batches)
                data, is_measured = data._replace(rows=rows), now(chunk.is_measured)
            if chunk.first is not None:
                data = data._replace(key=step_key(shared.seed, chunk.first + index))

            def one(rate: Array, own: dict[str, Array], trial: Carry) -> tuple[Carry, Trace]:
                params, (state, statistics), _ = trial
                whole, batch = (
                    rows._replace(statistics=statistics) for rows in (shared.data, data)
                )
                oracle = self._oracle(shared, batch)
                # Rebuilt from this step's rate: scaling a finished update is not always the same.
                rule = self.rule(rate, oracle, **self.static, **own)
                point, scores = rule.point(params, state), None
                if chunk.is_scored is not None:
                    held_out = whole._replace(rows=shared.validation)
                    scores = self._scores(point, held_out, now(chunk.is_scored))
                trace = Trace(
                    self._measured(point, whole, shared.minimum, oracle, is_measured),
                    rule.searched(state),
                    _flat(point) if self.records_path else None,
                    scores,
                    None,
                )
                moved, state = rule.step(params, state)
                if self.inspected:
                    parts = [leaf for leaf in jax.tree.leaves(state) if leaf.dtype.kind == "f"]
                    inner = _flat([oracle.evaluate(params)[1], parts]).reshape(
                        -1, _flat(params).size
                    )
                    trace = trace._replace(inner=inner[:, : self.inspected])
                carried = self.task.carried(params, batch) if self.task.carried else None
                after = moved, (state, carried), (point, statistics)
                return jax.tree.map(_like, after, trial), trace

            return _each_trial(one, now(chunk.rates), settings, trials)

        # Under jit, the trace that finds the shapes is reused for the loop itself.
        step = jax.jit(step, inline=True)

        def body(index: Array, carry: tuple[Carry, Trace]) -> tuple[Carry, Trace]:
            trials, traces = carry
            trials, trace = step(index, trials)
            return trials, jax.tree.map(
                lambda all_, one: lax.dynamic_update_index_in_dim(
                    all_, one, index, 0, allow_negative_indices=False
                ),
                traces,
                trace,
            )

        shapes = step.eval_shape(chunk.length, trials)[1]
        blank = jax.tree.map(lambda s: lax.full((len(chunk.rates), *s.shape), 0, s.dtype), shapes)
        return lax.fori_loop(lax.full_like(chunk.length, 0), chunk.length, body, (trials, blank))

    def _oracle(self, shared: LoopInputs, data: Data) -> Oracle:
        def cost(params: PyTree) -> Array:
            return self.task.cost(params, data)

        oracle = Oracle(
            cost, remembering(cost), shared.lower_bound, shared.seed, shared.start, data
        )
        if proximal := self.task.proximal:
            return oracle._replace(
                smooth=lambda params: proximal.smooth(params, data),
                prox=lambda params, rate: proximal.prox(params, rate, data),
            )
        return oracle

    def _measured(
        self, point: PyTree, data: Data, minimum: Array, oracle: Oracle, is_wanted: Array | None
    ) -> Array:
        """J − J* on the whole data; or J, where the minimum is unknown."""
        task = self.task

        def measure() -> Array:
            if task.measure:
                return task.measure(point, data)
            if is_wanted is None and not task.noiseless:
                return oracle.evaluate(point)[0] - minimum
            cost = partial(task.noiseless or task.cost, point)
            return _in_pieces(cost, data, task.rows_at_once) - minimum

        return measure() if is_wanted is None else lax.cond(is_wanted, measure, lambda: jnp.nan)

    def _scores(self, point: PyTree, data: Data, is_wanted: Array) -> Array:
        assert self.task.held_out
        _, names, scores = self.task.held_out
        return lax.cond(
            is_wanted, lambda: scores(point, data), lambda: jnp.full(len(names), jnp.nan, float)
        )


def step_key(seed: Array, step: Array) -> Array:
    """As numbers. The first fold keeps it from any key that a start splits off the same seed."""
    return jax.random.key_data(
        jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), 2**30), step)
    )


def _in_pieces(mean: Callable[[Data], Array], data: Data, length: int | None) -> Array:
    """A mean over the rows, from so many of them at a time."""
    if length is None:
        return mean(data)
    count, rest = divmod(len(jax.tree.leaves(data.rows)[0]), length)

    def piece(first: Array | int, size: int) -> Array:
        rows = jax.tree.map(lambda all_: lax.dynamic_slice_in_dim(all_, first, size), data.rows)
        return size * mean(data._replace(rows=rows))

    total = lax.map(partial(piece, size=length), length * jnp.arange(count)).sum()
    return (total + (piece(count * length, rest) if rest else 0)) / (count * length + rest)


def _each_trial[Made](function: Callable[..., Made], rates: Array, *others: PyTree) -> Made:
    """`vmap`; but a single trial skips it, so that XLA can turn the whole loop into one kernel."""
    if len(rates) > 1:
        return jax.vmap(function, axis_name=TRIAL_AXIS)(rates, *others)
    single = jax.tree.map(lambda leaf: lax.squeeze(leaf, [0]), (rates, *others))
    return jax.tree.map(lambda leaf: lax.expand_dims(leaf, [0]), function(*single))


def _flat(params: PyTree) -> Array:
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(params)])


def _like(new: Array, old: Array) -> Array:
    new = jnp.asarray(new)
    return new if new.dtype == old.dtype else new.astype(old.dtype)
