"""Opening whatever holds a table: a text file, a workbook, a Parquet file or a DataFrame."""

__lazy_modules__ = ["descentlab.data.reading.delimited"]

import bz2
import gzip
import lzma
import os
import re
import weakref
import zipfile
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import IO, Any

from descentlab.data.reading.cells import ReadOptions, Sheet
from descentlab.data.reading.delimited import read_text
from descentlab.support.words import counted, listed, quoted

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
#: How files begin in the formats that are not read.
_OTHER_FORMATS = {
    "ARFF": rb"(?i)(\s*%[^\n]*\n)*\s*@relation",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "XML or HTML": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "LIBSVM": rb"[-+.\d]+( \d+:[-+.\de]+){2,} *\r?\n",
    "PDF": rb"%PDF",
    "SQLite": rb"SQLite format",
    "HDF5": rb"\x89HDF",
    "NumPy": rb"\x93NUMPY",
    "Feather": rb"ARROW1|FEA1",
    "pickle": rb"\x80[\x02-\x05]",
    "MATLAB": rb"MATLAB \d",
    "R data": rb"RD[AX]\d\n|X\n\0",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[q-s][\x01\x02]\x01\0",
    "SAS": rb"\0{12}\xc2\xea\x81|HEADER RECORD\*",
    "tar": rb"(?s).{257}ustar",
    "7z, RAR or Zstandard": rb"7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd",
}


def open_sheet(source: Any, options: ReadOptions) -> Sheet:
    if not isinstance(source, str | os.PathLike):
        import pandas as pd

        from descentlab.data.reading.frames import from_frame

        if isinstance(source, pd.DataFrame):
            return from_frame(source)
        raise ValueError(
            f"Expected a path or a DataFrame, not {type(source).__name__}. For arrays, use "
            "dl.regression(X, y)."
        )
    path = Path(source).expanduser()
    if not path.exists():
        neighbours = [entry.name for entry in path.parent.glob("*")]
        hint = "".join(
            f" Did you mean '{n}'?" for n in get_close_matches(path.name, neighbours, 1, 0.8)
        )
        raise FileNotFoundError(f"There is no file '{source}'.{hint}")
    if not path.is_file():
        raise ValueError(f"'{source}' is a folder or a pipe, not a file. Name a saved table.")
    opener: Any = partial(path.open, "rb")
    return _from_bytes(path.name, opener, path.stat().st_size, options)


def _from_bytes(
    name: str, open_bytes: Callable[[], IO[bytes]], size: int, options: ReadOptions
) -> Sheet:
    with open_bytes() as file:
        opening = file.read(2**15).removeprefix(b"\xef\xbb\xbf")
    for signature, module in _COMPRESSED.items():
        if re.match(signature, opening):
            return _from_bytes(name, partial(_unpacked, module.open, open_bytes), 3 * size, options)
    is_zip = opening.startswith(b"PK\x03\x04")
    if is_zip and (member := _lone_table(name, open_bytes)):
        unzip = partial(_unpacked, partial(_unzipped, member), open_bytes)
        return _from_bytes(name, unzip, member.file_size, options)
    if is_zip or opening.startswith(b"\xd0\xcf\x11\xe0"):
        from descentlab.data.reading.workbooks import read_workbook

        return read_workbook(name, open_bytes, options)
    for kind, signature in _OTHER_FORMATS.items():
        if re.match(signature, opening):
            raise ValueError(
                f"{name} is in another format, {kind}. Save it as CSV, xlsx or Parquet."
            )
    if options.sheet is not None:
        raise ValueError(f"{name} is no workbook, so it has no sheets to choose from.")
    if not opening.startswith(b"PAR1\x15"):
        return read_text(name, open_bytes, size, options)
    from descentlab.data.reading.frames import read_parquet

    with open_bytes() as file:
        return read_parquet(name, file)


def _unpacked(unpack: Callable[[IO[bytes]], Any], open_bytes: Callable[[], IO[bytes]]) -> IO[bytes]:
    """The unpacked stream. Unpackers leave the file under them open."""
    stream = unpack(file := open_bytes())
    weakref.finalize(stream, file.close)
    return stream


def _unzipped(member: zipfile.ZipInfo, file: IO[bytes]) -> IO[bytes]:
    return zipfile.ZipFile(file).open(member)


def _lone_table(name: str, open_bytes: Callable[[], IO[bytes]]) -> zipfile.ZipInfo | None:
    """The one table in a zip file; None if the zip file is a workbook."""
    with open_bytes() as file:
        members = zipfile.ZipFile(file).infolist()
    if {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
        return None
    files = [m for m in members if not (m.is_dir() or re.search(r"(^|/)(\.|__MACOSX)", m.filename))]
    tables = [
        m for m in files if re.search(r"(?i)\.(csv|tsv|data|xlsx?|ods|parquet)$", m.filename)
    ] or files
    if len(tables) != 1:
        names = listed(quoted(member.filename) for member in tables)
        raise ValueError(
            f"{name} holds {counted(len(tables), 'file')} ({names}). Unzip it, and name one."
        )
    if tables[0].flag_bits & 1:
        raise ValueError(f"{name} has a password. Unzip it first.")
    return tables[0]
