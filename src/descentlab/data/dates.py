"""Counting a column of dates in days. It is done only for those that a model uses."""

import numpy as np

from descentlab.data.reading.tokens import NOT_NUMBERS
from descentlab.data.table import Table


def count_in_days(table: Table, index: int, usual_order: str = "") -> None:
    """`usual_order` settles dates such as 01/02/2024, if no other date of the column does."""
    import pandas as pd

    from descentlab.data.reading.dates import DAY_FIRST, MONTH_FIRST, days

    column = table.columns[index]
    codes, texts = pd.factorize(np.array(table.texts(index, np.arange(table.n_rows)), object))
    is_missing = [text.lower() in NOT_NUMBERS or text in column.missing_marks for text in texts]
    readings = {
        order: np.where(is_missing, np.nan, days(list(texts), order))
        for order in sorted([DAY_FIRST, MONTH_FIRST], key=lambda order: order != usual_order)
    }
    order, other = sorted(readings, key=lambda order: np.isinf(readings[order]).sum())
    differ = ~np.isclose(readings[order], readings[other], 0, 0, equal_nan=True)
    if differ.any() and not usual_order and np.isfinite(readings[other][differ]).all():
        raise ValueError(
            f"In the column '{column.name}', {texts[differ][0]} could have its day or its month "
            "first, and no other date shows which. Write the dates as 2024-01-31."
        )
    column.kind, column.is_declared = "number", True
    column.date_order = order if differ.any() else usual_order
    table.replace(index, readings[order][codes])
    how = f", {column.date_order}," if differ.any() else ""
    table.decisions.append(f"Read '{column.name}' as dates{how} and counted days from 1970-01-01.")
