"""A user's optimiser, traced once for each call.

The trace both names the compiled program and is what that program runs, so an edit to anything
that the optimiser reads gives a new program, and never reaches an old one.
"""

import inspect
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from descentlab.optimizers import rules
from descentlab.optimizers.optimizer import Optimizer, RunSpec, Usage
from descentlab.optimizers.rules import Oracle, Rule
from descentlab.support.jax_settings import in_use
from descentlab.support.jaxprs import TracedFunction, dependences, fingerprint, identity_of
from descentlab.support.trees import is_key
from descentlab.support.types import Array, PyTree
from descentlab.support.user_code import describe_error, parameters_of, takes_any_keyword

#: The extra arguments to offer `update`, in turn: line searches and SAM refuse any but their own.
EXTRAS = (
    ("value", "grad", "value_fn", "obj_fn", "grad_fn"),
    ("value", "grad", "value_fn"),
    ("grad_fn",),
    (),
)
#: Stands for a scheduled rate of zero where the rate is taken to be positive. float32 holds it.
TINY_RATE = 1e-30
EXAMPLE_RATE = 1e-3
#: A state's types may change in this many first steps, as 0 becomes an array of floats.
MAX_SETTLING_STEPS = 4

_IMPURE = (
    "its update keeps something in Python from one call to the next, or draws from NumPy, which a "
    "compiled loop cannot follow. Keep counts, averages and random keys in its state"
)


class _Inputs(NamedTuple):
    """How the factory is given its arguments."""

    #: "traced", "positive" (see `Positive`) or "number"
    rate: str
    traces_settings: bool


#: The quickest first: what is given as a Python number needs a program for each value.
_WAYS = [
    _Inputs("traced", True),
    _Inputs("positive", True),
    _Inputs("traced", False),
    _Inputs("positive", False),
    _Inputs("number", False),
]


def trace_optimizer(optimizer: Optimizer, spec: RunSpec, settings: Mapping[str, Any]) -> Optimizer:
    """A user's optimiser as it stands now, ready to run on this problem."""
    optimizer = replace(optimizer, error="", at_values=None)
    for way in _WAYS:
        found = _traced_at(optimizer, spec, way, EXAMPLE_RATE, settings)
        if not found.error:
            break
    # If every way fails, the last error is the one that a plain loop would raise.
    if way.traces_settings or found.error:
        return found
    found = replace(found, at_values=partial(_traced_at, optimizer, spec, way))
    if way.rate != "number":
        return found
    return replace(
        found,
        no_schedule="it needs its rate as a Python number, not a traced value",
        note="is compiled again for each rate, which is slow: use jax.numpy on the rate, with no "
        "float() or `if`",
    )


def _traced_at(
    optimizer: Optimizer, spec: RunSpec, way: _Inputs, rate: float, settings: Mapping[str, Any]
) -> Optimizer:
    import optax

    floats = {name: value for name, value in settings.items() if isinstance(value, float)}

    def build(traced_rate: Array, traced_settings: dict[str, Array]) -> Any:
        assert optimizer.factory is not None
        marked = (
            Positive(jnp.maximum(traced_rate, TINY_RATE)) if way.rate == "positive" else traced_rate
        )
        given = {**settings, **(traced_settings if way.traces_settings else {})}
        built = optimizer.factory(rate if way.rate == "number" else marked, **given)
        if not (hasattr(built, "init") and hasattr(built, "update")):
            raise TypeError(f"it returned {type(built).__name__}, not a GradientTransformation")
        return built

    try:
        with in_use(spec.precision):
            trace = _Trace.of(build, floats, spec)
    except (Exception, SystemExit) as error:
        return replace(optimizer, error=describe_error(error))
    return replace(
        optimizer,
        rule=trace.rule,
        identity=(identity_of(trace.init.jaxpr, trace.step.jaxpr), str(trace.init.structure)),
        no_schedule=trace.why_no_schedule(),
        usage=Usage(
            trace.extras,
            bool(rules.states_within(trace.state, optax.LookaheadState)),
            bool(rules.states_within(trace.state, optax.contrib.ScheduleFreeState)),
            tuple(sorted(trace.stored_rates())),
            way.rate != "traced",
        ),
        gradients_per_step=2 if rules.states_within(trace.state, optax.contrib.SAMState) else 1,
    )


@dataclass(frozen=True)
class _Trace:
    #: (rate, settings, params) → state
    init: TracedFunction[PyTree]
    #: (rate, state, settings, params, (cost, gradient), data) → (params, state)
    step: TracedFunction[tuple[PyTree, PyTree]]
    #: The shapes and types that the state settles to.
    state: PyTree
    #: The settings that are arguments of both.
    names: list[str]
    #: The keyword arguments that `update` is given.
    extras: tuple[str, ...]

    @classmethod
    def of(cls, build: Callable[..., Any], settings: dict[str, float], spec: RunSpec) -> "_Trace":
        import optax

        start, task = spec.start, spec.task
        given: list[str] = []

        def rule(built: Any, oracle: Any, extras: tuple[str, ...] = ()) -> Rule:
            given[:] = _accepted(built.update, extras)
            return adapter(built, oracle, tuple(given))

        def begin(rate: Array, own: dict[str, Array], params: PyTree) -> PyTree:
            return rule(build(rate, own), None).init(params)

        def step(
            extras: Any, rate: Array, state: PyTree, own: Any, params: PyTree, *at: Any
        ) -> Any:
            evaluated, data = at
            oracle = Oracle(lambda p: task.cost(p, data), lambda _: evaluated, 0, 0, None, data)
            built = build(rate, own)
            move = partial(rule(built, oracle, extras).step, params, state)
            _check_pure(move, built.update)
            return move()

        adapter: Any = rules.through_optax
        init = TracedFunction.of(begin, 1.0, settings, start)
        if rules.states_within(init.result, optax.LookaheadState):
            adapter = rules.fast_and_slow
            init = TracedFunction.of(begin, 1.0, settings, start)
        state, at = init.result, ((jax.ShapeDtypeStruct((), spec.precision), start), spec.data)
        for _ in range(MAX_SETTLING_STEPS):
            stepped = _with_extras(step, 1.0, state, settings, start, *at)
            if jax.tree.structure(stepped.result[1]) != init.structure:
                raise TypeError("its update returns a state of another structure than its init")
            state, before = stepped.result[1], state
            if _types(state) == _types(before):
                return cls(init, stepped, before, list(settings), tuple(given))
        raise TypeError("the shapes in its state change at every step")

    def rule(self, rate: Array, oracle: Oracle, /, **settings: Any) -> Rule:
        floats = {name: settings[name] for name in self.names}
        stored = self.stored_rates()

        def init(params: PyTree) -> PyTree:
            return jax.tree.map(_shaped_like, self.init(rate, floats, params), self.state)

        def step(params: PyTree, state: PyTree) -> tuple[PyTree, PyTree]:
            if stored:
                leaves, fresh = jax.tree.leaves(state), jax.tree.leaves(init(oracle.start))
                state = [fresh[i] if i in stored else leaf for i, leaf in enumerate(leaves)]
            return self.step(rate, state, floats, params, oracle.evaluate(params), oracle.data)

        return Rule(init, step, rules.evaluation_point, rules.line_search_steps)

    def _from_first_rate(self) -> dict[int, Any]:
        """For each leaf of the state that `init` makes from the rate, what a step makes it from."""
        made = dependences(self.init.jaxpr.jaxpr)
        if not any(0 in leaf.inputs for leaf in made):
            return {}
        stepped = dependences(self.step.jaxpr.jaxpr)[-len(made) :]
        return {index: stepped[index] for index, leaf in enumerate(made) if 0 in leaf.inputs}

    def stored_rates(self) -> set[int]:
        """The leaves that only hold the first rate, as `inject_hyperparams` does. To follow a
        schedule, each step makes them again from its own rate."""
        return {i for i, leaf in self._from_first_rate().items() if leaf.copy_of == i + 1}

    def why_no_schedule(self) -> str:
        stored, outputs = self.stored_rates(), dependences(self.step.jaxpr.jaxpr)
        count = len(jax.tree.leaves(self.step.result[0]))
        # The inputs that move the parameters, at this step or at a later one.
        moving = frozenset().union(*(move.inputs for move in outputs[:count]))
        for _ in (state := outputs[count:]):
            moving = moving.union(*(leaf.inputs for i, leaf in enumerate(state, 1) if i in moving))
        for index, leaf in self._from_first_rate().items():
            if index not in stored and index + 1 in leaf.inputs & moving:
                return "it reads its rate only once, and adapts it from there"
        if not (stored or 0 in moving):
            return "it never reads its rate"
        return ""


def _with_extras(step: Callable[..., Any], *arguments: object) -> TracedFunction:
    errors = []
    for extras in EXTRAS:
        try:
            return TracedFunction.of(partial(step, extras), *arguments)
        except jax.errors.UnexpectedTracerError as error:
            raise TypeError(_IMPURE) from error
        except (TypeError, ValueError) as error:
            errors.append(error)
    # An error that names an extra argument is of our own making, if there is another.
    raise min(errors, key=lambda error: "_fn" in str(error))


def _accepted(update: Callable[..., Any], extras: tuple[str, ...]) -> tuple[str, ...]:
    if takes_any_keyword(update):
        return extras
    named = list(parameters_of(update))[3:]
    return tuple(name for name in extras if name in named)


def _check_pure(step: Callable[[], PyTree], update: Any) -> None:
    """A step is traced once, so whatever Python changes from one call to the next would freeze."""
    before = _python_numbers(update)
    first, second = (fingerprint(jax.make_jaxpr(lambda: step())()) for _ in range(2))
    if first != second or _python_numbers(update) != before:
        raise TypeError(_IMPURE)


def _python_numbers(update: Any) -> str:
    """Those in the function's object and closure, such as a count that only later takes effect."""
    held = [*getattr(getattr(update, "__self__", None), "__dict__", {}).values()]
    if inspect.isfunction(update):
        held += inspect.getclosurevars(update).nonlocals.values()
    return repr([leaf for leaf in jax.tree.leaves(held) if isinstance(leaf, int | float)])


def _types(state: PyTree) -> list[Any]:
    return [(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(state)]


def _shaped_like(leaf: Array, wanted: jax.ShapeDtypeStruct) -> Array:
    return leaf if is_key(leaf) else jnp.broadcast_to(leaf, wanted.shape).astype(wanted.dtype)


def _arithmetic(operation: Callable[[Any, Any], Any], is_reflected: bool = False) -> Any:
    def method(self: "Positive", other: Any) -> Any:
        operands = self.value, other.value if isinstance(other, Positive) else other
        result = operation(*operands[:: -1 if is_reflected else 1])
        is_positive = isinstance(other, Positive) or (isinstance(other, int | float) and other > 0)
        return Positive(result) if is_positive and operation is not operator.sub else result

    return method


def _comparison(operation: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Positive", other: Any) -> Any:
        is_known = isinstance(other, int | float) and other <= 0
        return operation(1.0 if is_known else self.value, other)

    return method


class Positive:
    """Optax's warm-up schedules ask `if peak == 0`, and careful code asserts `rate > 0`. A tracer
    has no answer to either, but every rate has the same one."""

    def __init__(self, value: Array) -> None:
        self.value = value

    def __jax_array__(self) -> Array:
        return self.value

    def __bool__(self) -> bool:
        return True

    def __neg__(self) -> Array:
        return -self.value

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __pow__ = _arithmetic(operator.pow)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
