"""Lines among a table's rows that are no data: comments, repeated headers and lines of text.

Each line is judged alone, so it makes no difference where it stands or how large the file is.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from descentlab.data.reading.cells import Block, Cells
from descentlab.data.reading.layout import Layout, Row, is_name
from descentlab.data.reading.tokens import NOT_NUMBERS, number_in, spelled, tidy

_PROSE = re.compile(r"^[`#*(]|:| .* ")


@dataclass(frozen=True)
class Asides:
    layout: Layout
    width: int
    keeps_rows: bool
    #: Where each aside that is found goes, by its line.
    skipped: dict[int, str]

    def skips(self, line: int, row: Row) -> bool:
        cells = list(map(tidy, row))
        values = [cell for cell in cells if cell.lower() not in NOT_NUMBERS]
        first, has_numbers = next(iter(values), ""), any(map(number_in, values))
        is_ragged, is_prose = len(cells) != self.width, bool(_PROSE.search(first))
        is_hashed = first[:1] == "#" and first == cells[0] and not self.layout.has_hashes
        if is_hashed and (is_ragged or first.startswith("# ") or not has_numbers):
            self.skipped[line] = "a comment"
        elif any(cells) and cells[: self.width] == self.layout.names[: self.width]:
            self.skipped[line] = "the header again"
        elif self.width > 1 and (is_name(first) or (is_ragged and first[:1] == "(")):
            if len(values) > 1:
                is_text = is_ragged and (":" in first or not has_numbers)
            else:
                is_out_of_place = is_prose or cells.index(first) in self.layout.numeric
                is_text = is_ragged or (is_out_of_place and not self.keeps_rows)
            if is_text:
                self.skipped[line] = "text"
        return line in self.skipped

    def removed_from(self, block: Block) -> Block:
        """Only rows that could be asides are looked at one by one."""
        columns, lines = block
        values = np.zeros(len(lines), int)
        for cells in columns:
            values += _has_value(cells)
            if values.min() > 1:
                break
        could_be = (values == 1) & (self.width > 1)
        if not isinstance(columns[0], np.ndarray):
            could_be |= np.asarray(pc.match_substring_regex(columns[0], r"^\s*#"))
        for cells, name in [
            pair for pair in zip(columns, self.layout.names, strict=False) if pair[1]
        ][-1:]:
            if not isinstance(cells, np.ndarray):
                could_be |= np.asarray(pc.equal(pc.utf8_trim(cells, " \ufeff"), name))
            elif name.isdecimal():
                could_be |= cells == float(name)
        if not len(rows := np.flatnonzero(could_be)):
            return block
        texts = zip(*(map(spelled, cells.take(rows).tolist()) for cells in columns), strict=True)
        found = [at for at, row in zip(rows, texts, strict=True) if self.skips(int(lines[at]), row)]
        kept = np.delete(np.arange(len(lines)), found)
        return Block([cells.take(kept) for cells in columns], lines[kept])


def _has_value(cells: Cells) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return ~np.isnan(cells)
    texts = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    return ~np.asarray(pc.is_in(texts, pa.array(NOT_NUMBERS)))
