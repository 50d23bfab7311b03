"""A function or a method under test, with every way in to it: arguments, attributes and globals."""

import builtins
import copy
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from descentlab.checking.calling import LineCounter
from descentlab.checking.finding import CallError, Stop
from descentlab.checking.syntax import (
    Function,
    attributes_of_self,
    code_of,
    definition_of,
    free_names,
    plain,
)
from descentlab.support.user_code import is_installed, place_of, signature_of

#: In a module that was only partly run: why each name that was left out is missing.
SKIPPED = "__skipped__"
#: In the same: the names that it sets to `X.shape[1]`, and to nothing else.
SECOND_SIZES = "__second_sizes__"
ABSENT: Any = inspect.Parameter.empty
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def parameters(function: Function) -> list[inspect.Parameter]:
    """Those that need a value."""
    every = signature_of(function).parameters.values()
    return [own for own in every if own.default is ABSENT and own.kind not in _VARIADIC]


@dataclass(frozen=True)
class Slot:
    name: str
    kind: Literal["argument", "attribute", "global"]
    default: Any = field(default=ABSENT, compare=False)
    is_second_size: bool = field(default=False, compare=False)

    @property
    def is_required(self) -> bool:
        return self.kind == "argument" and self.default is ABSENT

    @property
    def is_knob(self) -> bool:
        """Whether it holds a plain number, which may bear on the result."""
        return isinstance(self.default, int | float) and not isinstance(self.default, bool)

    def __str__(self) -> str:
        return f"self.{self.name}" if self.kind == "attribute" else self.name


class Call(NamedTuple):
    output: Any
    #: What each slot held afterwards, and the instance's attributes, if it is a method.
    after: dict[Slot, Any]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class UnboundMethod:
    """One that has no instance yet. It may be inherited, so cannot say whose it is."""

    owner: type
    function: Function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(self.owner(), *arguments, **keywords)


class Subject:
    def __init__(self, function: Function, is_limited: bool = True) -> None:
        """`is_limited` suits the probes, which are tiny. A user's own example may not be."""
        self._instance, self._lines = None, LineCounter() if is_limited else nullcontext()
        self._owner = function.owner if isinstance(function, UnboundMethod) else _class_of(function)
        function = function.function if isinstance(function, UnboundMethod) else function
        if inspect.ismethod(function) and not inspect.isclass(function.__self__):
            self._instance, function = function.__self__, function.__func__
            self._owner = type(self._instance)
        elif not (
            inspect.isroutine(function) or code_of(function) or isinstance(function, partial)
        ):
            self._instance, self._owner = function, type(function)
            function = type(function).__call__
        self.function, self._signature = function, signature_of(function)
        #: Whether there is an instance that its own `__init__` has made.
        self.is_whole = True
        if self._owner and self._instance is None:
            self._instance = self._constructed(self._owner)

    @property
    def name(self) -> str:
        own = getattr(plain(self.function), "__name__", "the function")
        return f"{self._owner.__name__}.{own}" if self._owner else own

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(plain(self.function), "__globals__", {})

    def _constructed(self, owner: type) -> Any:
        """The attributes that matter are set again for each call, so any values will do here."""
        required = [own.name for own in parameters(owner)]
        data = {"x": np.ones((2, 2)), "y": np.ones(2)}
        with suppress(Exception), self._lines:
            return owner(*(data.get(name[0].lower(), 2) for name in required))
        self.is_whole = False
        return object.__new__(owner)

    def _reached(self) -> Iterator[tuple[Function, bool]]:
        """The function, and the helpers and methods that it calls; and if each has a self."""
        waiting, seen = [(self.function, bool(self._owner))], set()
        while waiting:
            function, has_self = waiting.pop(0)
            if (
                (code := code_of(function)) is None
                or code in seen
                or is_installed(code.co_filename)
            ):
                continue
            seen.add(code)
            yield function, has_self
            for name in code.co_names:
                helper: Any = self.namespace.get(name)
                method: Any = has_self and inspect.getattr_static(self._owner, name, None)
                method = getattr(method, "fget", method)
                if inspect.isfunction(method):
                    waiting.append((method, True))
                elif getattr(helper, "__globals__", None) is self.namespace:
                    waiting.append((helper, False))

    @cached_property
    def slots(self) -> list[Slot]:
        given = list(self._signature.parameters.values())[bool(self._owner) :]
        found = [Slot(p.name, "argument", p.default) for p in given if p.kind not in _VARIADIC]
        held = getattr(self._instance, "__dict__", {})
        for function, has_self in self._reached():
            definition, code = definition_of(function), code_of(function)
            assert code
            used = (
                attributes_of_self(definition)
                if definition
                else (n for n in code.co_names if n in held)
            )
            found += [
                Slot(name, "attribute", getattr(self._instance, name, ABSENT))
                for name in (used if has_self else ())
                if not hasattr(inspect.getattr_static(self._owner, name, None), "__get__")
            ]
            known = {**vars(builtins), **self.namespace}
            found += [
                Slot(name, "global", known.get(name, ABSENT), name in known.get(SECOND_SIZES, ()))
                for name in (free_names(definition) if definition else ())
                if name not in code.co_freevars
                and (name in known or name in self.namespace.get(SKIPPED, ()))
            ]
        return [
            slot
            for slot in dict.fromkeys(found)
            if slot.kind == "argument"
            or slot.default is ABSENT
            or not (callable(slot.default) or inspect.ismodule(slot.default))
        ]

    @contextmanager
    def _globals(self, values: dict[str, Any]) -> Iterator[None]:
        before = {name: self.namespace.get(name, ABSENT) for name in values}
        self.namespace.update(values)
        try:
            yield
        finally:
            self.namespace.update(before)
            for name in (name for name, old in before.items() if old is ABSENT):
                del self.namespace[name]

    def invoke(self, values: Mapping[Slot, Any]) -> Call:
        """A plain call, which raises what the function raises."""
        arguments, attributes, others = (
            {slot.name: value for slot, value in values.items() if slot.kind == kind}
            for kind in ("argument", "attribute", "global")
        )
        instance = None
        if self._owner:
            instance = copy.copy(self._instance)
            held = getattr(instance, "__dict__", {})
            held.update(
                {name: _copied(own) for name, own in held.items() if name not in attributes}
            )
            for name, value in attributes.items():
                object.__setattr__(instance, name, value)
            arguments = {next(iter(self._signature.parameters)): instance} | arguments
        bound = inspect.BoundArguments(self._signature, arguments)
        with self._globals(others), self._lines:
            output = self.function(*bound.args, **bound.kwargs)
            now = {"argument": arguments, "global": {name: self.namespace[name] for name in others}}
        now["attribute"] = {name: getattr(instance, name) for name in attributes}
        after = {slot: now[slot.kind][slot.name] for slot in values}
        output = None if self._owner and output is instance else output
        return Call(output, after, getattr(instance, "__dict__", {}))

    def call(self, values: Mapping[Slot, Any]) -> Call:
        """On copies of the values. Raises `CallError`, or `Stop`, if the function misbehaves."""
        copies = {slot: _copied(value) for slot, value in values.items()}
        if self.uses("random"):
            np.random.seed(0)
        try:
            try:
                return self.invoke(copies)
            except AttributeError as error:
                if error.name != "at" or not (jax := sys.modules.get("jax")):
                    raise
                as_jax = partial(
                    jax.tree.map, lambda leaf: jax.numpy.asarray(leaf) if np.ndim(leaf) else leaf
                )
                return self.invoke({slot: as_jax(value) for slot, value in values.items()})
        except SystemExit as error:
            raise Stop("exits", f"It exits the program{place_of(error) or '.'}") from error
        except EOFError as error:
            raise Stop("waits-for-input", f"It waits for input{place_of(error) or '.'}") from error
        except MemoryError as error:
            raise Stop("memory", f"It runs out of memory{place_of(error) or '.'}") from error
        except Exception as error:
            why = self.namespace.get(SKIPPED, {})
            why = why.get(getattr(error, "name", None)) or why.get("*")
            if why and isinstance(error, NameError):
                raise CallError("needs-more", why, error, sys.maxsize) from error
            code, frames = code_of(self.function), traceback.walk_tb(error.__traceback__)
            line = max((line for frame, line in frames if frame.f_code is code), default=0)
            raise CallError("raises", "", error, line) from error

    @cached_property
    def _words(self) -> set[str]:
        codes = filter(None, (code_of(function) for function, _ in self._reached()))
        names = {name for code in codes for name in code.co_names}
        modules = filter(inspect.ismodule, map(self.namespace.get, names))
        return names | {module.__name__.partition(".")[0] for module in modules}

    def uses(self, *names: str) -> bool:
        """Whether its code, or its helpers', has any of these names or libraries."""
        return not self._words.isdisjoint(names)

    def on_changing(self, values: Mapping[Slot, Any], slot: Slot) -> str:
        """The message for a call that has changed this argument."""
        frozen, where = copy.deepcopy(dict(values)), ""
        if isinstance(frozen[slot], np.ndarray):
            frozen[slot].flags.writeable = False
        try:
            self.invoke(frozen)
        except ValueError as error:
            where = place_of(error).rstrip(".")
        return (
            f"The function changes its argument {slot}{where}. The next step would get the changed "
            f"values. Make a new array instead: write {slot} = {slot} - …, not {slot} -= …"
        )


def _copied(value: Any) -> Any:
    if isinstance(value, int | float | np.generic):
        return value
    return value.copy() if isinstance(value, np.ndarray) else copy.deepcopy(value)


def _class_of(function: Function) -> type | None:
    """That of a method which was taken from its class, as `Line.gradient`."""
    own = plain(function)
    if not inspect.isfunction(own) or inspect.ismethod(function) or isinstance(function, partial):
        return None
    if list(signature_of(own).parameters)[:1] != ["self"]:
        return None
    *path, _ = own.__qualname__.split(".")
    found = own.__globals__.get(path[0]) if len(path) == 1 else None
    # A class that is local to a function cannot be reached from its method.
    return found if inspect.isclass(found) else type(path[-1] if path else "Model", (), {})
