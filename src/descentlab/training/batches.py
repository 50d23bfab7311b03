"""Minibatches: every row once an epoch, in an order that depends on the seed alone."""

import jax
import numpy as np

from descentlab.support.types import Integers, PyTree

#: Short epochs are shuffled many at a time, about this many rows in all.
ROWS_AT_ONCE = 2**14
#: A chunk's batches hold about this many numbers, which keeps them in the processor's cache.
CHUNK_SIZE = 2**19


class Batches:
    """An endless run of shuffled epochs, cut into batches. A batch may span two epochs.

    The rows are gathered here, a chunk at a time: inside the loop, each step would wait on memory.
    """

    def __init__(self, rows: PyTree, batch_size: int, seed: int, most_steps: int) -> None:
        leaves = jax.tree.leaves(rows)
        n_rows, row_size = len(leaves[0]), sum(leaf[0].size for leaf in leaves)
        self.steps_per_chunk = min(max(CHUNK_SIZE // (batch_size * row_size), 1), most_steps)
        self._rows, self._size = rows, batch_size
        self._rng = np.random.default_rng(seed)
        self._epochs = np.tile(np.arange(n_rows), (max(ROWS_AT_ONCE // n_rows, 1), 1))
        self._waiting = self._epochs[0, :0]
        shape = (self.steps_per_chunk, batch_size)
        # Two sets take turns: one is filled while the loop reads the other.
        self._buffers = [
            jax.tree.map(lambda all_: _aligned(shape + all_.shape[1:], all_.dtype), rows)
            for _ in range(2)
        ]

    def row_numbers(self, count: int) -> Integers:
        """Those of the next `count` batches."""
        wanted = count * self._size
        while len(self._waiting) < wanted:
            shuffled = self._rng.permuted(self._epochs, axis=1)
            self._waiting = np.append(self._waiting, shuffled)
        taken, self._waiting = self._waiting[:wanted], self._waiting[wanted:]
        return taken.reshape(count, self._size)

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
