"""How a column is written: numbers or words, with which decimal mark, in which unit."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from descentlab.data.reading.cells import Cells
from descentlab.data.reading.columns import Column
from descentlab.data.reading.tokens import NOT_NUMBERS, Number, is_date, number_in, tidy
from descentlab.support.options import option
from descentlab.support.words import listed, quoted

#: How many of a column's cells are looked at. Any that differ are still caught when it is read.
SAMPLE = 200
#: More different words than this, among numbers, are no slips but codes such as ticket numbers.
MAX_SLIPS = 10


@dataclass(frozen=True)
class CellSample:
    """Some of a column's cells, other than the missing ones."""

    numbers: list[Number]
    words: list[str]

    @classmethod
    def of(cls, cells: Cells, missing: Collection[str], size: int = SAMPLE) -> "CellSample":
        import pyarrow.compute as pc

        spread = cells[:: max(len(cells) // size, 1)].to_pylist()
        if len(cells) > 2 * size:
            # What a column has only here and there: any value at all, or a decimal mark.
            if sum(cell.lower() not in NOT_NUMBERS for cell in spread) < size / 4:
                spread += pc.unique(cells)[:size].to_pylist()
            elif not re.search("[.,]", "".join(spread)):
                spread += cells.filter(pc.match_substring_regex(cells, "[.,]"))[:20].to_pylist()
        return cls.of_texts(spread, missing)

    @classmethod
    def of_texts(cls, cells: Iterable[str], missing: Collection[str] = ()) -> "CellSample":
        texts = [text for text in map(tidy, cells) if text.lower() not in NOT_NUMBERS]
        read = [(text, number_in(text)) for text in texts if text not in missing]
        return cls([n for _, n in read if n], [text for text, number in read if not number])

    @property
    def kind(self) -> str:
        """'number', 'date' or 'text'; or 'empty' while there is nothing to go by."""
        total = len(self.numbers) + len(self.words)
        if not total:
            return "empty"
        if sum(map(is_date, self.words)) > 0.8 * total:
            return "date"
        # Labels can begin with a digit: a few that repeat, as "1 year", or many, as "12 Elm".
        units = len({number.unit for number in self.numbers if len(number.unit) > 3})
        do_repeat = len(set(self.numbers)) <= min(MAX_SLIPS, 2 * len(self.numbers) / 3)
        if not self.numbers or units > 3 or (units > 1 and do_repeat):
            return "text"
        # "<5" and "~3" are attempts at numbers.
        words = [word for word in self.words if not number_in(word.lstrip("<>=≤≥~≈ "))]
        is_numeric = 2 * len(words) <= total or len(set(self.numbers)) > len(set(words)) + 1
        return "number" if is_numeric else "text"

    @property
    def is_mixed(self) -> bool:
        return len(set(self.words)) > MAX_SLIPS and len(self.words) > len(self.numbers) / 9

    @property
    def unit(self) -> str:
        units = Counter(number.unit for number in self.numbers)
        return units.most_common(1)[0][0] if units else ""

    @property
    def proven_mark(self) -> str:
        """The decimal mark, if some number can be read in only one way."""
        votes = Counter(marks for number in self.numbers if len(marks := number.marks) == 1)
        return max(votes, key=votes.__getitem__, default="")

    @property
    def doubtful(self) -> list[str]:
        """Digits such as 1,234, which are a thousand times larger one way than the other."""
        return [n.digits for n in self.numbers if len(n.marks) == 2 and re.search("[.,]", n.digits)]


def decimal_mark(sample: CellSample, proven_elsewhere: set[str], separator: str) -> str | None:
    """The column's decimal mark, or None if it cannot be known."""
    doubtful = sample.doubtful
    mark = "," if doubtful and "," in doubtful[0] else "."
    if separator in ("cell", ""):
        # A workbook's or a DataFrame's real numbers come with a point, whatever text is near them.
        return "." if doubtful and mark == "." else sample.proven_mark or "."
    if sample.proven_mark:
        return sample.proven_mark
    if len(proven_elsewhere) == 1:
        return next(iter(proven_elsewhere))
    if not doubtful or separator == ",":
        return "," if separator == ";" else "."
    whole = [n.value(".") or 0 for n in sample.numbers if n.digits.isdecimal()]
    ends_in_zero = [digits.endswith("0") for digits in doubtful]
    if mark == ("," if separator == ";" else "."):
        # The usual mark here. But 950 beside 1.200 is not how decimals are written.
        is_odd = any(ends_in_zero) or min(whole, default=0) >= 100
        return None if whole and is_odd else mark
    is_grouped = bool(whole) or all(ends_in_zero)
    if separator == ";":
        return None if is_grouped else "."
    return "." if is_grouped else None


def decide(
    columns: Sequence[Column],
    block: list[Cells],
    first_row: int,
    separator: str,
    decimal: str | None,
    known: Mapping[int, tuple[str, str]],
) -> list[str]:
    """Returns a line on each decision.

    `known` are the columns that a model reads as numbers, with the (decimal mark, unit) it saw.
    """
    samples: dict[int, CellSample] = {}
    size = min(max(20_000 // len(block), 20), SAMPLE)
    for index, (column, cells) in enumerate(zip(columns, block, strict=True)):
        if column.kind == "empty" and isinstance(cells, np.ndarray):
            column.kind = "number"
        elif column.kind == "empty":
            sample = CellSample.of(cells, column.missing_marks, size)
            column.kind = "number" if index in known else sample.kind
            samples |= {index: sample} if column.kind == "number" else {}
    proven = {sample.proven_mark for sample in samples.values()} - {""}
    notes, commas, units = [], [], []
    for index, sample in samples.items():
        column, (usual_mark, usual_unit) = columns[index], known.get(index, ("", ""))
        column.numbers_from, column.missing = first_row, first_row
        column.is_declared, column.is_mixed = index in known, sample.is_mixed
        # 0.25 for a model that saw 25% is as doubtful as grams for one that saw kilograms.
        column.unit = (
            usual_unit if usual_unit and (sample.unit or usual_unit == "%") else sample.unit
        )
        if column.unit:
            units.append(f"'{column.name}' in {column.unit}")
        mark = decimal or decimal_mark(sample, proven, separator)
        example = (
            sample.doubtful[0] if sample.doubtful and not (decimal or sample.proven_mark) else ""
        )
        if example and usual_mark and not proven and separator not in ("cell", ""):
            mark = usual_mark
        column.decimal, column.doubt = mark or ".", "" if mark else example
        column.has_marks = bool(sample.proven_mark or sample.doubtful)
        if mark == "," and column.has_marks:
            commas.append(column.name)
        if mark and example and (mark not in example or (separator == ";" and not proven)):
            reading = "a decimal" if mark in example else "thousands"
            notes.append(
                f"In '{column.name}', {example} is read as {reading}; {option('decimal', ...)} "
                "changes that."
            )
    if commas:
        notes.append(f"Read decimal commas in {listed(map(quoted, commas))}.")
    if units:
        notes.append(f"Read as numbers: {listed(units)}.")
    return notes
