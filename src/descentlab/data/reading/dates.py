"""Dates as numbers of days."""

import re

import numpy as np
import pandas as pd

from descentlab.support.types import Floats

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
#: As in POSIX, a year of two digits is in the 1900s from here.
PIVOT = 69
_NUMERIC = re.compile(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")


def days(texts: list[str], order: str) -> Floats:
    """Days since 1970-01-01, or a time's share of a day; infinity where a text is neither."""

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
