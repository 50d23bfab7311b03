"""Reading a function's source: what it uses besides its arguments, and what it returns."""

import ast
import inspect
import linecache
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from descentlab.support.user_code import definitions_of

type Function = Callable[..., Any]


def plain(function: Any) -> Any:
    """Without any partial, binding or decorator."""
    function = getattr(function, "func", function)
    return inspect.unwrap(getattr(function, "__func__", function))


def code_of(function: Function) -> CodeType | None:
    return getattr(plain(function), "__code__", None)


def definition_of(function: Function) -> ast.FunctionDef | ast.Lambda | None:
    """None where there is no source, as for a function that was typed at a plain prompt."""
    code = code_of(function)
    return code and _definition(code, "".join(linecache.getlines(code.co_filename)))


@lru_cache(maxsize=64)
def _definition(code: CodeType, source: str) -> ast.FunctionDef | ast.Lambda | None:
    found = definitions_of(code, _parsed(source))
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=8)
def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])


def free_names(node: ast.AST) -> list[str]:
    """The names that a piece of code reads, and does not itself bind."""
    nodes = list(ast.walk(node))
    names = [own for own in nodes if isinstance(own, ast.Name)]
    bound = {own.id for own in names if not isinstance(own.ctx, ast.Load)}
    bound |= {own.arg for own in nodes if isinstance(own, ast.arg)}
    bound -= {name for own in nodes if isinstance(own, ast.Global) for name in own.names}
    return list(dict.fromkeys(own.id for own in names if own.id not in bound))


def attributes_of_self(definition: ast.FunctionDef | ast.Lambda) -> Iterator[str]:
    first = [argument.arg for argument in (*definition.args.posonlyargs, *definition.args.args)][:1]
    for node in ast.walk(definition):
        if isinstance(node, ast.Attribute) and [getattr(node.value, "id", None)] == first:
            yield node.attr


def last_returned(function: Function) -> ast.expr | None:
    """The expression in a function's last `return`, if its source can be found."""
    definition = definition_of(function)
    return _last_returned(definition) if definition else None


@lru_cache(maxsize=64)
def _last_returned(definition: ast.FunctionDef | ast.Lambda) -> ast.expr | None:
    if isinstance(definition, ast.Lambda):
        return definition.body
    inner = {
        part
        for node in ast.walk(definition)
        if node is not definition and isinstance(node, ast.FunctionDef)
        for part in ast.walk(node)
    }
    returns = [n for n in ast.walk(definition) if isinstance(n, ast.Return) and n not in inner]
    return max(returns, key=lambda node: node.lineno).value if returns else None


def names_in(node: ast.expr) -> list[str]:
    """Variables and attributes, from left to right."""
    found = [own for own in ast.walk(node) if isinstance(own, ast.Name | ast.Attribute)]
    found.sort(key=lambda own: (own.lineno, own.col_offset))
    return [own.id if isinstance(own, ast.Name) else own.attr for own in found]


def return_line(function: Function) -> str:
    """' See mine.py line 7: return dw, db', if the function's source can be found."""
    code, returned = code_of(function), last_returned(function)
    if code is None or returned is None:
        return ""
    text = linecache.getline(code.co_filename, returned.lineno).strip()
    return f" See {Path(code.co_filename).name} line {returned.lineno}: {text}"


def dictionary_keys(function: Function) -> list[str]:
    """The short strings in a function, which are the keys of its parameters if those are a dict."""
    code = code_of(function)
    constants = code.co_consts if code else ()
    return [text for text in constants if isinstance(text, str) and text.isidentifier()]
