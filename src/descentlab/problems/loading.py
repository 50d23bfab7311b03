"""Making a problem of a function: one that is passed, built in, or in a user's file."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from descentlab.problems.landscapes import LANDSCAPES
from descentlab.problems.objective import Definition, Objective
from descentlab.problems.problem import Problem
from descentlab.problems.tracing import (
    FLOAT32_NOTE,
    CostError,
    float64_data,
    float64_parameters,
    trace_cost,
)
from descentlab.support.checks import check_int, is_number
from descentlab.support.options import option
from descentlab.support.types import PyTree
from descentlab.support.user_code import describe_error, load_object
from descentlab.support.words import call, listed

#: While a user's file runs, its problem's notes need no warning: results will show them.
is_being_loaded = ContextVar("is being loaded", default=False)


def from_function(
    cost: Callable[..., Any], start: Any, minimum: float | None, data: PyTree
) -> Objective:
    if not callable(cost):
        raise ValueError(f"cost must be a function, not {type(cost).__name__}.")
    if minimum is not None and not (is_number(minimum) and np.isfinite(minimum)):
        raise ValueError(f"minimum must be a finite number, or None, not {minimum!r}.")
    draw = partial(_drawn, start) if callable(start) and jax.tree_util.all_leaves([start]) else None
    start, data = float64_parameters(draw(0) if draw else start), float64_data(data)
    try:
        found = trace_cost(cost, start, data)
    except CostError:
        # A list of numbers is a pytree of scalars, but is often meant as a vector.
        is_vector = isinstance(start, list | tuple) and all(
            getattr(leaf, "ndim", 1) == 0 for leaf in start
        )
        if not is_vector:
            raise
        start = np.array(start)
        found = trace_cost(cost, start, data)
    if minimum is not None and found.value < minimum - 1e-12 * abs(minimum):
        raise ValueError(
            f"The cost at the start, {found.value:.10g}, is already below minimum={minimum:.10g}. "
            "Correct the minimum, or leave it out."
        )
    name = getattr(cost, "__name__", "cost").replace("<lambda>", "cost")
    lowest = None if minimum is None else float(minimum)
    arguments = (name, "start") if data is None else (name, "start", "data=data")
    source = call("objective", *arguments, minimum=lowest)
    notes = (FLOAT32_NOTE,) if found.uses_float32 else ()
    frozen, identity = found.snapshot
    return Objective(
        Definition(
            name, frozen, start, data, lowest, [], identity, found.work, source, notes, cost, draw
        )
    )


def _drawn(start: Callable[[jax.Array], PyTree], seed: int) -> PyTree:
    try:
        with jax.enable_x64(True):
            return start(jax.random.key(seed % 2**63))
    except Exception as error:
        raise ValueError(f"start, called as start(key), raised {describe_error(error)}") from error


def from_name(name: str, keywords: dict[str, Any]) -> Problem:
    if unused := [option(key) for key, value in keywords.items() if value and key != "seed"]:
        raise ValueError(
            f"'{name}' is a function, not a table, so it takes no {listed(unused, 'or')}."
        )
    if name in LANDSCAPES:
        return built_in(name, check_int("seed", keywords.get("seed", 0), least=0))
    token = is_being_loaded.set(True)
    try:
        return from_file(name)
    finally:
        is_being_loaded.reset(token)


def built_in(name: str, seed: int) -> Objective:
    cost, setting = LANDSCAPES[name].cost, LANDSCAPES[name].setting(seed)
    start, data = setting["start"], setting.get("data")
    work = sum(leaf.size for leaf in jax.tree.leaves(start)) * (len(data[0]) if data else 1)
    minimum, optima = setting.get("minimum"), setting.get("optima", [])
    source = call("load", repr(name), seed=seed or None)
    own = Definition(name, cost, start, data, minimum, optima, name, work, source, ())
    return Objective(replace(own, draw=setting.get("draw")))


def from_file(reference: str) -> Problem:
    """FILE.py:NAME is a problem, a function that makes one, or a cost with a `start` near it."""
    found, module = load_object(reference)
    with jax.enable_x64(True):
        if callable(found) and not inspect.signature(found).parameters:
            try:
                found = found()
            except Exception as error:
                raise ValueError(f"{reference} raised {describe_error(error)}") from error
        if callable(found):
            found = _cost_with_settings(reference, found, vars(module))
    if not isinstance(found, Problem):
        raise ValueError(f"{reference} gives a {type(found).__name__}, not a cost or a problem.")
    if isinstance(found, Objective):
        return Objective(replace(found.definition, source=call("load", repr(reference))))
    return found


def _cost_with_settings(
    reference: str, cost: Callable[..., Any], names: dict[str, Any]
) -> Objective:
    first, *others = inspect.signature(cost).parameters.values()
    start, minimum, data = (
        getattr(cost, name, names.get(name, names.get(name.upper())))
        for name in ("start", "minimum", "data")
    )
    if start is None and first.default is not first.empty:
        start = first.default
    if start is None:
        raise ValueError(
            f"{reference} needs a starting point. In the same file, write `start = ...` (and, if "
            "you have them, `minimum = ...` and `data = ...`)."
        )
    needs_data = any(other.default is other.empty for other in others)
    if callable(start) and not _needs_argument(start):
        start = start()
    return from_function(cost, start, minimum, data if needs_data else None)


def _needs_argument(function: Callable[..., Any]) -> bool:
    """Whether it cannot be called without an argument."""
    parameters = inspect.signature(function).parameters.values()
    return any(own.default is own.empty for own in parameters)
