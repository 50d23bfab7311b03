"""Naming an option as the user gives it: a keyword in Python, a flag, or a control on the page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

#: (keyword, value) → its spelling, or None to leave it as a keyword. The value is None for the
#: option itself, and `...` for the option with a value of the user's choice.
Spelling = Callable[[str, Any], str | None]

spelling: ContextVar[Spelling | None] = ContextVar("spelling", default=None)


def option(keyword: str, value: Any = None) -> str:
    """`ridge`, `ridge=` or `ridge=0.1`, in the spelling of whoever is asking."""
    if (spell := spelling.get()) and (spelled := spell(keyword, value)):
        return spelled
    if value is None:
        return keyword
    return f"{keyword}=" if value is ... else f"{keyword}={value!r}"


@contextmanager
def spelled_with(spell: Spelling | None) -> Iterator[None]:
    token = spelling.set(spell)
    try:
        yield
    finally:
        spelling.reset(token)


class Between(NamedTuple):
    """A range to tune a setting over."""

    low: Any
    high: Any
