"""How a column is written: numbers or words, with which decimal mark, in which unit."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from descentlab.data.reading.cells import Cells
from descentlab.data.reading.tokens import NOT_NUMBERS, Number, is_date, number_in, tidy

#: How many of a column's cells are looked at. Any that differ are still caught when it is read.
SAMPLE = 200
#: More different words than this, among numbers, are no slips but codes such as ticket numbers.
MOST_SLIPS = 10


@dataclass(frozen=True)
class Sample:
    """Some of a column's cells, other than the missing ones."""

    numbers: list[Number]
    words: list[str]

    @classmethod
    def of(cls, cells: Cells, missing: Collection[str], size: int = SAMPLE) -> "Sample":
        import pyarrow.compute as pc

        spread = cells[:: max(len(cells) // size, 1)].to_pylist()
        if len(cells) > size and sum(cell.lower() not in NOT_NUMBERS for cell in spread) < size / 4:
            spread += pc.unique(cells)[:size].to_pylist()
        texts = [text for text in map(tidy, spread) if text.lower() not in NOT_NUMBERS]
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
        different = len(set(self.words))
        if different > MOST_SLIPS and len(self.words) > total / 10:
            return "text"
        # Such as "1 year", "2 years": labels that happen to begin with a digit.
        if len({number.unit for number in self.numbers if len(number.unit) > 3}) > 1:
            return "text"
        is_numeric = 2 * len(self.numbers) >= total or len(set(self.numbers)) > different + 1
        return "number" if is_numeric else "text"

    @property
    def unit(self) -> str:
        return Counter(number.unit for number in self.numbers).most_common(1)[0][0]

    @property
    def proven_mark(self) -> str:
        """The decimal mark, if some number can be read in only one way."""
        votes = Counter(marks for number in self.numbers if len(marks := number.marks) == 1)
        return max(votes, key=votes.__getitem__, default="")

    @property
    def doubtful(self) -> list[str]:
        """Digits such as 1,234, which are a thousand times larger one way than the other."""
        return [n.digits for n in self.numbers if len(n.marks) == 2 and re.search("[.,]", n.digits)]


def decimal_mark(sample: Sample, proven_elsewhere: set[str], separator: str) -> str | None:
    """The column's decimal mark, or None if it cannot be known."""
    if sample.proven_mark:
        return sample.proven_mark
    if len(proven_elsewhere) == 1 and separator != "cell":
        return next(iter(proven_elsewhere))
    if not sample.doubtful:
        return "," if separator == ";" else "."
    mark = "," if "," in sample.doubtful[0] else "."
    # Decimals to three places are written so in every cell, and seldom all end in a zero.
    is_grouped = len(sample.doubtful) < len(sample.numbers)
    is_grouped |= all(digits.endswith("0") for digits in sample.doubtful)
    if separator == ";":
        return "," if mark == "," else None if is_grouped else "."
    return "." if mark == "." or is_grouped or separator in (",", "cell") else None
