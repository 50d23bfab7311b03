"""Tables and results for other programs: CSV that spreadsheets will not run, and strict JSON."""

import io
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed number is no formula, nor is a lone dash.
_HARMLESS = r"^\s*[+-]\s?[$€£]?[\d.,' \x{a0}]*([eE][+-]?\d+|inf)?[ %$€£]*$"


def csv_lines(columns: Sequence[Any]) -> bytes:
    """Arrow columns as CSV, with an apostrophe before text that a spreadsheet would run."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    def inert(cells: Any) -> Any:
        if not pa.types.is_string(cells.type):
            return cells
        is_formula = pc.and_not(
            pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _HARMLESS)
        )
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)

    table = pa.table(list(map(inert, columns)), names=list(map(str, range(len(columns)))))
    # Arrow quotes either all text or none.
    for quoting in ("none", "needed"):
        with suppress(pa.ArrowInvalid):
            sink = io.BytesIO()
            csv.write_csv(
                table, sink, csv.WriteOptions(include_header=False, quoting_style=quoting)
            )
            break
    return sink.getvalue()


def csv_header(names: Sequence[str]) -> bytes:
    import pyarrow as pa

    return csv_lines([pa.array([name]) for name in names])


def as_csv(table: pd.DataFrame) -> bytes:
    import pyarrow as pa

    def arrow(column: pd.Series) -> Any:
        if pd.api.types.is_numeric_dtype(column):
            return pa.array(column)
        cells = [as_json(cell) if isinstance(cell, dict | bool) else cell for cell in column]
        cells = [
            cell if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell) for cell in cells
        ]
        return pa.array(cells, pa.string(), from_pandas=True)

    header = csv_header([str(name) for name in table.columns])
    return header + csv_lines([arrow(column) for _, column in table.items()])


def plain(value: Any) -> Any:
    """`value` in the types that JSON has, with None for numbers that are not finite."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), allow_nan=False, indent=indent, default=str)
