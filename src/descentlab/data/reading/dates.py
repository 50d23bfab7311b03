"""Dates as numbers of days."""

import re

import numpy as np
import pandas as pd

from descentlab.support.types import Floats

DAY_FIRST, MONTH_FIRST = "day first", "month first"
_NUMERIC = re.compile(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")


def days(texts: list[str], order: str) -> Floats:
    """Days since 1970-01-01, or a time's share of a day; infinity where a text is neither."""

    def as_iso(match: re.Match[str]) -> str:
        day, mark, month, year = match.groups()
        if order == MONTH_FIRST and mark != ".":
            day, month = month, day
        century = "" if len(year) == 4 else "19" if year > "68" else "20"
        return f"{century}{year}-{month:0>2}-{day:0>2}"

    cells = pd.Series([_NUMERIC.sub(as_iso, text) for text in texts], dtype=object)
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
