"""Counting a column of dates in days. It is done only for those that a model uses."""

import re

import numpy as np

from descentlab.data.reading.tokens import NOT_NUMBERS
from descentlab.data.table import Table
from descentlab.support.types import Floats


def count_in_days(table: Table, index: int, usual_order: str = "") -> None:
    """`usual_order` settles dates such as 01/02/2024, if no other date of the column does."""
    import pandas as pd

    from descentlab.data.reading.dates import DAY_FIRST, MONTH_FIRST, YEAR_FIRST, days

    column = table.columns[index]
    codes, texts = pd.factorize(np.array(table.texts(index, np.arange(table.n_rows)), object))
    is_missing = [text.lower() in NOT_NUMBERS or text in column.missing_marks for text in texts]
    readings = {
        order: np.where(is_missing, np.nan, days(list(texts), order))
        for order in sorted([DAY_FIRST, MONTH_FIRST], key=lambda order: order != usual_order)
    }
    order, other = sorted(readings, key=lambda order: np.isinf(readings[order]).sum())
    differ = ~np.isclose(readings[order], readings[other], 0, 0, equal_nan=True)
    values, doubt = readings[order][codes], ""
    known = values[np.isfinite(values)]
    years = np.unique(known // 365.25)
    if differ.any() and not usual_order and np.isfinite(readings[other][differ]).all():
        doubt = f"{texts[differ][0]} could have its day or its month first"
    elif len(years) > 1 and not any(re.search(r"\d{4}", text) for text in texts):
        by_year = np.where(is_missing, np.nan, days(list(texts), YEAR_FIRST))[codes]
        if _is_sorted(by_year[~np.isnan(by_year)]) and not _is_sorted(known):
            doubt = f"{texts[0]} could have its year first"
        elif np.diff(years).max() > 100 - np.ptp(years):
            doubt = "years of two digits could be in either of two centuries"
    if doubt:
        raise ValueError(f"In the column '{column.name}', {doubt}. Write the dates as 2024-01-31.")
    column.kind, column.is_declared = "number", True
    column.date_order = order if differ.any() else usual_order
    table.replace(index, values)
    if len(known):
        first, last = (np.datetime64(int(day // 1), "D") for day in (known.min(), known.max()))
        table.decisions.append(
            f"Read '{column.name}' as dates from {first} to {last}, in days since 1970-01-01."
        )


def _is_sorted(values: Floats) -> bool:
    return bool(
        np.isfinite(values).all() and ((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())
    )
