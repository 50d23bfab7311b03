"""Rows that sum up others: totals, subtotals, means and the like.

A row is one only if its numbers are that statistic of the others', at long odds against chance.
How it looks, its label included, can shorten the odds that are asked for, but never stands in for
the numbers.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from descentlab.data.coincidence import LARGEST_MISS, odds_against_chance
from descentlab.data.reading.tokens import TOTAL
from descentlab.data.table import Table
from descentlab.support.types import Floats, Integers, Mask

#: How a row looks: like the others; with a gap or a label that is rare; or plainly like a summary.
USUAL, ODD, SUMMARY = range(3)
#: For each of those, the odds at which a row leaves as a sum, and as another statistic.
SUM_ODDS, OTHER_ODDS = (1e3, 30, 1), (1e5, 1e3, 1)
#: A labelled total that towers over its parts may miss their sum by this share: some are withheld.
ROUGH_MISS = 0.1
#: A subtotal sums at most this many rows, and this many rows at the end may hold statistics.
LARGEST_GROUP, LAST_ROWS = 4096, 12
#: This many rows show how a column's values are spread and rounded.
SAMPLE_ROWS = 500
MAX_COLUMNS = 64

_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "median": np.median,
    "largest": np.max,
    "smallest": np.min,
    "lower quartile": partial(np.quantile, q=0.25),
    "upper quartile": partial(np.quantile, q=0.75),
    "standard deviation": partial(np.std, ddof=1),
    "population standard deviation": np.std,
    "variance": partial(np.var, ddof=1),
    "count": len,
}


def leave_out_totals(table: Table) -> None:
    numeric = [index for index, column in enumerate(table.columns) if column.kind == "number"]
    if not numeric or table.n_filled_rows < 3:
        return
    search = _Search(table, numeric[-MAX_COLUMNS:])
    with np.errstate(all="ignore"):
        search.run()
    table.leave_out({row: f"the {name} of other rows" for row, name in search.found.items()})
    kept = defaultdict(list, {"under a summary": search.kept})
    for row, label in table.labels.items():
        if row not in search.found and row not in search.kept:
            kept[f"labelled '{label}'"].append(row)
    # A label that a fifth of the rows have is a category, as 'average' among grades.
    doubtful = [(why, rows) for why, rows in kept.items() if 0 < len(rows) <= table.n_rows / 5 + 1]
    for why, rows in doubtful[:LAST_ROWS]:
        place = table.named(table.lines[rows])
        table.decisions.append(f"Kept {place}, {why}: the numbers sum up no other rows.")


class _Search:
    def __init__(self, table: Table, numeric: list[int]) -> None:
        self._table, self._numeric = table, numeric
        self._is_text = np.array([column.kind == "text" for column in table.columns])
        self._is_labelled = np.zeros(table.n_rows, bool)
        self._is_labelled[list(table.labels)] = True
        #: The columns that the first subtotal sums. Later ones must sum the same.
        self._summed: Mask | None = None
        #: The statistic that each row holds, if it sums up others.
        self.found: dict[int, str] = {}
        #: Rows among the summaries at the end that hold no statistic that is known.
        self.kept: list[int] = []

    def run(self) -> None:
        rows = range(self._table.n_rows)
        first, last = self._filled(rows)[:1].tolist(), self._filled(rows[::-1])[:1].tolist()
        if first == last:
            return
        below = rows[first[0] + 1 :]
        sample = self._values(below[:-1][:SAMPLE_ROWS])
        sums, _ = self._sums_without(first + last)
        if self._holds(first[0], "sum", sums, sample) and self._holds(last[0], "sum", sums, sample):
            self.found |= dict.fromkeys(first + last, "sum")
        # Each group ends with its sum, perhaps under a grand total; or else begins with it.
        for order in (rows, below, rows[::-1]):
            if self._summed is None:
                self._groups(order)
        self._statistics(self._filled(rows[::-1])[::-1])
        sums, counts = self._sums_without(first)
        self._take(
            first[0], {"sum": sums, "mean": sums / counts}, self._values(below[:SAMPLE_ROWS])
        )

    def _groups(self, rows: range) -> None:
        """Groups that follow each other from the first of `rows`, each closed by its sum."""
        running, length = [np.zeros(len(self._numeric))], 64
        while rows:
            values = self._values(rows[:length])
            if (end := self._end_of_group(rows[:length], values)) is not None:
                running.append(running[-1] + np.nansum(values[:end], axis=0))
                rows, length = rows[end + 1 :], 64
                # A total of the last few groups may follow.
                for row in self._filled(rows[:LAST_ROWS]):
                    sums = running[-1] - np.array(running[-2:-LAST_ROWS:-1] + running[:1])
                    sums = sums[_is_near(self._values(range(row, row + 1)), sums).any(axis=1)]
                    if not any(self._take(row, {"sum": own}, values[:end]) for own in sums):
                        break
            elif length < min(len(rows), LARGEST_GROUP):
                length = LARGEST_GROUP  # most groups are short, so few rows are looked at first
            else:
                # A labelled row that is no sum may still end a group.
                labelled = np.flatnonzero(self._labelled(rows[:length]))
                rows = rows[labelled[-1] + 1 :] if len(labelled) else rows[:0]

    def _end_of_group(self, rows: range, values: Floats) -> int | None:
        """The first row that sums up those before it, or those since the last labelled one."""
        is_labelled = self._labelled(rows)
        is_filled = np.isfinite(values)
        places = np.arange(len(rows))
        sums, counts = (np.cumsum(x, axis=0) - x for x in (np.nan_to_num(values), 1 * is_filled))
        since = np.maximum.accumulate(np.append(0, (places + 1) * is_labelled))[:-1]
        recent = sums - sums[since]
        means = recent / (counts - counts[since])
        is_sum = _is_near(values, sums) | _is_near(values, recent)
        could_be = 4 * is_sum.sum(axis=1) >= is_filled.sum(axis=1).clip(1)
        if self._summed is not None:
            could_be &= (is_sum | ~is_filled | (values == 0))[:, self._summed].all(axis=1)
        is_close = np.abs(values - recent) < ROUGH_MISS * np.abs(values)
        could_be |= is_labelled & (is_close | _is_near(values, means) | ~is_filled).all(axis=1)
        looks = USUAL if self._summed is None else ODD
        for at in np.flatnonzero(could_be):
            statistics = {"sum": recent[at]} | ({"mean": means[at]} if is_labelled[at] else {})
            if self._take(rows[at], {"sum": sums[at]}, values[:at], looks) or self._take(
                rows[at], statistics, values[since[at] : at], looks
            ):
                self._summed = (
                    is_sum[at] if self._summed is None and is_sum[at].any() else self._summed
                )
                return int(at)
        return None

    def _statistics(self, last: Integers) -> None:
        """Statistics under the table. Each of the `last` rows is tried as the first of them."""
        for place, first in enumerate(last):
            sums, counts = self._sums_without(last[place:].tolist())
            sample = self._values(range(first)[-SAMPLE_ROWS:])
            statistics = {"sum": sums, "mean": sums / counts}
            for row in last[place:]:
                looks = SUMMARY if row - 1 in self.found else USUAL
                is_marked = max(looks, self._looks(row, "mean") if self._is_labelled[row] else 0)
                if is_marked == SUMMARY and len(statistics) == 2:
                    statistics |= self._slow_statistics(first)
                self._take(row, statistics, sample, looks)
                if first not in self.found:
                    break
            else:
                self.kept = [row for row in last[place:] if row not in self.found]
                if self._is_labelled[first] or not self.kept or self.found[first] == "sum":
                    return
                # Data follows, so whatever matched did so by chance.
                self.kept = []
                self.found = {row: name for row, name in self.found.items() if row not in last}

    def _take(
        self, row: int, statistics: dict[str, Floats], others: Floats, looks: int = USUAL
    ) -> bool:
        """Note the row if it holds one of these statistics of some rows, `others` among them."""
        for name, expected in statistics.items():
            if self._holds(row, name, expected, others, looks):
                self.found[int(row)] = name
                return True
        return False

    def _holds(
        self, row: int, name: str, expected: Floats, others: Floats, looks: int = USUAL
    ) -> bool:
        [values] = self._values(range(row, row + 1))
        misses, is_filled = np.abs(values - expected), np.isfinite(values)
        others = others[np.isfinite(others).any(axis=1)][-SAMPLE_ROWS:]
        if not (len(others) and (misses <= 0.5 + ROUGH_MISS * np.abs(values)).any()):
            return False
        own_looks = self._looks(row, name)
        if name == "sum" and own_looks == SUMMARY:
            towers = np.abs(values) > 1.5 * np.fmax.reduce(np.abs(others))
            if (towers & (misses < ROUGH_MISS * np.abs(values)))[is_filled].all():
                return True
        # The sum of one row is a duplicate, unless it is among subtotals.
        if len(others) < 2 and not (name == "sum" and max(looks, own_looks - ODD) > USUAL):
            return False
        needed = (SUM_ODDS if name == "sum" else OTHER_ODDS)[max(looks, own_looks)]
        return odds_against_chance(values, expected, others, name == "sum") >= needed

    def _looks(self, row: int, statistic: str) -> int:
        table, is_category = self._table, False
        [cells] = next(table.blocks(range(len(table.columns)), row, row + 1))
        is_odd = []
        for index in np.flatnonzero(~np.isfinite(cells) | self._is_text):
            column, value = table.columns[index], cells[index]
            if np.isnan(value):
                gaps = column.missing - (table.n_rows - table.n_filled_rows)
                is_odd.append(gaps <= max(min(table.n_filled_rows / 4, 3), 1))
            elif np.isinf(value):
                is_odd.append(not column.is_mixed)
            else:
                count = column.level_counts[int(value)]
                is_odd.append(count == 1 and 2 * len(column.levels) <= table.n_filled_rows + 1)
                is_usual = (
                    len(column.levels) < LARGEST_GROUP and count > table.n_filled_rows / 4 + 1
                )
                is_category |= index == 0 and is_usual
        if row in table.labels:
            is_total = bool(re.search(TOTAL, table.labels[row]))
            if is_total if statistic == "sum" else not (is_total or is_category):
                return SUMMARY
        return ODD if any(is_odd) else USUAL

    def _labelled(self, rows: range) -> Mask:
        return self._is_labelled[np.arange(rows.start, rows.stop, rows.step)]

    def _values(self, rows: range) -> Floats:
        """The rows' finite numbers, and NaN throughout any that is already found."""
        if not rows:
            return np.zeros((0, len(self._numeric)))
        low, high = sorted([rows[0], rows[-1]])
        values = np.concatenate(list(self._table.blocks(self._numeric, low, high + 1)))[
            :: rows.step
        ]
        if self.found:
            values[[row in self.found for row in rows]] = np.nan
        return np.where(np.isfinite(values), values, np.nan)

    def _filled(self, rows: range) -> Integers:
        """The first few of `rows` that have a number."""
        filled: list[int] = []
        while rows and len(filled) < LAST_ROWS:
            some, rows = rows[:SAMPLE_ROWS], rows[SAMPLE_ROWS:]
            filled += np.array(some)[np.isfinite(self._values(some)).any(axis=1)].tolist()
        return np.array(filled[:LAST_ROWS], int)

    def _sums_without(self, rows: list[int]) -> tuple[Floats, Integers]:
        """Each column's sum and count, without these rows or those already found."""
        table, columns = self._table, [self._table.columns[index] for index in self._numeric]
        left = table.rows(np.array(sorted({*rows, *self.found})))[:, self._numeric]
        sums = [column.total for column in columns] - left.sum(axis=0, where=np.isfinite(left))
        counts = [table.n_rows - column.missing - column.strays for column in columns]
        return sums, counts - np.isfinite(left).sum(axis=0)

    def _slow_statistics(self, end: int) -> dict[str, Floats]:
        """Those of the rows before `end` that take another pass."""
        statistics = np.full((len(_STATISTICS), len(self._numeric)), np.nan)
        for place, index in enumerate(self._numeric):
            values = np.delete(self._table.values(index)[:end], [r for r in self.found if r < end])
            if len(values := values[np.isfinite(values)]) > 1:
                statistics[:, place] = [statistic(values) for statistic in _STATISTICS.values()]
        return dict(zip(_STATISTICS, statistics, strict=True))


def _is_near(values: Floats, expected: Floats) -> Mask:
    return np.abs(values - expected) < LARGEST_MISS * np.abs(values)
