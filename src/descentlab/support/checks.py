"""Argument checks whose errors name the cause and the fix."""

import inspect
import numbers
import sys
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import Any

from descentlab.support.options import option
from descentlab.support.words import listed, quoted

UNCHECKED_BYTES = 2**28


def unknown(kind: str, name: object, known: Collection[str]) -> ValueError:
    """The error for a name that is not in `known`, with the nearest one suggested."""
    by_lower_case = {option.lower(): option for option in known}
    wanted = str(name).lower()
    nearest = get_close_matches(wanted, by_lower_case, n=1) or [
        option for option in by_lower_case if wanted and wanted in option
    ]
    hint = f" Did you mean {quoted(by_lower_case[nearest[0]])}?" if nearest else ""
    choices = f" Choose from {listed(map(quoted, known), 'or', most=20)}." if known else ""
    return ValueError(f"Unknown {kind} {quoted(name)}.{hint}{choices}")


def suggests_keywords[**Arguments, Value](
    function: Callable[Arguments, Value],
) -> Callable[Arguments, Value]:
    """A slip in one of a function's many keywords gets the nearest one suggested."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        for name in keywords:
            one_of("keyword", name, known)
        return function(*arguments, **keywords)

    return checked


def one_of(kind: str, name: Any, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        raise unknown(kind, name, known)
    return name


def is_number(value: Any) -> bool:
    """True for real scalars, those of NumPy and JAX included, but not for booleans."""
    if type(value) in (int, float):
        return True
    if getattr(value, "shape", None) == ():
        value = value.item()
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_finite(value: Any) -> bool:
    """`math.isfinite` raises on an integer too large for a float."""
    return bool(abs(value) <= sys.float_info.max)


def check_positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    if not (is_number(value) and _is_finite(value) and (value > 0 or (or_zero and value == 0))):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{option(name)} must be {wanted}, not {value!r}.")
    return float(value)


def check_int(name: str, value: Any, *, least: int = 1) -> int:
    if is_number(value) and abs(value) >= 2**64:
        raise ValueError(f"{option(name)} is too large: the limit is {2**64:.3g}.")
    if not (is_number(value) and _is_finite(value) and value == int(value) and value >= least):
        wanted = "positive whole number" if least == 1 else f"whole number of at least {least}"
        raise ValueError(f"{option(name)} must be a {wanted}, not {value!r}.")
    return int(value)


def memory_limit() -> float:
    """Half of this machine's memory, in bytes."""
    import psutil

    return psutil.virtual_memory().total / 2


def fitting_in_memory(n_bytes: float) -> int:
    """How many pieces of work of this size may run at once."""
    is_small = n_bytes < UNCHECKED_BYTES / 16
    return sys.maxsize if is_small else max(int(memory_limit() / n_bytes), 1)


def check_memory(n_bytes: float, request: str, fix: str) -> None:
    """Refuse work that would take more than `memory_limit`."""
    if n_bytes < UNCHECKED_BYTES:
        return
    allowed = memory_limit()
    if n_bytes > allowed:
        raise ValueError(
            f"{request} would need about {n_bytes / 1e9:,.1f} GB of memory; the limit is "
            f"{allowed / 1e9:,.1f} GB, half of this machine's. {fix}"
        )
