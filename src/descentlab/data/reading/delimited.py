"""Opening text files: CSV, TSV and space-separated."""

import re
from collections.abc import Callable
from contextlib import closing
from itertools import islice, pairwise
from typing import IO

from descentlab.data.reading.asides import Asides
from descentlab.data.reading.cells import ReadOptions, Sheet
from descentlab.data.reading.layout import HEAD_ROWS, Layout, filled, find_layout, usual_width
from descentlab.data.reading.records import Records
from descentlab.data.reading.text import MARKS, Text, find_separator, split

#: The layout is found from about this many bytes, and at least a few lines.
HEAD_SIZE = 2**19
_PLAIN = re.compile(r"-?[\d.]+(e[-+]?\d+)?")
_CONTROL = re.compile(b"[\0-\x08\x0e-\x19]")


def read_text(
    name: str, open_bytes: Callable[[], IO[bytes]], size: int, options: ReadOptions
) -> Sheet:
    text, opening = Text(name, open_bytes, options.encoding), b""
    with closing(text.chunks(HEAD_SIZE)) as chunks:
        while opening.count(b"\n") + opening.count(b"\r") < 10 and (chunk := next(chunks, b"")):
            opening += chunk
    raw = opening.removeprefix("\ufeff".encode()).splitlines(keepends=True)[: 2 * HEAD_ROWS]
    if len(_CONTROL.findall(opening[:9999])) > len(opening[:9999]) / 20 + 1:
        raise ValueError(f"{name} is binary, not a table in text. Save it as CSV or xlsx.")
    if not b"".join(raw).strip(f"{MARKS} \r\n\0".encode()):
        raise ValueError(f"{name} is empty.")
    lines = [text.line(number, line) for number, line in enumerate(raw, 1)]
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
    rows = [row for row in head[layout.first :][:9] if len(row) == fields]
    columns = list(zip(*rows, strict=True))[: len(headings)]
    plain = [i for i, cells in enumerate(columns) if all(map(_PLAIN.fullmatch, cells))]
    records = Records(text, separator, starts[layout.first], fields, asides, plain)
    for start, end in pairwise(starts[: layout.first + 1]):
        records.check_quotes(start, lines[start - 1 : end - 1])
    text.notes += layout.notes(options.header is not None)
    return Sheet(
        name,
        headings,
        records.blocks,
        has_header=layout.header is not None,
        separator=separator,
        expected_rows=size * len(lines) / sum(map(len, raw)),
        notes=text.notes,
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
