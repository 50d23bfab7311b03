"""A whole program in plain optax that repeats a run."""

import inspect
from typing import Any

import jax

from descentlab.optimizers import recipes, rules
from descentlab.optimizers.optimizer import Optimizer, Usage
from descentlab.optimizers.snippets import constructor_call
from descentlab.optimizers.units import in_units
from descentlab.support.scripts import Script
from descentlab.support.trees import is_literal
from descentlab.support.words import Code, printable
from descentlab.training.batches import SAMPLINGS
from descentlab.training.loop import step_key
from descentlab.training.pairing import traced_for
from descentlab.training.run import Run

EXTRAS = {
    "value": "value",
    "grad": "grads",
    "value_fn": "lambda at: cost(at, batch)",
    "obj_fn": "lambda at: cost(at, batch)",
    "grad_fn": "lambda at, _: jax.grad(cost)(at, batch)",
}

FISTA = """
def step(params, state, rate, batch):
    ahead, t = state
    moved = jax.tree.map(lambda p, g: p - rate * g, ahead, jax.grad({smooth})(ahead, batch))
{prox}    t_next = (1 + jnp.sqrt(1 + 4 * t**2)) / 2
    ahead = jax.tree.map(lambda new, old: new + (t - 1) / t_next * (new - old), moved, params)
    return moved, (ahead, t_next)
"""

BATCHES = """
def batches():
    for some in {draws}(np.random.default_rng({seed}), {rows}, {size}):
        for chosen in some:
            yield jax.tree.map(lambda rows: rows[chosen], data)
"""


def script_for(run: Run) -> Script:
    config, optimizer = run.config, run.optimizer_spec
    title = f"{run.optimizer} under {run.schedule}, on {run.problem.name}, in plain optax."
    script = Script(" ".join(printable(title).split()))
    script.add(f'jax.config.update("jax_enable_x64", {config.is_double})')
    run.problem.write_cost(script)
    # A start and a schedule are no one's data.
    holds_data = script.holds_data
    script.add(script.definition("start", config.start), *_rates(script, run))
    script.holds_data = holds_data
    if config.task.carried:
        script.add(script.definition("statistics", config.statistics))

    if optimizer.base == "fista":
        has_lasso = bool(config.task.proximal)
        prox = "    moved = prox(moved, rate)\n" if has_lasso else ""
        script.add("@jax.jit" + FISTA.format(smooth="smooth" if has_lasso else "cost", prox=prox))
        begin, point = "params, state = start, (start, 1.0)", "params"
    else:
        begin, point = _optax_step(script, run)

    _loop(script, run, begin, point)
    script.add("costs = np.array(costs)", 'print("final cost:", costs[-1])', *_gaps(run))
    return script


def _loop(script: Script, run: Run, begin: str, point: str) -> None:
    config, task = run.config, run.config.task
    loop, rows = "for number, rate in enumerate(rates):", "data"
    if config.batch_size:
        draws = SAMPLINGS[config.sampling]
        script.imports.add("from collections.abc import Iterator")
        script.add(inspect.getsource(draws))
        script.add(
            BATCHES.format(
                draws=draws.__name__,
                seed=config.seed,
                size=config.batch_size,
                rows=run.problem.n_rows,
            ).strip()
        )
        loop, rows = "for number, (rate, rows) in enumerate(zip(rates, batches())):", "rows"
    key = "None"
    if task.noiseless:
        script.imports.add("from jax import Array")
        script.add(inspect.getsource(step_key))
        key = f"step_key({config.seed % 2**32}, number)"

    def given(rows: str, key: str = "None") -> str:
        statistics = "statistics" if task.carried else "None"
        return f"({rows}, {key}, {statistics})" if task.noiseless or task.carried else rows

    script.add(
        begin,
        f"measure = jax.jit({'noiseless' if task.noiseless else 'cost'})",
        "carried = jax.jit(carried)" if task.carried else "",
        f"costs = [measure(start, {given('data')})]",
        loop,
        f"    batch = {given(rows, key)}",
        f"    statistics = carried({point}, batch)" if task.carried else "",
        "    params, state = step(params, state, rate, batch)",
        f"    costs.append(measure({point}, {given('data')}))",
        "" if point == "params" else f"params = {point}",
    )
    if task.held_out:
        script.add(
            f"held_out = jax.tree.map(float, scores(params, {given('validation')}))",
            'print("held out:", held_out)',
        )


def _rates(script: Script, run: Run) -> list[str]:
    schedule, steps = run.schedule_spec, run.steps
    lines = [f"peak = {run.learning_rate!r}"]
    if not schedule.optax:
        return [*lines, f"rates = peak * {script.value(run.trial.multipliers[:, 0])}"]
    if (shape := schedule.optax(steps, **schedule.settings)) == "peak":
        return [*lines, f"rates = np.full({steps}, peak)"]
    return [
        *lines,
        f"schedule = {shape}",
        f"rates = np.array(jax.vmap(schedule)(jnp.arange({steps})))",
    ]


def _usage_of(optimizer: Optimizer) -> Usage:
    recipe = optimizer.recipe
    if recipe is None:
        return optimizer.usage
    return Usage(
        recipe.extras, recipe.adapter is rules.fast_and_slow, "schedule_free" in recipe.path
    )


def _optax_step(script: Script, run: Run) -> tuple[str, str]:
    """Define `step`. Return the line that begins the loop, and the point that is reported."""
    config, optimizer, settings = run.config, run.optimizer_spec, run.trial.settings
    if optimizer.is_users:
        optimizer = traced_for(optimizer, config, settings)
        script.add(script.definition("your_optimizer", optimizer.factory))
        given = "".join(f", {name}={script.value(value)}" for name, value in settings.items())
        made = f"your_optimizer(learning_rate{given})"
    else:
        if "units" in settings:
            script.imports.add("from typing import Any")
            script.add(inspect.getsource(in_units))
        made = constructor_call(config.spec, optimizer, _written(script, settings))
    script.add("def optimizer(learning_rate):", f"    return {made}")
    recipe, usage = optimizer.recipe, _usage_of(optimizer)
    if (
        recipe
        and recipe.adapter is recipes.on_vectors
        and min(leaf.ndim for leaf in jax.tree.leaves(config.start)) == 0
    ):
        script.add(
            f"# {optimizer.base} needs every parameter to have an axis.",
            "shapes, shaped_cost, start = start, cost, jax.tree.map(jnp.atleast_1d, start)",
            "cost = lambda params, data: shaped_cost(",
            "    jax.tree.map(lambda p, like: p.reshape(like.shape), params, shapes), data",
            ")",
        )

    is_proximal = optimizer.base == "ista" and config.task.proximal
    at = "params.fast" if usage.is_lookahead else "params"
    extras = "".join(f", {name}={EXTRAS[name]}" for name in usage.extras)
    first = "optax.LookaheadParams.init_synced(start)" if usage.is_lookahead else "start"
    body = [
        f"value, grads = jax.value_and_grad({'smooth' if is_proximal else 'cost'})({at}, batch)"
    ]
    if usage.stored_rates:
        body += [
            "# The state holds the first rate, so those parts are made again from this one.",
            f"fresh = jax.tree.leaves(optimizer(rate).init({first}))",
            "leaves, structure = jax.tree.flatten(state)",
            *(f"leaves[{index}] = fresh[{index}]" for index in usage.stored_rates),
            "state = structure.unflatten(leaves)",
        ]
    body.append(f"updates, new_state = optimizer(rate).update(grads, state, params{extras})")
    moved = "optax.apply_updates(params, updates)"
    if recipe and recipe.waits:
        body += [
            "is_idle = (rate == 0) | (optax.tree.norm(grads) == 0)  # it would divide 0 by 0",
            f"return optax.tree.where(is_idle, (params, state), ({moved}, new_state))",
        ]
    else:
        body.append(f"return {f'prox({moved}, rate)' if is_proximal else moved}, new_state")
    script.add(
        "" if usage.reads_rate else "@jax.jit",
        "def step(params, state, rate, batch):",
        *(f"    {line}" for line in body),
    )

    point = "params.slow" if usage.is_lookahead else "params"
    if usage.is_schedule_free and optimizer.is_users:
        script.add(script.definition("evaluation_point", rules.evaluation_point))
        point = "evaluation_point(params, state)"
    elif usage.is_schedule_free:
        point = "optax.contrib.schedule_free_eval_params(state, params)"
    return f"params = {first}\nstate = optimizer(rates[0]).init(params)", point


def _written(script: Script, settings: dict[str, Any]) -> dict[str, Any]:
    """With a name in the script for each setting that has no literal, such as a mask."""
    written = dict(settings)
    for name, value in settings.items():
        if not is_literal(value):
            script.add(script.definition(name, value))
            written[name] = Code(name)
    return written


def _gaps(run: Run) -> list[str]:
    task, tolerance = run.config.task, run.outcomes.tolerance
    if task.minimum is None:
        return []
    unit = repr(float(task.baseline)) if task.baseline else "(costs[0] - minimum or 1)"
    return [
        f"minimum = {float(task.minimum)!r}",
        f"gaps = np.abs(costs - minimum) / {unit}",
        'print("final gap:", gaps[-1])',
        f"above = np.flatnonzero(~(gaps <= {float(tolerance)!r}))",
        "last = int(above.max(initial=-1))",
        "steps_to_tolerance = last + 1 if last + 1 < len(gaps) else None",
        'print("steps to tolerance:", steps_to_tolerance)',
    ]
