"""Blocks of numbers that stay in memory while they are few, and go to a temporary file after."""

import tempfile
import threading
import weakref
from typing import IO

import numpy as np

from descentlab.support.types import Floats

MAX_IN_MEMORY = 400 * 2**20


class Store:
    def __init__(self) -> None:
        #: Each block, or its position in the file.
        self._blocks: list[Floats | int] = []
        self._size = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, block: Floats) -> None:
        self._size += block.nbytes
        if self._size <= MAX_IN_MEMORY or not self._blocks:
            self._blocks.append(block)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._blocks.append(self._file.seek(0, 2))
        np.save(self._file, block)

    def __getitem__(self, index: int) -> Floats:
        block = self._blocks[index]
        if not isinstance(block, int):
            return block
        assert self._file is not None
        with self._lock:
            self._file.seek(block)
            return np.load(self._file)
