"""Making a problem of a function: one that is passed, built in, or in a user's file."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from descentlab.problems.containers import container_of
from descentlab.problems.functions import Functions, takes_key
from descentlab.problems.inputs import (
    checked_metrics,
    checked_validation,
    float64_data,
    float64_parameters,
)
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.problems.objective import Definition, Objective
from descentlab.problems.problem import Problem
from descentlab.problems.task import check_model_size
from descentlab.problems.tracing import CostError
from descentlab.support.checks import check_int, is_number
from descentlab.support.options import option
from descentlab.support.trees import count_numbers, count_rows
from descentlab.support.user_code import describe_error, load_object, parameters_of
from descentlab.support.words import Code, call, listed

#: While a user's file runs, its problem's notes need no warning: results will show them.
is_being_loaded = ContextVar("is being loaded", default=False)


def from_function(
    cost: Callable[..., Any],
    start: Any,
    minimum: float | None,
    data: Any,
    validation: Any = None,
    metrics: Any = None,
) -> Objective:
    if not callable(cost):
        raise ValueError(f"cost must be a function, not {type(cost).__name__}.")
    if minimum is not None and not (is_number(minimum) and np.isfinite(minimum)):
        raise ValueError(f"minimum must be a finite number, or None, not {minimum!r}.")
    draw = None
    if _is_drawing(start):
        _check_size(start)
        draw = partial(_drawn, start)
        start = draw(0)
    container, data = container_of(start), float64_data(data)
    validation = checked_validation(validation, data)
    functions = Functions(cost, checked_metrics(metrics, validation), container)
    start, statistics = container.split(start)
    start, statistics = float64_parameters(start), float64_data(statistics)
    name = getattr(cost, "__name__", "cost").replace("<lambda>", "cost")
    lowest = None if minimum is None else float(minimum)
    given = {"data": data, "validation": validation, "metrics": metrics}
    names = {key: Code(key) for key, value in given.items() if value is not None}
    source = call("objective", name, "start", **names, minimum=lowest)
    own = Definition(
        name,
        functions,
        start,
        data,
        source,
        minimum=lowest,
        draw=draw,
        statistics=statistics,
        validation=validation,
    )
    try:
        own = own.traced()
    except CostError:
        # A list of numbers is a pytree of scalars, but is often meant as a vector.
        is_vector = isinstance(start, list | tuple) and all(
            getattr(leaf, "ndim", 1) == 0 for leaf in start
        )
        if not is_vector:
            raise
        own = replace(own, start=np.array(start)).traced()
    problem: Objective = Objective(own)
    problem.check_start()
    return problem


def _is_drawing(start: Any) -> bool:
    """A module can be called too, but is a pytree."""
    is_function = callable(start) and jax.tree_util.all_leaves([start])
    return is_function and not container_of(start).is_module


def _check_size(start: Callable[[jax.Array], Any]) -> None:
    """Before it is made. A function that cannot be traced is checked after."""
    sizes: list[int] = []
    with suppress(Exception):
        jax.eval_shape(
            lambda: sizes.extend(map(np.size, jax.tree.leaves(start(jax.random.key(0)))))
        )
    check_model_size(sum(sizes))


def _drawn(start: Callable[[jax.Array], Any], seed: int) -> Any:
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
    count = count_numbers(setting["start"])
    data = setting.pop("data", None)
    own: dict[str, Any] = {
        "source": call("load", repr(name), seed=seed or None),
        "is_random": takes_key(cost),
    }
    work = count * (count_rows(data) or 1)
    return Objective(
        Definition(name, Functions(cost), data=data, identity=name, work=work, **own | setting)
    )


def from_file(reference: str) -> Problem:
    """FILE.py:NAME is a problem, a function that makes one, or a cost with a `start` near it."""
    found, module = load_object(reference)
    with jax.enable_x64(True):
        if callable(found) and not parameters_of(found):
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
    first, *others = parameters_of(cost).values()
    start, minimum, data, validation, metrics = (
        getattr(cost, name, names.get(name, names.get(name.upper())))
        for name in ("start", "minimum", "data", "validation", "metrics")
    )
    if start is None and first.default is not first.empty:
        start = first.default
    if start is None:
        raise ValueError(
            f"{reference} needs a starting point. In the same file, write `start = ...` (and, if "
            "you have them, `minimum = ...` and `data = ...`)."
        )
    if _is_drawing(start) and not _needs_argument(start):
        start = start()
    if not any(other.default is other.empty and other.name != "key" for other in others):
        return from_function(cost, start, minimum, None)
    # Without validation data, a name such as `metrics` is most likely something else's.
    return from_function(
        cost, start, minimum, data, validation, None if validation is None else metrics
    )


def _needs_argument(function: Callable[..., Any]) -> bool:
    return any(own.default is own.empty for own in parameters_of(function).values())
