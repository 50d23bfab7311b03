"""A text file as lines in UTF-8, whatever its own encoding; and those lines as fields."""

import codecs
import csv
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

from descentlab.data.reading.layout import HEAD_COLUMNS, HEAD_ROWS, filled, usual_width
from descentlab.data.reading.tokens import number_in, tidy
from descentlab.support.options import option

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932", "cp949"]
LONGEST_LINE = 16_000_000


@dataclass
class Text:
    name: str
    open_bytes: Callable[[], IO[bytes]]
    #: If it is not given, it is detected from the first block that is not plain ASCII.
    encoding: str | None
    notes: list[str] = field(default_factory=list)

    def chunks(self, size: int) -> Generator[bytes]:
        decoder, rest = None, b""
        with self.open_bytes() as file:
            while (block := file.read(size)) or rest:
                is_last = len(block) < size
                if decoder or not block.isascii() or b"\0" in block[:99]:
                    decoder = decoder or self._decoder(block)
                    block = decoder.decode(block, is_last).encode(errors="surrogateescape")
                end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
                if is_last or len(rest) > LONGEST_LINE:
                    yield (rest + block).rstrip(b"\r\n") + b"\n"
                    rest = b""
                elif end:
                    yield b"".join([rest, memoryview(block)[:end]])
                    rest = block[end:]
                else:
                    rest += block

    def line(self, number: int, content: bytes) -> str:
        try:
            if len(content) <= LONGEST_LINE:
                return content.decode().rstrip("\r\n") + "\n"
            fault = f"is over the limit of {LONGEST_LINE:,} bytes"
        except UnicodeError:
            fault = (
                f"is not in {self.encoding}. Name the file's encoding with "
                f"{option('encoding', ...)}"
            )
        raise ValueError(f"{self.name}, line {number:,}: it {fault}.")

    def _decoder(self, block: bytes) -> codecs.IncrementalDecoder:
        self.encoding = self.encoding or _detected(block)
        note = (
            f"Read the text as {self.encoding}. If names look wrong, pass "
            f"{option('encoding', ...)}."
        )
        if not codecs.lookup(self.encoding).name.startswith("utf-8") and note not in self.notes:
            self.notes.insert(0, note)
        return codecs.getincrementaldecoder(self.encoding)("surrogateescape")


def _detected(block: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        block, ignore_threshold=True, max_bytes=len(block), include_encodings=ENCODINGS
    )
    # A table has few words to go by, so the commonest of the older encodings has a head start.
    best = max(
        guesses, key=lambda g: (g["confidence"] + 0.03) * (1 + (g["encoding"] == "Windows-1252"))
    )
    return best["encoding"] or "utf-8"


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
