"""Arrays as users pass them, checked and made float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from descentlab.data.dataset import Dataset, Numbering
from descentlab.data.encoding import Variable
from descentlab.support.types import Floats
from descentlab.support.words import counted, listed

#: Larger arrays are used in place: a copy would take longer than the fit.
LARGEST_COPIED = 2**22


def floats(name: str, values: Any) -> Floats:
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cMm":
            raise TypeError(f"it holds {array.dtype}")
        return array.astype(np.float64, copy=array.size <= LARGEST_COPIED)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers ({error}). For a table with "
            "text or missing values, use dl.load."
        ) from error


def from_arrays(X: Any, y: Any, allows_labels: bool = False) -> Dataset:
    labels, codes = None, y
    if allows_labels and np.asarray(y).dtype.kind in "OUb":
        if any(label is None or label != label for label in np.asarray(y, object).flat):
            raise ValueError("y has missing values. Remove those rows, or use dl.load.")
        found, codes = np.unique(np.asarray(y).astype(str), return_inverse=True)
        labels = tuple(found.tolist())
    features, target = floats("X", X), floats("y", codes)
    if features.ndim == 1:
        features = features[:, None]
    if target.ndim == 2 and target.shape[1] == 1:
        target = target[:, 0]
    if features.ndim != 2:
        raise ValueError(f"X must have shape (rows, features) or (rows,), not {features.shape}.")
    if target.ndim != 1:
        raise ValueError(f"y must have shape (rows,) or (rows, 1), not {target.shape}.")
    if len(features) != len(target):
        hint = " Is X transposed?" if features.shape[1] == len(target) else ""
        raise ValueError(
            f"X has {len(features):,} rows but y has {len(target):,}: their lengths must match."
            + hint
        )
    if not len(target):
        raise ValueError("X and y have no rows.")
    return Dataset(
        is_borrowed=max(features.size, target.size) > LARGEST_COPIED,
        name="arrays",
        variables=tuple(Variable(name) for name in _feature_names(X, features.shape[1])),
        target=Variable(_name_of(y) or "y", labels),
        count=len(target),
        blocks=lambda: [(features, target)],
        numbering=Numbering(lambda: np.arange(len(target)), "index"),
    )


def _feature_names(X: Any, count: int) -> list[str]:
    """A DataFrame or Series brings its own names."""
    names = [str(name) for name in X.columns] if hasattr(X, "columns") else [_name_of(X)]
    if all(names) and len(set(names)) == count:
        return names
    return [f"x{number}" for number in range(1, count + 1)]


def _name_of(values: Any) -> str:
    name = getattr(values, "name", None)
    return "" if name is None else str(name)


def rows_of(new: Any, variables: Sequence[Variable]) -> Floats:
    """An array as rows of these variables. A flat one is one row, unless there is one variable."""
    if any(levels for _, levels in variables):
        raise ValueError(
            "This model has categories, so it needs a DataFrame or a file, not an array."
        )
    values = floats("new", new)
    if values.ndim < 2:
        values = values.reshape(-1, 1) if len(variables) == 1 else values.reshape(1, -1)
    if values.shape[1:] != (len(variables),):
        raise ValueError(
            f"The model reads {counted(len(variables), 'column')} "
            f"({listed(name for name, _ in variables)}), but the array has shape {np.shape(new)}."
        )
    return values
