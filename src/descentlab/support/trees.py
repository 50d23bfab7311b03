"""Pytrees of arrays, and their leaves."""

import hashlib
from typing import Any

import jax
import numpy as np

from descentlab.support.types import Floats, PyTree


def digest_of(facts: Any, arrays: Any) -> str:
    """Of some facts that print the same in every process, and a pytree of arrays."""
    leaves, structure = jax.tree.flatten(arrays)
    leaves = [np.ascontiguousarray(leaf) for leaf in leaves]
    shapes = [(leaf.shape, leaf.dtype) for leaf in leaves]
    digest = hashlib.sha256(repr((facts, structure, shapes)).encode())
    for leaf in leaves:
        digest.update(leaf)
    return digest.hexdigest()


def is_key(value: Any) -> bool:
    return hasattr(value, "dtype") and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


def key_as_numbers(value: Any) -> Any:
    """NumPy has no type for random keys."""
    return jax.random.key_data(value) if is_key(value) else value


def name_of(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def flattened(params: PyTree) -> Floats:
    """All the parameters in one vector, in the order of `Problem.parameter_names`."""
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(params)])


def count_rows(data: PyTree) -> int:
    """Zero unless all its arrays have one length."""
    lengths = {leaf.shape[:1] for leaf in jax.tree.leaves(data)}
    return next(iter(lengths))[0] if len(lengths) == 1 and () not in lengths else 0


def unflattened[Params](vector: Any, like: Params) -> Params:
    """The inverse of `flattened`, for a vector of NumPy's or of JAX's."""
    leaves, structure = jax.tree.flatten(like)
    ends = np.cumsum([leaf.size for leaf in leaves])
    pieces = zip(leaves, ends, strict=True)
    return jax.tree.unflatten(
        structure, (vector[end - own.size : end].reshape(own.shape) for own, end in pieces)
    )


def count_numbers(tree: Any) -> int:
    return sum(map(np.size, jax.tree.leaves(tree)))


def is_literal(value: Any) -> bool:
    """Whether its `repr` says all of it, as that of a mask or an array would not."""
    return all(isinstance(leaf, bool | int | float | str) for leaf in jax.tree.leaves(value))
