"""Spreading a block of trials over `jax.devices()`. Trials never talk, so no device waits."""

import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from descentlab.problems.problem import Problem
from descentlab.problems.task import Data, Task
from descentlab.support.types import PyTree

#: How an array is split: by its first axis, by its second, or not at all.
BY_FIRST, BY_SECOND, WHOLE = PartitionSpec("trials"), PartitionSpec(None, "trials"), PartitionSpec()
#: Smaller arrays travel with each call instead of being placed once.
SMALLEST_PLACED = 2**12


@cache
def mesh_for(width: int) -> Mesh | None:
    """All the devices, if there are several and they can share this many trials evenly."""
    devices = jax.devices()
    is_shared = len(devices) > 1 and width % len(devices) == 0
    return Mesh(np.array(devices), ("trials",)) if is_shared else None


def usual_width() -> int:
    """Trials in a block. A GPU takes as long over 32 small ones as over 256."""
    return 32 if jax.default_backend() == "cpu" else 256


def shareable(width: int) -> int:
    """`width`, rounded up to share evenly if there is a trial for every device."""
    count = jax.device_count()
    return width if width < count else -(-width // count) * count


def dtype_in(precision: str, dtype: np.dtype) -> np.dtype:
    """As JAX has it: without 64-bit floats, it has no 64-bit integers either."""
    is_narrowed = precision == "float32" and dtype.kind in "fiu" and dtype.itemsize == 8
    return np.dtype(f"{dtype.kind}4") if is_narrowed else dtype


def in_precision[Tree](precision: str, tree: Tree) -> Tree:
    if precision == "float64":
        return tree
    with np.errstate(over="ignore"):
        return jax.tree.map(lambda leaf: leaf.astype(dtype_in(precision, leaf.dtype)), tree)


_kept: WeakKeyDictionary[Task, dict[Hashable, Any]] = WeakKeyDictionary()
_lock = threading.Lock()


def _once[Tree](task: Task, key: Hashable, make: Callable[[], Tree]) -> Tree:
    with _lock:
        known = _kept.setdefault(task, {})
        if key not in known:
            known[key] = make()
        return known[key]


def placed(task: Task, mesh: Mesh | None, precision: str) -> tuple[Data, PyTree]:
    """A task's data and its held-out rows. Large arrays move once to every device."""
    where = None if mesh is None else NamedSharding(mesh, WHOLE)

    def place() -> tuple[Data, PyTree]:
        return jax.tree.map(
            lambda leaf: jax.device_put(leaf, where) if leaf.size > SMALLEST_PLACED else leaf,
            in_precision(precision, (task.data, task.held_out and task.held_out.rows)),
        )

    return _once(task, (mesh, precision), place)


def rows_in(precision: str, problem: Problem) -> PyTree:
    """Those that batches are drawn from."""
    return _once(problem.task, precision, lambda: in_precision(precision, problem.rows))
