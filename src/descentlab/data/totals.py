"""Rows that sum up others: totals, subtotals, means and the like.

A row is one only if its numbers are that statistic of the others', at long odds against chance.
How it looks, its label included, can shorten the odds that are asked for, but never stands in for
the numbers.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from descentlab.data.cell_errors import strays
from descentlab.data.coincidence import LARGEST_MISS, odds_against_chance
from descentlab.data.table import Table
from descentlab.support.types import Floats, Integers

#: How a row looks: like the others; with a gap or a label that is rare; or plainly like a summary.
USUAL, ODD, SUMMARY = range(3)
#: For each of those, the odds at which a row leaves as a sum, and as another statistic.
SUM_ODDS, OTHER_ODDS = (1e3, 30, 1), (1e5, 1e3, 1)
#: A subtotal sums at most this many rows, and this many rows at the end may hold statistics.
LARGEST_GROUP, LAST_ROWS = 4096, 12
#: This many rows show how a column's values are spread and rounded.
SAMPLE_ROWS = 500
MOST_COLUMNS = 64

_TOTAL = re.compile(
    r"(?i)\b((sub|grand)?totals?e?|sum(me|ma)?|gesamt\w*|итого|всего)\b|[合总總小][计計]"
)
_STATISTIC = re.compile(
    r"(?i)^(average|mean|avg|median|(max|min)(imum)?|count|sd|st\w*\W* ?dev\w*|std)\W?$"
)
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "median": np.median,
    "largest": np.max,
    "smallest": np.min,
    "standard deviation": partial(np.std, ddof=1),
    "population standard deviation": np.std,
    "variance": partial(np.var, ddof=1),
    "count": len,
}


def leave_out_totals(table: Table) -> None:
    numeric = [index for index, column in enumerate(table.columns) if column.kind == "number"]
    if not numeric or table.n_filled_rows < 3:
        return
    search = _Search(table, numeric[-MOST_COLUMNS:])
    with np.errstate(all="ignore"):
        search.run()
    table.leave_out(search.found)
    if search.kept:
        place = table.named(table.lines[search.kept])
        table.decisions.append(f"Kept {place}, under a summary: the numbers sum up no other rows.")
    for index, column in enumerate(table.columns[:3]):
        for label, code in column.levels.items() if len(column.levels) < LARGEST_GROUP else ():
            if column.level_counts[code] == 1 and label.count(" ") < 2 and _TOTAL.search(label):
                place = table.named(table.lines[table.values(index) == code])
                table.decisions.append(f"Kept {place}, '{label}': it is not the sum of other rows.")


class _Search:
    def __init__(self, table: Table, numeric: list[int]) -> None:
        self._table, self._numeric = table, numeric
        #: What each row that sums up others holds.
        self.found: dict[int, str] = {}
        #: Rows among the summaries at the end that hold no statistic that is known.
        self.kept: list[int] = []
        # The words among a column's numbers, by line.
        self._words = cache(lambda i: {} if table.columns[i].is_mixed else dict(strays(table, i)))

    def run(self) -> None:
        rows = range(self._table.n_rows)
        first = self._filled(rows)[:1]
        if not len(first):
            return
        # Each group ends with its sum, perhaps under a grand total; or else begins with it.
        for order in (rows, rows[first[0] + 1 :], rows[::-1]):
            if not self.found:
                self._groups(order)
        self._statistics(self._filled(rows[::-1])[::-1])
        sums, _ = self._sums_without(first)
        self._take(first[0], "sum", sums, self._values(rows[first[0] + 1 :][:SAMPLE_ROWS]))

    def _groups(self, rows: range) -> None:
        """Groups that follow each other from the first of `rows`, each closed by its sum."""
        running = [np.zeros(len(self._numeric))]
        while (group := self._group(rows)) is not None:
            running.append(running[-1] + np.nansum(group, axis=0))
            rows = rows[len(group) + 1 :]
            # A total of the last few groups may follow.
            for row in self._filled(rows[:LAST_ROWS]):
                earlier = running[-2:-LAST_ROWS:-1] + running[:1]
                if not any(self._take(row, "sum", running[-1] - e, group, ODD) for e in earlier):
                    break

    def _group(self, rows: range, most: int = 64) -> Floats | None:
        """The values of the rows before the first that is their sum, if there is one."""
        values = self._values(rows[:most])
        before = np.nancumsum(values, axis=0) - np.nan_to_num(values)
        is_near = np.abs(values - before) < LARGEST_MISS * np.abs(values)
        is_worth_a_look = 4 * is_near.sum(axis=1) >= np.isfinite(values).sum(axis=1).clip(1)
        for at in np.flatnonzero(is_worth_a_look):
            if self._take(rows[at], "sum", before[at], values[:at], ODD if self.found else USUAL):
                return values[:at]
        # Most groups are short, so few rows are looked at first.
        return self._group(rows, LARGEST_GROUP) if most < min(len(rows), LARGEST_GROUP) else None

    def _statistics(self, last: Integers) -> None:
        """Statistics under the table. Each of the `last` rows is tried as the first of them."""
        for place, first in enumerate(last):
            sums, counts = self._sums_without(last[place:])
            sample = self._values(range(first)[-SAMPLE_ROWS:])
            statistics, is_labelled = {"sum": sums, "mean": sums / counts}, False
            for row in last[place:]:
                looks = SUMMARY if row - 1 in self.found else USUAL
                is_labelled |= self._looks(row, "") == SUMMARY
                if (is_labelled or looks == SUMMARY) and len(statistics) == 2:
                    statistics |= self._slow_statistics(first)
                any(self._take(row, *pair, sample, looks) for pair in statistics.items())
                if first not in self.found:
                    break
            else:
                self.kept = [row for row in last[place:] if row not in self.found]
                if is_labelled or not self.kept or self.found[first].startswith("the sum"):
                    return
                # Data follows, so whatever matched did so by chance.
                self.kept = []
                self.found = {row: what for row, what in self.found.items() if row not in last}

    def _take(
        self, row: int, name: str, expected: Floats, others: Floats, looks: int = USUAL
    ) -> bool:
        """Note the row if it holds this statistic of some rows, `others` among them."""
        [values] = self._values(range(row, row + 1))
        if not (np.abs(values - expected) <= 0.5 + LARGEST_MISS * np.abs(values)).any():
            return False
        others = others[np.isfinite(others).any(axis=1)][-SAMPLE_ROWS:]
        odds = odds_against_chance(values, expected, others, name == "sum")
        looks = max(looks, self._looks(row, name)) if odds else USUAL
        # The sum of one row is a duplicate, unless it is among subtotals.
        is_duplicate = len(others) < 2 and not (looks == SUMMARY or self.found)
        if is_duplicate or odds < (SUM_ODDS if name == "sum" else OTHER_ODDS)[looks]:
            return False
        self.found[int(row)] = f"the {name} of other rows"
        return True

    def _looks(self, row: int, statistic: str) -> int:
        table, looks = self._table, USUAL
        [cells] = next(table.blocks(range(len(table.columns)), row, row + 1))
        for index in np.flatnonzero(~np.isfinite(cells) | self._is_text):
            column, value = table.columns[index], cells[index]
            if np.isnan(value):
                gaps = column.missing - (table.n_rows - table.n_filled_rows)
                looks = ODD if gaps <= max(min(table.n_filled_rows / 4, 3), 1) else looks
                continue
            if np.isinf(value):
                label, is_lone = self._words(index).get(table.lines[row], ""), not column.is_mixed
            else:
                label = next(islice(column.levels, int(value), None))
                is_lone = column.level_counts[int(value)] == 1
            if _TOTAL.search(label) if statistic == "sum" else is_lone and _STATISTIC.search(label):
                return SUMMARY
            looks = ODD if is_lone and 2 * len(column.levels) <= table.n_filled_rows + 1 else looks
        return looks

    @cached_property
    def _is_text(self) -> np.ndarray:
        return np.array([column.kind == "text" for column in self._table.columns])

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

    def _sums_without(self, rows: Integers) -> tuple[Floats, Floats]:
        """Each column's sum and count, without these rows or those already found."""
        table, columns = self._table, [self._table.columns[index] for index in self._numeric]
        left = np.vstack(
            [next(table.blocks(self._numeric, r, r + 1)) for r in {*rows, *self.found}]
        )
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
