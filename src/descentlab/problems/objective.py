"""Any pure JAX function of a pytree, as a problem."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from descentlab.problems.containers import container_of
from descentlab.problems.functions import Functions, write_functions
from descentlab.problems.inputs import float64_data, float64_parameters
from descentlab.problems.problem import Problem, Scales
from descentlab.problems.scales import ROUNDING, scales_at
from descentlab.problems.task import Data, HeldOut, Task
from descentlab.problems.tracing import MAX_SURVEYED, Snapshot, head_of, snapshot_of, trace_cost
from descentlab.support.jax_settings import in_use, quickly_compiled
from descentlab.support.pickling import HoldsFunctions, PicklesFields
from descentlab.support.scripts import Script
from descentlab.support.trees import (
    count_numbers,
    count_rows,
    digest_of,
    flattened,
    name_of,
    unflattened,
)
from descentlab.support.types import EPSILON, Array, Floats, PyTree
from descentlab.support.user_code import describe_error

#: Random starts are kept for use again up to this many numbers.
MAX_KEPT = 2**24


@dataclass(frozen=True, eq=False)
class Definition(HoldsFunctions):
    name: str
    functions: Functions
    start: PyTree
    data: PyTree
    source: str
    #: That of our own functions. A user's get theirs from a snapshot.
    identity: str | None = None
    minimum: float | None = None
    optima: Sequence[PyTree] = ()
    notes: tuple[str, ...] = ()
    #: seed → a start as a user would give it, where starts are random. `start` is that of seed 0.
    draw: Callable[[int], Any] | None = None
    statistics: PyTree = None
    validation: PyTree = None
    is_random: bool = False
    #: As in a `Task`.
    work: float = 1.0
    size: float | None = None
    rows_at_once: int | None = None
    precision: str = "float64"
    #: Whether the cost is known to be a mean over the rows, so that some of them stand for all.
    is_mean: bool = False

    def traced(self) -> "Definition":
        """With what tracing a user's functions shows of them. A fault in them is raised."""
        data = Data(self.data, None, example_key(), self.statistics)
        functions = replace(self.functions, needs_key=False)
        found = trace_cost(functions, self.start, data, self.validation, self.minimum is not None)
        return replace(self, **found._asdict())

    @property
    def loop_data(self) -> Data:
        return Data(self.data, None, example_key() if self.is_random else None, self.statistics)

    @cached_property
    def snapshot(self) -> Snapshot:
        """It belongs to its process, so is made again after pickling."""
        own = self.functions
        if self.identity:
            return Snapshot(own.trained, own.evaluated, own.scores, self.identity)
        with in_use(self.precision):
            return snapshot_of(own, self.start, self.loop_data, self.validation)


def example_key() -> Array:
    shape = jax.eval_shape(lambda: jax.random.key_data(jax.random.key(0)))
    return np.zeros(shape.shape, shape.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Objective[Params](PicklesFields, Problem[Params]):
    definition: Definition

    def __repr__(self) -> str:
        size = f"{self._n_parameters:,} parameters"
        return "\n".join([f"<Objective {self.name!r}: {size}>", *self.notes])

    name = property(lambda self: self.definition.name)
    source = property(lambda self: self.definition.source)
    notes = property(lambda self: self.definition.notes)
    optimum = property(lambda self: next(iter(self.definition.optima), None))
    other_optima = property(lambda self: list(self.definition.optima[1:]))
    rows = property(lambda self: self.definition.data)

    @property
    def start(self) -> Params:
        return jax.tree.map(np.copy, self.definition.start)

    @property
    def has_random_start(self) -> bool:
        return self.definition.draw is not None

    def start_at(self, seed: int) -> Params:
        return self._drawn_at(seed)[0]

    def statistics_in(self, start: Any) -> PyTree:
        own, container = self.definition, container_of(start)
        if container.is_module:
            other = replace(own, functions=replace(own.functions, container=container))
            if other.snapshot.identity != own.snapshot.identity:
                raise ValueError(
                    "start differs from the problem's module in more than its arrays: in a layer, "
                    "a setting or its mode. Make another objective for it."
                )
        return self._split(start)[1]

    def statistics_at(self, seed: int, given: PyTree = None) -> PyTree:
        if self.definition.statistics is None:
            return None
        return self.definition.functions.container.seeded(given or self._drawn_at(seed)[1], seed)

    def as_given(self, params: Any, statistics: PyTree) -> Any:
        return self.definition.functions.container.as_given(params, statistics)

    def _drawn_at(self, seed: int) -> tuple[Params, PyTree]:
        if not (self.definition.draw and seed):
            return self.start, self.definition.statistics
        if (drawn := self._drawn.get(seed)) is None:
            params, statistics = self._split(self.definition.draw(seed))
            drawn = self.checked_start(params), statistics
            if len(self._drawn) * self._n_parameters < MAX_KEPT:
                self._drawn[seed] = drawn
        return drawn

    @cached_property
    def _drawn(self) -> dict[int, tuple[Params, PyTree]]:
        return {}

    def _split(self, start: Any) -> tuple[PyTree, PyTree]:
        """A start for a module may be another such module, or just its parameters."""
        params, statistics = container_of(start).split(start)
        return params, float64_data(statistics)

    @property
    def _n_parameters(self) -> int:
        return count_numbers(self.definition.start)

    @cached_property
    def parameter_names(self) -> list[str]:
        names = []
        for path, leaf in jax.tree.leaves_with_path(self.start):
            name = name_of(path)
            name = name if name[:1].isalpha() else f"θ[{name}]" if name else "θ"
            names += [
                name + (str(list(index)) if index else "") for index in np.ndindex(leaf.shape)
            ]
        return names

    @property
    def n_rows(self) -> int:
        return count_rows(self.rows)

    @property
    def fingerprint(self) -> str:
        own = self.current().definition
        arrays = own.start, own.statistics, self._drawn_at(1), own.data, own.validation
        return digest_of((own.snapshot.identity, own.minimum, own.functions.names), arrays)

    def current(self) -> "Objective":
        fresh = replace(self.definition)
        is_same = fresh.snapshot.identity == self.definition.snapshot.identity
        return self if is_same else Objective(fresh.traced())

    def checked_start(self, start: Any) -> Params:
        start = self._split(start)[0]
        structure: Any = jax.tree.structure(self.definition.start)
        is_vector = isinstance(start, list | tuple) and all(map(np.isscalar, start))
        if (is_vector or getattr(start, "ndim", 0) == 1) and len(start) == self._n_parameters:
            start = unflattened(np.asarray(start), self.definition.start)
        with suppress(ValueError, TypeError):
            leaves = [np.asarray(leaf, float) for leaf in structure.flatten_up_to(start)]
            start = structure.unflatten(leaves)
        shapes = jax.tree.map(np.shape, self.definition.start)
        if jax.tree.map(np.shape, start) != shapes:
            raise ValueError(f"start must be shaped like the problem's own, {shapes}, or be flat.")
        return float64_parameters(start)

    @cached_property
    def task(self) -> Task:
        own, calls = self.definition, self.definition.snapshot
        held_out = HeldOut(own.validation, own.functions.names, calls.scores)
        return Task(
            lambda params, data: jnp.asarray(calls.trained(params, data)[0], float),
            None,
            own.loop_data,
            calls.identity,
            own.minimum,
            rounding=16 * EPSILON * abs(own.minimum or 0.0),
            work=own.work,
            size=own.size,
            rows_at_once=own.rows_at_once,
            precision=own.precision,
            noiseless=(lambda *at: jnp.asarray(calls.evaluated(*at), float))
            if own.is_random
            else None,
            carried=(lambda *at: calls.trained(*at)[1]) if own.statistics else None,
            held_out=None if own.validation is None else held_out,
        )

    def _of_vector(self, vector: jax.Array, data: Data) -> Array:
        return self.task.surface(unflattened(vector, self.definition.start), data)

    @cached_property
    def _sample(self) -> Data:
        """Enough of the rows to read the cost's scales from."""
        own, n_rows = self.definition, self.n_rows
        count = min(max(int(n_rows * MAX_SURVEYED / own.work), 256), own.rows_at_once or n_rows)
        return head_of(self.task.data, count if own.is_mean and count < n_rows else None)

    @cached_property
    def _value_and_gradient(self) -> Callable[..., tuple[Array, Array]]:
        return quickly_compiled(jax.value_and_grad(self._of_vector))

    def _evaluated(self, data: Data, point: Floats) -> tuple[float, Floats]:
        with in_use(self.definition.precision):
            value, grad = self._value_and_gradient(point, data)
        return float(value), np.asarray(grad, float)

    def scales(self, start: Params) -> Scales:
        optimum = None if self.optimum is None else flattened(self.optimum)
        return scales_at(
            partial(self._evaluated, self._sample),
            flattened(jax.tree.leaves(start)),
            optimum,
            self.definition.precision,
        )

    def check_start(self) -> None:
        """So that a user's mistake is reported before any training."""
        own = self.definition
        try:
            value, grad = self._evaluated(
                head_of(self.task.data, own.rows_at_once), flattened(own.start)
            )
        except Exception as error:
            raise ValueError(
                f"JAX cannot differentiate the cost: {describe_error(error)}"
            ) from error
        if not (np.isfinite(value) and np.isfinite(grad).all()):
            what = "The cost's gradient" if np.isfinite(value) else f"The cost, {value},"
            raise ValueError(
                f"{what} is not finite at the start. Start elsewhere, or guard any log, square "
                "root or division that meets zero there."
            )
        is_exact = not (own.rows_at_once or (own.is_random and own.statistics))
        if (
            is_exact
            and own.minimum is not None
            and value < own.minimum - ROUNDING[own.precision] * abs(own.minimum)
        ):
            raise ValueError(
                f"The cost at the start, {value:.10g}, is already below "
                f"minimum={own.minimum:.10g}. Correct the minimum, or leave it out."
            )

    def write_cost(self, script: Script) -> None:
        own = self.definition
        script.add(script.definition("data", own.data))
        if own.validation is not None:
            script.add(script.definition("validation", own.validation))
        script.holds_data &= not own.identity  # a built-in problem's are no secret
        write_functions(script, own.functions, self.task)

    def facts(self) -> dict[str, str]:
        minimum = self.definition.minimum
        return {
            "Parameters": f"{self._n_parameters:,}",
            "Lowest cost": "unknown" if minimum is None else f"{minimum:.10g}",
            "Curvature at the start": f"{self.scales(self.start).curvature:.4g}",
        }

    @cached_property
    def _of_vectors(self) -> Callable[..., Array]:
        return jax.jit(
            lambda points, data: jax.lax.map(
                lambda p: self._of_vector(p, data), points, batch_size=90
            )
        )

    def cost_at(self, points: Floats) -> Floats:
        with in_use(self.definition.precision):
            return np.asarray(self._of_vectors(points, self.task.data))
