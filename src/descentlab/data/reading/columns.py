"""Turning one column's cells into floats: the numbers themselves, or indices of categories."""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from descentlab.data.encoding import MAX_FEATURES, folded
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


def sum_of(values: Floats) -> Any:
    """Along the last axis. It is not finite if a value is not, which is the quickest way to ask."""
    with np.errstate(all="ignore"):
        return values.sum(axis=-1)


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
    #: Each spelling's index, in order of appearance. It stops growing at `MAX_FEATURES`.
    levels: dict[str, int] = field(default_factory=dict)
    #: For dates that are counted in days, the order of day and month, where that matters.
    date_order: str | None = None
    #: How many cells hold each level's index, no finite number, and nothing.
    level_counts: Counter[int] = field(default_factory=Counter)
    strays: int = 0
    missing: int = 0
    #: The sum of its finite values.
    total: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether a cell that any parser reads as a number has that value."""
        return self.kind == "number" and self.decimal == "." and not self.unit

    def count(self, values: Floats, total: float, sign: int = 1) -> None:
        """Add `values`, whose sum is `total` if that is finite, to the counts; or take them off."""
        if not math.isfinite(total):
            self.missing += sign * int(np.isnan(values).sum())
            self.strays += sign * int(np.isinf(values).sum())
            total = sum_of(values := values[np.isfinite(values)])
        self.total += sign * float(total)
        if self.kind == "text":
            counts = np.bincount(values.astype(int))
            self.level_counts.update({int(i): sign * int(counts[i]) for i in counts.nonzero()[0]})

    def read(self, cells: Cells) -> Floats:
        if self.kind != "number":
            return self._indices(cells)
        values = cells if isinstance(cells, np.ndarray) else self._numbers(cells)
        for mark in self.missing_marks:
            if number := number_in(mark):
                wanted = number.value(
                    self.decimal if self.decimal in number.marks else number.marks
                )
                values = np.where(values == wanted, np.nan, values)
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
        currency sign may be left off some, and a word may be plural."""
        if not self.unit and is_currency(unit):
            self.unit = unit
        short, long = sorted([unit, self.unit], key=len)
        is_plural = len(short) > 2 and long == f"{short}s"
        return short == long or is_plural or (not unit and is_currency(self.unit))

    def _indices(self, cells: Cells) -> Floats:
        if isinstance(cells, np.ndarray):
            cells = pa.array(map(spelled, cells.tolist()), pa.string())
        if len(self.levels) > MAX_FEATURES or self.kind == "date":
            return np.where(pc.is_in(cells, pa.array(BLANKS)), np.nan, 0.0)
        encoded = pc.dictionary_encode(cells)
        positions = encoded.indices.to_numpy()
        indices = np.zeros(len(encoded.dictionary))
        for position, spelling in enumerate(encoded.dictionary.to_pylist()):
            text = tidy(spelling)
            text = text[1:-1] if re.fullmatch('"[^"]*"', text) else text
            if text in BLANKS or text in self.missing_marks:
                indices[position] = np.nan
            elif len(self.levels) <= MAX_FEATURES:
                indices[position] = self.levels.setdefault(text, len(self.levels))
        return indices[positions]

    def usual_spellings(self) -> list[str]:
        """For each level, the commonest spelling among those that are one category."""
        usual: dict[str, str] = {}
        for text in sorted(self.levels, key=lambda text: -self.level_counts[self.levels[text]]):
            usual.setdefault(folded(text), text)
        return [usual[folded(text)] for text in self.levels]

    def categories(self) -> Counter[str]:
        """How many rows hold each category."""
        counts: Counter[str] = Counter()
        for index, usual in enumerate(self.usual_spellings()):
            counts[usual] += self.level_counts[index]
        return +counts
