"""What a check found."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Floats, Mask

#: A right gradient is within this share of the terms that it sums, in float32 too.
TOLERANCE = 5e-6


class Example(NamedTuple):
    """A failing call, component by component."""

    inputs: dict[str, str]
    components: list[str]
    got: Floats
    expected: Floats
    agrees: Mask


@dataclass(frozen=True)
class Finding:
    #: None if the gradient is right.
    mistake: str | None
    message: str
    assumed: str = ""
    example: Example | None = None
    notes: tuple[str, ...] = ()
    #: The output has as many numbers as it should, in another shape.
    is_only_reshaped: bool = False

    @property
    def badness(self) -> int:
        """Among ways of reading a function, the one that makes the most sense of it is lowest."""
        return {None: 0, "unknown": 2, "not-finite": 3, "shape": 4, "raises": 5}.get(
            self.mistake, 1
        )


class CallError(Exception):
    """A call that gave no gradient to compare."""

    def __init__(self, mistake: str, message: str, output: Any = None, line: int = 0) -> None:
        super().__init__(message)
        self.mistake, self.message, self.output, self.line = mistake, message, output, line


def shown(value: object) -> str:
    """Arrays, and containers of them, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "(" + ", ".join(map(shown, value)) + ")"
    if not isinstance(value, np.ndarray | float):
        return repr(value)
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=40, formatter={"all": "{:g}".format}
    )
    return " ".join(text.split())
