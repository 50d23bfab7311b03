"""Python as text, for repeating a result."""

from typing import Any


def call(function: str, *arguments: str, **keywords: Any) -> str:
    """A call to descentlab, leaving out keywords that are None."""
    given = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    return f"dl.{function}({', '.join([*arguments, *given])})"


def script(problem: str, *lines: str) -> str:
    return "\n".join(["import descentlab as dl", "", f"problem = {problem}", *lines])
