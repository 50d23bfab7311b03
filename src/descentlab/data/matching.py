"""Reading new rows for a model that exists: its columns by name, its categories by spelling."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from descentlab.data.cell_errors import cell_error
from descentlab.data.dataset import ColumnFormats, Dataset
from descentlab.data.encoding import Variable, codes_of, folded
from descentlab.data.loading import load_table
from descentlab.data.reading.cells import ReadOptions
from descentlab.data.selection import complete_rows
from descentlab.data.table import Table
from descentlab.support.types import Floats


def table_for(
    source: Any, variables: Sequence[Variable], formats: ColumnFormats, options: ReadOptions
) -> Table:
    """The table in `source`, with the model's columns read as the kinds that it knows them as."""
    numbers = [name for name, levels in variables if levels is None and name not in formats.dates]
    options = replace(
        options,
        missing=formats.missing + options.missing,
        categories=tuple(name for name, levels in variables if levels is not None),
        names=[name for name, _ in variables],
        numbers={name: formats.notations.get(name, ("", "")) for name in numbers},
        dates=formats.dates,
    )
    return load_table(source, options)


def dataset_for(
    source: Any,
    variables: Sequence[Variable],
    target: Variable,
    formats: ColumnFormats,
    options: ReadOptions,
) -> Dataset:
    """The complete rows of `source`, in the model's columns and with their own levels."""
    table = table_for(source, [*variables, target], formats, options)
    features = [table.index(name) for name, _ in variables]
    return complete_rows(table, features, table.index(target.name))


def respelled(levels: Iterable[str], known: Sequence[str]) -> list[str]:
    """Each of `levels` as the model spells it, if it knows it."""
    spelling, exact = {folded(level): level for level in known}, set(known)
    return [level if level in exact else spelling.get(folded(level), level) for level in levels]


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
        if error := cell_error(table, indices[position]):
            raise ValueError(error)
        if levels is not None:
            codes = codes_of(respelled(column.levels, levels), levels)
            unseen = [f"unseen category '{level}' in '{name}'" for level in column.levels]
            recodings[position] = codes, np.array(unseen, object)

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
