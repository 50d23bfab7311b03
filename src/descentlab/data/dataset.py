"""The complete rows that a model is fitted to."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from descentlab.data.encoding import BLOCK_SIZE, Encoding, Variable, codes_of, folded
from descentlab.support.checks import check_memory
from descentlab.support.options import option
from descentlab.support.pickling import field_values
from descentlab.support.types import Floats, Integers, Mask
from descentlab.support.words import counted, listed, named_rows, quoted


@dataclass(frozen=True)
class ColumnFormats:
    """How a table was written, so that new rows for its model are read in the same way."""

    #: The user's marks for a missing value.
    missing: tuple[str, ...] = ()
    #: (decimal mark, unit) for each column of numbers that showed either.
    notations: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: For each column of dates, 'day first' or 'month first' if it showed which.
    dates: dict[str, str] = field(default_factory=dict)


class Numbering(NamedTuple):
    """How a user would look for a row in the source."""

    #: Each row's number there, and what that counts.
    numbers: Callable[[], Integers]
    counted_in: str
    #: A number as it is shown: a DataFrame's rows go by their index.
    label: Callable[[int], str] = "{:,}".format
    #: What to take off a number to look the row up: a DataFrame's positions count from 0.
    offset: int = 0

    def named(self, numbers: Iterable[int]) -> str:
        return named_rows(self.counted_in, self.label, numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Numbering, (partial(np.copy, self.numbers()), *self[1:])


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    variables: tuple[Variable, ...]
    target: Variable
    count: int
    #: Returns the rows afresh, as (variables, target) a block at a time.
    blocks: Callable[[], Iterable[tuple[Floats, Floats]]]
    numbering: Numbering
    rows_dropped: int = 0
    #: A line for each decision made on the way from the source.
    notes: tuple[str, ...] = ()
    formats: ColumnFormats = field(default_factory=ColumnFormats)
    #: Whether the rows are a user's own array, which may change.
    is_borrowed: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """The rows themselves, in place of the file or the arrays that they are read from."""
        return field_values(self) | {"blocks": list(self.blocks()).copy}

    def with_levels(self, variables: Sequence[Variable], target: Variable) -> "Dataset":
        """The same rows, with categories indexed by these levels. Any other becomes NaN."""
        pairs = zip((*self.variables, self.target), (*variables, target), strict=True)
        recodings = {}
        for position, (old, new) in enumerate(pairs):
            if old.levels is not None and new.levels is not None and old.levels != new.levels:
                recodings[position] = codes_of(old.levels, new.levels)

        def recoded() -> Iterator[tuple[Floats, Floats]]:
            for values, y in self.blocks():
                block = np.column_stack([values, y])
                for position, codes in recodings.items():
                    block[:, position] = codes[block[:, position].astype(int)]
                yield block[:, :-1], block[:, -1]

        blocks = recoded if recodings else self.blocks
        return replace(self, variables=tuple(variables), target=target, blocks=blocks)

    def with_own_levels(self, of_target: bool = True) -> "Dataset":
        """The same rows, knowing only the levels that occur in them, in sorted order."""
        every = [*self.variables, self.target]
        seen: dict[int, set[int]] = {i: set() for i, (_, levels) in enumerate(every) if levels}
        if not of_target:
            seen.pop(len(self.variables), None)
        for values, y in self.blocks() if seen else ():
            for position, codes in seen.items():
                column = y if position == len(self.variables) else values[:, position]
                codes.update(np.flatnonzero(np.bincount(column.astype(int))).tolist())
        for position, codes in seen.items():
            name, levels = every[position]
            every[position] = Variable(
                name, tuple(sorted({(levels or ())[code] for code in codes}))
            )
        return self.with_levels(every[:-1], every[-1])

    def subset(self, copies: Mask | Integers) -> "Dataset":
        """Each row as many times as `copies` says; for a mask, once or not at all."""

        def blocks() -> Iterator[tuple[Floats, Floats]]:
            first = 0
            for values, y in self.blocks():
                rows = np.repeat(np.arange(len(y)), copies[first : first + len(y)])
                first += len(y)
                if len(rows):
                    yield values[rows], y[rows]

        numbering = self.numbering._replace(numbers=lambda: self.numbering.numbers().repeat(copies))
        return replace(self, count=int(copies.sum()), blocks=blocks, numbering=numbering)

    def split(
        self, test_size: float, seed: int, keeps_classes: bool = False
    ) -> tuple["Dataset", "Dataset"]:
        """(training, held out). The training rows alone decide the levels of the categories.

        With `keeps_classes`, a class of the target that would have no training row keeps them all.
        """
        held = int(np.ceil(test_size * self.count - 1e-9))
        if not 0 < held <= self.count - 2:
            raise ValueError(
                f"{option('test_size', test_size)} of {counted(self.count, 'row')} leaves too "
                "few to train on. It is a share, between 0 and 1."
            )
        is_held = np.random.default_rng(seed).permutation(np.arange(self.count) < held)
        notes = []
        if keeps_classes:
            y = np.concatenate([y for _, y in self.blocks()]).astype(int)
            if (is_alone := ~np.isin(y, y[~is_held])).any():
                names = listed(
                    quoted((self.target.levels or ())[code]) for code in np.unique(y[is_alone])
                )
                notes.append(
                    f"Only held-out rows had the class {names}, which could then not be learned, "
                    f"so the training rows got {counted(int(is_alone.sum()), 'more row')}."
                )
                is_held &= ~is_alone
                if not (held := int(is_held.sum())):
                    raise ValueError(
                        f"{notes[0]} That leaves none to hold out: pass {option('test_size', 0)}."
                    )
        training = self.subset(~is_held).with_own_levels(of_target=False)
        test = self.subset(is_held).with_levels(training.variables, training.target)
        is_known = np.concatenate([~np.isnan(values).any(axis=1) for values, _ in test.blocks()])
        notes.insert(0, f"Held out {counted(held, 'row')} for testing, chosen by the seed {seed}.")
        # Values that are not finite for any other reason are an error, found when they are used.
        if not is_known.all() and any(levels for _, levels in self.variables):
            unknown = counted(int((~is_known).sum()), "held-out row")
            notes.append(f"Not scored: {unknown} with a category that no training row has.")
            test = test.subset(is_known)
        return replace(training, notes=(*self.notes, *notes)), test

    def pieces(self, length: int) -> Iterator[tuple[Floats, Floats]]:
        """(variables, target), at most `length` rows at a time."""
        for values, y in self.blocks():
            for first in range(0, len(y), length):
                yield values[first : first + length], y[first : first + length]

    def encoded(self, encoding: Encoding) -> Iterator[tuple[Floats, Floats]]:
        """(features, target) a block at a time."""
        length = self.count if encoding.is_identity else BLOCK_SIZE // max(encoding.width, 1)
        return ((encoding.expand(values), y) for values, y in self.pieces(max(length, 1)))

    def in_memory(self, encoding: Encoding) -> tuple[Floats, Floats]:
        """All of (features, target) at once."""
        check_memory(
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

    def digest(self) -> str:
        """Equal for the same rows, however their file was written or sorted."""
        levels = [
            [folded(level) for level in own or ()] for _, own in (*self.variables, self.target)
        ]
        codes = [np.array([zlib.crc32(level.encode()) for level in own], float) for own in levels]
        total = 0
        for values, y in self.blocks():
            mixed = np.zeros(len(y), np.uint64)
            for own, column in zip(codes, [*values.T, y], strict=True):
                mixed ^= (own[column.astype(int)] if len(own) else column + 0.0).view(np.uint64)
                for _ in range(2):
                    mixed = (mixed ^ (mixed >> 32)) * np.uint64(0x9E3779B97F4A7C15)
            total += int(mixed.sum())
        return f"{self.count}-{total % 2**64:x}"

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
