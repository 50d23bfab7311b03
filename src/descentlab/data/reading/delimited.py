"""Opening text files: CSV, TSV and space-separated."""

import re
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
import numpy as np

from descentlab.data.reading.cells import Sheet, Wanted
from descentlab.data.reading.layout import HEAD_ROWS, Layout, filled, find_layout, usual_width
from descentlab.data.reading.records import Records
from descentlab.data.reading.separators import MARKS, find_separator, split

#: A file up to this size is read with the `csv` module alone.
SMALL_FILE = 2**18
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_MARKUP = re.compile(r'\s*(\[\s*[\[{]|\{\s*"|<\?xml|<!doctype|<html|%PDF)', re.IGNORECASE)


def read_text(path: Path, wanted: Wanted) -> Sheet:
    encoding = _encoding(path)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        lines = list(islice(file, 2 * HEAD_ROWS))
    text = "".join(lines)
    if len(_CONTROL.findall(text)) > len(text) / 20 + 1 or _MARKUP.match(text):
        raise _not_text(path)
    if not text.strip(f"{MARKS} \r\n\ufeff\0"):
        raise ValueError(f"{path.name} is empty.")
    separator = find_separator(lines, wanted.names)
    reader = split(lines, separator)
    head, line_ends = [], [0]
    for row in islice(reader, HEAD_ROWS):
        head.append(row)
        line_ends.append(reader.line_num)
    if separator == " ":
        width = usual_width(head)
        head = [_rejoined(row) if len(row) > width else row for row in head]
    layout = find_layout(head, wanted.names)
    fields = usual_width(head[layout.first :])
    # With commas, one field too many is more likely a decimal comma, unless R's quotes show.
    may_have_row_names = separator in " \t" or lines[-1].startswith('"')
    headings = _headings(head, layout, fields, may_have_row_names)
    size = path.stat().st_size
    # Arrow would keep the quotes of a field that a space precedes.
    suits_arrow = separator in MARKS and f'{separator} "' not in text and fields >= len(headings)
    records = Records(
        path,
        encoding,
        separator,
        layout.first,
        line_ends[layout.first],
        len(headings),
        fields_for_arrow=fields if suits_arrow and size > SMALL_FILE else 0,
        header=[] if layout.header is None else head[layout.header],
        keeps_rows=wanted.keeps_rows,
        notes=layout.notes(head),
    )
    return Sheet(
        path.name,
        headings,
        records.blocks,
        records.place,
        has_header=layout.header is not None,
        separator=separator,
        expected_rows=size * len(lines) / len(text),
        keeps_rows=wanted.keeps_rows,
        notes=records.notes,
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


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(SMALL_FILE) + file.readline(SMALL_FILE), b"")
        first = next(blocks, b"")
        # Plain ASCII cannot tell UTF-8 from Windows-1252.
        sample = next((block for block in chain([first], blocks) if not block.isascii()), first)
    if len(sample) > SMALL_FILE:
        sample = sample[: len(sample) // 2 * 2]  # UTF-16 comes in pairs of bytes
    # Its guesses at how text should look would take UTF-8's rarer signs for Windows-1252, so ask
    # only which of the encodings can decode the bytes.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=np.inf)
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not possible:
        raise _not_text(path)
    return min(possible, key=ENCODINGS.index).replace("utf_8", "utf_8_sig")


def _not_text(path: Path) -> ValueError:
    return ValueError(
        f"{path.name} is not a table in text: it is binary, or in another format or encoding. "
        "Save it as CSV (UTF-8, UTF-16 with its byte-order mark, or Windows-1252) or as xlsx."
    )


def _headings(
    head: list[list[str]], layout: Layout, fields: int, may_have_row_names: bool
) -> list[str]:
    """A name, perhaps blank, for each field that every row must have."""
    headings = layout.headings(head, fields)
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
