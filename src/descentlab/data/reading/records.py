"""Streaming a text file's rows, once its encoding, separator and layout are known.

The `csv` module's reading is the rule. Arrow, which is far quicker, takes any chunk of the file in
which each line is one row of the right width, where the two cannot differ.
"""

import csv
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from descentlab.data.reading.asides import Asides
from descentlab.data.reading.cells import Block, Cells, as_columns
from descentlab.data.reading.layout import filled, is_name
from descentlab.data.reading.text import MARKS, Text, split
from descentlab.data.reading.tokens import BLANKS, tidy
from descentlab.support.parallel import streamed
from descentlab.support.words import counted

BLOCK_BYTES = 2**21
#: Enough to keep the other cores busy while the first block waits for Arrow to import pandas.
CHUNKS_AHEAD = 24


@dataclass(frozen=True)
class Records:
    text: Text
    separator: str
    first_line: int
    #: The fields in most rows, which may be more than the width if separators trail.
    fields: int
    asides: Asides
    #: The columns whose first cells are plain numbers.
    plain: list[int]

    def blocks(self, numeric: Collection[int] | None) -> Iterator[Block]:
        def parsed(chunk: bytes) -> tuple[bytes, list[Cells]]:
            # Parsing runs ahead of the caller, who may not have seen a row yet.
            return chunk, self._by_arrow(() if numeric is None else numeric or self.plain, chunk)

        chunks, line = streamed(parsed, self._chunks(), CHUNKS_AHEAD), self.first_line
        for chunk, columns in chunks:
            is_float = [cells.type == pa.float64() for cells in columns]
            if not set(np.flatnonzero(is_float)) <= set(numeric or ()):
                columns = self._by_arrow(numeric or (), chunk)
            if columns:
                columns = [np.asarray(c) if c.type == pa.float64() else c for c in columns]
                block = Block(columns, np.arange(line, line + len(columns[0]), dtype=np.uint32))
                line += len(block.lines)
            else:
                block, line = self._by_csv(chunk, line, (later for later, _ in chunks))
            if len(block.lines) and len((block := self.asides.removed_from(block)).lines):
                yield block

    def _chunks(self) -> Iterator[bytes]:
        above = self.first_line - 1
        for chunk in self.text.chunks(BLOCK_BYTES * max(self.fields // 500, 1)):
            if above:
                lines = chunk.splitlines(keepends=True)
                chunk, above = b"".join(lines[above:]), max(above - len(lines), 0)
            if chunk:
                yield chunk

    def _by_arrow(self, numeric: Collection[int], chunk: bytes) -> list[Cells]:
        width, names = self.asides.width, list(map(str, range(self.fields)))
        # Arrow would keep the quotes of a field that a space precedes.
        quote = b'"' in chunk and '"'
        has_spaces = quote and f'{self.separator} "'.encode() in chunk
        if self.separator not in MARKS or self.fields < width or has_spaces:
            return []
        for floats in dict.fromkeys([frozenset(numeric), frozenset()]):
            types = {name: pa.float64() if int(name) in floats else pa.string() for name in names}
            with suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(
                    pa.py_buffer(chunk),
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=len(chunk) + 1, column_names=names
                    ),
                    arrow_csv.ParseOptions(delimiter=self.separator, quote_char=quote),
                    arrow_csv.ConvertOptions(column_types=types, null_values=[*BLANKS, "NA"]),
                )
                break
        else:
            return []
        if not len(table) or len(table) != np.count_nonzero(
            np.frombuffer(chunk, "u1") == ord("\n")
        ):
            return []
        columns = [column.chunk(0) for column in table.columns]
        has_more = any(pc.any(pc.not_equal(cells, "")).as_py() for cells in columns[width:])
        if has_more or "\n" in str(columns[-1][-1]):  # a quote that this chunk does not close
            return []
        return columns[:width]

    def _by_csv(self, chunk: bytes, line: int, later: Iterator[bytes]) -> tuple[Block, int]:
        """The rows of `chunk`, and of as many `later` chunks as a quoted cell runs into."""
        waiting, rows, lines = deque(chunk.splitlines()), [], []
        taken: list[str] = []

        def next_line() -> str:
            if not waiting:
                waiting.extend(next(later, b"").splitlines())
            if not waiting:
                raise csv.Error("a quote opens there and is never closed")
            taken.append(self.text.line(line + len(taken), waiting.popleft()))
            return taken[-1]

        reader = split(iter(next_line, None), self.separator)
        while waiting:
            try:
                row = next(reader)
            except csv.Error as error:
                self.check_quotes(line, taken)
                raise ValueError(f"{self.text.name}, line {line:,}: {error}.") from error
            self.check_quotes(line, taken)
            if row := self._fitted(line, row):
                rows.append(row)
                lines.append(line)
            line += len(taken)
            taken.clear()
        return Block(as_columns(rows), np.array(lines, np.uint32)), line

    def check_quotes(self, line: int, lines: Sequence[str]) -> None:
        """A quoted cell may hold line breaks, but not the table's own rows."""
        if len(lines) < 2:
            return
        rows = split((text.replace('"', "") for text in lines), self.separator)
        numeric = self.asides.layout.numeric
        first, *others = (
            len(row) == self.fields
            and not any(is_name(tidy(row[i])) for i in numeric if i < len(row))
            for row in rows
        )
        # A stray quote leaves its own line a whole row, unless that is the header or a title.
        if sum(others) >= (1 if first else 3):
            raise ValueError(
                f"{self.text.name}, line {line:,}: a quote opens there and runs to line "
                f"{line + len(lines) - 1:,}, taking the rows between into one cell. Remove it."
            )

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        """The row at the table's width, or nothing if the line is none."""
        width = self.asides.width
        if len(row) == width or (len(row) > width and not filled(row[width:])):
            return row[:width]
        if not "".join(row).strip(" \t\x1a\0"):
            return [""] if width == 1 else []  # with one column, that is a missing value
        if self.asides.skips(line, row):
            return []
        fix = "Put quotes around a value that holds the separator"
        raise ValueError(
            f"{self.text.name} has ragged rows: line {line:,} has {counted(len(row), 'field')}, "
            f"where the table has {width:,}. "
            f"{fix if len(row) > width else 'Leave an empty field for a missing value'}."
        )
