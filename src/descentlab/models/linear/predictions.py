"""A model's predictions for the rows of a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from descentlab.data.matching import matched
from descentlab.data.table import Table
from descentlab.models.linear.model import Model
from descentlab.models.linear.regression import Regression
from descentlab.support.words import counted
from descentlab.views.exports import csv_header, csv_lines, plain

MAX_REASONS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    _problem: Regression
    _model: Model
    _source: Table

    def __getstate__(self) -> dict[str, Any]:
        # The source may be a file, so what is read from it goes in its place.
        return {"table": self.table, "notes": self.notes, "_lines": list(self.csv())}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each one given, in order. Where `prediction` is missing, `note` says why."""
        parts = []
        for block in matched(self._source, self._problem.encoding.variables):
            scores = self._problem.predict(self._model, block.values)
            is_known = block.reasons == ""
            block.reasons[is_known & ~np.isfinite(scores)] = "the values are too large"
            scores[block.reasons != ""] = np.nan
            columns = {"prediction": scores}
            if classes := self._problem.target.levels:
                columns["class"] = np.where(
                    np.isnan(scores), "", np.where(scores > 0.5, classes[1], classes[0])
                )
            parts.append(pd.DataFrame(columns | {"note": block.reasons}))
        return pd.concat(parts, ignore_index=True)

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
        if "_lines" in vars(self):
            yield from vars(self)["_lines"]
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
