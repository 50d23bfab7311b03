"""Compiling the loop, once for each optimiser and shape."""

import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh

from descentlab.support.jax_settings import compiler_options, current_settings
from descentlab.support.parallel import waiting
from descentlab.support.trees import is_key, key_as_numbers
from descentlab.support.types import Array, PyTree
from descentlab.training import disk_cache
from descentlab.training.devices import BY_FIRST, BY_SECOND, WHOLE
from descentlab.training.loop import Chunk, Loop, LoopInputs

#: With less arithmetic than this in a step, compiling matters more than running.
LIGHT_WORK = 100_000


type Inputs = tuple[LoopInputs, Mapping[str, Array], Chunk]


class Program(NamedTuple):
    """The loop as a function of plain lists of arrays, which can be kept on disk without optax."""

    #: (params, state, leaves of the inputs) → (params, state, reported point, trace)
    run: jax.stages.Compiled
    #: The shape and the type of each leaf of the optimiser's state.
    state: list[tuple[tuple[int, ...], Any]]


def beginning_of(start: PyTree, state: list[Any], width: int) -> list[list[np.ndarray]]:
    """(params, state) for a program's first chunk, which fills the state in itself."""
    params = [np.repeat(leaf[None], width, axis=0) for leaf in jax.tree.leaves(start)]
    return [params, [np.zeros(shape, dtype) for shape, dtype in state]]


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    program: Program | None = None


@lru_cache(maxsize=512)
def _slot(_key: Hashable) -> _Slot:
    return _Slot()


_slots_lock = threading.Lock()


def program_for(
    loop: Loop, optimizer_identity: Hashable, inputs: Inputs, mesh: Mesh | None
) -> Program:
    """The compiled loop for inputs of these shapes. Call it, and the result, in one precision."""
    leaves, structure = jax.tree.flatten(inputs)
    identities = (loop.task.identity, optimizer_identity)
    static = tuple(sorted((name, _hashable(value)) for name, value in loop.static.items()))
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    records = loop.records_path, loop.inspected
    key = identities, static, records, structure, shapes, current_settings()
    with _slots_lock:
        slot = _slot(key)
    if slot.program:
        return slot.program
    with waiting(), slot.lock:
        if slot.program is None:
            is_ours = all(isinstance(identity, str) for identity in identities)
            name = repr(key) if is_ours else None
            slot.program = Program(
                *disk_cache.remembered(name, lambda: _compiled(loop, inputs, mesh))
            )
        return slot.program


def _compiled(loop: Loop, inputs: Inputs, mesh: Mesh | None) -> Program:
    structure: Any
    leaves, structure = jax.tree.flatten(inputs)
    tree: Any = jax.tree.structure(inputs[0].start)
    layouts: list[PyTree] = []

    @partial(jax.jit, inline=True)  # so that it is traced only once
    def first_state(leaves: list[Array]) -> list[Array]:
        shared, settings, chunk = structure.unflatten(leaves)
        state = loop.begin(shared, settings, lax.index_in_dim(chunk.rates, 0, keepdims=False))
        layouts.append(jax.tree.map(is_key, state))
        return _plain(state)

    state = [(leaf.shape, leaf.dtype) for leaf in jax.eval_shape(first_state, leaves)]
    layout = layouts[0]

    def run(params: list[Array], state: list[Array], leaves: list[Array]) -> tuple[Any, ...]:
        shared, settings, chunk = structure.unflatten(leaves)
        state = jax.tree.map(partial(lax.select, chunk.is_first), first_state(leaves), state)
        typed = jax.tree.map(
            lambda was_key, leaf: jax.random.wrap_key_data(leaf) if was_key else leaf,
            layout,
            jax.tree.unflatten(jax.tree.structure(layout), state),
        )
        trials = tree.unflatten(params), typed, (tree.unflatten(params), typed[1])
        (moved, typed, point), trace = loop.advance(trials, shared, settings, chunk)
        return jax.tree.leaves(moved), _plain(typed), jax.tree.leaves(point), tuple(trace)

    examples = beginning_of(inputs[0].start, state, inputs[2].rates.shape[1])
    lowered = jax.jit(run if mesh is None else _sharded(run, inputs, mesh)).lower(*examples, leaves)
    return Program(lowered.compile(compiler_options(loop.step_work <= LIGHT_WORK)), state)


def _plain(state: PyTree) -> list[Array]:
    return list(map(key_as_numbers, jax.tree.leaves(state)))


def _sharded(run: Any, inputs: Inputs, mesh: Mesh) -> Any:
    shared, settings, chunk = jax.tree.map(lambda _: WHOLE, inputs)
    splits = (shared, dict.fromkeys(settings, BY_FIRST), chunk._replace(rates=BY_SECOND))
    return jax.shard_map(
        run,
        mesh=mesh,
        in_specs=(BY_FIRST, BY_FIRST, jax.tree.leaves(splits)),
        out_specs=(BY_FIRST, BY_FIRST, BY_FIRST, BY_SECOND),
        check_vma=False,
    )


def _hashable(value: Any) -> tuple[Any, Any]:
    return type(value), value if isinstance(value, Hashable) else repr(value)
