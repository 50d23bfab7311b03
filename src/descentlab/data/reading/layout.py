"""Where a table starts among its rows: under titles, details, a header and units."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from descentlab.data.reading.tokens import CURRENCY, UNIT, is_date, is_word, number_in, tidy
from descentlab.support.options import option

Row = Sequence[str]

#: How many rows are looked at to find the header, and how many columns of each.
HEAD_ROWS = 120
HEAD_COLUMNS = 60
LONGEST_PREAMBLE = 60

_UNITS = re.compile(
    rf"[(\[].*[)\]]|:?[-=]+:?|{UNIT}|{CURRENCY}|\w+/\w+|units?|years?|days?|hours?|count|points?"
    r"|(milli|kilo|centi)?(seconds?|met(re|er)s?|grams?|lit(re|er)s?)|minutes?|deg\w*|bar|[VAKN]|volts?|euros?|dollars?"
)
_DETAIL = re.compile(
    r".*:|# .*|title|author|source|(exported|generated|created)( (by|on|at))?", re.IGNORECASE
)


class Layout(NamedTuple):
    #: The index of the row of names, if there is one, and of the first row of data.
    header: int | None
    first: int
    #: The header's cells, and the columns that mostly hold numbers or dates.
    names: list[str]
    numeric: list[int]
    #: Whether most rows begin with #, which then marks no comment.
    has_hashes: bool

    def headings(self, width: int) -> list[str]:
        """At least `width` names, blank where there are none."""
        names = self.names + [""] * (width - len(self.names))
        if not names[0].startswith("# of"):
            # NumPy's savetxt writes its header as a comment.
            names[0] = names[0].removeprefix("# ")
        return names

    def skipped(self, head: Sequence[Row], lines: Sequence[int]) -> dict[int, str]:
        top = self.first if self.header is None else self.header
        return {
            lines[index]: "text above the table" if index < top else "units under the header"
            for index in range(self.first)
            if index != self.header and filled(head[index])
        }

    def notes(self, is_told: bool) -> list[str]:
        if self.header is None:
            doubt = "" if is_told else f" If the first row is one, pass {option('header', True)}."
            return [f"There is no header, so the columns are column1, column2 and so on.{doubt}"]
        if not is_told and any(map(number_in, self.names)):
            fix = option("header", False)
            return [f"Some names in the header are numbers. If that row is data, pass {fix}."]
        return []


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def usual_width(rows: Sequence[Row]) -> int:
    """The number of fields in most rows. Those with numbers count double."""
    votes: dict[int, int] = defaultdict(int)
    for row in filter(filled, rows):
        votes[len(row)] += 1 + any(number_in(tidy(cell)) for cell in row[:HEAD_COLUMNS])
    return max(votes, key=votes.__getitem__, default=0)


def find_layout(head: Sequence[Row], expected: Sequence[str], has_header: bool | None) -> Layout:
    """`expected` are names that the header is thought to hold."""
    rows = [[tidy(cell) for cell in row[:HEAD_COLUMNS]] for row in head]
    body, wanted = _Body(rows), {name.casefold() for name in expected}
    holding = (
        index
        for index, row in enumerate(head[:LONGEST_PREAMBLE] if wanted else ())
        if wanted <= {tidy(cell).casefold() for cell in row}
    )
    first = next((index for index, row in enumerate(rows) if not body.is_title(row)), 0)
    above = rows[first - 1] if first else []
    # Names that do not line up with the data are a ragged header, not a title to pass over.
    is_ragged = len(filled(above)) > 1 and not _DETAIL.fullmatch(above[0]) and above[0] != "#"
    guesses = [next(holding, None), _find_header(rows, body), first - 1 if is_ragged else None]
    found = [guess for guess in [*guesses, first if has_header else None] if guess is not None]
    header = found[0] if found and has_header is not False else None
    if header is not None:
        first = header + 1
        while first < len(rows) and body.is_units(rows[first]):
            first += 1
    names = [] if header is None else list(map(tidy, head[header]))
    hashes = [row[0][:1] == "#" for row in rows[first:] if any(map(number_in, row))]
    return Layout(header, first, names, body.numeric, 2 * sum(hashes) > len(hashes))


def _find_header(rows: list[list[str]], body: "_Body") -> int | None:
    header = None
    above: list[list[str]] = []
    for index, row in enumerate(rows[:LONGEST_PREAMBLE]):
        if body.is_header(row):
            if not above or _are_details(above, row, is_set_apart=not filled(rows[index - 1])):
                header, above = index, [row]
        elif body.is_full(row) and not body.is_title(row):
            above.append(row)
    return header


def _are_details(above: list[list[str]], row: Row, is_set_apart: bool) -> bool:
    """Whether what seemed to be the table so far was only details or group names over `row`."""
    if row == above[0] or len(above) > 8 or not all(is_name(r[0]) or not r[0] for r in above):
        return False
    if all(_DETAIL.fullmatch(earlier[0]) for earlier in above):
        return True
    if all(map(is_name, filled(row))) and all(map(_is_setting, above)):
        return True
    names, names_above = len(set(filled(row))), len(set(filled(above[0])))
    if is_set_apart:
        return names >= names_above and all(map(is_name, filled(row))) and len(above) < 4
    is_grouping = len(above) == 1 and names > names_above and all(map(is_name, filled(row)))
    return is_grouping and not _is_units(row)


def _is_setting(row: Row) -> bool:
    """Such as "Sample rate,100", or the title "Sales report, 2024"."""
    return len(filled(row)) == 2 and is_name(row[0]) and not is_name(filled(row)[1])


def is_name(cell: str) -> bool:
    return is_word(cell) and not is_date(cell)


def _is_units(row: Row) -> bool:
    cells = filled(row)
    is_worded = any(map(is_name, cells)) and not any(map(number_in, cells))
    return is_worded and 2 * sum(map(bool, map(_UNITS.fullmatch, cells))) > len(cells)


class _Body:
    """What most rows are like, so that the others can be told from them."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._width = usual_width(rows)
        usual = [row for row in rows if len(row) == self._width and filled(row)]
        self._rows = [row for row in usual if any(map(number_in, row))] or usual
        self._n_used, self.numeric = 0, []
        for index, column in enumerate(zip(*self._rows, strict=True)):
            numbers = sum(number_in(cell) is not None or is_date(cell) for cell in column)
            # Notes beside the table fill only a few rows.
            is_used = 2 * len(filled(column)) > len(column) or len(column) < 3
            self._n_used += is_used and any(column)
            if is_used and numbers and numbers >= sum(map(is_name, column)):
                self.numeric.append(index)

    def is_full(self, row: Row) -> bool:
        # A header may lack the name of a first column of row names, or a trailing separator.
        is_wide = len(row) >= max(self._width - 1, min(self._width, 2))
        return is_wide and 2 * len(filled(row)) + (not row[0]) > self._n_used

    def is_header(self, row: Row) -> bool:
        if not filled(row) or not self.is_full(row):
            return False
        cells = self._among_numbers(row)
        names = sum(map(is_name, cells))
        return not self.numeric or 0 < 2 * names >= len(cells) or self._is_numbered_header(row)

    def _among_numbers(self, row: Row) -> list[str]:
        return filled([row[index] for index in self.numeric if index < len(row)])

    def _is_numbered_header(self, row: Row) -> bool:
        """Names that are whole numbers unlike the data: years, wavelengths, or 0, 1, 2."""
        if row is not self._rows[0]:
            return False
        cells, below = self._among_numbers(row), self._rows[1:]
        numbers = [number for number in map(number_in, cells) if number]
        values = [int(number.digits) for number in numbers if number.digits.isdecimal()]
        data = [n for other in below for n in map(number_in, self._among_numbers(other)) if n]
        if not data or not 0 < len(set(values)) == len(numbers):
            return False
        sizes = [abs(number.value(number.marks[0]) or 0) for number in data]
        is_ordered = len(values) > 1 and values in (sorted(values), sorted(values, reverse=True))
        if is_ordered and (
            len(numbers) < len(cells) or (numbers[0].unit and not any(n.unit for n in data))
        ):
            return True
        is_apart = len(below) > 2 and not any(
            min(values) / 3 < size < 3 * max(values) for size in sizes
        )
        if min(values) > 1900 and max(values) < 2100:
            has_years = 4 * sum(1900 < size < 2100 for size in sizes) >= len(sizes)
            return is_apart or (is_ordered and not has_years)
        steps = {later - earlier for earlier, later in pairwise(values)}
        is_counted = values[:2] == [0, 1] and not any(
            other[self.numeric[0]].isdecimal() for other in below
        )
        return (
            len(values) > 2
            and len(steps) == 1
            and (is_counted or (is_apart and min(values) > max(sizes)))
        )

    def is_title(self, row: Row) -> bool:
        cells = filled(row)
        if not cells or row[0] == "#" or row[0].startswith("# "):
            return True
        is_apart = len(row) != self._width or len(cells) < min(2, self._n_used)
        return is_name(cells[0]) and (is_apart or bool(_DETAIL.fullmatch(cells[0])))

    def is_units(self, row: Row) -> bool:
        return any(map(is_name, self._among_numbers(row))) and _is_units(row)
