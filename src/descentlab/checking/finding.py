"""What a check found."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from descentlab.support.types import Floats, Mask
from descentlab.support.user_code import describe_error
from descentlab.support.words import listed

#: An example lists at most this many components.
MAX_SHOWN = 12
#: A right gradient is within this share of the terms that it sums, in float32 too.
TOLERANCE = 5e-6


class Example(NamedTuple):
    """A failing call, component by component."""

    inputs: dict[str, str]
    components: list[str]
    got: Floats
    expected: Floats
    agrees: Mask

    @property
    def sentence(self) -> str:
        first, inputs = int(self.agrees.argmin()), self.inputs.items()
        return (
            f"With {listed(f'{name} = {value}' for name, value in inputs)}, it gives "
            f"{self.got[first]:.7g} for {self.components[first]}, where "
            f"{self.expected[first]:.7g} is right."
        )


class Rank(IntEnum):
    """How much sense a way of reading a function makes of it. The lowest is reported."""

    RIGHT = 0
    NAMED = 1
    #: Some of it is one model's gradient, so the rest is meant to be.
    PARTLY_RIGHT = 2
    NOT_FINITE = 3
    UNEXPLAINED = 4
    MISSHAPEN = 5
    #: Unexplained or misshapen, with arguments in a form that it was probably never meant for.
    FOREIGN = 6
    RAISES = 7
    #: It makes no sense that way, and is not worth reporting.
    NONE = 8


@dataclass(frozen=True)
class Finding:
    verdict: Literal["right", "wrong", "unchecked"]
    mistake: str | None
    message: str
    rank: Rank = Rank.NAMED
    assumed: str = ""
    example: Example | None = None
    notes: tuple[str, ...] = ()
    #: The loss that the function was taken to be for.
    loss: str | None = None

    @classmethod
    def right(cls, message: str) -> "Finding":
        return cls("right", None, message, Rank.RIGHT)

    @property
    def headline(self) -> str:
        if self.verdict == "unchecked":
            return f"unchecked ({self.mistake})" if self.mistake else "unchecked"
        return self.mistake or "ok"

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.message, *self.notes, self.assumed]))

    def wrong(self, mistake: str, message: str) -> "Finding":
        return replace(self, verdict="wrong", mistake=mistake, message=message, rank=Rank.NAMED)

    def unchecked(self, settle: str) -> "Finding":
        """The same, as what cannot be held against the function, with what would settle it."""
        rank = max(self.rank, Rank.NAMED)
        return replace(self, verdict="unchecked", message=f"{self.message} {settle}", rank=rank)


class CallError(Exception):
    """A call that gave no gradient to compare."""

    def __init__(
        self, mistake: str, message: str = "", error: BaseException | None = None, line: int = 0
    ) -> None:
        self.mistake, self._message, self.error, self.line = mistake, message, error, line

    @property
    def message(self) -> str:
        """Most guesses fail, and few are reported, so a user's error is put in words only now."""
        return self._message or f"The function raised {describe_error(self.error or self)}"


class Stop(BaseException):
    """No other way of calling the function would do better. It passes a user's `except`."""

    def __init__(self, mistake: str, message: str) -> None:
        super().__init__(message)
        self.finding = Finding("unchecked", mistake, message)


def shown(value: object) -> str:
    """Arrays, and containers of them, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(shown, value)) + ")"
    if isinstance(value, list):
        return "[" + ", ".join(map(shown, value)) + "]"
    if not (isinstance(value, float) or hasattr(value, "shape")):
        return getattr(value, "__name__", None) or repr(value)
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=120, formatter={"all": "{:g}".format}
    )
    return " ".join(text.split())
