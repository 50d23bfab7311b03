"""Streaming a text file's rows, once its encoding, separator and layout are known.

The `csv` module's reading is the rule. Arrow, which is far quicker, takes any chunk of the file in
which each line is one row of the right width, where the two cannot differ.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from descentlab.data.reading.asides import Asides
from descentlab.data.reading.cells import Block, Cells, as_columns
from descentlab.data.reading.layout import filled, is_name
from descentlab.data.reading.separators import LONGEST_LINE, MARKS, split
from descentlab.data.reading.tokens import BLANKS, tidy
from descentlab.support.parallel import streamed
from descentlab.support.words import counted

BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class Records:
    name: str
    open_text: Callable[[], IO[str]]
    separator: str
    first_line: int
    #: The fields in most rows, which may be more than the width if separators trail.
    fields: int
    asides: Asides

    def blocks(self, numeric: Collection[int] = ()) -> Iterator[Block]:
        chunks, line = streamed(partial(self._by_arrow, numeric), self._chunks()), self.first_line
        for text, columns in chunks:
            if columns:
                block = Block(columns, np.arange(line, line + len(columns[0]), dtype=np.uint32))
                line += len(block.lines)
            else:
                block, line = self._by_csv(text, line, (later for later, _ in chunks))
            if len(block.lines) and len((block := self.asides.removed_from(block)).lines):
                yield block

    def _chunks(self) -> Iterator[str]:
        size = max(BLOCK_BYTES, BLOCK_BYTES // 1000 * self.fields)
        with self.open_text() as file:
            for _ in range(self.first_line - 1):
                file.readline()
            while text := file.read(size):
                rest = file.readline(LONGEST_LINE)
                yield text + rest if rest else text.rstrip("\n") + "\n"

    def _by_arrow(self, numeric: Collection[int], text: str) -> tuple[str, list[Cells]]:
        width, names = self.asides.width, list(map(str, range(self.fields)))
        # Arrow would keep the quotes of a field that a space precedes.
        is_suited = self.separator in MARKS and not ('"' in text and f'{self.separator} "' in text)
        if not (is_suited and self.fields >= width and text.endswith("\n")):
            return text, []
        for floats in dict.fromkeys([frozenset(numeric), frozenset()]):
            types = {name: pa.float64() if int(name) in floats else pa.string() for name in names}
            try:
                content = np.frombuffer(text.encode(), np.uint8)
                table = arrow_csv.read_csv(
                    pa.py_buffer(content),
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=len(content) + 1, column_names=names
                    ),
                    arrow_csv.ParseOptions(delimiter=self.separator),
                    arrow_csv.ConvertOptions(
                        check_utf8=False, column_types=types, null_values=[*BLANKS, "NA"]
                    ),
                )
            except (pa.ArrowInvalid, UnicodeError):
                continue
            columns = [column.combine_chunks() for column in table.columns]
            is_regular = len(table) == np.count_nonzero(content == ord("\n")) > 0
            if (
                not is_regular
                or "\n" in str(columns[-1][-1])
                or any(pc.any(pc.not_equal(c, "")).as_py() for c in columns[width:])
            ):
                break
            return text, [
                np.asarray(c) if i in floats else c for i, c in enumerate(columns[:width])
            ]
        return text, []

    def _by_csv(self, text: str, line: int, later: Iterator[str]) -> tuple[Block, int]:
        """The rows of `text`, and of as many `later` chunks as a quoted cell runs into."""
        waiting, taken, rows, lines = deque(io.StringIO(text)), [], [], []

        def next_line() -> str:
            if not waiting:
                waiting.extend(io.StringIO(next(later, "")))
            if not waiting:
                raise csv.Error("a quote opens there and is never closed")
            taken.append(waiting.popleft())
            return checked_line(self.name, line + len(taken) - 1, taken[-1])

        reader = split(iter(next_line, None), self.separator)
        while waiting:
            try:
                row = next(reader)
            except csv.Error as error:
                self.check_quotes(line, taken)
                raise ValueError(f"{self.name}, line {line:,}: {error}.") from error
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
        swallowed = sum(
            len(row) == self.fields
            and not any(is_name(tidy(row[i])) for i in numeric if i < len(row))
            for row in rows
        )
        if swallowed > 1:
            raise ValueError(
                f"{self.name}, line {line:,}: a quote opens there and runs to line "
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
            f"{self.name} has ragged rows: line {line:,} has {counted(len(row), 'field')}, "
            f"where the table has {width:,}. "
            f"{fix if len(row) > width else 'Leave an empty field for a missing value'}."
        )


def checked_line(name: str, number: int, line: str) -> str:
    if len(line) >= LONGEST_LINE:
        raise ValueError(f"{name}, line {number:,}: it is over the limit of 16 million characters.")
    if not line.isascii() and re.search("[\udc80-\udcff]", line):
        raise ValueError(f"{name}, line {number:,}: it is in another encoding. Try --encoding.")
    return line
