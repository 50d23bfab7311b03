"""Checking a user's cost, once, so that its faults are reported before any training."""

import gc
import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr

from descentlab.problems.functions import Functions, takes_key
from descentlab.problems.task import Data, check_model_size
from descentlab.support.jax_settings import in_use, quickly_compiled
from descentlab.support.jaxprs import equations, frozen, identity_of
from descentlab.support.trees import count_numbers, count_rows
from descentlab.support.types import PyTree
from descentlab.support.user_code import describe_error, place_of

FLOAT32_NOTE = (
    "The cost uses float32 values, perhaps data that it has closed over, so it is good to only "
    "about 7 digits. Make them float64: with NumPy, or inside `with jax.enable_x64(True):`."
)

ONLY_FLOAT32_NOTE = "The cost holds float32 arrays that refuse wider ones, so it runs in float32."
NARROW = ("float32", "float16", "bfloat16")
#: The primitives that make random numbers.
DRAWING = ("random_bits", "random_gamma", "threefry2x32")
NOISE_NOTE = (
    "The cost is still random when it is measured and scored. To turn its noise off there, let it "
    "take key=None, and leave a module's mode as it is given."
)
#: An evaluation holds about this many arrays of the size of its largest.
LIVE_ARRAYS = 4
#: A cost that holds more numbers than this is measured on some of its rows at a time, if it can be.
LARGE_SIZE = 2**27
#: The scales of a mean with more multiplications than this are read from some of its rows.
MAX_SURVEYED = 1e7


class CostError(ValueError):
    """The cost raised an error of its own, not one of JAX's about tracing."""


class Snapshot(NamedTuple):
    """`Functions` as they were when they were traced."""

    trained: Callable[..., Any]
    evaluated: Callable[..., Any]
    scores: Callable[..., Any]
    identity: Hashable


class Traced(NamedTuple):
    """As in a `Definition`."""

    functions: Functions
    work: float
    size: float
    rows_at_once: int | None
    is_mean: bool
    is_random: bool
    precision: str
    notes: tuple[str, ...]


def trace_cost(
    functions: Functions, start: PyTree, data: Data, validation: PyTree, has_minimum: bool
) -> Traced:
    """`data` has a key, which the cost may or may not use."""
    with suppress(CostError):  # a layer that makes float32 arrays of its own may refuse wider ones
        return _traced_in("float64", functions, start, data, validation, has_minimum)
    gc.collect()  # see `TracedFunction`
    return _traced_in("float32", functions, start, data, validation, has_minimum)


def _traced_in(
    precision: str,
    functions: Functions,
    start: PyTree,
    data: Data,
    validation: PyTree,
    has_minimum: bool,
) -> Traced:
    with in_use(precision):
        program, (output, _) = _trace(functions.trained, start, data)
        _check_scalar("The cost", output, "f")
        container, arrays = functions.container, _arrays(program)
        is_random = (takes_key(functions.cost) or container.has_keys) and _draws(program)
        notes = [ONLY_FLOAT32_NOTE] if precision == "float32" else []
        # A module's layers hold float32 numbers of their own, which matter only near a minimum.
        is_mixed = not notes and any(str(aval.dtype) in NARROW for aval in arrays)
        notes += [FLOAT32_NOTE] if is_mixed and (has_minimum or not container.is_module) else []
        if is_random or validation is not None:
            try:
                quiet, _ = _trace(functions.evaluated, start, data)
            except ValueError:
                functions = replace(functions, needs_key=True)
                quiet, _ = _trace(functions.evaluated, start, data)
            notes += [NOISE_NOTE] if is_random and _draws(quiet) else []

        size, n_parameters = size_of(program), count_numbers(start)
        work = max(*(aval.size for aval in arrays), _multiplications(program) / 2)
        rows_at_once = rows_that_fit(size, n_rows := count_rows(data.rows))
        is_large = n_rows > 0 and bool(rows_at_once or work > 5 * MAX_SURVEYED)
        is_mean = is_large and _is_mean(functions, start, data)
        rows_at_once = rows_at_once if is_mean else None
        check_model_size(n_parameters, 0 if rows_at_once else size)
        if validation is not None:
            _check_scores(functions, start, data._replace(rows=validation), n_parameters)
    return Traced(functions, work, size, rows_at_once, is_mean, is_random, precision, tuple(notes))


def snapshot_of(functions: Functions, start: PyTree, data: Data, validation: PyTree) -> Snapshot:
    trained, evaluated, scores = map(
        frozen, (functions.trained, functions.evaluated, functions.scores)
    )
    programs = [_trace(jax.value_and_grad(trained, has_aux=True), start, data)[0]]
    if data.key is not None:
        programs.append(_trace(evaluated, start, data)[0])
    if validation is not None:
        programs.append(_trace(scores, start, data._replace(rows=validation))[0])
    return Snapshot(trained, evaluated, scores, identity_of(*programs))


def size_of(program: ClosedJaxpr) -> float:
    """About how many numbers it holds at once, besides its inputs."""
    made = (atom.aval for equation in equations(program.jaxpr) for atom in equation.outvars)
    return LIVE_ARRAYS * max((getattr(aval, "size", 0) for aval in made), default=0)


def rows_that_fit(size: float, n_rows: int) -> int | None:
    """None if all of them do."""
    count = int(n_rows * LARGE_SIZE / 8 / max(size, 1))
    return max(count, 1) if size > LARGE_SIZE and n_rows > 1 else None


def head_of(data: Data, count: int | None) -> Data:
    """With only so many rows, evenly spread."""
    if count is None:
        return data
    chosen = np.linspace(0, count_rows(data.rows) - 1, count).astype(int)
    return data._replace(rows=jax.tree.map(lambda all_: all_[chosen], data.rows))


def _trace(
    function: Callable[..., Any], start: PyTree, data: Data, kind: str = "cost", which: str = ""
) -> tuple[ClosedJaxpr, Any]:
    try:
        # A new function each time: JAX would reuse its trace of one whose globals have changed.
        return jax.make_jaxpr(partial(function), return_shape=True)(start, data)
    except Exception as error:
        raise _untraceable(error, kind, which, data.rows is not None) from error


def _run(function: Callable[..., Any], *arguments: Any) -> Any:
    return jax.tree.map(np.asarray, quickly_compiled(partial(function))(*arguments))


def _check_scalar(what: str, output: Any, kinds: str) -> None:
    if getattr(output, "shape", None) != () or output.dtype.kind not in kinds:
        got = jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", output)
        raise ValueError(
            f"{what} must return one scalar, a real number, but it returns {got}. Reduce it "
            "with .sum() or .mean(), and return nothing else."
        )


def _check_scores(functions: Functions, start: PyTree, data: Data, n_parameters: int) -> None:
    for name in functions.names:
        is_metric = name in functions.metrics
        kind, which = ("metric", f" '{name}'") if is_metric else ("cost", " on the validation data")
        program, output = _trace(partial(functions.evaluated, name=name), start, data, kind, which)
        _check_scalar(f"The {kind}{which}", output, "fiub")
        check_model_size(n_parameters, size_of(program))
    try:
        cost = _run(functions.scores, start, data)[0]
    except Exception as error:
        raise ValueError(f"A metric raised {describe_error(error)}") from error
    if not np.isfinite(cost):
        raise ValueError(
            f"The cost on the validation data is {cost} at the start. Look there for a missing "
            "value, or a label that the model has no output for."
        )


def _is_mean(functions: Functions, start: PyTree, data: Data) -> bool:
    """Whether the cost on a few rows is the mean of its costs on their two halves."""
    few = head_of(data, 8)
    parts = (
        few._replace(rows=jax.tree.map(itemgetter(part), few.rows))
        for part in (slice(None), slice(4), slice(4, None))
    )
    whole, *halves = (_run(functions.evaluated, start, part) for part in parts)
    return bool(np.isclose(whole, np.mean(halves), 1e-5, 0))


def _arrays(program: ClosedJaxpr) -> list[Any]:
    atoms = (a for own in equations(program.jaxpr) for a in (*own.invars, *own.outvars))
    return [*(atom.aval for atom in atoms if hasattr(atom.aval, "dtype")), *program.in_avals]


def _multiplications(program: ClosedJaxpr) -> float:
    """Those of its matrix products and convolutions, which can be far more than their results."""
    total = 0.0
    for equation in equations(program.jaxpr):
        if (name := equation.primitive.name) in ("dot_general", "conv_general_dilated"):
            result, other = (cast(Any, a.aval) for a in (equation.outvars[0], equation.invars[1]))
            numbers = equation.params["dimension_numbers"]
            if name == "dot_general":
                total += result.size * math.prod(other.shape[axis] for axis in numbers[0][1])
            else:
                total += result.size * other.size / other.shape[numbers.rhs_spec[0]]
    return total


def _draws(program: ClosedJaxpr) -> bool:
    return any(own.primitive.name in DRAWING for own in equations(program.jaxpr))


def _untraceable(error: Exception, kind: str, which: str, has_data: bool) -> ValueError:
    errors = jax.errors
    if isinstance(error, errors.TracerBoolConversionError):
        fix = "It has a Python `if` or `while` on a value: use jnp.where or jax.lax.cond."
    elif isinstance(error, errors.TracerArrayConversionError):
        fix = "It calls NumPy on the parameters: use jax.numpy (jnp) in its place."
    elif isinstance(error, errors.ConcretizationTypeError):
        fix = "It makes a Python number of a value, as float() and `math` do: use jax.numpy."
    else:
        given = "params, data" if has_data else "params"
        fix = f"It is called as {kind}({given}), and gets a `key` if it has such a parameter."
        return CostError(f"The {kind}{which} raised {describe_error(error)} {fix}")
    return ValueError(f"JAX cannot trace the {kind}{which}{place_of(error).rstrip('.')}. {fix}")
