"""The complete rows that a model is fitted to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from descentlab.data.encoding import Encoding, Variable
from descentlab.support.checks import affordable
from descentlab.support.types import Floats

#: Encoded blocks hold at most this many numbers, however many features a row expands to.
BLOCK_SIZE = 2**22


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    variables: tuple[Variable, ...]
    target: Variable
    count: int
    #: Returns the rows afresh, as (variables, target) a block at a time.
    blocks: Callable[[], Iterable[tuple[Floats, Floats]]]
    rows_dropped: int = 0
    #: A line for each decision made on the way from the source.
    notes: tuple[str, ...] = ()

    def encoded(self, encoding: Encoding) -> Iterator[tuple[Floats, Floats]]:
        """(features, target) a block at a time."""
        for values, y in self.blocks():
            length = len(y) if encoding.is_identity else BLOCK_SIZE // max(encoding.width, 1)
            for first in range(0, len(y), max(length, 1)):
                rows = slice(first, first + length)
                yield encoding.expand(values[rows]), y[rows]

    def in_memory(self, encoding: Encoding) -> tuple[Floats, Floats]:
        """All of (features, target) at once."""
        affordable(
            3 * 8 * self.count * encoding.width,
            f"Holding {self.count:,} rows × {encoding.width:,} features",
            "Only the squared loss on full batches works without holding the rows.",
        )
        blocks = list(self.encoded(encoding))
        if len(blocks) == 1:
            return blocks[0]
        return np.vstack([X for X, _ in blocks]), np.concatenate([y for _, y in blocks])

    def sample(self, most: int) -> tuple[Floats, Floats]:
        """Up to about `most` rows of (variables, target), in order, and the same each time."""
        draw = np.random.default_rng(0).random
        chosen = [
            (values[keep], y[keep])
            for values, y in self.blocks()
            for keep in [draw(len(y)) < most / self.count]
        ]
        return np.vstack([values for values, _ in chosen]), np.concatenate([y for _, y in chosen])

    def not_finite(self, encoding: Encoding) -> ValueError:
        """The error for rows whose sums are not finite, naming the first bad value."""
        first = 0
        for X, y in self.encoded(encoding):
            for block, names in ((X, encoding.names), (y[:, None], [self.target.name])):
                for row, column in np.argwhere(~np.isfinite(block))[:1]:
                    value = "NaN" if np.isnan(block[row, column]) else "infinity"
                    return ValueError(
                        f"The data has {value} in row {first + row} (counting from 0), column "
                        f"'{names[column]}'. Remove or fill that row; dl.load drops rows with a "
                        "missing value for you."
                    )
            first += len(y)
        return ValueError("The values are too large to square in float64. Use larger units.")
