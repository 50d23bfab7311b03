"""From a file or a DataFrame to a table whose rows are all data."""

import lzma
import zipfile
import zlib
from dataclasses import replace
from gzip import BadGzipFile
from typing import Any

import pyarrow as pa

from descentlab.data.dates import count_in_days
from descentlab.data.encoding import MAX_FEATURES
from descentlab.data.reading.cells import ReadOptions
from descentlab.data.reading.sources import open_sheet
from descentlab.data.table import Table, matches, read_table
from descentlab.data.totals import leave_out_totals
from descentlab.support.checks import one_of
from descentlab.support.options import option
from descentlab.support.words import listed, quoted

#: Besides the features, there is room for the target and for columns that are left out.
MAX_COLUMNS = MAX_FEATURES + 100


def load_table(source: Any, options: ReadOptions, name: str = "") -> Table:
    _check(options)
    try:
        sheet = open_sheet(source, options)
        if len(sheet.headings) > MAX_COLUMNS and not options.names:
            raise ValueError(
                f"{sheet.name} has {len(sheet.headings):,} columns, and the limit is "
                f"{MAX_FEATURES:,} features. Choose some with {option('features', ...)}."
            )
        absent = [own for own in options.names if not matches(own, sheet.headings)]
        # One may be a slip, for which the nearest name is suggested.
        if (
            len(absent) > 1
            and all(sheet.headings)
            and len({heading.casefold() for heading in sheet.headings}) == len(sheet.headings)
        ):
            raise ValueError(
                f"{name or sheet.name} lacks the columns {listed(map(quoted, absent), most=20)}. "
                f"It has {listed(map(quoted, sheet.headings), most=20)}."
            )
        table = read_table(replace(sheet, name=name or sheet.name), options)
    except UnicodeError as error:
        raise ValueError(
            f"{source} is not in that encoding ({error}). Try {option('encoding', ...)}."
        ) from error
    except (
        EOFError,
        BadGzipFile,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        NotImplementedError,
        pa.ArrowInvalid,
    ) as error:
        raise ValueError(f"{source} is binary, and is damaged or cut short: {error}.") from error
    if not options.keeps_rows:
        leave_out_totals(table)
    for column, order in options.dates.items():
        count_in_days(table, table.index(column), order)
    return table


def _check(options: ReadOptions) -> None:
    if options.decimal is not None:
        one_of("decimal mark", options.decimal, (".", ","))
    if options.header not in (None, True, False) or type(options.header) is int:
        raise ValueError(f"{option('header')} must be True, False or None, not {options.header!r}.")
    try:
        "".encode(str(options.encoding or "utf-8"))
    except LookupError as error:
        raise ValueError(
            f"Unknown encoding '{options.encoding}'. Name one such as utf-8, cp1251 or gbk."
        ) from error
