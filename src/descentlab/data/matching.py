"""Reading new rows for a model that exists: its columns by name, its categories by spelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from descentlab.data.dataset import Dataset, Habits
from descentlab.data.encoding import Variable
from descentlab.data.reading.cells import Wanted
from descentlab.data.reading.columns import folded
from descentlab.data.reading.sources import open_sheet
from descentlab.data.selection import complete_rows
from descentlab.data.table import Hints, Table, read_table
from descentlab.support.types import Floats


def table_for(
    source: Any,
    variables: Sequence[Variable],
    habits: Habits,
    keeps_rows: bool,
    missing: tuple[str, ...] = (),
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The table in `source`, with the model's columns read as the kinds that it knows them as."""
    hints = Hints(
        habits.missing + missing,
        categories=tuple(name for name, levels in variables if levels is not None),
        numbers=tuple(name for name, levels in variables if levels is None),
        decimal=decimal,
        notations=habits.notations,
    )
    wanted = Wanted(sheet, [name for name, _ in variables], keeps_rows)
    return read_table(open_sheet(source, wanted), hints)


def dataset_for(
    source: Any, variables: Sequence[Variable], target: Variable, habits: Habits, **reading: Any
) -> Dataset:
    """The complete rows of `source`, in the model's columns and with their own levels."""
    table = table_for(source, [*variables, target], habits, keeps_rows=False, **reading)
    features = [table.index(name) for name, _ in variables]
    return complete_rows(table, features, table.index(target.name))


@dataclass(frozen=True, eq=False)
class Matched:
    """A block of rows in the model's terms. A value that the model cannot use is NaN."""

    values: Floats
    #: Why each row cannot be predicted; empty for one that can.
    reasons: np.ndarray


def matched(table: Table, variables: Sequence[Variable]) -> Iterator[Matched]:
    indices = [table.index(name) for name, _ in variables]
    columns = [table.columns[index] for index in indices]
    recodings = {}
    for position, (column, (name, levels)) in enumerate(zip(columns, variables, strict=True)):
        if fault := table.fault(column):
            raise ValueError(fault)
        if levels is not None:
            index_of = {folded(level): index for index, level in enumerate(levels)}
            codes = [index_of.get(folded(level), np.nan) for level in column.levels]
            unseen = [f"unseen category '{level}' in '{name}'" for level in column.levels]
            recodings[position] = np.array(codes, float), np.array(unseen, object)

    for values in map(np.array, table.blocks(indices)):
        reasons = np.full(len(values), "", object)
        for position, (name, _) in reversed(list(enumerate(variables))):
            cells = values[:, position]
            is_missing = np.isnan(cells)
            reasons[is_missing] = f"missing value in '{name}'"
            if position in recodings:
                new_codes, why = recodings[position]
                rows = np.flatnonzero(~is_missing)
                old = cells[rows].astype(int)
                cells[rows] = new_codes[old]
                is_unseen = np.isnan(cells[rows])
                reasons[rows[is_unseen]] = why[old[is_unseen]]
        yield Matched(values, reasons)
