"""A table read once: every column typed, and every cell a float."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from descentlab.data.reading.cells import Cells, Sheet
from descentlab.data.reading.columns import Column
from descentlab.data.reading.footers import TOTAL
from descentlab.data.reading.kinds import decide
from descentlab.data.reading.notation import Sample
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
    #: How a model's own columns were written when it was fitted: (decimal mark, unit).
    notations: Mapping[str, tuple[str, str]] = field(default_factory=dict)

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
        if column.kind == "text" and not column.is_declared:
            # Its numbers can come after the rows that settled its kind.
            whole = Sample.of_texts(column.levels)
            if len(whole.numbers) > 10 * len(whole.words) > 0:
                return (
                    f"{self.sheet.name}, column '{column.name}': '{whole.words[0]}' is not a number"
                    f". Pass --missing '{whole.words[0]}' to drop such rows."
                )
        if not column.first_stray:
            return ""
        row, text = column.first_stray
        like = f" in {column.unit}" * bool(column.unit)
        others = f" (one of {column.strays:,} such cells)" * (column.strays > 1)
        fix = (
            ""
            if column.is_declared
            else f", or --category '{column.name}' to read it as categories"
        )
        return (
            f"{self.sheet.name}, {self.sheet.place(row)}, column '{column.name}': '{text}' is not "
            f"a finite number{like}{others}. Correct it, or pass --missing '{text}'{fix}."
        )


def read_table(sheet: Sheet, hints: Hints) -> Table:
    table = Table(sheet, _columns(sheet, hints))
    for name in (*hints.categories, *sheet.categorical):
        column = table.columns[table.index(name)]
        column.kind, column.is_declared = "text", True
    numbers = {table.index(name): hints.notations.get(name) for name in hints.numbers}
    sums: Floats = np.zeros(len(table.columns))
    last: Floats = sums
    with tracking("Reading", sheet.expected_rows) as advance:
        for cells in read_ahead(sheet.blocks()):
            table.notes += decide(
                table.columns, cells, table.n_rows, sheet.separator, hints.decimal, numbers
            )
            block = _read(table, cells)
            if not sheet.keeps_rows:
                _blank_totals(table, block)
            is_missing = np.isnan(block)
            for column, missing in zip(table.columns, is_missing.sum(axis=1), strict=True):
                column.missing += int(missing)
            with np.errstate(all="ignore"):
                sums, last = sums + block.sum(axis=1, where=~is_missing), block[:, -2:]
            table._store.append(block)
            table.n_rows += block.shape[1]
            table.n_filled_rows += block.shape[1] - int(is_missing.all(axis=0).sum())
            advance(block.shape[1])
    if not (table.n_rows if sheet.keeps_rows else table.n_filled_rows):
        raise ValueError(f"{sheet.name} has a header but no rows of data.")
    table.notes[:0] = sheet.notes
    if sheet.separator and not sheet.keeps_rows and _is_total(table, sums, last):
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


def _blank_totals(table: Table, block: Floats) -> None:
    """Empty the rows labelled as totals, unless they are so many as to be a category."""
    for column, codes in zip(table.columns[:3], block, strict=False):
        labels = [
            level for level in column.levels if "tot" in level.lower() and TOTAL.fullmatch(level)
        ]
        if column.is_declared or not labels:
            continue
        is_total = np.isin(codes, [column.levels[label] for label in labels])
        if 0 < is_total.sum() <= max(len(codes) / 4, 1):
            block[:, is_total] = np.nan
            note = f"Left out the rows labelled {listed(map(quoted, labels))}, which sum up others."
            table.notes += [note] * (note not in table.notes)


def _is_total(table: Table, sums: Floats, last: Floats) -> bool:
    before, last = last[:, 0], last[:, -1]
    is_summed = [column.kind == "number" for column in table.columns] & np.isfinite(last)
    is_summed &= last != 0
    if table.n_rows < FEWEST_FOR_A_TOTAL or is_summed.sum() < 2:
        return False
    if np.allclose(2 * before[is_summed], last[is_summed]):
        return False  # values that double are each the sum of those before
    return bool(np.allclose(sums[is_summed], 2 * last[is_summed], rtol=1e-6, atol=0))
