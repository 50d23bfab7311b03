"""A table read once: every column typed, and every cell a float."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from descentlab.data.reading.cells import Cells, Sheet
from descentlab.data.reading.columns import Column
from descentlab.data.reading.notation import SAMPLE, Sample, decimal_mark
from descentlab.data.reading.tokens import tidy
from descentlab.data.store import Store
from descentlab.support.checks import one_of, unknown
from descentlab.support.parallel import in_parallel, read_ahead
from descentlab.support.progress import tracking
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted

#: With fewer rows than this, the last can be the sum of the others by chance.
FEWEST_FOR_A_TOTAL = 6


@dataclass(frozen=True)
class Hints:
    """What the user says about a table, where it cannot speak for itself."""

    missing: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of("decimal mark", self.decimal, (".", ","))


@dataclass(eq=False)
class Table:
    sheet: Sheet
    columns: list[Column]
    #: Rows, and those of them that are not wholly empty.
    n_rows: int = 0
    n_filled_rows: int = 0
    notes: list[str] = field(default_factory=list)
    _store: Store = field(default_factory=Store)

    def index(self, name: object) -> int:
        """The column with this name; failing that, the only one with it in another letter case."""
        names, wanted = [column.name for column in self.columns], tidy(str(name))
        alike = [own for own in names if own.casefold() == wanted.casefold()]
        if wanted not in names and len(alike) != 1:
            raise unknown(f"column in {self.sheet.name}:", name, names)
        return names.index(wanted if wanted in names else alike[0])

    def blocks(self, indices: Sequence[int]) -> Iterator[Floats]:
        """The chosen columns, with shape (rows, columns), a block at a time. Not to be changed."""
        first = 0
        is_all = list(indices) == list(range(len(self.columns)))
        for stored in self._store:
            block = stored[slice(None) if is_all else list(indices), : self.n_rows - first]
            is_unread = np.array([self.columns[index].numbers_from > first for index in indices])
            first += stored.shape[1]
            yield (np.where(is_unread[:, None], np.nan, block) if is_unread.any() else block).T

    def fault(self, column: Column) -> str:
        """Why a column's numbers cannot be trusted, if they cannot."""
        if column.doubt:
            return (
                f"In the column '{column.name}', {column.doubt} could be a decimal or a number of "
                "thousands. Name the decimal mark: --decimal . or --decimal ,"
            )
        if not column.first_stray:
            return ""
        row, text = column.first_stray
        like = f" in {column.unit}" * bool(column.unit)
        others = f" (one of {column.strays:,} such cells)" * (column.strays > 1)
        return (
            f"{self.sheet.name}, {self.sheet.place(row)}, column '{column.name}': '{text}' is not "
            f"a finite number{like}{others}. Correct it; or pass --missing '{text}' to drop such "
            f"rows, or --category '{column.name}' to read the column as categories."
        )


def read_table(sheet: Sheet, hints: Hints) -> Table:
    table = Table(sheet, _columns(sheet, hints))
    for name in (*hints.categories, *sheet.categorical):
        column = table.columns[table.index(name)]
        column.kind, column.is_declared = "text", True
    numbers = {table.index(name) for name in hints.numbers}
    sums: Floats = np.zeros(len(table.columns))
    last: Floats = sums
    with tracking("Reading", sheet.expected_rows) as advance:
        for cells in read_ahead(sheet.blocks()):
            _decide(table, cells, hints, numbers)
            block = _read(table, cells)
            is_missing = np.isnan(block)
            for column, missing in zip(table.columns, is_missing.sum(axis=1), strict=True):
                column.missing += int(missing)
            with np.errstate(all="ignore"):
                sums, last = sums + block.sum(axis=1, where=~is_missing), block[:, -1]
            table._store.append(block)
            table.n_rows += block.shape[1]
            table.n_filled_rows += block.shape[1] - int(is_missing.all(axis=0).sum())
            advance(block.shape[1])
    if not table.n_filled_rows:
        raise ValueError(f"{sheet.name} has a header but no rows of data.")
    table.notes[:0] = sheet.notes
    if sheet.separator and _is_total(table, sums, last):
        table.n_rows, table.n_filled_rows = table.n_rows - 1, table.n_filled_rows - 1
        table.notes.append("Left out the last row, which is the sum of the others.")
    return table


def _columns(sheet: Sheet, hints: Hints) -> list[Column]:
    columns: dict[str, Column] = {}
    taken = set(sheet.headings)
    for position, heading in enumerate(sheet.headings, start=1):
        name = first_choice = heading or f"column{position}"
        copies = 1
        while name in columns or (name != heading and name in taken):
            copies += 1
            name = f"{first_choice} ({copies})"
        if heading and name != heading:
            sheet.notes.append(f"A second column is named '{heading}'; it is '{name}' here.")
        columns[name] = Column(name, bool(heading), tuple(map(tidy, hints.missing)))
    return list(columns.values())


def _read(table: Table, cells: list[Cells]) -> Floats:
    block = np.empty((len(cells), len(cells[0])))

    def read(indices: np.ndarray) -> None:
        for index in indices:
            block[index] = table.columns[index].read(cells[index], table.n_rows)

    in_parallel(read, np.array_split(np.arange(len(cells)), 1 if block.size < 1e5 else 4))
    return block


def _decide(table: Table, cells: list[Cells], hints: Hints, numbers: set[int]) -> None:
    """Settle the kind and notation of each column that has shown nothing so far."""
    samples = {}
    size = min(max(20_000 // len(cells), 20), SAMPLE)
    for index, column in enumerate(table.columns):
        if column.kind == "empty" and isinstance(cells[index], np.ndarray):
            column.kind = "number"
        elif column.kind == "empty":
            samples[index] = Sample.of(cells[index], column.missing_marks, size)
    kinds = {index: sample.kind for index, sample in samples.items()}
    proven = {samples[i].proven_mark for i, kind in kinds.items() if kind == "number"} - {""}
    commas, units = [], []
    for index, sample in samples.items():
        column = table.columns[index]
        column.kind = "number" if index in numbers else kinds[index]
        if column.kind != "number":
            continue
        column.numbers_from = column.missing = table.n_rows
        mark = hints.decimal or decimal_mark(sample, proven, table.sheet.separator)
        column.decimal, column.unit = mark or ".", sample.unit if sample.numbers else ""
        column.doubt = "" if mark else sample.doubtful[0]
        commas += [column.name] * (mark == "," and bool(sample.proven_mark or sample.doubtful))
        units += [f"'{column.name}' in {column.unit}"] * bool(column.unit)
        if mark and not (hints.decimal or sample.proven_mark) and sample.doubtful:
            example = sample.doubtful[0]
            if mark not in example or (table.sheet.separator == ";" and not proven):
                reading = "a decimal" if mark in example else "thousands"
                table.notes.append(
                    f"In '{column.name}', {example} is read as {reading}; --decimal changes that."
                )
    if commas:
        table.notes.append(f"Read decimal commas in {listed(map(quoted, commas))}.")
    if units:
        table.notes.append(f"Read as numbers: {listed(units)}.")


def _is_total(table: Table, sums: Floats, last: Floats) -> bool:
    is_summed = [column.kind == "number" for column in table.columns] & np.isfinite(last)
    is_summed &= last != 0
    if table.n_rows < FEWEST_FOR_A_TOTAL or is_summed.sum() < 2:
        return False
    return bool(np.allclose(sums[is_summed], 2 * last[is_summed], rtol=1e-6, atol=0))
