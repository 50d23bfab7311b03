"""What every kind of source is turned into: named columns of cells, a block of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from descentlab.support.types import Integers

#: One column of one block: Arrow strings, or NumPy floats where the source has real numbers.
Cells = Any


@dataclass(frozen=True)
class ReadOptions:
    """What the user, or a model, says of a table where it cannot speak for itself."""

    missing: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    decimal: str | None = None
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    #: The columns that are wanted, if not all are.
    names: Sequence[str] = ()
    #: A model's columns of numbers, each with the (decimal mark, unit) that it was fitted with.
    numbers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    #: A model's columns of dates, each with the order of day and month that it was fitted with.
    dates: Mapping[str, str] = field(default_factory=dict)
    #: Whether every row counts, as when predicting: then totals are kept.
    keeps_rows: bool = False


class Block(NamedTuple):
    columns: list[Cells]
    #: Each row's number in the source.
    lines: Integers


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    #: Blank where the source gives a column no name.
    headings: list[str]
    #: Given the columns known to hold plain numbers, which may then come as floats; or None.
    blocks: Callable[[Collection[int] | None], Iterator[Block]]
    #: What a row's number counts, as a user would look for it, and the label of each number.
    counted_in: str = "line"
    label: Callable[[int], str] = "{:,}".format
    has_header: bool = True
    separator: str = ""
    #: About how many rows there are, for a progress bar.
    expected_rows: float = 0
    #: Columns that the source itself declares to be categories.
    categorical: frozenset[str] = frozenset()
    notes: Sequence[str] = ()
    #: What each line that is neither data nor empty was taken for, as far as blocks were read.
    skipped: dict[int, str] = field(default_factory=dict)


def as_columns(rows: Sequence[Sequence[str]]) -> list[Cells]:
    return [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
