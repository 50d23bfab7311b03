"""A cost and its metrics as people write them, called by the loop or by a script."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp

from descentlab.problems.containers import Container
from descentlab.problems.task import VALIDATION_COST, Data, Task
from descentlab.support.scripts import Script
from descentlab.support.types import Array, PyTree
from descentlab.support.user_code import parameters_of


@dataclass(frozen=True, eq=False)
class Functions:
    cost: Callable[..., Any]
    #: One that is named for the validation cost takes the place of `cost` on the held-out rows.
    metrics: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    container: Container = field(default_factory=Container)
    #: Whether the cost refuses `key=None`, and so gets one fixed key when its noise should be off.
    needs_key: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple({VALIDATION_COST: None, **self.metrics})

    def trained(self, params: PyTree, data: Data) -> tuple[Any, PyTree]:
        """The cost of a step, and the statistics that it leaves."""
        model = self.container.joined(params, data.statistics)
        key = None
        if takes_key(self.cost):
            key = (
                _fixed_key()
                if data.key is None
                else jax.random.wrap_key_data(jnp.asarray(data.key))
            )
        value, state = self._call(self.cost, model, data.rows, key)
        return value, self.container.carried(model, state)

    def evaluated(self, params: PyTree, data: Data, name: str = "") -> Any:
        """The cost, or a metric, with dropout off and the statistics as they stand."""
        function = self.metrics.get(name, self.cost)
        model = self.container.joined(params, data.statistics, is_training=False)
        key = _fixed_key() if self.has_fixed_key(function) else None
        return self._call(function, model, data.rows, key)[0]

    def scores(self, params: PyTree, data: Data) -> Array:
        return jnp.array([self.evaluated(params, data, name) for name in self.names], float)

    def _call(self, function: Any, model: Any, rows: PyTree, key: Any) -> tuple[Any, Any]:
        is_apart = self.takes_state(function)
        model, state = model if is_apart else (model, None)
        arguments, named = arranged(function, model, rows, key, state)
        result = function(*arguments, **named)
        is_pair = self.container.returns_state and isinstance(result, tuple) and len(result) == 2
        return result if is_pair else (result, None)

    def takes_state(self, function: Callable[..., Any]) -> bool:
        return self.container.returns_state and _takes(function, "state")

    def has_fixed_key(self, function: Callable[..., Any]) -> bool:
        """When its noise should be off."""
        return self.needs_key if function is self.cost else _needs(function, "key")


def arranged(
    function: Callable[..., Any], model: Any, rows: Any, key: Any, state: Any
) -> tuple[list[Any], dict[str, Any]]:
    """Its arguments and keywords. `key` and `state` go by their names, wherever they stand."""
    named = ({"key": key} if takes_key(function) else {}) | (
        {} if state is None else {"state": state}
    )
    arguments, waiting = [model], [] if rows is None else [rows]
    for name, own in _parameters(function).items():
        if own.kind is not own.KEYWORD_ONLY and name in named:
            arguments.append(named.pop(name))
        elif waiting:
            arguments.append(waiting.pop())
        else:
            break
    return arguments + waiting, named


def takes_key(function: Callable[..., Any]) -> bool:
    return _takes(function, "key")


def _fixed_key() -> Array:
    return jax.random.key(0)


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    """Those after the first."""
    return dict(list(parameters_of(function).items())[1:])


def _takes(function: Any, name: str) -> bool:
    """One that has been given a value of its own, as by `partial`, keeps that."""
    own = _parameters(function).get(name)
    return own is not None and (own.default is None or _needs(function, name))


def _needs(function: Any, name: str) -> bool:
    own = _parameters(function).get(name)
    return own is not None and own.default is own.empty


def write_functions(script: Script, functions: Functions, task: Task) -> None:
    """As `Problem.write_cost` asks."""
    container, has_rows = functions.container, task.data.rows is not None
    has_extras = bool(task.noiseless or task.carried)
    metrics = {f"metric_{number}": own for number, own in enumerate(functions.metrics.values(), 1)}
    is_as_written = has_rows and not (container.is_module or takes_key(functions.cost))
    cost = "cost" if is_as_written else "objective"
    for name, function in ({cost: functions.cost} | metrics).items():
        script.add(script.definition(name, function))
    container.write(script)

    def define(name: str, is_training: bool, *lines: str) -> None:
        script.add(
            f"def {name}(params, data):",
            "    data, key, statistics = data" if has_extras else "",
            f"    model = joined(params, {'statistics' if task.carried else None}, {is_training})"
            if container.is_module
            else "",
            *(f"    {line}" for line in lines),
        )

    def called(name: str, function: Callable[..., Any], is_training: bool = False) -> str:
        key = "jax.random.key(0)" if is_training or functions.has_fixed_key(function) else "None"
        key = "jax.random.wrap_key_data(key)" if is_training and task.noiseless else key
        model, state = "model" if container.is_module else "params", None
        if functions.takes_state(function):
            model, state = "model[0]", "model[1]"
        arguments, named = arranged(function, model, "data" if has_rows else None, key, state)
        return f"{name}({', '.join([*arguments, *(f'{k}={v}' for k, v in named.items())])})"

    def value(call: str) -> str:
        return f"jax.tree.leaves({call})[0]" if container.returns_state else call

    trained = called(cost, functions.cost, is_training=True)
    if not is_as_written:
        define("cost", True, f"return {value(trained)}")
    if task.carried:
        define("carried", True, f"result = {trained}", "return statistics_of(model, result)")
    if task.noiseless:
        define("noiseless", False, f"return {value(called(cost, functions.cost))}")
    if task.held_out:
        calls = {VALIDATION_COST: called(cost, functions.cost)}
        calls |= dict(zip(functions.metrics, map(called, metrics, metrics.values()), strict=True))
        entries = (f"    {name!r}: {value(call)}," for name, call in calls.items())
        define("scores", False, "return {", *entries, "}")
