"""Writing values and functions out as Python, for a program that must run on its own."""

import ast
import base64
import dis
import inspect
import linecache
import sys
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from descentlab.support.user_code import definitions_of, is_installed

#: Arrays with more numbers than this are written as bytes.
MAX_LISTED = 500
#: A longer list than this is taken for data.
MAX_SETTINGS = 3
#: What every script imports, by the name that it gets.
USUAL = {"jax": "jax", "jnp": "jax.numpy", "np": "numpy", "optax": "optax"}


class Script:
    def __init__(self, title: str) -> None:
        self._title, self._parts = title, list[str]()
        self.imports = {
            "import jax",
            "import jax.numpy as jnp",
            "import numpy as np",
            "import optax",
        }
        #: Whether anything that could be private has been written into it: an array, a list, text.
        self.holds_data = False
        self._open: list[Any] = []

    @property
    def text(self) -> str:
        head = [f"# {self._title}", *sorted(self.imports)]
        return "\n\n".join(["\n".join(head), *self._parts]) + "\n"

    def add(self, *lines: str) -> None:
        """A paragraph. Empty lines are left out."""
        self._parts.append("\n".join(filter(None, lines)).rstrip())

    def value(self, value: Any) -> str:
        """An expression for it."""
        kind = type(value)
        self.holds_data |= kind is str or (
            kind in (list, tuple, dict) and len(value) > MAX_SETTINGS
        )
        if value is None or kind in (bool, int, str):
            return repr(value)
        if isinstance(value, float):
            return repr(float(value)) if np.isfinite(value) else f"float('{value}')"
        if kind in (list, tuple):
            items = ", ".join(map(self.value, value))
            return f"[{items}]" if kind is list else f"({items}{',' if len(value) == 1 else ''})"
        if kind is dict:
            return (
                "{" + ", ".join(f"{self.value(k)}: {self.value(v)}" for k, v in value.items()) + "}"
            )
        is_numpy = kind is np.ndarray
        if (is_numpy or kind.__name__ == "ArrayImpl") and value.size <= MAX_LISTED:
            return self._array("np" if is_numpy else "jnp", np.asarray(value))
        return self._public_name(value) or self._pickled(value)

    def definition(self, name: str, value: Any) -> str:
        """Statements that give `name` this value: a user's function as its source."""
        if isinstance(value, ModuleType):
            return "" if USUAL.get(name) == value.__name__ else f"import {value.__name__} as {name}"
        # These two wrappers change nothing that is computed.
        while hasattr(value, "__wrapped__") and (
            hasattr(value, "tuned_ranges") or hasattr(value, "lower")
        ):
            value = value.__wrapped__
        if type(value) is partial:
            self.imports.add("from functools import partial")
            given = [
                *map(self.value, value.args),
                *(f"{k}={self.value(v)}" for k, v in value.keywords.items()),
            ]
            return (
                f"{self.definition(f'{name}_function', value.func)}\n{name} = "
                f"partial({name}_function, {', '.join(given)})"
            )
        if not (node := _node_of(value)):
            return f"{name} = {self.value(value)}"
        self._open.append(value)
        needed = [
            self.definition(own, held)
            for own, held in _outside_names(value)
            if not any(held is other for other in self._open)
        ]
        self._open.pop()
        own_name = node.name if isinstance(node, ast.FunctionDef) else name
        lines = [*filter(None, needed), self._unparsed(node, value, name)]
        if len(lines) == 1 and own_name == name:
            return lines[0]
        # In a scope of its own, its names cannot clash with the script's.
        body = textwrap.indent("\n".join([*lines, f"return {own_name}"]), "    ")
        return f"def define_{name}():\n{body}\n\n{name} = define_{name}()"

    def _array(self, module: str, values: np.ndarray) -> str:
        if not values.any():
            return f"{module}.zeros({values.shape}, '{values.dtype}')"
        self.holds_data = True
        kind = "" if values.dtype == float else f", '{values.dtype}'"
        return f"{module}.array({self.value(values.tolist())}{kind})"

    def _public_name(self, value: Any) -> str | None:
        """As a library exports it, such as optax.adam."""
        module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
        for home in (*USUAL.values(), module.partition(".")[0], module):
            found = sys.modules.get(home)
            if getattr(found, name, None) is value and is_installed(
                getattr(found, "__file__", "<frozen>")
            ):
                self.imports.add(f"import {home}")
                return f"{home}.{name}"
        return None

    def _pickled(self, value: Any) -> str:
        import cloudpickle

        self.holds_data = True
        self.imports |= {"import base64", "import pickle"}
        # The user's own module will not be there to import.
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        is_own = home and not is_installed(getattr(home, "__file__", None) or "<frozen>")
        with ExitStack() as stack:
            if home and is_own and home.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(home)
                stack.callback(cloudpickle.unregister_pickle_by_value, home)
            try:
                text = base64.b64encode(cloudpickle.dumps(value)).decode()
            except Exception:  # the rest of a report is still worth having
                self.imports.add("import sys")
                name = getattr(value, "__name__", None) or f"a {type(value).__name__}"
                return f"sys.exit({f'Put {name} in place of this call: it cannot be pickled.'!r})"
        return f'pickle.loads(base64.b64decode("{text}"))'

    def _unparsed(
        self, node: ast.FunctionDef | ast.Lambda, function: FunctionType, name: str
    ) -> str:
        """Without decorators or annotations, and with the values that its defaults had."""

        def parsed(value: Any) -> ast.expr:
            return ast.parse(self.value(value), mode="eval").body

        for part in ast.walk(node):
            if isinstance(part, ast.arg):
                part.annotation = None
            elif isinstance(part, ast.FunctionDef):
                part.returns = None
        keywords = function.__kwdefaults__ or {}
        node.args.defaults = list(map(parsed, function.__defaults__ or ()))
        node.args.kw_defaults = [
            parsed(keywords[own.arg]) if own.arg in keywords else None
            for own in node.args.kwonlyargs
        ]
        if isinstance(node, ast.Lambda):
            return f"{name} = {ast.unparse(node)}"
        node.decorator_list = []
        return ast.unparse(node)


def _node_of(function: Any) -> ast.FunctionDef | ast.Lambda | None:
    """A function's syntax, if it is no library's, and its file still says what it was made from."""
    if not isinstance(function, FunctionType) or (
        is_installed(function.__code__.co_filename)
        and not function.__module__.startswith("descentlab.")
    ):
        return None
    code = function.__code__
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename, function.__globals__)))
        compiled = list(_nested(compile(tree, code.co_filename, "exec", dont_inherit=True)))
    except SyntaxError:
        return None
    nodes = definitions_of(code, tree)
    is_current = any(_essence(own) == _essence(code) for own in compiled)
    return nodes[0] if len(nodes) == 1 and is_current else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _essence(code: CodeType) -> list[Any]:
    """What an edit would change. The bytes themselves depend on the rest of the module."""
    return [
        (own.co_names, own.co_varnames, [c for c in own.co_consts if not isinstance(c, CodeType)])
        for own in _nested(code)
    ]


def _outside_names(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """What it reads from its closure and its module."""
    yield from inspect.getclosurevars(function).nonlocals.items()
    names = dict.fromkeys(
        step.argval
        for code in _nested(function.__code__)
        for step in dis.get_instructions(code)
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    yield from (
        (name, function.__globals__[name]) for name in names if name in function.__globals__
    )
