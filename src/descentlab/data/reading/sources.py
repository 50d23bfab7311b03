"""Opening whatever holds a table: a text file, a workbook or a DataFrame."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from descentlab.data.reading import layout as layouts
from descentlab.data.reading.cells import Cells, Sheet, Wanted, as_columns
from descentlab.data.reading.delimited import read_text
from descentlab.data.reading.footers import TAIL_ROWS, count_trailing
from descentlab.data.reading.tokens import number_in, spelled, tidy
from descentlab.support.checks import one_of
from descentlab.support.words import listed, quoted

#: How xlsx and ods files begin, and xls files.
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_sheet(source: Any, wanted: Wanted) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return replace(from_frame(source), keeps_rows=wanted.keeps_rows)
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise ValueError(
            f"Expected a path or a DataFrame, not {type(source).__name__}. For arrays, use "
            "dl.regression(X, y)."
        )
    path = Path(source).expanduser()
    if not path.exists():
        neighbours = [entry.name for entry in path.parent.glob("*")]
        hint = "".join(
            f" Did you mean '{n}'?" for n in get_close_matches(path.name, neighbours, 1, 0.8)
        )
        raise FileNotFoundError(f"There is no file '{source}'.{hint}")
    if not path.is_file():
        raise ValueError(f"'{source}' is a folder or a pipe, not a file. Name a saved table.")
    with path.open("rb") as file:
        is_workbook = file.read(4) in WORKBOOK_SIGNATURES
    if is_workbook:
        return _from_workbook(path, wanted)
    if wanted.sheet is not None:
        raise ValueError(f"{path.name} is a text file, so it has no sheets to choose from.")
    return read_text(path, wanted)


def from_frame(frame: pd.DataFrame, name: str = "the DataFrame") -> Sheet:
    def cells(column: pd.Series) -> Cells:
        kind = column.dtype
        if pd.api.types.is_any_real_numeric_dtype(kind):
            return column.to_numpy(float, na_value=np.nan)
        codes, values = pd.factorize(
            column.map(spelled, na_action="ignore") if kind == "object" else column
        )
        return pa.array([*map(spelled, values), ""], pa.string()).take(codes % (len(values) + 1))

    def blocks() -> Iterator[list[Cells]]:
        if len(frame):
            yield [cells(column) for _, column in frame.items()]

    headings = [tidy(str(heading)) for heading in frame.columns]
    declared = zip(headings, frame.dtypes, strict=True)
    return Sheet(
        name,
        headings,
        blocks,
        lambda row: f"the row with index {frame.index[row]}",
        categorical=frozenset(h for h, kind in declared if isinstance(kind, pd.CategoricalDtype)),
    )


def _from_workbook(path: Path, wanted: Wanted) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
        if wanted.sheet is not None:
            names = [one_of("sheet", wanted.sheet, book.sheet_names)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    except CalamineError as error:
        raise ValueError(
            f"{path.name} is binary, but no workbook that can be read ({error}). Save it again as "
            "xlsx or CSV, without a password."
        ) from error
    tables = {name: [list(map(spelled, row)) for row in rows] for name, rows in sheets.items()}
    tables = {name: rows for name, rows in tables.items() if any(map(layouts.filled, rows))}
    if not tables:
        raise ValueError(f"{path.name} is empty.")
    # The first sheet with a few rows of numbers, rather than a cover or a page of notes.
    chosen = max(tables, key=lambda name: min(_rows_of_numbers(tables[name]), 3))
    rows = tables[chosen]
    head = rows[: layouts.HEAD_ROWS]
    layout = layouts.find_layout(head, wanted.names)
    width = sum(any(column) for column in zip(*head, strict=True))
    trailing, notes = count_trailing(rows[layout.first :][-TAIL_ROWS:], width, wanted.keeps_rows)
    notes = layout.notes(head) + notes
    if len(tables) > 1:
        others = listed(quoted(name) for name in tables if name != chosen)
        notes.insert(0, f"Read the sheet '{chosen}', not {others}; --sheet chooses another.")
    body = rows[layout.first : len(rows) - trailing]
    return Sheet(
        path.name,
        layout.headings(head, len(rows[0])),
        lambda: iter([as_columns(body)] if body else []),
        lambda row: f"sheet '{chosen}', row {layout.first + row + 1:,}",
        has_header=layout.header is not None,
        separator="cell",
        keeps_rows=wanted.keeps_rows,
        notes=notes,
    )


def _rows_of_numbers(rows: list[list[str]]) -> int:
    head = rows[: layouts.HEAD_ROWS]
    return sum(any(map(number_in, row)) and len(layouts.filled(row)) > 1 for row in head)
