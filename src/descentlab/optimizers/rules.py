"""Update rules: what one step does to the parameters, by hand or through optax."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from descentlab.maths.linear import descent_step
from descentlab.problems.task import Data
from descentlab.support.types import Array, PyTree, Scalar


class Oracle[Params](NamedTuple):
    """What a rule may know of the problem at this step."""

    cost: Callable[[Params], Array]
    #: params → (cost, gradient)
    evaluate: Callable[[Params], tuple[Array, Params]]
    lower_bound: Scalar
    seed: int | Array
    start: PyTree = None
    #: This step's rows, which `cost` reads.
    data: Data | None = None
    #: With a lasso penalty: the cost without it, and (params, rate) → its proximal step.
    smooth: Callable[[Params], Array] | None = None
    prox: Callable[[Params, Array], Params] = lambda params, _rate: params


def remembering[Params](
    cost: Callable[[Params], Array],
) -> Callable[[Params], tuple[Array, Params]]:
    """`jax.value_and_grad`, traced once for one point: measuring and stepping share the work."""
    seen: list[tuple[Params, tuple[Array, Params]]] = []

    def evaluate(params: Params) -> tuple[Array, Params]:
        if not seen or seen[-1][0] is not params:
            seen.append((params, jax.value_and_grad(cost)(params)))
        return seen[-1][1]

    return evaluate


class Rule[Params, State](NamedTuple):
    init: Callable[[Params], State]
    step: Callable[[Params, State], tuple[Params, State]]
    #: The parameters to report, which some methods keep apart from those they train.
    point: Callable[[Params, State], Params] = lambda params, _state: params
    #: How many points a line search tried in the step that led to this state.
    searched: Callable[[State], Array | None] = lambda _state: None


def gradient_descent(rate: Array, oracle: Oracle) -> Rule:
    def step(params: PyTree, state: PyTree) -> tuple[PyTree, PyTree]:
        _, grads = oracle.evaluate(params)
        return jax.tree.map(lambda p, grad: descent_step(p, grad, rate), params, grads), state

    return Rule(lambda _params: (), step)


def proximal_descent(rate: Array, oracle: Oracle) -> Rule:
    """θ ← shrink(θ − α∇f): descend on the smooth part, then move each weight α·lasso towards 0."""
    smooth = oracle._replace(evaluate=remembering(oracle.smooth)) if oracle.smooth else oracle
    descend = gradient_descent(rate, smooth).step
    return Rule(
        lambda _params: (), lambda params, state: (oracle.prox(descend(params, ())[0], rate), state)
    )


def fista(rate: Array, oracle: Oracle) -> Rule:
    """Beck and Teboulle's method: each proximal step starts from a point beyond the last."""

    def step(params: PyTree, state: tuple[PyTree, Scalar]) -> tuple[PyTree, tuple[PyTree, Scalar]]:
        ahead, t = state
        moved, _ = proximal_descent(rate, oracle).step(ahead, ())
        t_next = (1 + jnp.sqrt(1 + 4 * t**2)) / 2
        ahead = jax.tree.map(lambda new, old: new + (t - 1) / t_next * (new - old), moved, params)
        return moved, (ahead, t_next)

    return Rule(lambda params: (params, 1.0), step)


def through_optax(transformation: Any, oracle: Oracle, extras: Collection[str] = ()) -> Rule:
    """`extras` names the keyword arguments that the transformation's `update` needs."""
    import optax

    def step(params: PyTree, state: PyTree) -> tuple[PyTree, PyTree]:
        value, grads = oracle.evaluate(params)
        offered = {
            "value": value,
            "grad": grads,
            "value_fn": oracle.cost,
            "obj_fn": oracle.cost,
            "grad_fn": lambda point, _index: jax.grad(oracle.cost)(point),
        }
        wanted = {name: offered[name] for name in extras}
        updates, state = transformation.update(grads, state, params, **wanted)
        got, expected = (jax.tree.map(jnp.shape, tree) for tree in (updates, params))
        if got != expected:
            raise ValueError(f"its update has shape {got}, but the parameters have {expected}")
        return optax.apply_updates(params, updates), state

    return Rule(transformation.init, step, evaluation_point, line_search_steps)


def fast_and_slow(transformation: Any, oracle: Oracle, _extras: Collection[str] = ()) -> Rule:
    """Lookahead trains its fast parameters, kept here in the state, and reports the slow ones."""
    import optax

    def step(slow: PyTree, state: tuple[PyTree, PyTree]) -> tuple[PyTree, tuple[PyTree, PyTree]]:
        fast, inner = state
        both = optax.LookaheadParams(fast, slow)
        updates, inner = transformation.update(jax.grad(oracle.cost)(fast), inner, both)
        fast, slow = optax.apply_updates(both, updates)
        return slow, (fast, inner)

    return Rule(
        lambda params: (params, transformation.init(optax.LookaheadParams(params, params))), step
    )


def states_within[State](state: PyTree, kind: type[State]) -> list[State]:
    """The parts of an optax state that are of one type, under any chain or wrapper."""
    parts = jax.tree.leaves(state, is_leaf=lambda part: isinstance(part, kind))
    return [part for part in parts if isinstance(part, kind)]


def evaluation_point(params: PyTree, state: PyTree) -> PyTree:
    """Schedule-free methods train at one point and are evaluated at another."""
    import optax

    def evaluated(part: Any, leaf: Array, z: Any) -> Array:
        is_masked = isinstance(z, optax.MaskedNode)
        return (
            leaf if is_masked else optax.contrib.schedule_free_eval_params(part._replace(z=z), leaf)
        )

    for part in states_within(state, optax.contrib.ScheduleFreeState):
        # Under `optax.flatten`, the state has one vector for all the parameters.
        z = ravel_pytree(params)[1](part.z.ravel()) if isinstance(part.z, jax.Array) else part.z
        params = jax.tree.map(partial(evaluated, part), params, z)
    return params


def line_search_steps(state: PyTree) -> Array | None:
    import optax

    found = optax.tree.get_all_with_path(state, "num_linesearch_steps")
    return jnp.asarray(sum(count for _, count in found)) if found else None


def waiting_while_idle(rule: Rule, rate: Array, oracle: Oracle) -> Rule:
    """`rule`, skipping any step with a zero rate or gradient, where it would divide 0 by 0."""

    def step(params: PyTree, state: PyTree) -> tuple[PyTree, PyTree]:
        grads = jax.tree.leaves(oracle.evaluate(params)[1])
        is_idle = (rate == 0) | (sum((grad**2).sum() for grad in grads) == 0)
        return jax.tree.map(
            lambda old, new: jnp.where(is_idle, old, new), (params, state), rule.step(params, state)
        )

    return rule._replace(step=step)
