"""What every kind of source is turned into: named columns of cells, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

#: One column of one block: Arrow strings, or NumPy floats where the source has real numbers.
Cells = Any


class Wanted(NamedTuple):
    """What the caller knows of a table before it is opened."""

    sheet: str | None = None
    #: Names that the header is thought to hold, which settles doubtful layouts.
    names: Sequence[str] = ()
    #: Whether every row counts, as when predicting: then totals and empty rows are kept.
    keeps_rows: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    #: Blank where the source gives a column no name.
    headings: list[str]
    blocks: Callable[[], Iterator[list[Cells]]]
    #: Where the data row with this index is, as a user would look for it: "line 12".
    place: Callable[[int], str]
    has_header: bool = True
    separator: str = ""
    #: About how many rows there are, for a progress bar.
    expected_rows: float = 0
    #: Columns that the source itself declares to be categories.
    categorical: frozenset[str] = frozenset()
    keeps_rows: bool = False
    notes: list[str] = field(default_factory=list)


def as_columns(rows: Sequence[Sequence[str]]) -> list[Cells]:
    return [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
