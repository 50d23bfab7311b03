"""Calling a user's function, which may raise, print, or change its arguments."""

import ast
import inspect
import io
import linecache
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import jax
import numpy as np

from descentlab.checking.finding import CallError
from descentlab.support.user_code import definitions_of, describe_error, place_of

Function = Callable[..., Any]


def parameters(function: Function) -> list[inspect.Parameter]:
    """Those that need a value."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    every = inspect.signature(function).parameters.values()
    return [p for p in every if p.default is p.empty and p.kind not in variadic]


def code_of(function: Function) -> CodeType | None:
    return getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)


def invoked(function: Function, arguments: Mapping[str, Any]) -> Any:
    """A plain call, with the arguments given by name."""
    signature = inspect.signature(function)
    bound = inspect.BoundArguments(signature, dict(arguments))
    # Their prints and warnings would be repeated for every probe.
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return function(*bound.args, **bound.kwargs)


def called(function: Function, arguments: Mapping[str, Any]) -> Any:
    """The function's output for copies of the arguments. Raises `CallError` if it misbehaves."""
    copies = jax.tree.map(_copy, dict(arguments))
    try:
        try:
            output = invoked(function, copies)
        except AttributeError as error:
            if error.name != "at":
                raise
            return invoked(function, jax.tree.map(jax.numpy.asarray, dict(arguments)))
    except (Exception, SystemExit) as error:
        code = code_of(function)
        lines = [
            line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code is code
        ]
        message = f"The function raised {describe_error(error)}"
        raise CallError("raises", message, line=max(lines, default=0)) from error
    for name, original in arguments.items():
        before, after = jax.tree.leaves(original), jax.tree.leaves(copies[name])
        if len(before) != len(after) or not all(map(np.array_equal, before, after)):
            raise CallError(
                "mutates-input",
                f"The function changes its argument {name}{_where_it_writes(function, arguments)}. "
                "The next step would get the changed values. Make a new array instead: "
                f"write {name} = {name} - …, not {name} -= …",
            )
    return output


def _copy(leaf: Any) -> Any:
    return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def _where_it_writes(function: Function, arguments: Mapping[str, Any]) -> str:
    frozen = jax.tree.map(_copy, dict(arguments))
    for leaf in jax.tree.leaves(frozen):
        if isinstance(leaf, np.ndarray):
            leaf.flags.writeable = False
    try:
        invoked(function, frozen)
    except ValueError as error:
        return place_of(error).rstrip(".")
    return ""


@lru_cache(maxsize=16)
def _definition(code: CodeType) -> ast.FunctionDef | ast.Lambda | None:
    """None where there is no source, as for a function that was typed at a plain prompt."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    found = definitions_of(code, tree)
    return found[0] if len(found) == 1 else None


def last_returned(function: Function) -> ast.expr | None:
    """The expression in a function's last `return`, if its source can be found."""
    code = code_of(function)
    definition = code and _definition(code)
    if definition is None or isinstance(definition, ast.Lambda):
        return definition and definition.body
    inner = {
        part
        for node in ast.walk(definition)
        if node is not definition and isinstance(node, ast.FunctionDef)
        for part in ast.walk(node)
    }
    returns = [n for n in ast.walk(definition) if isinstance(n, ast.Return) and n not in inner]
    return max(returns, key=lambda node: node.lineno).value if returns else None


def return_line(function: Function) -> str:
    """' See mine.py line 7: return dw, db', if the function's source can be found."""
    code, returned = code_of(function), last_returned(function)
    if code is None or returned is None:
        return ""
    text = linecache.getline(code.co_filename, returned.lineno).strip()
    return f" See {Path(code.co_filename).name} line {returned.lineno}: {text}"
