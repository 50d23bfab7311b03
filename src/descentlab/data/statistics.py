"""Summary statistics of a table's columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from descentlab.data.table import Table
from descentlab.support.types import Floats, Integers

#: Tukey's fences: an outlier is this many interquartile ranges beyond a quartile.
FENCE = 1.5
#: Columns are held whole, for exact quartiles, but only this many numbers at a time.
MAX_AT_ONCE = 2**24
BINS = 24


def whole_columns(table: Table, indices: list[int]) -> Iterator[Floats]:
    group = max(MAX_AT_ONCE // table.n_rows, 1)
    for first in range(0, len(indices), group):
        yield from np.concatenate(
            [block.T for block in table.blocks(indices[first : first + group])], axis=1
        )


def column_types(table: Table) -> list[dict[str, Any]]:
    rows, empty_rows = [], table.n_rows - table.n_filled_rows
    for column in table.columns:
        if column.kind == "empty" and not column.is_named:
            continue
        counts = column.categories()
        common = ", ".join(f"{level[:24]} ({count:,})" for level, count in counts.most_common(3))
        more = f", and {len(counts) - 3:,} more" if len(counts) > 3 else ""
        rows.append(
            {
                "column": column.name,
                "type": column.kind,
                "missing": column.missing - empty_rows,
                "commonest": common + more if column.kind == "text" else "",
            }
        )
    return rows


def statistics(table: Table, target: int | None) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A row of statistics for each column of numbers, and its histogram."""
    indices = [index for index, column in enumerate(table.columns) if column.kind == "number"]
    y = None if target is None else next(whole_columns(table, [target]))
    rows, drawn = [], {}
    for index, cells in zip(indices, whole_columns(table, indices), strict=True):
        values, name = cells[np.isfinite(cells)], table.columns[index].name
        if not len(values):
            continue
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        reach = FENCE * (third - first)
        with np.errstate(all="ignore"):
            rows.append(
                {
                    "column": name,
                    "mean": values.mean(),
                    "std": (values - median).std(ddof=1) if len(values) > 1 else np.nan,
                    "min": low,
                    "25%": first,
                    "median": median,
                    "75%": third,
                    "max": high,
                    "outliers": int(((values < first - reach) | (values > third + reach)).sum()),
                    "correlation": np.nan if y is None else _correlation(cells, y),
                }
            )
        drawn[name] = _histogram(values, low, high)
    return rows, drawn


def _histogram(values: Floats, low: float, high: float) -> tuple[Integers, Floats]:
    """Whole numbers get bins of whole widths, or some bars would span more values than others."""
    if high - low < 1e6 and abs(high) < 1e12 and (values == values.round()).all():
        width = -(-(high - low + 1) // BINS)
        bins = int(-(-(high - low + 1) // width))
        return np.histogram(values, bins, (low - 0.5, low - 0.5 + bins * width))
    margin = max(1e-9 * max(abs(low), abs(high)), 0.5 * (low == high))
    return np.histogram(values, BINS, (low - margin, high + margin))


def _correlation(x: Floats, y: Floats) -> float:
    both = np.isfinite(x) & np.isfinite(y)
    if both.sum() < 2 or not (np.ptp(x[both]) and np.ptp(y[both])):
        return np.nan
    return float(
        np.corrcoef(x[both] / np.abs(x[both]).max(), y[both] / np.abs(y[both]).max())[0, 1]
    )
