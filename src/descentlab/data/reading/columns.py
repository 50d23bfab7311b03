"""Turning one column's cells into floats: the numbers themselves, or indices of categories."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from descentlab.data.encoding import MOST_FEATURES
from descentlab.data.reading.cells import Cells
from descentlab.data.reading.tokens import (
    BLANKS,
    NOT_NUMBERS,
    digits_pattern,
    is_currency,
    number_in,
    spelled,
    tidy,
)
from descentlab.support.types import Floats


class Stray(NamedTuple):
    """A cell that is no finite number, in a column of numbers."""

    row: int
    text: str


@dataclass
class Column:
    name: str
    is_named: bool
    #: The user's own marks for a missing value.
    missing_marks: tuple[str, ...]
    #: 'number', 'text', 'date' or, until a cell shows which, 'empty'.
    kind: str = "empty"
    is_declared: bool = False
    #: Numbers among many different words, as in a column of ticket codes.
    is_mixed: bool = False
    decimal: str = "."
    unit: str = ""
    #: Whether any cell showed a decimal mark or a thousands separator.
    has_marks: bool = False
    #: A number, such as 1,234, whose decimal mark could not be found out.
    doubt: str = ""
    #: The first row of the block in which the column turned out to hold numbers.
    numbers_from: int = 0
    #: Each spelling's index, in order of appearance. It stops growing at `MOST_FEATURES`.
    levels: dict[str, int] = field(default_factory=dict)
    level_counts: Counter[str] = field(default_factory=Counter)
    first_stray: Stray | None = None
    strays: int = 0
    missing: int = 0

    def read(self, cells: Cells, first_row: int) -> Floats:
        if self.kind != "number":
            return self._indices(cells)
        values = np.array(cells) if isinstance(cells, np.ndarray) else self._numbers(cells)
        for mark in self.missing_marks:
            if number := number_in(mark):
                wanted = number.value(
                    self.decimal if self.decimal in number.marks else number.marks
                )
                values = np.where(values == wanted, np.nan, values)
        if (is_stray := np.isinf(values)).any():
            row = int(is_stray.argmax())
            self.first_stray = self.first_stray or Stray(first_row + row, tidy(str(cells[row])))
            self.strays += int(is_stray.sum())
        return values

    def _numbers(self, cells: Cells) -> Floats:
        """NaN for a missing value, and infinity for a stray."""
        if not self.unit:
            with suppress(pa.ArrowInvalid):
                if self.decimal == ".":
                    return cells.cast(pa.float64()).to_numpy()
        trimmed = pc.utf8_trim_whitespace(cells)
        pattern = f"^[-+]?{digits_pattern(self.decimal)}(?:[eE][-+]?[0-9]+)?$"
        is_plain = pc.match_substring_regex(trimmed, pattern).to_numpy(zero_copy_only=False)
        is_plain = is_plain & self._accepts("")
        digits = trimmed.filter(is_plain)
        for separator in " '" + (",", ".")[self.decimal == ","]:
            digits = pc.replace_substring(digits, separator, "")
        values = np.empty(len(cells))
        values[is_plain] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        # Whatever is left is read one different text at a time.
        others = pc.dictionary_encode(trimmed.filter(~is_plain))
        read = np.array([self._number(tidy(text)) for text in others.dictionary.to_pylist()])
        values[~is_plain] = read[others.indices.to_numpy()]
        return values

    def _number(self, text: str) -> float:
        if text.lower() in NOT_NUMBERS or text in self.missing_marks:
            return np.nan
        number = number_in(text)
        value = number.value(self.decimal) if number else None
        if number is None or value is None:
            return np.inf
        return value if value == 0 or self._accepts(number.unit) else np.inf

    def _accepts(self, unit: str) -> bool:
        """Every cell has the same unit, since 900 beside 1.2 m could mean anything. Only a
        currency sign may be left off some."""
        if not self.unit and is_currency(unit):
            self.unit = unit
        return unit == self.unit or (not unit and is_currency(self.unit))

    def _indices(self, cells: Cells) -> Floats:
        if isinstance(cells, np.ndarray):
            cells = pa.array(map(spelled, cells.tolist()), pa.string())
        if len(self.levels) > MOST_FEATURES or self.kind == "date":
            return np.where(pc.is_in(cells, pa.array(BLANKS)), np.nan, 0.0)
        encoded = pc.dictionary_encode(cells)
        positions = encoded.indices.to_numpy()
        indices = np.zeros(len(encoded.dictionary))
        spellings = zip(encoded.dictionary.to_pylist(), np.bincount(positions), strict=True)
        for position, (spelling, count) in enumerate(spellings):
            text = tidy(spelling)
            text = text[1:-1] if re.fullmatch('"[^"]*"', text) else text
            if text in BLANKS or text in self.missing_marks:
                indices[position] = np.nan
            elif len(self.levels) <= MOST_FEATURES:
                indices[position] = self.levels.setdefault(text, len(self.levels))
                self.level_counts[text] += int(count)
        return indices[positions]

    def usual_spellings(self) -> list[str]:
        """For each level, the commonest spelling among those that differ only in their case."""
        usual: dict[str, str] = {}
        for text, _ in self.level_counts.most_common():
            usual.setdefault(folded(text), text)
        return [usual[folded(text)] for text in self.levels]


def folded(level: str) -> str:
    """Male and male are one category, as are 1 and 1.0; short codes such as AA and Aa are two."""
    if whole := re.fullmatch(r"(-?\d+)\.0", level):
        return whole[1]
    is_word = len(level) > 2 or level.casefold() in ("no", "y", "n", "m", "f")
    return level.casefold() if is_word else level
