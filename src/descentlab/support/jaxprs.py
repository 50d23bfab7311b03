"""Reading a traced computation: what identifies it, and what each of its outputs depends on."""

import hashlib
import secrets
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, jaxpr_as_fun, jaxprs_in_params

from descentlab.support.trees import key_as_numbers


class TracedFunction[Made](NamedTuple):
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


def frozen[Made](function: Callable[..., Made]) -> Callable[..., Made]:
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
