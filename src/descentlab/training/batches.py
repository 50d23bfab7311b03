"""Minibatches: every row once an epoch, in an order that depends on the seed alone."""

import numpy as np

from descentlab.support.types import Integers

#: Short epochs are shuffled many at a time, about this many rows in all.
ROWS_AT_ONCE = 2**14


class Batches:
    """An endless run of shuffled epochs, cut into batches. A batch may span two epochs."""

    def __init__(self, n_rows: int, batch_size: int, seed: int) -> None:
        self._size = batch_size
        self._rng = np.random.default_rng(seed)
        self._epochs = np.tile(np.arange(n_rows), (max(ROWS_AT_ONCE // n_rows, 1), 1))
        self._waiting = self._epochs[0, :0]

    def take(self, count: int) -> Integers:
        """The row numbers of the next `count` batches."""
        wanted = count * self._size
        while len(self._waiting) < wanted:
            shuffled = self._rng.permuted(self._epochs, axis=1)
            self._waiting = np.append(self._waiting, shuffled)
        taken, self._waiting = np.split(self._waiting, [wanted])
        return taken.reshape(count, self._size)
