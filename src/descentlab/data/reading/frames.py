"""Reading a DataFrame, or a Parquet file by way of one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from descentlab.data.reading.cells import Block, Cells, Sheet
from descentlab.data.reading.tokens import spelled, tidy


def read_parquet(name: str, file: IO[bytes]) -> Sheet:
    frame = pd.read_parquet(file)
    frame = frame.reset_index(drop=frame.index.names == [None])
    return replace(from_frame(frame, name), counted_in="row", label="{:,}".format)


def _label(index: pd.Index, number: int) -> str:
    return str(index[number - 1])


def from_frame(frame: pd.DataFrame, name: str = "the DataFrame") -> Sheet:
    def cells(column: pd.Series) -> Cells:
        kind = column.dtype
        if pd.api.types.is_any_real_numeric_dtype(kind):
            return column.to_numpy(float, na_value=np.nan)
        codes, values = pd.factorize(
            column.map(spelled, na_action="ignore") if kind == "object" else column
        )
        return pa.array([*map(spelled, values), ""], pa.string()).take(codes % (len(values) + 1))

    def blocks(_numeric: Any = ()) -> Iterator[Block]:
        if len(frame):
            yield Block([cells(column) for _, column in frame.items()], np.arange(len(frame)) + 1)

    headings = [tidy(str(heading)) for heading in frame.columns]
    declared = zip(headings, frame.dtypes, strict=True)
    return Sheet(
        name,
        headings,
        blocks,
        "index",
        partial(_label, frame.index),
        categorical=frozenset(h for h, kind in declared if isinstance(kind, pd.CategoricalDtype)),
    )
