"""How each optax optimiser is constructed and called.

A recipe describes the constructor call as data, so that the same description builds the optimiser
in the training loop and prints the lines that a user can paste.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import jax
import jax.numpy as jnp

from descentlab.optimizers.rules import Oracle, Rule, through_optax, waiting_while_idle
from descentlab.optimizers.units import RateUnit, Units, in_units
from descentlab.support.types import Array, PyTree


class OptaxCall:
    """A call of a function under `optax`, whose arguments may be calls too."""

    def __init__(self, path: str, /, *args: Any, **kwargs: Any) -> None:
        self.path, self.args, self.kwargs = path, args, kwargs

    def __repr__(self) -> str:
        words = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"optax.{self.path}({', '.join(words)})"

    def made(self) -> Any:
        def value(argument: Any) -> Any:
            return argument.made() if isinstance(argument, OptaxCall) else argument

        keywords = {name: value(argument) for name, argument in self.kwargs.items()}
        return _function(self.path)(*map(value, self.args), **keywords)


@dataclass(frozen=True)
class Recipe:
    #: The constructor's name under `optax`.
    path: str
    #: (path, rate, oracle, **settings) → OptaxCall
    call: Callable[..., OptaxCall] = lambda path, rate, _oracle, **settings: OptaxCall(
        path, rate, **settings
    )
    #: The keyword arguments that its `update` needs.
    extras: tuple[str, ...] = ()
    #: (transformation, oracle, extras) → Rule
    adapter: Callable[..., Rule] = through_optax
    #: Whether it divides 0 by 0 on a zero rate or gradient.
    waits: bool = False
    #: Whether its constructor takes only a number as the rate, or reads a schedule a step ahead.
    needs_injection: bool = False
    #: What a plain loop must do differently for it.
    usage: str = ""

    def constructor(self) -> Callable[..., Any]:
        return _function(self.path)

    def rule(
        self, unit: RateUnit, rate: Array, oracle: Oracle, /, units: Any = (), **settings: Any
    ) -> Rule:
        if units:
            units = Units.of(units)
            known = oracle._replace(lower_bound=oracle.lower_bound / units.of_cost())
            call = self.call(self.path, rate / units.of_rate(unit), known, **settings)
            transformation = in_units(call.made(), *units)
        else:
            transformation = self.call(self.path, rate, oracle, **settings).made()
        rule = self.adapter(transformation, oracle, self.extras)
        if self.waits:
            rule = waiting_while_idle(rule, rate, oracle)
        return rule._replace(init=lambda params: jax.tree.map(_widened, rule.init(params)))


def _widened(leaf: Array) -> Array:
    """Some optax states begin as float32 or as Python numbers."""
    leaf = jnp.asarray(leaf)
    return leaf.astype(float) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf


def _function(path: str) -> Any:
    # A run from cached programs never needs optax, which takes a while to import.
    import optax

    return attrgetter(path)(optax)


def with_betas(
    path: str, rate: Any, _oracle: Oracle, b1: Any, b2: Any, **settings: Any
) -> OptaxCall:
    return OptaxCall(path, rate, **{"betas": (b1, b2)} | settings)


def told_the_minimum(argument: str) -> Callable[..., OptaxCall]:
    """For methods that step by the cost's height above its minimum, which optax takes to be 0."""
    return lambda path, rate, oracle, **settings: OptaxCall(
        path, rate, **{argument: oracle.lower_bound} | settings
    )


def seeded(path: str, rate: Any, oracle: Oracle, **settings: Any) -> OptaxCall:
    return OptaxCall(path, rate, **{"key": oracle.seed} | settings)


def adafactor(path: str, rate: Any, _oracle: Oracle, **settings: Any) -> OptaxCall:
    return OptaxCall(path, rate, **{"dtype_momentum": "float64"} | settings)


def dog(path: str, rate: Any, _oracle: Oracle, first_step: Any, **settings: Any) -> OptaxCall:
    return OptaxCall(path, rate, **{"init_step": ("heuristic", first_step)} | settings)


def galore(path: str, rate: Any, _oracle: Oracle, b1: Any, b2: Any, **settings: Any) -> OptaxCall:
    return OptaxCall(
        path, rate, **{"base_optimizer": OptaxCall("scale_by_adam", b1=b1, b2=b2)} | settings
    )


def lbfgs(path: str, rate: Any, _oracle: Oracle, curv_rtol: Any, **settings: Any) -> OptaxCall:
    search = OptaxCall(
        "scale_by_zoom_linesearch", 20, curv_rtol=curv_rtol, initial_guess_strategy="one"
    )
    return OptaxCall(path, rate, **{"linesearch": search} | settings)


def mechanize(path: str, rate: Any, _oracle: Oracle, b1: Any, **settings: Any) -> OptaxCall:
    return OptaxCall(path, OptaxCall("adam", rate, b1=b1), **settings)


def sam(path: str, rate: Any, _oracle: Oracle, rho: Any, **settings: Any) -> OptaxCall:
    ascent = OptaxCall("chain", OptaxCall("contrib.normalize"), OptaxCall("sgd", rho))
    return OptaxCall(path, OptaxCall("sgd", rate), ascent, opaque_mode=True, **settings)


def lookahead(path: str, rate: Any, _oracle: Oracle, **settings: Any) -> OptaxCall:
    return OptaxCall(path, OptaxCall("sgd", rate), **settings)


def on_vectors(transformation: Any, oracle: Oracle, extras: tuple[str, ...]) -> Rule:
    """SM3 keeps a statistic for each axis, so a single number must look like a vector of one."""

    def widened(tree: PyTree) -> PyTree:
        return jax.tree.map(jnp.atleast_1d, tree)

    def update(grads: PyTree, state: PyTree, params: PyTree) -> tuple[PyTree, PyTree]:
        updates, state = transformation.update(widened(grads), state, widened(params))
        return jax.tree.map(lambda update, leaf: update.reshape(leaf.shape), updates, params), state

    wrapped = transformation._replace(
        init=lambda params: transformation.init(widened(params)), update=update
    )
    return through_optax(wrapped, oracle, extras)
