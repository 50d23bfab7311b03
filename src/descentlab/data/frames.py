"""From a clean table to a dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Variable
from descentlab.support.checks import one_of
from descentlab.support.words import counted


def from_frame(
    frame: pd.DataFrame, name: str, target: str | None, features: Sequence[str] | None
) -> Dataset:
    notes = []
    if target is None:
        target = frame.columns[-1]
        notes.append(f"The target is the last column, '{target}'.")
    names = [column for column in frame.columns if column != target]
    used = [one_of("column", column, list(frame)) for column in [*(features or names), target]]
    complete = frame[used].dropna()
    if complete.empty:
        raise ValueError(f"{name} has no rows.")
    if dropped := len(frame) - len(complete):
        notes.append(f"Dropped {counted(dropped, 'row')} with a missing value.")
    variables, columns = [], []
    for column, cells in complete.items():
        if pd.api.types.is_numeric_dtype(cells):
            variables.append(Variable(column))
        else:
            cells, levels = pd.factorize(cells, sort=True)
            variables.append(Variable(column, tuple(levels)))
        columns.append(np.asarray(cells, float))
    values = np.column_stack(columns)
    return Dataset(
        name,
        tuple(variables[:-1]),
        variables[-1],
        len(values),
        lambda: [(values[:, :-1], values[:, -1])],
        dropped,
        tuple(notes),
    )
