"""Loading a user's function from a file, and reporting where their code failed."""

import ast
import importlib.util
import inspect
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from descentlab.support.checks import unknown

MODULE_PREFIX = "descentlab_user_"
_LIBRARIES = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations are left unread: they may name what only a type checker imports."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING)
    return inspect.signature(function)


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(signature_of(function).parameters)
    except ValueError:  # a function written in C need not have a signature
        return {}


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return any(own.kind is own.VAR_KEYWORD for own in parameters_of(function).values())


def resolve_lazy_imports(module: types.ModuleType) -> None:
    """Its names are read from its dict, and pickled, where a `lazy import` is only a stand-in."""
    for name in list(vars(module)):
        with suppress(Exception):  # one that fails does so where it is used
            getattr(module, name)


def names_a_function(text: str) -> bool:
    """Whether `text` is meant as FILE.py:FUNCTION."""
    return ".py:" in text or text.endswith(".py")


def empty_module(path: Path) -> types.ModuleType:
    """One to run a user's file in, which can import the files beside it."""
    name, path = f"{MODULE_PREFIX}{path.stem}", path.resolve()
    spec = ModuleSpec(name, SourceFileLoader(name, str(path)), origin=str(path))
    spec.has_location = True
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    return module


def load_module(file: str) -> types.ModuleType:
    """Run a Python file as an import would, with JAX in float64."""
    import cloudpickle
    import jax

    path = Path(file).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file '{file}'. Check the path.")
    location, module = str(path.resolve()), empty_module(path)
    cloudpickle.register_pickle_by_value(module)  # no other process could import it by this name
    try:
        # Compiled here, since the loader would leave a __pycache__ beside the file.
        with jax.enable_x64(True):
            exec(compile(path.read_bytes(), location, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ValueError(f"Importing {file} raised {describe_error(error)}") from error
    resolve_lazy_imports(module)
    return module


def load_object(reference: str) -> tuple[Any, types.ModuleType]:
    """What 'FILE.py:NAME' names, and the module that it is in."""
    file, _, name = reference.rpartition(":")
    if not (file.endswith(".py") and name):
        raise ValueError(f"Name a function as FILE.py:FUNCTION, not '{reference}'.")
    module = load_module(file)
    if not hasattr(module, name):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
            and callable(value)
            and not key.startswith("__")
        ]
        raise unknown(f"function in {file}:", name, own)
    return getattr(module, name), module


def load_function(reference: str) -> Callable[..., Any]:
    function, _ = load_object(reference)
    if not callable(function):
        raise ValueError(f"{reference} is a {type(function).__name__}, not a function.")
    return function


def describe_error(error: BaseException) -> str:
    """The error's kind and first line, and the user's own line that it came from."""
    first, *others = str(error).strip().splitlines() or [""]
    # JAX passes on what a callback raised as a whole traceback.
    line = others[-1] if others and "Traceback" in first else first
    summary = f"{type(error).__name__}: {line}".rstrip(": .")
    return summary + (place_of(error) or ".")


def is_installed(file: str) -> bool:
    """Whether a file is Python's, a library's or ours, and so not the user's."""
    return (
        bool({"site-packages", "dist-packages"} & set(Path(file).parts))
        or any(Path(file).is_relative_to(folder) for folder in _LIBRARIES)
        or file.startswith("<frozen")
    )


def place_of(error: BaseException) -> str:
    """', at mine.py line 7: w -= g' for the user's own line that raised; nothing if none did."""
    frames = [
        own for own in traceback.extract_tb(error.__traceback__) if not is_installed(own.filename)
    ]
    if not frames:
        return ""
    last = frames[-1]
    line = f": {last.line}" if last.line else "."
    return f", at {Path(last.filename).name} line {last.lineno}{line}"


def definitions_of(code: types.CodeType, tree: ast.AST) -> list[ast.FunctionDef | ast.Lambda]:
    """Those in a file's syntax that could have made this code: lambdas may share a line."""
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and code.co_firstlineno
        in (part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    ]
