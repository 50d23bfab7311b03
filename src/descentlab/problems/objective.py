"""Any pure JAX function of a pytree, as a problem."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from descentlab.problems.problem import Data, Problem, Scales, Task, flattened
from descentlab.problems.tracing import float64_parameters, snapshot_of
from descentlab.support.pickling import HoldsFunctions, field_values
from descentlab.support.scripts import Script
from descentlab.support.types import Array, Floats, Params, PyTree, Scalar

POWER_ITERATIONS = 20
#: The line search tries steps of these lengths, in units of the start's own size.
LENGTHS = np.geomspace(1e-10, 1e10, 41)


@dataclass(frozen=True, eq=False)
class Definition(HoldsFunctions):
    name: str
    cost: Callable[..., Scalar]
    start: PyTree
    data: PyTree
    minimum: float | None
    optima: list[PyTree]
    identity: Hashable
    #: About how many numbers one evaluation of the cost reads or makes.
    work: float
    source: str
    notes: tuple[str, ...]
    #: A user's own function, of which `cost` is a snapshot.
    original: Callable[..., Array] | None = None
    #: seed → a start, where starts are random. `start` is that of seed 0.
    draw: Callable[[int], PyTree] | None = None

    def pickled_values(self) -> dict[str, Any]:
        return field_values(self) | {"cost": self.original or self.cost}

    def __setstate__(self, state: bytes) -> None:
        super().__setstate__(state)
        if self.original:  # a trace belongs to its process
            vars(self).update(snapshot_of(self.original, self.start, self.data)._asdict())


@dataclass(frozen=True, eq=False, repr=False)
class Objective(Problem[Params]):
    definition: Definition

    def __repr__(self) -> str:
        size = f"{len(self.parameter_names):,} parameters"
        return "\n".join([f"<Objective {self.name!r}: {size}>", *self.notes])

    name = property(lambda self: self.definition.name)
    source = property(lambda self: self.definition.source)
    notes = property(lambda self: self.definition.notes)
    optimum = property(lambda self: next(iter(self.definition.optima), None))
    other_optima = property(lambda self: self.definition.optima[1:])
    rows = property(lambda self: self.definition.data)

    @property
    def start(self) -> Params:
        return jax.tree.map(np.copy, self.definition.start)

    @property
    def has_random_start(self) -> bool:
        return self.definition.draw is not None

    def start_at(self, seed: int) -> Params:
        if not (self.definition.draw and seed):
            return self.start
        if seed not in self._drawn:
            self._drawn[seed] = self.checked_start(self.definition.draw(seed))
        return self._drawn[seed]

    @cached_property
    def _drawn(self) -> dict[int, Params]:
        return {}

    @cached_property
    def parameter_names(self) -> list[str]:
        names = []
        for path, leaf in jax.tree.leaves_with_path(self.start):
            name = jax.tree_util.keystr(path, simple=True, separator=".")
            name = name if name[:1].isalpha() else f"θ[{name}]" if name else "θ"
            names += [
                name + (str(list(index)) if index else "") for index in np.ndindex(leaf.shape)
            ]
        return names

    @property
    def n_rows(self) -> int:
        lengths = {leaf.shape[:1] for leaf in jax.tree.leaves(self.rows)}
        return next(iter(lengths))[0] if len(lengths) == 1 and () not in lengths else 0

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)

    @property
    def fingerprint(self) -> str:
        own = self.current().definition
        leaves, structure = jax.tree.flatten((own.start, self.start_at(1), own.data))
        shapes = [(leaf.shape, leaf.dtype) for leaf in leaves]
        digest = hashlib.sha256(repr((own.identity, own.minimum, structure, shapes)).encode())
        for leaf in leaves:
            digest.update(leaf.tobytes())
        return digest.hexdigest()

    def current(self) -> "Objective":
        own = self.definition
        if own.original is None:
            return self
        cost, identity = snapshot_of(own.original, own.start, own.data)
        if identity == own.identity:
            return self
        return Objective(replace(own, cost=cost, identity=identity))

    def checked_start(self, start: Any) -> Params:
        own, structure = jax.tree.flatten(self.start)
        is_vector = isinstance(start, list | tuple) and all(map(np.isscalar, start))
        is_vector |= getattr(start, "ndim", 0) == 1
        values = [np.asarray(start, float)] if is_vector else jax.tree.leaves(start)
        is_alike = jax.tree.map(np.shape, start) == jax.tree.map(np.shape, self.start)
        if not (is_alike or (is_vector and len(start) == len(self.parameter_names))):
            shapes = jax.tree.map(np.shape, self.start)
            raise ValueError(f"start must be shaped like the problem's own, {shapes}, or be flat.")
        pieces = np.split(1.0 * flattened(values), np.cumsum([leaf.size for leaf in own])[:-1])
        leaves = [piece.reshape(leaf.shape) for piece, leaf in zip(pieces, own, strict=True)]
        return float64_parameters(jax.tree.unflatten(structure, leaves))

    def _cost(self, params: PyTree, data: Data) -> Array:
        given = () if self.rows is None else (data.rows,)
        return jnp.asarray(self.definition.cost(params, *given), float)

    @cached_property
    def task(self) -> Task:
        minimum = self.definition.minimum
        return Task(
            self._cost,
            None,
            Data(self.rows, None),
            self.definition.identity,
            minimum,
            rounding=16 * np.finfo(float).eps * abs(minimum or 0.0),
            work=self.definition.work,
        )

    def _of_vector(self, vector: jax.Array, data: Data) -> Array:
        return self._cost(ravel_pytree(self.start)[1](vector), data)

    @cached_property
    def _surveyed(self) -> Callable[..., tuple[Array, Array, Array]]:
        """(point, a random vector, data) → (largest curvature, gradient, costs downhill)"""

        def survey(point: Array, vector: Array, data: Data) -> tuple[Array, Array, Array]:
            grad, bend = jax.linearize(lambda at: jax.grad(self._of_vector)(at, data), point)
            vector = jax.lax.fori_loop(
                0, POWER_ITERATIONS, lambda _, v: bend(v / jnp.linalg.norm(v)), vector
            )
            downhill = -grad / jnp.abs(grad).max() * jnp.maximum(jnp.abs(point).max(), 1)
            costs = jax.lax.map(
                lambda length: self._of_vector(point + length * downhill, data), LENGTHS
            )
            return jnp.linalg.norm(vector), grad, costs

        return jax.jit(survey)

    def scales(self, start: Params) -> Scales:
        point = flattened(jax.tree.leaves(start))
        vector, size = np.random.default_rng(0).normal(size=len(point)), max(np.abs(point).max(), 1)
        with jax.enable_x64(True):
            curvature, grad, costs = map(np.asarray, self._surveyed(point, vector, self.task.data))
        # The first dip along the gradient, if there is one.
        rises = np.flatnonzero(~(costs[1:] <= costs[:-1] + 1e-13 * np.abs(costs[:-1])))
        reach = size * (LENGTHS[rises[0]] if len(rises) and rises[0] else 1)
        by_search = np.nan_to_num(np.abs(grad).max() / reach) or 1.0
        distance = reach if self.optimum is None else np.abs(flattened(self.optimum) - point).max()
        # Curvature that is next to none says nothing about how far a step can go.
        return Scales(
            float(curvature if 1e-3 * by_search < curvature < np.inf else by_search),
            float(distance or reach),
        )

    def write_cost(self, script: Script) -> None:
        own = self.definition
        script.add(script.definition("data", own.data))
        script.holds_data &= own.original is not None  # a built-in problem's are no secret
        if own.data is not None:
            script.add(script.definition("cost", own.original or own.cost))
            return
        script.add(script.definition("objective", own.original or own.cost))
        script.add("def cost(params, data):", "    return objective(params)")

    def facts(self) -> dict[str, str]:
        minimum = self.definition.minimum
        return {
            "Parameters": f"{len(self.parameter_names):,}",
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
        with jax.enable_x64(True):
            return np.asarray(self._of_vectors(points, self.task.data))
