"""Streaming a text file's rows, once its encoding, separator and layout are known."""

import csv
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from descentlab.data.reading.cells import Cells, as_columns
from descentlab.data.reading.footers import TAIL_ROWS, count_trailing
from descentlab.data.reading.layout import Row, filled
from descentlab.data.reading.separators import NOTHING, split
from descentlab.data.reading.tokens import is_word, tidy
from descentlab.support.words import counted

BLOCK_BYTES = 2**22
BLOCK_CELLS = 2**19
#: A last line of our own, which ends up inside a cell if a quote is never closed.
_END = "\0end"


@dataclass(frozen=True)
class Records:
    path: Path
    encoding: str
    separator: str
    #: How many records come before the data, and how many lines they take.
    skipped: int
    skipped_lines: int
    width: int
    #: The fields in a row, trailing empty ones included; 0 if Arrow is not to be used.
    fields_for_arrow: int
    header: list[str]
    keeps_rows: bool
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        lines = (line for line, record in self._records() if self._is_row(record))
        return f"line {next(islice(lines, row, None)):,}"

    def blocks(self) -> Iterator[list[Cells]]:
        """Arrow reads as far as the rows are regular; the slower `csv` module takes the rest."""
        done = (yield from self._by_arrow()) if self.fields_for_arrow else 0
        if done is not None:
            yield from self._by_csv(done)

    def _by_arrow(self) -> Generator[list[Cells], None, int | None]:
        """Returns None if it read everything, or else how many rows it did."""
        import pyarrow.compute as pc
        from pyarrow import csv as arrow_csv

        names = list(map(str, range(self.fields_for_arrow)))
        done = 0
        waiting: list[Cells] = []
        try:
            with pa.OSFile(str(self.path)) as file:
                batches = arrow_csv.open_csv(
                    file,
                    arrow_csv.ReadOptions(
                        block_size=max(BLOCK_BYTES, 2000 * len(names)),
                        skip_rows=self.skipped_lines,
                        column_names=names,
                        encoding="utf8" if self.encoding == "utf_8_sig" else self.encoding,
                    ),
                    arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
                for batch in filter(len, batches):
                    if any(
                        pc.any(pc.not_equal(c, "")).as_py() for c in batch.columns[self.width :]
                    ):
                        return done
                    if waiting:
                        yield waiting
                        done += len(waiting[0])
                    waiting = batch.columns[: self.width]
        except (pa.ArrowInvalid, UnicodeError):
            return done
        rows = max(min(TAIL_ROWS, 10 * TAIL_ROWS // self.width), 5)
        tail = list(zip(*(cells[-rows:].to_pylist() for cells in waiting), strict=True))
        if not tail or "\n" in tail[-1][-1]:
            return done  # perhaps a quote that was never closed
        if count := len(waiting[0]) - self._count_trailing(tail):
            yield [cells[:count] for cells in waiting]
        return None

    def _by_csv(self, done: int) -> Iterator[list[Cells]]:
        records = self._records()
        for _ in islice(filter(lambda record: self._is_row(record[1]), records), done):
            pass
        length = BLOCK_CELLS // self.width + TAIL_ROWS
        waiting = list(islice(records, length))
        while waiting:
            following = list(islice(records, length))
            if len(following) < length:
                waiting, following = waiting + following, []
                trailing = self._count_trailing([row for _, row in waiting[-TAIL_ROWS:]])
                del waiting[len(waiting) - trailing :]
            if rows := [self._fitted(line, row) for line, row in waiting if self._is_row(row)]:
                yield as_columns(rows)
            waiting = following

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record after the header, with the line that it starts on."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            reader = split(chain(file, [_END]), self.separator)
            line = 1
            try:
                for index, row in enumerate(reader):
                    if row == [_END]:
                        return
                    if row and row[-1].endswith(_END):
                        raise csv.Error("a quote opens there and is never closed")
                    if index >= self.skipped:
                        yield line, row
                    line = reader.line_num + 1
            except (csv.Error, UnicodeError) as error:
                raise ValueError(f"{self.path.name}, line {line:,}: {error}.") from error

    def _is_row(self, row: Row) -> bool:
        """With one column, an empty line is a missing value; with more, it is nothing."""
        if row and not self.fields_for_arrow:
            is_comment = row[0].startswith("# ") and all(map(is_word, map(tidy, filled(row))))
            # Files that were joined end to end repeat their header.
            if is_comment or [cell.lstrip("\ufeff") for cell in row] == self.header:
                return False
        if (
            len(row) == self.width
            or len(row) == self.fields_for_arrow > 0
            or self.separator == NOTHING
        ):
            return True
        return bool("".join(row).strip(" \t\x1a\0")) and not row[0].startswith("#")

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        if len(row) == self.width:
            return row
        if not row or (len(row) > self.width and not filled(row[self.width :])):
            return (row or [""])[: self.width]
        fix = "Put quotes around a value that holds the separator"
        raise ValueError(
            f"{self.path.name} has ragged rows: line {line:,} has {counted(len(row), 'field')}, "
            f"where the table has {self.width:,}. "
            f"{fix if len(row) > self.width else 'Leave an empty field for a missing value'}."
        )

    def _count_trailing(self, rows: Sequence[Row]) -> int:
        count, notes = count_trailing(rows, self.width, self.keeps_rows)
        self.notes.extend(note for note in notes if note not in self.notes)
        return count
