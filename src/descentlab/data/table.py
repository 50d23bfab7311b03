"""A table read once: every column typed, and every cell a float."""

import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow.compute as pc

from descentlab.data.reading.cells import Cells, ReadOptions, Sheet
from descentlab.data.reading.columns import Column, sum_of
from descentlab.data.reading.notation import decide
from descentlab.data.reading.tokens import STATISTIC, TOTAL, spelled, tidy
from descentlab.support.checks import unknown
from descentlab.support.parallel import in_parallel
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Integers
from descentlab.support.words import named_rows

#: A summary's label is looked for in this many of the first columns.
LABEL_COLUMNS = 4


MAX_IN_MEMORY = 400 * 2**20


class Store:
    """Blocks of numbers: in memory while they are few, and in a temporary file after."""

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


def matches(name: object, names: Sequence[str]) -> list[int]:
    """The position of the column with this name; failing that, of those with it in another case."""
    wanted = tidy(str(name))
    if wanted in names:
        return [names.index(wanted)]
    return [index for index, own in enumerate(names) if own.casefold() == wanted.casefold()]


@dataclass(eq=False)
class Table:
    sheet: Sheet
    columns: list[Column]
    #: Rows, and those of them that are neither wholly empty nor left out.
    n_rows: int = 0
    n_filled_rows: int = 0
    #: Each row's number in the source.
    lines: Integers = field(default_factory=lambda: np.zeros(0, int))
    #: The rows with a label that summaries often have, and that label.
    labels: dict[int, str] = field(default_factory=dict)
    decisions: list[str] = field(default_factory=list)
    _store: Store = field(default_factory=Store)
    #: The first row of each stored block, and the end of the last.
    _starts: list[int] = field(default_factory=lambda: [0])
    _left_out: Integers = field(default_factory=lambda: np.zeros(0, int))
    #: Columns that were read again since they were stored.
    _replaced: dict[int, Floats] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        by_reason = defaultdict(list)
        for line, reason in sorted(self.sheet.skipped.items()):
            by_reason[reason].append(line)
        skips = [f"Skipped {self.named(lines)}: {reason}." for reason, lines in by_reason.items()]
        return [*self.sheet.notes, *skips, *self.decisions]

    def named(self, lines: Iterable[int]) -> str:
        """Rows by their numbers in the source, as a user would look for them: "lines 4 and 12"."""
        return named_rows(self.sheet.counted_in, self.sheet.label, lines)

    def index(self, name: object) -> int:
        names = [column.name for column in self.columns]
        alike = matches(name, names)
        if len(alike) != 1:
            raise unknown(f"column in {self.sheet.name}:", name, names)
        return alike[0]

    def blocks(
        self, indices: Sequence[int], start: int = 0, stop: int | None = None
    ) -> Iterator[Floats]:
        """The chosen columns, with shape (rows, columns), a block at a time. Not to be changed."""
        stop = self.n_rows if stop is None else stop
        is_all = list(indices) == list(range(len(self.columns)))
        for number, (first, end) in enumerate(pairwise(self._starts)):
            low, high = max(start, first), min(stop, end)
            if low >= high:
                continue
            block = self._store[number][
                slice(None) if is_all else list(indices), low - first : high - first
            ]
            changes = {
                place: self._replaced[index][low:high] if index in self._replaced else np.nan
                for place, index in enumerate(indices)
                if index in self._replaced or self.columns[index].numbers_from > first
            }
            left_out = self._left_out[slice(*self._left_out.searchsorted([low, high]))]
            if changes or len(left_out):
                block = block.copy()
                for place, values in changes.items():
                    block[place] = values
                block[:, left_out - low] = np.nan
            yield block.T

    def values(self, index: int) -> Floats:
        return np.concatenate([block[:, 0] for block in self.blocks([index])])

    def rows(self, rows: Integers) -> Floats:
        """Some whole rows, in rising order."""
        groups = np.split(rows, rows.searchsorted(self._starts[1:-1]))
        every = range(len(self.columns))
        return np.vstack(
            [next(self.blocks(every, g[0], g[-1] + 1))[g - g[0]] for g in groups if len(g)]
        )

    def texts(self, index: int, rows: Integers) -> list[str]:
        """Some cells of a column as they are written, for rows in rising order."""
        texts, first = [], 0
        for block in self.sheet.blocks(None):
            own = rows[(rows >= first) & (rows < first + len(block.lines))] - first
            texts += [tidy(spelled(cell)) for cell in block.columns[index].take(own).tolist()]
            if len(texts) == len(rows):
                break
            first += len(block.lines)
        return texts

    def replace(self, index: int, values: Floats) -> None:
        column, self._replaced[index] = self.columns[index], values
        column.missing = column.strays = 0
        column.count(self.values(index), np.nan)

    def leave_out(self, reasons: dict[int, str]) -> None:
        """Empty these rows, each for its reason."""
        rows = np.array(sorted(reasons), int)
        for column, values in zip(self.columns, self.rows(rows).T, strict=True) if reasons else ():
            column.count(values, np.nan, -1)
            column.missing += len(values)
        self._left_out = rows
        self.n_filled_rows -= len(rows)
        self.sheet.skipped.update({int(self.lines[row]): reason for row, reason in reasons.items()})

    def append(self, cells: list[Cells]) -> None:
        block = np.empty((len(cells), len(cells[0])))

        def read(indices: np.ndarray) -> None:
            for index in indices:
                block[index] = self.columns[index].read(cells[index])

        texts = len(cells[0]) * sum(not isinstance(own, np.ndarray) for own in cells)
        in_parallel(read, np.array_split(np.arange(len(cells)), 1 if texts < 1e5 else 4))
        for column, values, total in zip(self.columns, block, sum_of(block), strict=True):
            column.count(values, total)
        for column, own in zip(self.columns[:LABEL_COLUMNS], cells, strict=False):
            if (column.kind == "text" or column.strays) and not isinstance(own, np.ndarray):
                rows = np.flatnonzero(pc.match_substring_regex(own, f"{TOTAL}|{STATISTIC}"))
                found = zip((self.n_rows + rows).tolist(), own.take(rows).to_pylist(), strict=True)
                self.labels |= {row: tidy(label) for row, label in found if label.count(" ") < 4}
        self._store.append(block)
        self.n_rows += block.shape[1]
        self._starts.append(self.n_rows)
        self.n_filled_rows += block.shape[1] - int(
            np.isnan(block[:, np.isnan(block[-1])]).all(axis=0).sum()
        )


def read_table(sheet: Sheet, options: ReadOptions) -> Table:
    table = Table(sheet, [])
    _name_columns(table, tuple(map(tidy, options.missing)))
    for name in (*options.categories, *sheet.categorical):
        column = table.columns[table.index(name)]
        column.kind, column.is_declared = "text", True
    for name in options.dates:
        table.columns[table.index(name)].kind = "date"
    known = {table.index(name): notation for name, notation in options.numbers.items()}
    plain: set[int] = set()
    lines = []
    with tracking("Reading", sheet.expected_rows) as advance:
        for block in sheet.blocks(plain):
            table.decisions += decide(
                table.columns, block.columns, table.n_rows, sheet.separator, options.decimal, known
            )
            are_plain = {index for index, column in enumerate(table.columns) if column.is_plain}
            plain &= are_plain  # in place, since the source reads it as it goes
            plain |= are_plain
            table.append(block.columns)
            lines.append(block.lines)
            advance(len(block.lines))
    if not (table.n_rows if options.keeps_rows else table.n_filled_rows):
        raise ValueError(f"{sheet.name} has a header but no rows of data.")
    table.lines = np.concatenate(lines)
    return table


def _name_columns(table: Table, missing_marks: tuple[str, ...]) -> None:
    columns: dict[str, Column] = {}
    taken = set(table.sheet.headings)
    for position, heading in enumerate(table.sheet.headings, start=1):
        name = first_choice = heading or f"column{position}"
        copies = 1
        while name in columns or (name != heading and name in taken):
            copies += 1
            name = f"{first_choice} ({copies})"
        if heading and name != heading:
            table.decisions.append(f"A second column is named '{heading}'; it is '{name}' here.")
        columns[name] = Column(name, bool(heading), missing_marks)
    table.columns = list(columns.values())
