"""Reading a traced computation: what identifies it, and what each of its outputs depends on."""

import hashlib
import secrets
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, jaxpr_as_fun, jaxprs_in_params

Made = TypeVar("Made")


class TracedFunction(NamedTuple, Generic[Made]):
    """A function of pytrees, as it was when it was traced."""

    jaxpr: ClosedJaxpr
    result: Made

    @classmethod
    def of(cls, function: Callable[..., Made], *arguments: object) -> "TracedFunction":
        # A new function each time: JAX would reuse its trace of one whose globals have changed.
        def as_arrays(*given: Any) -> Any:
            return jax.tree.map(jax.numpy.asarray, function(*given))

        closed, result = jax.make_jaxpr(as_arrays, return_shape=True)(*arguments)
        # JAX 0.10 reuses what it made of a NumPy array for as long as anybody holds that, in
        # whatever precision. Holding a float64 one would break the user's own float32 code.
        consts = [own if isinstance(own, jax.Array) else np.array(own) for own in closed.consts]
        return cls(ClosedJaxpr(closed.jaxpr, consts), result)

    @property
    def structure(self) -> Any:
        return jax.tree.structure(self.result)

    def __call__(self, *arguments: object) -> Made:
        return self.structure.unflatten(jaxpr_as_fun(self.jaxpr)(*jax.tree.leaves(arguments)))


def frozen(function: Callable[..., Made]) -> Callable[..., Made]:
    """It keeps its trace for each shape, whatever becomes of the globals that it read."""
    traces: dict[Hashable, TracedFunction[Made]] = {}

    def call(*arguments: Any) -> Made:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = [jax.ShapeDtypeStruct(np.shape(own), jax.numpy.result_type(own)) for own in leaves]
        if (key := (structure, *shapes)) not in traces:
            traces[key] = TracedFunction.of(function, *jax.tree.unflatten(structure, shapes))
        return traces[key](*arguments)

    return call


def equations(jaxpr: Jaxpr) -> Iterator[JaxprEqn]:
    """Those of nested computations too."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from equations(inner)


def fingerprint(*traced: ClosedJaxpr) -> bytes:
    """Equal only for the same operations on the same constants, whatever Python made them."""
    digest = hashlib.sha256()
    for closed in traced:
        digest.update(str(closed).encode())
        # The text leaves out the values of arrays.
        constants = list(closed.consts)
        for equation in equations(closed.jaxpr):
            constants += [atom.val for atom in equation.invars if isinstance(atom, Literal)]
            for param in jax.tree.leaves(equation.params):
                constants += param.consts if isinstance(param, ClosedJaxpr) else []
        for constant in constants:
            if not isinstance(constant, jax.core.Tracer):  # those of an enclosing trace
                digest.update(np.asarray(key_as_numbers(constant)).tobytes())
    return digest.digest()


def identity_of(*traced: ClosedJaxpr) -> bytes:
    """Equal only where one compiled program will do. A call back into Python can do anything."""
    names = {equation.primitive.name for closed in traced for equation in equations(closed.jaxpr)}
    has_callback = bool(names & {"pure_callback", "io_callback"})
    return fingerprint(*traced) + (secrets.token_bytes() if has_callback else b"")


def digest_of(facts: Any, arrays: Any) -> str:
    """Of some facts that print the same in every process, and a pytree of arrays."""
    leaves, structure = jax.tree.flatten(arrays)
    leaves = [np.ascontiguousarray(leaf) for leaf in leaves]
    shapes = [(leaf.shape, leaf.dtype) for leaf in leaves]
    digest = hashlib.sha256(repr((facts, structure, shapes)).encode())
    for leaf in leaves:
        digest.update(leaf)
    return digest.hexdigest()


def is_key(value: Any) -> bool:
    return hasattr(value, "dtype") and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


def key_as_numbers(value: Any) -> Any:
    """NumPy has no type for random keys."""
    return jax.random.key_data(value) if is_key(value) else value


class Dependence(NamedTuple):
    #: The positions of the inputs that a value is computed from.
    inputs: frozenset[int] = frozenset()
    #: The input that it always equals, if there is one.
    copy_of: int | None = None


def dependences(jaxpr: Jaxpr, given: list[Dependence] | None = None) -> list[Dependence]:
    """That of each output. `given` are those of the inputs, for a nested computation."""
    if given is None:
        given = [Dependence(frozenset([index]), index) for index in range(len(jaxpr.invars))]
    known = dict(zip(jaxpr.invars, given, strict=True))

    def of(atom: Any) -> Dependence:
        return Dependence() if isinstance(atom, Literal) else known.get(atom, Dependence())

    for equation in jaxpr.eqns:
        name, operands = equation.primitive.name, list(map(of, equation.invars))
        chooser = operands.pop(0).inputs if name in ("cond", "select_n") else frozenset()
        if name in ("cond", "jit"):
            cases = [dependences(inner, operands) for inner in jaxprs_in_params(equation.params)]
        elif name in ("select_n", "convert_element_type", "copy"):
            cases = [[operand] for operand in operands]
        else:
            every = Dependence(frozenset().union(*(operand.inputs for operand in operands)))
            cases = [[every] * len(equation.outvars)]
        for variable, first, *others in zip(equation.outvars, *cases, strict=True):
            is_copy = first.copy_of is not None and all(other == first for other in others)
            inputs = chooser.union(first.inputs, *(other.inputs for other in others))
            known[variable] = first if is_copy else Dependence(inputs)
    return list(map(of, jaxpr.outvars))


def quickly_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit`, for what runs once or twice and would take longer to compile well than to run."""
    return jax.jit(function, compiler_options=compiler_options(is_light=True))


def compiler_options(is_light: bool) -> dict[str, Any]:
    """XLA settings for one program alone. They cut the compile time of a small one."""
    if jax.default_backend() == "gpu":
        # Timing rival kernels for each product takes ten times as long as the rest of a compile.
        return {"xla_gpu_autotune_level": 0}
    if jax.default_backend() != "cpu" or not is_light:
        return {}
    options: dict[str, Any] = {
        "xla_backend_optimization_level": 1,
        "xla_cpu_parallel_codegen_split_count": 1,
    }
    if jax.__version_info__ < (0, 11):
        options["xla_cpu_use_fusion_emitters"] = False
    return options


def in_use(precision: str) -> AbstractContextManager[Any]:
    """It is a setting of the thread, which leaves the host program's own alone."""
    return jax.enable_x64(precision == "float64")
