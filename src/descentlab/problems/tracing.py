"""Checking a user's cost, once, so that its faults are reported before any training."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np

from descentlab.support.jaxprs import equations, identity_of
from descentlab.support.types import Params, PyTree
from descentlab.support.user_code import describe_error, place_of

FLOAT32_NOTE = (
    "The cost uses float32 values, most likely data that it has closed over, so it is good to only "
    "about 7 digits. Make them float64: with NumPy, or inside `with jax.enable_x64(True):`."
)


class CostError(ValueError):
    """The cost raised an error of its own, not one of JAX's about tracing."""


class Snapshot(NamedTuple):
    """A cost as it was when it was traced."""

    cost: Callable[..., Any]
    identity: Hashable


class Traced(NamedTuple):
    value: float
    snapshot: Snapshot
    work: float
    uses_float32: bool


def float64_parameters(start: Params) -> Params:
    leaves = jax.tree.leaves_with_path(start)
    if not sum(np.size(leaf) for _, leaf in leaves):
        raise ValueError("start has no parameters: give an array, or a dict or tuple of arrays.")
    for path, leaf in leaves:
        where, values = f"start{jax.tree_util.keystr(path)}", np.asarray(leaf)
        if values.dtype.kind in "iub":
            raise ValueError(
                f"{where} holds integers, which have no gradient. Make them floats: write 1.0 for "
                "1, or use .astype(float)."
            )
        if not jax.dtypes.issubdtype(values.dtype, np.floating) or not np.isfinite(values).all():
            raise ValueError(f"{where} must hold finite real numbers, not {leaf!r}.")
    return jax.tree.map(lambda leaf: np.array(leaf, float), start)


def float64_data(data: Any) -> PyTree:
    def widened(leaf: Any) -> np.ndarray:
        values = np.asarray(leaf)
        if values.dtype.kind in "OUS":
            raise ValueError("data must be arrays of numbers, or a tuple or dict of them.")
        if jax.dtypes.issubdtype(values.dtype, np.floating):
            return np.array(values, float, order="C")
        return np.array(values, order="C")

    return jax.tree.map(widened, data)


def trace_cost(cost: Callable[..., Any], start: PyTree, data: PyTree) -> Traced:
    arguments = (start,) if data is None else (start, data)
    with jax.enable_x64(True):
        try:
            # A new function each time: JAX would reuse its trace of one whose globals have changed.
            program, output = jax.make_jaxpr(lambda *given: cost(*given), return_shape=True)(
                *arguments
            )
        except Exception as error:
            raise _untraceable(error, data is not None) from error
        if getattr(output, "shape", None) != () or output.dtype.kind != "f":
            got = jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", output)
            raise ValueError(
                f"The cost must return one scalar, a real number, but it returns {got}. Reduce it "
                "with .sum() or .mean(), and return nothing else."
            )
        try:
            both = jax.jit(jax.value_and_grad(lambda *given: cost(*given)))(*arguments)
        except Exception as error:
            raise ValueError(
                f"JAX cannot differentiate the cost: {describe_error(error)}"
            ) from error
    value, *grads = map(np.asarray, jax.tree.leaves(both))
    if not (np.isfinite(value) and all(np.isfinite(grad).all() for grad in grads)):
        what = "The cost's gradient" if np.isfinite(value) else f"The cost, {value},"
        raise ValueError(
            f"{what} is not finite at the start. Start elsewhere, or guard any log, square root or "
            "division that meets zero there."
        )
    arrays: list[Any] = [
        atom.aval
        for equation in equations(program.jaxpr)
        for atom in (*equation.invars, *equation.outvars)
        if hasattr(atom.aval, "dtype")
    ]
    arrays += program.in_avals
    return Traced(
        float(value),
        snapshot_of(cost, start, data),
        max(aval.size for aval in arrays),
        any(str(aval.dtype) in ("float32", "float16", "bfloat16") for aval in arrays),
    )


def snapshot_of(cost: Callable[..., Any], start: PyTree, data: PyTree) -> Snapshot:
    arguments = (start,) if data is None else (start, data)
    # A new function under `jit` keeps each trace, whatever becomes of the globals that it read.
    frozen = jax.jit(lambda *given: cost(*given), inline=True)
    with jax.enable_x64(True):
        try:
            program = jax.make_jaxpr(jax.value_and_grad(frozen))(*arguments)
        except Exception as error:
            raise _untraceable(error, data is not None) from error
    return Snapshot(frozen, identity_of(program))


def _untraceable(error: Exception, has_data: bool) -> ValueError:
    errors = jax.errors
    if isinstance(error, errors.TracerBoolConversionError):
        fix = "It has a Python `if` or `while` on a value: use jnp.where or jax.lax.cond."
    elif isinstance(error, errors.TracerArrayConversionError):
        fix = "It calls NumPy on the parameters: use jax.numpy (jnp) in its place."
    elif isinstance(error, errors.ConcretizationTypeError):
        fix = "It makes a Python number of a value, as float() and `math` do: use jax.numpy."
    else:
        fix = f"It is called as cost({'params, data' if has_data else 'params'})."
        return CostError(f"The cost raised {describe_error(error)} {fix}")
    return ValueError(f"JAX cannot trace the cost{place_of(error).rstrip('.')}. {fix}")
