"""Tables and results for other programs: CSV that spreadsheets will not run, and strict JSON."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

# A signed number is no formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-][$€£]?[\d.,' ]*([eE][+-]?\d+)?%?\s*")


def inert(cell: Any) -> Any:
    """The cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, dict):
        return as_json(cell)
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    safe = table.copy(deep=False)
    for index, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(index, table.iloc[:, index].map(inert))
    names = [inert(str(name)) for name in table.columns] if header else False
    return safe.to_csv(index=False, header=names, lineterminator="\n")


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
