"""Which columns are combinations of earlier ones."""

import numpy as np

from descentlab.support.types import Floats

#: A combination of unit-length columns shorter than this, for each unit of its weights, is zero.
#: That covers values typed to 15 digits, and is far below NIST's full-rank Filip (about 1e-9).
DEPENDENCE = 2e-14
#: A column has a part in a dependence if its weight is at least this share of the largest.
SMALLEST_PART = 1e-9


def dependent_columns(columns: Floats) -> dict[int, Floats]:
    """Map each dependent column to the weights with which earlier columns make it.

    `columns` are divided by their uncentred lengths, even if they have been centred since: rounding
    is relative to the values as stored, and this way units never change the rank.
    """
    n_rows, n_columns = columns.shape
    basis = np.zeros((n_rows, n_columns), order="F")
    # basis = kept columns @ recipe
    recipe = np.zeros((n_columns, n_columns), order="F")
    kept: list[int] = []
    dependent: dict[int, Floats] = {}
    for index, column in enumerate(columns.T):
        size = len(kept)
        known = basis[:, :size]
        along = known.T @ column
        rest = column - known @ along
        # Gram–Schmidt needs a second pass to stay orthogonal.
        again = known.T @ rest
        rest -= known @ again
        weights = recipe[:size, :size] @ (along + again)
        length = np.linalg.norm(rest)
        if length <= DEPENDENCE * np.sqrt(1 + weights @ weights):
            parts = np.abs(weights) > SMALLEST_PART * np.abs(weights).max(initial=0)
            dependent[index] = np.zeros(n_columns)
            dependent[index][kept] = weights * parts
            continue
        basis[:, size] = rest / length
        recipe[: size + 1, size] = np.append(-weights, 1) / length
        kept.append(index)
    return dependent
