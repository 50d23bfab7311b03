"""Minibatches, in an order that depends on the seed alone."""

from collections.abc import Iterator

import jax
import numpy as np

from descentlab.support.types import Integers, PyTree

#: A chunk's batches hold about this many numbers, which keeps them in the processor's cache.
CHUNK_SIZE = 2**19


def shuffled(rng: np.random.Generator, n_rows: int, size: int) -> Iterator[np.ndarray]:
    """Every row once an epoch, many epochs at a time. A batch may span two."""
    epochs = np.tile(np.arange(n_rows), (max(2**14 // n_rows, 1), 1))
    waiting = epochs[0, :0]
    while True:
        waiting = np.append(waiting, rng.permuted(epochs, axis=1))
        whole = len(waiting) // size * size
        yield waiting[:whole].reshape(-1, size)
        waiting = waiting[whole:]


def independent(rng: np.random.Generator, n_rows: int, size: int) -> Iterator[np.ndarray]:
    """Distinct rows for each step, whatever other steps drew; many steps at a time."""
    count = max(2**13 // size, 1)
    while 4 * size > n_rows:
        yield rng.permuted(np.tile(np.arange(n_rows), (count, 1)), axis=1)[:, :size]
    while True:
        rows = np.sort(rng.integers(n_rows, size=(count, size)))
        # Drawing each repeat again favours no row, so every set is as likely as any other.
        while (is_repeat := rows[:, 1:] == rows[:, :-1]).any():
            rows[:, 1:][is_repeat] = rng.integers(n_rows, size=is_repeat.sum())
            rows.sort()
        yield rows


#: Each yields row numbers as (steps, size). A race's script holds the source of its own.
SAMPLINGS = {"shuffle": shuffled, "independent": independent}


class Batches:
    """The rows are gathered here, a chunk at a time: inside the loop, each step would wait on
    memory."""

    def __init__(
        self, rows: PyTree, batch_size: int, sampling: str, seed: int, most_steps: int
    ) -> None:
        leaves = jax.tree.leaves(rows)
        n_rows, row_size = len(leaves[0]), sum(leaf[0].size for leaf in leaves)
        self.steps_per_chunk = min(max(CHUNK_SIZE // (batch_size * row_size), 1), most_steps)
        self._rows = rows
        self._draws = SAMPLINGS[sampling](np.random.default_rng(seed), n_rows, batch_size)
        self._waiting = np.zeros((0, batch_size), int)
        shape = (self.steps_per_chunk, batch_size)
        # Two sets take turns: one is filled while the loop reads the other.
        self._buffers = [
            jax.tree.map(lambda all_: _aligned(shape + all_.shape[1:], all_.dtype), rows)
            for _ in range(2)
        ]

    def row_numbers(self, count: int) -> Integers:
        """Those of the next `count` batches."""
        parts = [self._waiting] if len(self._waiting) else []
        while sum(map(len, parts)) < count:
            parts.append(next(self._draws))
        taken, self._waiting = np.split(np.vstack(parts) if parts[1:] else parts[0], [count])
        return taken

    def take(self, count: int) -> PyTree:
        """The next `count` batches, at the front of buffers that the call after next overwrites."""
        numbers = self.row_numbers(count)
        self._buffers.reverse()
        jax.tree.map(
            lambda all_, buffer: all_.take(numbers, axis=0, out=buffer[:count], mode="clip"),
            self._rows,
            self._buffers[0],
        )
        return self._buffers[0]


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a 64-byte boundary, which XLA reads in place instead of copying."""
    size = int(np.prod(shape)) * dtype.itemsize
    spare = np.zeros(size + 64, np.uint8)
    offset = -spare.ctypes.data % 64
    return spare[offset : offset + size].view(dtype).reshape(shape)
