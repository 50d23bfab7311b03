"""Spreading a block of trials over `jax.devices()`. Trials never talk, so no device waits."""

import threading
from functools import cache
from weakref import WeakKeyDictionary

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from descentlab.problems.problem import Data, Task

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


_placed: WeakKeyDictionary[Task, dict[Mesh | None, Data]] = WeakKeyDictionary()
_lock = threading.Lock()


def placed(task: Task, mesh: Mesh | None) -> Data:
    """A task's data. Its large arrays move once to every device that will read them."""
    where = None if mesh is None else NamedSharding(mesh, WHOLE)
    with _lock:
        known = _placed.setdefault(task, {})
        if mesh not in known:
            known[mesh] = jax.tree.map(
                lambda leaf: jax.device_put(leaf, where) if leaf.size > SMALLEST_PLACED else leaf,
                task.data,
            )
        return known[mesh]
