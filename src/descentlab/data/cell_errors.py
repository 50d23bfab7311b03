"""Why a column's cells cannot be trusted, in words that say where to look."""

from collections import defaultdict

import numpy as np

from descentlab.data.reading.notation import CellSample
from descentlab.data.reading.tokens import number_in
from descentlab.data.table import Table
from descentlab.support.options import option
from descentlab.support.words import counted

MAX_LOOKED_AT = 1000


def strays(table: Table, index: int, most: int = MAX_LOOKED_AT) -> list[tuple[int, str]]:
    """The line and text of the first cells that are no finite number, among numbers."""
    rows = np.flatnonzero(np.isinf(table.values(index)))[:most]
    return list(zip(table.lines[rows].tolist(), table.texts(index, rows), strict=True))


def cell_error(table: Table, index: int) -> str:
    column, name = table.columns[index], table.sheet.name
    if column.doubt:
        return (
            f"In the column '{column.name}', {column.doubt} could be a decimal or a number of "
            f"thousands. Name the decimal mark: {option('decimal', '.')} or "
            f"{option('decimal', ',')}"
        )
    if column.kind == "text" and not column.is_declared:
        # Its numbers can come after the rows that settled its kind.
        whole = CellSample.of_texts(column.categories())
        if len(whole.numbers) > 10 * len(whole.words) > 0:
            return (
                f"{name}, column '{column.name}': '{whole.words[0]}' is not a number"
                f". Pass {option('missing', [whole.words[0]])} to drop such rows."
            )
    if not column.strays:
        return ""
    found = strays(table, index)
    line, text = found[0]
    like = f" in {column.unit}" if column.unit else ""
    what = f"a finite number{like}" if column.date_order is None else "a date that can be read"
    others = f" (one of {column.strays:,} such cells)" if column.strays > 1 else ""
    opening = f"{name}, {table.named([line])}, column '{column.name}': '{text}' is not {what}"
    by_unit = defaultdict(list)
    for line, cell in found:
        if (number := number_in(cell)) and number.unit and number.unit != column.unit:
            by_unit[number.unit].append(line)
    if column.unit and by_unit:
        usual = table.lines[np.isfinite(table.values(index))]
        units = [f"{column.unit} on {counted(len(usual), 'row')}, from {table.named(usual[:1])}"]
        units += [f"{unit} on {table.named(lines)}" for unit, lines in list(by_unit.items())[:4]]
        return f"{opening}. The column mixes units: {'; '.join(units)}. Convert them to one."
    as_categories = f", or {option('categories', [column.name])} to read it as categories"
    fix = "" if column.is_declared else as_categories
    return f"{opening}{others}. Correct it, or pass {option('missing', [text])}{fix}."
