"""Counting a column of dates in days. It is done only for those that a model uses."""

import re

import numpy as np

from descentlab.data.reading.tokens import NOT_NUMBERS
from descentlab.data.table import Table
from descentlab.support.types import Floats


def count_in_days(table: Table, index: int, usual_order: str = "") -> None:
    """`usual_order` settles dates such as 01/02/2024, if no other date of the column does."""
    import pandas as pd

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


DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
#: As in POSIX, a year of two digits is in the 1900s from here.
PIVOT = 69
_NUMERIC = re.compile(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")


def days(texts: list[str], order: str) -> Floats:
    """Days since 1970-01-01, or a time's share of a day; infinity where a text is neither."""
    import pandas as pd

    def as_iso(match: re.Match[str]) -> str:
        day, mark, month, year = match.groups()
        if order == MONTH_FIRST and mark != ".":
            day, month = month, day
        elif order == YEAR_FIRST:
            day, year = year, day
        return f"{_whole_year(year)}-{month:0>2}-{day:0>2}"

    def spelled_out(text: str) -> str:
        text = re.sub(r"^(\d\d?)/(\d{4})$", r"\2-\1", _NUMERIC.sub(as_iso, text))
        text = re.sub(r"([A-Za-z])-(\d\d)$", lambda m: f"{m[1]} {_whole_year(m[2])}", text)
        return re.sub("[年月]", "-", text).replace("日", "").rstrip("-")

    cells = pd.Series(list(map(spelled_out, texts)), dtype=object)
    is_time = cells.str.fullmatch(r"(\d+ days? )?\d\d?:\d\d(:[\d.]+)?").astype(bool)
    # The general parser would take 2024-13-01 for the 13th of January, and 12:30 for today's.
    is_date = cells.str.match(
        r"\d{4}([-/.](0?[1-9]|1[012])\b|\d{4}$)|(?=.*\d).*[A-Za-z]{3}"
    ).astype(bool)
    dates = pd.to_datetime(cells[is_date & ~is_time], "coerce", utc=True, format="mixed")
    times = pd.to_timedelta(
        cells[is_time].str.replace(r"(?<!:)(\b\d+:\d\d)$", r"\1:00", regex=True)
    )
    spans = [dates - pd.Timestamp(0, tz="UTC", unit="s"), times]
    counts = pd.concat([span / pd.Timedelta(days=1) for span in spans]).reindex(cells.index)
    return np.nan_to_num(counts.to_numpy(float), nan=np.inf)


def _whole_year(year: str) -> str:
    return year if len(year) != 2 else f"19{year}" if int(year) >= PIVOT else f"20{year}"
