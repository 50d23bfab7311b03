"""Opening text files: CSV, TSV and space-separated."""

import codecs
import io
import re
from collections.abc import Callable
from functools import partial
from itertools import chain, islice, pairwise
from typing import IO

import chardet

from descentlab.data.reading.asides import Asides
from descentlab.data.reading.cells import ReadOptions, Sheet
from descentlab.data.reading.layout import HEAD_ROWS, Layout, filled, find_layout, usual_width
from descentlab.data.reading.records import Records, checked_line
from descentlab.data.reading.separators import LONGEST_LINE, MARKS, find_separator, split

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932", "cp949"]
#: The layout is found from about this many characters, and at least a few lines.
HEAD_SIZE = 2**19
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")


def read_text(
    name: str, open_bytes: Callable[[], IO[bytes]], size: int, options: ReadOptions
) -> Sheet:
    encoding = options.encoding or _encoding(open_bytes)

    def open_text() -> IO[str]:
        return io.TextIOWrapper(open_bytes(), encoding, "surrogateescape")

    lines, length = [], 0
    with open_text() as file:
        for line in islice(iter(partial(file.readline, LONGEST_LINE), ""), 2 * HEAD_ROWS):
            lines.append(line.removeprefix("\ufeff"))
            if (length := length + len(line)) > HEAD_SIZE and len(lines) > 4:
                break
    text = "".join(lines)[:HEAD_SIZE]
    if len(_CONTROL.findall(text)) > len(text) / 20 + 1:
        raise ValueError(f"{name} is binary, not a table in text. Save it as CSV or xlsx.")
    if not text.strip(f"{MARKS} \n\0"):
        raise ValueError(f"{name} is empty.")
    lines = [checked_line(name, number, line) for number, line in enumerate(lines, 1)]
    separator = find_separator(lines, options.names)
    reader, head, starts = split(lines, separator), [], [1]
    for row in islice(reader, HEAD_ROWS):
        head.append(row)
        starts.append(reader.line_num + 1)
    if separator == " ":
        width = usual_width(head)
        head = [_rejoined(row) if len(row) > width else row for row in head]
    layout = find_layout(head, options.names, options.header)
    fields = usual_width(head[layout.first :])
    # With commas, one field too many is more likely a decimal comma, unless R's quotes show.
    headings = _headings(head, layout, fields, separator in " \t" or lines[-1].startswith('"'))
    asides = Asides(layout, len(headings), options.keeps_rows, layout.skipped(head, starts))
    records = Records(name, open_text, separator, starts[layout.first], fields, asides)
    for start, end in pairwise(starts[: layout.first + 1]):
        records.check_quotes(start, lines[start - 1 : end - 1])
    notes = layout.notes(options.header is not None)
    if not codecs.lookup(encoding).name.startswith(("utf-8", "ascii")):
        notes.insert(0, f"Read the text as {encoding}. If names look wrong, pass --encoding.")
    return Sheet(
        name,
        headings,
        records.blocks,
        has_header=layout.header is not None,
        separator=separator,
        expected_rows=size * len(lines) / length,
        notes=notes,
        skipped=asides.skipped,
    )


def _rejoined(row: list[str]) -> list[str]:
    """A header that spaces split too finely: after savetxt's #, or before units in brackets."""
    cells: list[str] = []
    for cell in row:
        if cells == ["#"] or (cells and re.fullmatch(r"[(\[].*[)\]]", cell)):
            cells[-1] += f" {cell}"
        else:
            cells.append(cell)
    return cells


def _encoding(open_bytes: Callable[[], IO[bytes]]) -> str:
    with open_bytes() as file:
        first = file.read(2**17)
        blocks = chain([first], iter(partial(file.read, 2**17), b""))
        sample = next((block for block in blocks if not block.isascii()), first)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=ENCODINGS)
    # A table has few words to go by, so the commonest of the older encodings has a head start.
    best = max(
        guesses, key=lambda g: (g["confidence"] + 0.03) * (1 + (g["encoding"] == "Windows-1252"))
    )
    return best["encoding"] or "utf-8"


def _headings(
    head: list[list[str]], layout: Layout, fields: int, may_have_row_names: bool
) -> list[str]:
    """A name, perhaps blank, for each field that every row must have."""
    headings = layout.headings(fields or 1)
    if layout.header is None:
        return headings
    named = len(head[layout.header])
    if named == fields - 1 and may_have_row_names and _has_row_names(head[layout.first :]):
        return ["", *headings[:-1]]
    # Separators may trail after the header alone, or after the rows alone.
    last_name = max(index for index, name in enumerate(headings) if name)
    return headings[: max(last_name + 1, min(named, fields))]


def _has_row_names(body: list[list[str]]) -> bool:
    """R and pandas leave the column of row names out of the header."""
    rows = list(filter(filled, body))
    names = [row[0] for row in rows]
    if not any(row[-1].strip() for row in rows) or len(set(names)) < len(names):
        return False
    is_counted = any(names == list(map(str, range(n, n + len(names)))) for n in (0, 1))
    return is_counted or not any(name[:1].isdigit() for name in names)
