"""A user's cost and metrics, written into a script as `Problem.write_cost` asks."""

from collections.abc import Callable
from typing import Any

from descentlab.problems.functions import Functions, arranged, takes_key
from descentlab.problems.problem import VALIDATION_COST, Task
from descentlab.support.scripts import Script


def write_functions(script: Script, functions: Functions, task: Task) -> None:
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
