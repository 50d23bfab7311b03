"""A model's predictions for the rows of a table."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from descentlab.data.matching import matched
from descentlab.data.table import Table
from descentlab.models.common.design import Design
from descentlab.support.types import Floats
from descentlab.support.words import counted
from descentlab.views.exports import csv_header, csv_lines, plain

MAX_REASONS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    _problem: Design
    _predicted: Callable[[Floats], Floats]
    _source: Table
    #: After pickling, what `csv` gives.
    _lines: list[bytes] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # The source may be a file, so what is read from it goes in its place.
        known = {name: getattr(self, name) for name in ("_found", "table", "notes")}
        return known | {"_lines": list(self.csv())}

    @cached_property
    def _found(self) -> tuple[Floats, np.ndarray]:
        """The predictions, and why each that is missing is."""
        values, reasons = [], []
        for block in matched(self._source, self._problem.encoding.variables):
            own = self._predicted(block.values)
            is_finite = np.isfinite(own).all(axis=tuple(range(1, own.ndim)))
            block.reasons[(block.reasons == "") & ~is_finite] = "the values are too large"
            own[block.reasons != ""] = np.nan
            values.append(own)
            reasons.append(block.reasons)
        return np.concatenate(values), np.concatenate(reasons)

    @property
    def values(self) -> Floats:
        """As `predict` gives them."""
        return self._found[0]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each one given, in order. Where `prediction` is missing, `note` says why.

        Under softmax it is the likeliest class, and each class has a column of probabilities.
        """
        (values, reasons), classes = self._found, self._problem.target.levels
        columns: dict[str, Any] = {"prediction": values}
        if classes:
            codes = values > 0.5 if values.ndim == 1 else values.argmax(axis=1)
            names = np.where(reasons == "", np.array(classes)[codes.astype(int)], "")
            columns["class" if values.ndim == 1 else "prediction"] = names
        if classes and values.ndim > 1:
            columns |= {f"P({name})": own for name, own in zip(classes, values.T, strict=True)}
        return pd.DataFrame(columns | {"note": reasons})

    @cached_property
    def notes(self) -> list[str]:
        reasons = self.table["note"][self.table["note"] != ""]
        first_rows = {reason: row + 1 for row, reason in reasons.drop_duplicates().items()}
        return self._source.notes + [
            f"No prediction for {counted(count, 'row')}, from row {first_rows[reason]:,}: {reason}."
            for reason, count in Counter(reasons).most_common(MAX_REASONS)
        ]

    def csv(self) -> Iterator[bytes]:
        """The rows as they were given, with the predictions beside them, a block at a time."""
        if self._lines:
            yield from self._lines
            return
        added = self.table if (self.table["note"] != "").any() else self.table.drop(columns="note")
        columns = self._source.columns
        kept = [i for i, c in enumerate(columns) if c.is_named or c.missing < self._source.n_rows]
        names = [columns[index].name for index in kept]
        yield csv_header(
            [f"{name} (input)" if name in added else name for name in names] + list(added)
        )
        first = 0
        for cells, _ in self._source.sheet.blocks(None):
            part = added[first : first + len(cells[0])]
            own: list[Any] = [
                pa.array(cells[index][: len(part)], from_pandas=True) for index in kept
            ]
            for _, column in part.items():
                own.append(pa.array(column, None if column.dtype == float else pa.string()))
            yield csv_lines(own)
            first += len(part)

    def to_dict(self) -> dict[str, Any]:
        return plain({"table": self.table, "notes": self.notes})

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *self.notes])
