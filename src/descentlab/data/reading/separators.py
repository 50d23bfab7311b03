"""Splitting lines into fields, and finding out what separates them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from descentlab.data.reading.layout import HEAD_COLUMNS, HEAD_ROWS, filled, usual_width
from descentlab.data.reading.text import LONGEST_LINE
from descentlab.data.reading.tokens import number_in, tidy

MARKS = "\t;|,"
#: Columns lined up with two or more spaces, whose cells may hold single ones.
ALIGNED = "  "
#: A file with one column.
NOTHING = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


def split(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` over the lines."""
    if separator == ALIGNED:
        lines, separator = (re.sub(r"\s{2,}|\t", "\t", line.strip()) for line in lines), "\t"
    elif separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(lines: Sequence[str], expected: Sequence[str] = ()) -> str:
    """The separator that gives the most regular rows, with the fewest other marks left in them."""
    if declared := re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0]):
        return declared[1]
    first = tidy(next((line for line in lines if line.strip()), "")).strip('"').casefold()
    if [first] == [name.casefold() for name in expected]:
        return NOTHING
    scores = {separator: _score(lines, separator) for separator in [*MARKS, " ", ALIGNED]}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else NOTHING


def _score(lines: Sequence[str], separator: str) -> float:
    rows = [row for row in islice(_rows(lines, separator), HEAD_ROWS) if filled(row)]
    width = usual_width(rows)
    if width < 2:
        return 0
    usual = [row for row in rows if len(row) == width]
    cells = [cell for row in usual[:40] for cell in filled(row[:HEAD_COLUMNS])]
    is_number = [number_in(tidy(cell)) is not None for cell in cells]
    # Another mark, or numbers with a space between them, suggests that this separator is wrong.
    leftover = re.compile(f"[{MARKS.replace(separator, '')}]|^[-.0-9]+ [-. 0-9]+$")
    is_clean = [n or not leftover.search(cell) for cell, n in zip(cells, is_number, strict=True)]
    # Titles above the table are no irregularity, but a header that fits is a good sign.
    regularity = len(usual) / (len(rows) - rows.index(usual[0]))
    has_header = any(is_number) and not any(is_number[: len(filled(usual[0][:HEAD_COLUMNS]))])
    signs = 1.5 * sum(is_number) / len(cells) + has_header + (separator in MARKS)
    return regularity * sum(is_clean) / len(cells) + signs / 5


def _rows(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from split(lines, separator)
    except csv.Error:
        return
