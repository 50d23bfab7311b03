"""Where a table starts among its rows: under titles, details, a header and units."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from descentlab.data.reading.tokens import CURRENCY, UNIT, is_date, is_word, number_in, tidy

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

    def headings(self, head: Sequence[Row], width: int) -> list[str]:
        """At least `width` names, blank where there are none."""
        names = [] if self.header is None else [tidy(cell) for cell in head[self.header]]
        if names and not names[0].startswith("# of"):
            # NumPy's savetxt writes its header as a comment.
            names[0] = names[0].removeprefix("# ")
        return names + [""] * (width - len(names))

    def notes(self, head: Sequence[Row]) -> list[str]:
        notes = []
        top = self.first if self.header is None else self.header
        if above := [filled(row)[0] for row in head[:top] if filled(row)]:
            notes.append(f"Skipped the text above the table, from '{tidy(above[0])[:60]}'.")
        if self.header is None:
            notes.append("There is no header, so the columns are named column1, column2 and so on.")
        elif self.first > self.header + 1:
            notes.append("Skipped the row of units under the header.")
        return notes


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def usual_width(rows: Sequence[Row]) -> int:
    """The number of fields in most rows. Those with numbers count double."""
    votes: dict[int, int] = defaultdict(int)
    for row in filter(filled, rows):
        votes[len(row)] += 1 + any(number_in(tidy(cell)) for cell in row[:HEAD_COLUMNS])
    return max(votes, key=votes.__getitem__, default=0)


def find_layout(head: Sequence[Row], expected: Sequence[str] = ()) -> Layout:
    """`expected` are names that the header is thought to hold."""
    rows = [[tidy(cell) for cell in row[:HEAD_COLUMNS]] for row in head]
    body = _Body(rows)
    wanted = {name.casefold() for name in expected}
    holding = (
        index
        for index, row in enumerate(head[:LONGEST_PREAMBLE] if wanted else ())
        if wanted <= {tidy(cell).casefold() for cell in row}
    )
    header = next(holding, None)
    if header is None:
        header = _find_header(rows, body)
    if header is not None:
        first = header + 1
        while first < len(rows) and body.is_units(rows[first]):
            first += 1
        return Layout(header, first)
    first = next((index for index, row in enumerate(rows) if not body.is_title(row)), 0)
    above = rows[first - 1] if first else []
    # Names that do not line up with the data are a ragged header, not a title to pass over.
    is_header = len(filled(above)) > 1 and not _DETAIL.fullmatch(above[0]) and above[0] != "#"
    return Layout(first - 1 if is_header else None, first)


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
    if row == above[0] or len(above) > 8 or not all(_is_name(r[0]) or not r[0] for r in above):
        return False
    if all(_DETAIL.fullmatch(earlier[0]) for earlier in above):
        return True
    if all(map(_is_name, filled(row))) and all(map(_is_setting, above)):
        return True
    names, names_above = len(set(filled(row))), len(set(filled(above[0])))
    if is_set_apart:
        return names >= names_above and all(map(_is_name, filled(row))) and len(above) < 4
    is_grouping = len(above) == 1 and names > names_above and all(map(_is_name, filled(row)))
    return is_grouping and not _is_units(row)


def _is_setting(row: Row) -> bool:
    """Such as "Sample rate,100", or the title "Sales report, 2024"."""
    return len(filled(row)) == 2 and _is_name(row[0]) and not _is_name(filled(row)[1])


def _is_name(cell: str) -> bool:
    return is_word(cell) and not is_date(cell)


def _is_units(row: Row) -> bool:
    cells = filled(row)
    is_worded = any(map(_is_name, cells)) and not any(map(number_in, cells))
    return is_worded and 2 * sum(map(bool, map(_UNITS.fullmatch, cells))) > len(cells)


class _Body:
    """What most rows are like, so that the others can be told from them."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._width = usual_width(rows)
        usual = [row for row in rows if len(row) == self._width and filled(row)]
        self._rows = [row for row in usual if any(map(number_in, row))] or usual
        self._n_used, self._numeric = 0, []
        for index, column in enumerate(zip(*self._rows, strict=True)):
            numbers = sum(number_in(cell) is not None or is_date(cell) for cell in column)
            # Notes beside the table fill only a few rows.
            is_used = 2 * len(filled(column)) > len(column) or len(column) < 3
            self._n_used += is_used and any(column)
            if is_used and numbers and numbers >= sum(map(_is_name, column)):
                self._numeric.append(index)

    def is_full(self, row: Row) -> bool:
        # A header may lack the name of a first column of row names, or a trailing separator.
        is_wide = len(row) >= max(self._width - 1, min(self._width, 2))
        return is_wide and 2 * len(filled(row)) + (not row[0]) > self._n_used

    def is_header(self, row: Row) -> bool:
        if not filled(row) or not self.is_full(row):
            return False
        cells = self._among_numbers(row)
        names = sum(map(_is_name, cells))
        return not self._numeric or 0 < 2 * names >= len(cells) or self._is_numbered_header(row)

    def _among_numbers(self, row: Row) -> list[str]:
        return filled([row[index] for index in self._numeric if index < len(row)])

    def _is_numbered_header(self, row: Row) -> bool:
        """Names that are rising numbers, unlike the data: years, wavelengths, or 0, 1, 2."""
        cells, below = self._among_numbers(row), self._rows[1:]
        numbers = [number for number in map(number_in, cells) if number]
        if (
            row != self._rows[0]
            or len(numbers) < 2
            or not all(n.digits.isdecimal() for n in numbers)
        ):
            return False
        values = [int(number.digits) for number in numbers]
        if values != sorted(set(values)) or not below:
            return False
        data = [n for other in below for n in map(number_in, self._among_numbers(other)) if n]
        if any(map(_is_name, cells)) or (numbers[0].unit and not any(n.unit for n in data)):
            return True
        if values[0] > 1900 and values[-1] < 2100:
            return sum(1900 < (n.value(n.marks[0]) or 0) < 2100 for n in data) < len(data) / 4
        has_fractions = not any(other[self._numeric[0]].isdecimal() for other in below)
        return values == list(range(len(values))) and len(values) > 2 and has_fractions

    def is_title(self, row: Row) -> bool:
        cells = filled(row)
        if not cells or row[0] == "#" or row[0].startswith("# "):
            return True
        is_apart = len(row) != self._width or len(cells) < min(2, self._n_used)
        return _is_name(cells[0]) and (is_apart or bool(_DETAIL.fullmatch(cells[0])))

    def is_units(self, row: Row) -> bool:
        return any(map(_is_name, self._among_numbers(row))) and _is_units(row)
