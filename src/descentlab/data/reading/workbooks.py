"""Reading xlsx, xls and ods workbooks."""

import io
import re
import zipfile
from collections.abc import Callable
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from descentlab.data.reading.asides import Asides
from descentlab.data.reading.cells import Block, ReadOptions, Sheet, as_columns
from descentlab.data.reading.layout import HEAD_ROWS, filled, find_layout
from descentlab.data.reading.tokens import number_in, spelled
from descentlab.support.checks import one_of
from descentlab.support.options import option
from descentlab.support.words import listed, quoted

#: Calamine holds every cell up to the last, so past this many a sheet must be a 20th full.
LARGEST_SPARSE_SHEET = 5_000_000
_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(name: str, open_bytes: Callable[[], IO[bytes]], options: ReadOptions) -> Sheet:
    with open_bytes() as file:
        content = io.BytesIO(file.read())
    try:
        surveys = _surveys(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None:
            titles = [one_of("sheet", options.sheet, book.sheet_names)]
        tables: dict[str, list[list[str]]] = {}
        # The first sheet with a few rows of numbers, rather than a cover or a page of notes.
        while titles and not any(_rows_of_numbers(rows) == 3 for rows in tables.values()):
            title = titles.pop(0)
            tables[title] = _rows(book, title, surveys(title))
    except (CalamineError, ElementTree.ParseError, KeyError) as error:
        raise ValueError(
            f"{name} is binary, but no workbook that can be read ({error}). Save it again as "
            "xlsx or CSV, without a password."
        ) from error
    tables = {title: rows for title, rows in tables.items() if any(map(filled, rows))}
    if not tables:
        raise ValueError(f"{name} is empty.")
    chosen = max(tables, key=lambda title: _rows_of_numbers(tables[title]))
    rows, lines = tables[chosen], np.arange(len(tables[chosen])) + 1
    layout = find_layout(rows[:HEAD_ROWS], options.names, options.header)
    notes = layout.notes(options.header is not None)
    if others := [quoted(title) for title in (*tables, *titles) if title != chosen]:
        notes.insert(
            0,
            f"Read the sheet '{chosen}', not {listed(others)}; {option('sheet', ...)} chooses "
            "another.",
        )
    asides = Asides(layout, len(rows[0]), options.keeps_rows, layout.skipped(rows, lines.tolist()))
    body = [Block(as_columns(rows[layout.first :]), lines[layout.first :])]
    return Sheet(
        name,
        layout.headings(len(rows[0])),
        lambda _numeric: (asides.removed_from(block) for block in body if block.columns),
        f"sheet '{chosen}', row",
        has_header=layout.header is not None,
        separator="cell",
        notes=notes,
        skipped=asides.skipped,
    )


def _rows(book: CalamineWorkbook, title: str, merges: Any) -> list[list[str]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=merges is None)
    rows = [list(map(spelled, row)) for row in sheet.to_python(skip_empty_area=False)]
    if merges is None:
        merges = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    for top, bottom, column in merges:
        for row in rows[top + 1 : bottom + 1] if rows and column < len(rows[0]) else ():
            row[column] = rows[top][column]
    return rows


def _rows_of_numbers(rows: list[list[str]]) -> int:
    return min(sum(any(map(number_in, r)) and len(filled(r)) > 1 for r in rows[:HEAD_ROWS]), 3)


def _surveys(name: str, content: IO[bytes]) -> Callable[[str], Any]:
    """title → the sheet's merged cells if calamine cannot give them, once its size is checked."""
    archive = zipfile.ZipFile(content) if zipfile.is_zipfile(content) else None
    parts = archive.namelist() if archive else []
    if archive and "content.xml" in parts:
        # Calamine loads all of an ods file at once.
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_ODS}table")
        return {table.get(f"{_ODS}name"): _ods_merges(name, table) for table in tables}.get
    if not (archive and "xl/workbook.xml" in parts):
        return lambda _title: None
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"].split("xl/")[-1] for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")

    def check(title: str) -> None:
        [link] = [
            v for s in sheets if s.get("name") == title for k, v in s.items() if k[-3:] == "}id"
        ]
        cells = _XLSX_CELL.findall(archive.read(f"xl/{targets[link]}"))
        letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"A")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        _check_size(name, title, int(cells[-1][1]) if cells else 0, width, len(cells))

    return check


def _ods_merges(name: str, table: ElementTree.Element) -> list[tuple[int, int, int]]:
    merges, top, height, width, count = [], 0, 0, 0, 0
    for row in table.iter(f"{_ODS}table-row"):
        left, copies = 0, int(row.get(f"{_ODS}number-rows-repeated", 1))
        for cell in row:
            if span := cell.get(f"{_ODS}number-rows-spanned"):
                merges.append((top, top + int(span) - 1, left))
            left += (repeats := int(cell.get(f"{_ODS}number-columns-repeated", 1)))
            if len(cell):
                height, width, count = top + copies, max(width, left), count + repeats
        top += copies
    _check_size(name, table.get(f"{_ODS}name"), height, width, count)
    return merges


def _check_size(name: str, title: str | None, height: int, width: int, count: int) -> None:
    if height * width > max(LARGEST_SPARSE_SHEET, 20 * count):
        raise ValueError(
            f"{name}, sheet '{title}': its {count:,} values reach to row {height:,} and column "
            f"{width:,}, over the limit of {LARGEST_SPARSE_SHEET:,} cells for a sheet that is "
            "nearly empty. Delete the cells that lie far from the table."
        )
