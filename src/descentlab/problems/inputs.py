"""A start, data and validation data as users give them, checked and made float64."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from descentlab.problems.task import VALIDATION_COST, check_model_size
from descentlab.support.trees import count_numbers, count_rows
from descentlab.support.types import PyTree

#: The columns that results already have.
TAKEN = f"""cost gap step trial rank optimizer schedule learning_rate hyperparameters trials status
    error holds seconds seed problem ratio range ran_as rate_window is_best batch_size final_cost
    final_gap gradient_evaluations steps_low steps_high steps_to_goal steps_to_tolerance
    {VALIDATION_COST}""".split()


def float64_parameters[Params](start: Params) -> Params:
    check_model_size(count := count_numbers(start))
    if not count:
        raise ValueError("start has no parameters: give an array, or a dict or tuple of arrays.")
    for path, leaf in jax.tree.leaves_with_path(start):
        where, values = f"start{jax.tree_util.keystr(path)}", np.asarray(leaf)
        if values.dtype.kind in "iub":
            raise ValueError(
                f"{where} holds integers, which have no gradient. Make them floats: write 1.0 for "
                "1, or use .astype(float)."
            )
        if not jax.dtypes.issubdtype(values.dtype, np.floating) or not np.isfinite(values).all():
            raise ValueError(f"{where} must hold finite real numbers, not {leaf!r}.")
    return jax.tree.map(lambda leaf: np.array(leaf, float), start)


def float64_data(data: Any, name: str = "data") -> PyTree:
    def widened(leaf: Any) -> np.ndarray:
        values = np.asarray(leaf)
        if values.dtype.kind in "OUS":
            raise ValueError(f"{name} must be arrays of numbers, or a tuple or dict of them.")
        if jax.dtypes.issubdtype(values.dtype, np.floating):
            return np.array(values, float, order="C")
        return np.array(values, order="C")

    return jax.tree.map(widened, data)


def checked_validation(validation: Any, data: PyTree) -> PyTree:
    """It must be like `data` in all but its length, or the cost might broadcast it in silence."""
    if validation is None:
        return None
    if data is None:
        raise ValueError("validation needs data too: the cost is called as cost(params, data).")
    if type(validation) in (list, tuple) and type(data) in (list, tuple):
        validation = list(validation) if isinstance(data, list) else tuple(validation)
    validation = float64_data(validation, "validation")
    own, theirs = (jax.tree.leaves(tree) for tree in (data, validation))
    is_alike = len({*map(jax.tree.structure, (validation, data))}) == 1 and all(
        one.shape[1:] == other.shape[1:] if count_rows(data) else one.ndim == other.ndim
        for one, other in zip(own, theirs, strict=True)
    )
    if not is_alike or (count_rows(data) and not count_rows(validation)):
        wanted, got = (jax.tree.map(np.shape, tree) for tree in (data, validation))
        raise ValueError(
            f"validation must be shaped like data, {wanted}, but for its own number of rows, "
            f"which is the same in each array and at least 1. It is {got}."
        )
    return validation


def checked_metrics(metrics: Any, validation: PyTree) -> dict[str, Callable[..., Any]]:
    if metrics is None:
        return {}
    if not (isinstance(metrics, Mapping) and all(map(callable, metrics.values()))):
        raise ValueError(
            "metrics must be a dict from a name to a function of (params, data), such as "
            '{"accuracy": accuracy}.'
        )
    if metrics and validation is None:
        raise ValueError("Metrics are read on held-out rows: give validation= too.")
    for name in metrics:
        if not isinstance(name, str) or name in TAKEN:
            raise ValueError(f"A metric cannot be named {name!r}. Choose other text for it.")
    return dict(metrics)
