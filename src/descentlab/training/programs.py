"""Compiling the loop, once for each optimiser and shape."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh

from descentlab.support.types import Array, Tree
from descentlab.training import disk_cache
from descentlab.training.devices import BY_FIRST, BY_SECOND, WHOLE
from descentlab.training.loop import Chunk, Loop, Shared

#: With less arithmetic than this in a step, compiling matters more than running.
LIGHT_WORK = 100_000


class Program(NamedTuple):
    #: (carry, inputs) → (carry, leaves of the reported point, trace), all in plain containers
    run: Callable[[list[Array], list[Array]], tuple[list[Array], list[Array], tuple[Array, ...]]]
    #: A carry of the right shapes, whose values the first chunk ignores.
    blank: list[Array]


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    program: Program | None = None


@lru_cache(maxsize=512)
def _slot(_key: Hashable) -> _Slot:
    return _Slot()


_slots_lock = threading.Lock()


def program_for(
    loop: Loop,
    optimizer_identity: Hashable,
    inputs: tuple[Shared, dict[str, Array], Chunk],
    mesh: Mesh | None,
) -> Program:
    """The compiled loop for inputs of these shapes. Call this, and the result, in float64."""
    leaves, structure = jax.tree.flatten(inputs)
    identities = (loop.task.identity, optimizer_identity)
    static = tuple(sorted((name, _hashable(value)) for name, value in loop.static.items()))
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    key = (identities, static, loop.records_path, structure, shapes)
    with _slots_lock:
        slot = _slot(key)
    with slot.lock:
        if slot.program is None:
            is_ours = all(isinstance(identity, str) for identity in identities)
            name = repr(key) if is_ours else None
            compiled = disk_cache.remembered(name, lambda: _compiled(loop, inputs, mesh))
            blank = [np.zeros(leaf.shape, leaf.dtype) for leaf in compiled.args_info[0][0]]
            slot.program = Program(compiled, blank)
        return slot.program


def _compiled(loop: Loop, inputs: Tree, mesh: Mesh | None) -> jax.stages.Compiled:
    """The loop as a function of plain lists of arrays, which can be kept on disk without optax."""
    structure: Any
    leaves, structure = jax.tree.flatten(inputs)

    @jax.jit
    def begin(leaves: list[Array]) -> Tree:
        shared, settings, chunk = structure.unflatten(leaves)
        return loop.begin(shared, settings, lax.index_in_dim(chunk.rates, 0, keepdims=False))

    shapes, layout = jax.tree.flatten(begin.eval_shape(leaves))
    is_key = [jax.dtypes.issubdtype(shape.dtype, jax.dtypes.prng_key) for shape in shapes]

    def plain(trials: Tree) -> list[Array]:
        arrays = zip(jax.tree.leaves(trials), is_key, strict=True)
        return [jax.random.key_data(leaf) if key else leaf for leaf, key in arrays]

    def run(carry: list[Array], leaves: list[Array]) -> tuple[Any, ...]:
        shared, settings, chunk = structure.unflatten(leaves)
        carry = lax.cond(chunk.is_first, lambda: plain(begin(leaves)), lambda: carry)
        arrays = zip(carry, is_key, strict=True)
        trials = jax.tree.unflatten(
            layout, [jax.random.wrap_key_data(a) if key else a for a, key in arrays]
        )
        trials, trace = loop.advance(trials, shared, settings, chunk)
        return plain(trials), jax.tree.leaves(trials[2]), tuple(trace)

    carry = [
        jax.eval_shape(jax.random.key_data, shape) if key else shape
        for shape, key in zip(shapes, is_key, strict=True)
    ]
    carry = [jax.ShapeDtypeStruct(shape.shape, shape.dtype) for shape in carry]
    program = run
    if mesh is not None:
        shared, settings, chunk = jax.tree.map(lambda _: WHOLE, inputs)
        splits = (shared, dict.fromkeys(settings, BY_FIRST), chunk._replace(rates=BY_SECOND))
        specs = {
            "in_specs": (BY_FIRST, jax.tree.leaves(splits)),
            "out_specs": (BY_FIRST, BY_FIRST, BY_SECOND),
        }
        program = jax.shard_map(run, mesh=mesh, check_vma=False, **specs)
    return jax.jit(program).lower(carry, leaves).compile(_options(loop.task.work))


def _options(work: float) -> dict[str, Any]:
    """XLA settings for this program alone. They halve the compile time of a small loop."""
    if jax.default_backend() != "cpu" or work > LIGHT_WORK:
        return {}
    options: dict[str, Any] = {
        "xla_backend_optimization_level": 1,
        "xla_cpu_parallel_codegen_split_count": 1,
    }
    if jax.__version_info__ < (0, 11):
        options["xla_cpu_use_fusion_emitters"] = False
    return options


def _hashable(value: Any) -> tuple[Any, Any]:
    return (type(value), value if isinstance(value, Hashable) else repr(value))
