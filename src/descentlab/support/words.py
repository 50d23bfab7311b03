"""Pieces of sentences, and of the Python that repeats a result."""

import re
from collections.abc import Callable, Iterable
from typing import Any

# Control characters, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def quoted(name: object) -> str:
    return f"'{name}'"


def listed(items: Iterable[str], conjunction: str = "and", most: int = 8, comma: str = ", ") -> str:
    """'a, b and c'; a long list ends with how many are left."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{comma.join(words[:-1])} {conjunction} {words[-1]}"


def with_article(noun: str) -> str:
    return f"{'an' if noun[:1].lower() in 'aeiou' else 'a'} {noun}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def named_rows(noun: str, label: Callable[[int], str], numbers: Iterable[int]) -> str:
    """'line 4', or 'lines 4 and 12'."""
    labels = [label(int(number)) for number in numbers]
    plural = "indices" if noun == "index" else f"{noun}s"
    comma = "; " if any("," in label for label in labels[:8]) else ", "
    return f"{noun if len(labels) == 1 else plural} {listed(labels, comma=comma)}"


def printable(text: object) -> str:
    """`text` with whatever a terminal would obey written out as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def call(function: str, *arguments: str, **keywords: Any) -> str:
    """A call to descentlab, leaving out keywords that are None."""
    given = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    return f"dl.{function}({', '.join([*arguments, *given])})"


def script(problem: str, *lines: str) -> str:
    return "\n".join(["import descentlab as dl", "", f"problem = {problem}", *lines])


def exactly(number: float) -> str:
    """The fewest digits that give this very number when they are typed in again."""
    return short if float(short := f"{number:g}") == number else repr(float(number))


class Code(str):
    """Python that `repr` leaves as it is."""

    def __repr__(self) -> str:
        return str(self)


def significant(number: Any, digits: int) -> float:
    """Rounded as it will be printed, so that what is printed is what ran."""
    return float(f"{number:.{digits}g}")
