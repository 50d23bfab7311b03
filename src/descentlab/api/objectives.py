"""`objective`: a problem from any JAX function, built in, or in a user's file."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from descentlab.problems.landscapes import LANDSCAPES
from descentlab.problems.objective import Definition, Objective
from descentlab.problems.problem import Problem
from descentlab.problems.tracing import FLOAT32_NOTE, float64_data, float64_parameters, traced
from descentlab.support.checks import is_number
from descentlab.support.code import call
from descentlab.support.types import Tree
from descentlab.support.user_code import describe_error, load_object


def objective(
    cost: Callable[..., Any], start: Tree, minimum: float | None = None, data: Tree = None
) -> Objective:
    """A problem from a pure JAX function: `cost(params)`, or `cost(params, data)`.

    >>> bowl = dl.objective(lambda p: (p["w"] - 3) ** 2, start={"w": 0.0}, minimum=0)
    >>> float(dl.train(bowl, "gd", learning_rate=0.5, steps=1).params["w"])
    3.0

    Args:
        start: any pytree of floats. Results come back in the same tree.
        minimum: the lowest cost, if it is known. Without it there is no gap: runs are ranked by
            their final cost, and none is called converged.
        data: a pytree of arrays with one example a row, from which minibatches are drawn.
    """
    if not callable(cost):
        raise ValueError(f"cost must be a function, not {type(cost).__name__}.")
    if minimum is not None and not (is_number(minimum) and np.isfinite(minimum)):
        raise ValueError(f"minimum must be a finite number, or None, not {minimum!r}.")
    start, data = float64_parameters(start), float64_data(data)
    try:
        found = traced(cost, start, data)
    except ValueError as error:
        # A list of numbers is a pytree of scalars, but is often meant as a vector.
        is_vector = isinstance(start, list | tuple) and all(
            getattr(leaf, "ndim", 1) == 0 for leaf in start
        )
        if not (is_vector and str(error).startswith("The cost raised")):
            raise
        start = np.array(start)
        found = traced(cost, start, data)
    if minimum is not None and found.value < minimum - 1e-12 * abs(minimum):
        raise ValueError(
            f"The cost at the start, {found.value:.10g}, is already below minimum={minimum:.10g}. "
            "Correct the minimum, or leave it out."
        )
    if found.uses_float32:
        warnings.warn(FLOAT32_NOTE, stacklevel=2)
    name = getattr(cost, "__name__", "cost").replace("<lambda>", "cost")
    lowest = None if minimum is None else float(minimum)
    source = call("objective", name, "start", *["data=data"] * (data is not None), minimum=lowest)
    notes = (FLOAT32_NOTE,) * found.uses_float32
    frozen, identity = found.snapshot
    return Objective(
        Definition(name, frozen, start, data, lowest, [], identity, found.work, source, notes, cost)
    )


def built_in(name: str, seed: int) -> Objective:
    cost, setting = LANDSCAPES[name].cost, LANDSCAPES[name].setting(seed)
    start, data = setting["start"], setting.get("data")
    work = sum(leaf.size for leaf in jax.tree.leaves(start)) * (len(data[0]) if data else 1)
    minimum, optima = setting.get("minimum"), setting.get("optima", [])
    source = call("load", repr(name), seed=seed or None)
    return Objective(Definition(name, cost, start, data, minimum, optima, name, work, source, ()))


def from_file(reference: str) -> Problem:
    """FILE.py:NAME is a problem, a function that makes one, or a cost with a `start` near it."""
    found, module = load_object(reference)
    with warnings.catch_warnings(), jax.enable_x64(True):
        warnings.filterwarnings("ignore", FLOAT32_NOTE[:30])  # it is in the problem's notes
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
    return objective(
        cost, start() if callable(start) else start, minimum, data if needs_data else None
    )
