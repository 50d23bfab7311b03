"""Taking a function from a script or a notebook, without running what loads, trains or plots.

Only the statements that it needs are run: imports, definitions, and assignments that are quick.
"""

import __future__

import ast
import builtins
import inspect
import json
import linecache
import re
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from descentlab.checking.calling import contained
from descentlab.checking.names import HELPERS, roles_of
from descentlab.checking.subject import SECOND_SIZES, SKIPPED, UnboundMethod
from descentlab.checking.syntax import Function, free_names
from descentlab.support.checks import unknown
from descentlab.support.user_code import describe_error, empty_module, resolve_lazy_imports

SUFFIXES = (".py", ".ipynb")
#: A call into any other library may do anything.
QUICK_LIBRARIES = {"numpy", "math", "jax", "autograd", "functools", "collections", "typing", "sys"}
SLOW_WORDS = re.compile(
    r"load|read|open|input|fromfile|fromtxt|fetch|fit|train|minimi[sz]e|plot|show|save|sleep|exit"
    r"|quit|exec|eval|print|predict|get_ipython"
)
#: Cells that are Python under such a first line.
PYTHON_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.While)


class SourceError(ValueError):
    """A file that has no such function to check."""

    def __init__(self, mistake: str, message: str) -> None:
        super().__init__(message)
        self.mistake = mistake


class Statement(NamedTuple):
    node: ast.stmt
    #: The file, or the notebook's cell, as a traceback names it.
    place: str

    def __str__(self) -> str:
        return f"{Path(self.place).name} line {self.node.lineno}"


def _cells(path: Path) -> Iterator[tuple[str, str]]:
    """(the name of each code cell, its Python), with IPython's own lines made harmless."""
    try:
        cells = [
            (number, "".join(cell["source"]))
            for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise SourceError(
            "unreadable", f"{path.name} is not a notebook that Jupyter 4 or later saved."
        ) from error
    for number, source in cells:
        if source.lstrip().startswith("%%") and not source.lstrip().startswith(PYTHON_MAGICS):
            continue
        try:
            ast.parse(source)  # a line of Python may begin with % or !=, so is best left alone
        except (SyntaxError, ValueError):
            magic = r"(?m)^([ \t]*)(?:(?:[\w, ]+=\s*)?[%!](?![= ])|\?|[\w.]+\?\??$|pip |! ).*"
            source = re.sub(r"(?m)^%pylab.*", "from numpy import *; import numpy as np", source)
            source = re.sub(r"(?m)^%run +(?:\./)?(\w+)\.\w+ *$", r"from \1 import *", source)
            source = re.sub(magic, r"\1pass", source)
        yield f"{path} cell {number}", source


def _is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def _statements(path: Path, name: str) -> list[Statement]:
    is_notebook = _is_notebook(path)
    sources: Any = _cells(path) if is_notebook else [(str(path), path.read_bytes())]
    statements: list[Statement] = []
    broken = None
    for place, source in sources:
        try:
            body = ast.parse(source, place).body
        except (SyntaxError, ValueError) as error:
            # A cell that cannot be parsed matters only if it has the last word on the function.
            if not is_notebook or re.search(rf"\b(def|class) +{re.escape(name)}\b", source):
                line = f" line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
                broken = (
                    f"{Path(place).name}{line} is not valid Python: {getattr(error, 'msg', error)}."
                )
            continue
        if is_notebook:
            linecache.cache[place] = len(source), None, source.splitlines(True), place
        statements += [Statement(node, place) for node in body]
        if any(
            isinstance(n, _DEFINITIONS) and n.name == name for top in body for n in ast.walk(top)
        ):
            broken = None
    if broken:
        raise SourceError("syntax-error", broken)
    return statements


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run with a statement: not the bodies of the functions that it defines."""
    yield node
    for field, value in ast.iter_fields(node):
        if not (field == "body" and isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef)):
            for child in value if isinstance(value, list) else [value]:
                yield from _running(child) if isinstance(child, ast.AST) else ()


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _bound(statement: ast.stmt) -> set[str]:
    """The names that it gives a value to, or whose value it changes."""
    names = set()
    for node in _running(statement):
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            names.add(_root(node))
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return names | (
        {"sys"} if is_call and ast.unparse(statement).startswith("sys.path.") else set()
    )


def _second_sizes(statement: ast.stmt) -> set[str]:
    """n, in `n = X.shape[1]` or `m, n = X.shape`."""
    if not isinstance(statement, ast.Assign):
        return set()
    target, value = statement.targets[0], statement.value
    targets = target.elts if isinstance(target, ast.Tuple) else [target]
    texts = [ast.unparse(own) for own in (value.elts if isinstance(value, ast.Tuple) else [value])]
    texts = [f"{texts[0]}[{axis}]" for axis in (0, 1)] if len(targets) > len(texts) else texts
    return {
        _root(own)
        for own, text in zip(targets, texts, strict=False)
        if text.endswith(".shape[1]") and roles_of(text.removesuffix(".shape[1]")) == ("X",)
    }


class Source:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self._statements = path, _statements(path, name.rpartition(".")[2])
        self._bound = [_bound(own.node) for own in self._statements]
        nodes = [node for own in self._statements for node in _running(own.node)]
        self.definitions = {node.name: node for node in nodes if isinstance(node, _DEFINITIONS)}
        self._libraries = {
            alias.asname or alias.name.partition(".")[0]: getattr(node, "module", None)
            or alias.name
            for node in nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }

    def binds(self, name: str) -> bool:
        return any(name in names for names in self._bound)

    def _is_quick(self, node: ast.AST, seen: tuple[str, ...] = ()) -> bool:
        """Whether it has no loop, and calls only what is known to compute and come back."""
        for part in _running(node):
            if isinstance(part, (*_LOOPS, ast.With, ast.Raise, ast.Assert)) and not seen:
                return False
            if isinstance(part, _LOOPS) or (
                isinstance(part, ast.Call) and not self._is_quick_call(part, seen)
            ):
                return False
        return True

    def _is_quick_call(self, call: ast.Call, seen: tuple[str, ...]) -> bool:
        root, last = _root(call), getattr(call.func, "attr", _root(call))
        if definition := self.definitions.get(root) if last == root else None:
            is_class = isinstance(definition, ast.ClassDef)
            inits = [own for own in definition.body if getattr(own, "name", "") == "__init__"]
            body = [line for own in inits for line in own.body] if is_class else definition.body  # type: ignore[attr-defined]
            return root in seen or all(self._is_quick(line, (*seen, root)) for line in body)
        library = self._libraries.get(root, "numpy")
        is_quick = library.partition(".")[0] in QUICK_LIBRARIES or "special" in library
        return is_quick and not SLOW_WORDS.search(last)

    def _last_use(self, name: str) -> int:
        """The last statement of a notebook that runs `name` as it is last defined, itself or
        through another function. If there is none, or in a script, the end."""
        last = end = len(self._statements)
        if not _is_notebook(self._path):
            return end
        users = {name}
        for at, (node, _) in enumerate(self._statements):
            if name in self._bound[at]:
                last = end
            elif users.intersection(_read(node)) and isinstance(node, _DEFINITIONS):
                users.add(node.name)
            elif users.intersection(_read(node)):
                last = at
        return last

    def _needed(self, name: str) -> tuple[set[int], dict[str, str]]:
        """The statements to run, and why each name that is needed may be missing."""
        chosen, skipped, waiting, seen = set[int](), {}, [name, "sys"], set[str]()
        last_use = self._last_use(name)
        while waiting:
            if (wanted := waiting.pop()) in seen:
                continue
            seen.add(wanted)
            if not (self.binds(wanted) or hasattr(builtins, wanted) or wanted == "sys"):
                waiting.append("*")
            places = [at for at, names in enumerate(self._bound) if wanted in names]
            if wanted in self.definitions:
                # A notebook may later use a helper's name for something else, such as `predict`.
                places = [at for at in places if at <= last_use] or places
            for at in places:
                node = self._statements[at].node
                is_definition = isinstance(node, (*_DEFINITIONS, ast.Import, ast.ImportFrom))
                # In `gradient = gradient(X, y, w)`, a function's name is taken for its result.
                calls = {_root(own) for own in _running(node) if isinstance(own, ast.Call)}
                if is_definition or (self._is_quick(node) and not calls & {wanted}):
                    chosen.add(at)
                    waiting += [*_read(node), *self._helpers(node)]
                else:
                    skipped[wanted] = (
                        f"It needs {wanted}, from {self._statements[at]}. That was not run, as "
                        f"it may load, train or plot. To settle it, make {wanted} an argument."
                    )
        for at, (node, _) in enumerate(self._statements):
            # `from numpy import *` replaces such built-in names as sum.
            if isinstance(node, ast.ImportFrom) and node.module in ("numpy", "math"):
                chosen.add(at)
        return chosen, skipped

    def _helpers(self, node: ast.stmt) -> list[str]:
        """The functions that an argument such as gradient_function may stand for."""
        roles = {
            r for own in ast.walk(node) if isinstance(own, ast.arg) for r in roles_of(own.arg) or ()
        }
        patterns = [HELPERS[role] for role in roles & HELPERS.keys()]
        return [
            name for name in self.definitions if any(re.search(p, name, re.I) for p in patterns)
        ]

    def run(self, name: str) -> types.ModuleType:
        """A module with what `name` needs."""
        module = empty_module(self._path)
        chosen, skipped = self._needed(name)
        setattr(module, SKIPPED, skipped)
        sizes = [_second_sizes(node) for node, _ in self._statements]
        others = (names - own for names, own in zip(self._bound, sizes, strict=True))
        setattr(module, SECOND_SIZES, set().union(*sizes).difference(*others))
        for at in sorted(chosen):
            node, place = self._statements[at]
            try:
                with contained():
                    exec(
                        compile(
                            ast.Module([node], []),
                            place,
                            "exec",
                            dont_inherit=True,
                            flags=__future__.annotations.compiler_flag,
                        ),
                        vars(module),
                    )
            except (Exception, SystemExit) as error:
                missing = getattr(error, "name", None) if isinstance(error, NameError) else None
                for own in self._bound[at]:
                    reason = f"It needs {own}, and making that raised {describe_error(error)}"
                    skipped[own] = skipped.get(missing, reason) if missing else reason
        resolve_lazy_imports(module)
        return module


def _read(node: ast.stmt) -> list[str]:
    """A statement at the top reads even the names that it binds, as in `a = 2 * a`."""
    if isinstance(node, ast.ClassDef):
        outer = [*node.bases, *node.decorator_list, *node.keywords]
        return [name for part in (*outer, *node.body) for name in free_names(part)]
    if isinstance(node, ast.FunctionDef):
        outer = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        return [name for part in (node, *outer) for name in free_names(part)]
    return [own.id for own in ast.walk(node) if isinstance(own, ast.Name)]


def function_in(path: Path, name: str) -> Function:
    """A function, `Class.method`, or the method of that name in the file's last class with one."""
    source = Source(path.resolve(), name)
    methods = {
        f"{owner}.{node.name}": node.name
        for owner, definition in source.definitions.items()
        for node in (definition.body if isinstance(definition, ast.ClassDef) else ())
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("__")
    }
    owners = [full for full, own in methods.items() if own == name]
    if owners and name not in source.definitions:
        name = owners[-1]
    first, *rest = name.split(".")
    if not source.binds(first):
        error = unknown(f"function in {path.name}:", name, [*source.definitions, *methods])
        raise SourceError("missing", str(error))
    module = source.run(first)
    if first not in vars(module):
        raise SourceError("needs-more", getattr(module, SKIPPED)[first])
    found = vars(module)[first]
    for attribute in rest:
        if not hasattr(found, attribute):
            raise SourceError("missing", str(unknown(f"function in {path.name}:", name, methods)))
        owner, found = found, getattr(found, attribute)
        if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, attribute)):
            found = UnboundMethod(owner, found)
    if not callable(found):
        raise SourceError(
            "missing", f"{name} in {path.name} is a {type(found).__name__}, not a function."
        )
    return found


def function_at(reference: str) -> Function:
    """What FILE.py:FUNCTION or FILE.ipynb:FUNCTION names."""
    file, _, name = reference.rpartition(":")
    if not (file.lower().endswith(SUFFIXES) and name):
        raise ValueError(
            f"Name a function as FILE.py:FUNCTION or FILE.ipynb:FUNCTION, not '{reference}'."
        )
    if not (path := Path(file).expanduser()).is_file():
        raise FileNotFoundError(f"There is no file '{file}'. Check the path.")
    return function_in(path, name)
