"""Running a user's code, which may print, wait, exit or never end."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from descentlab.checking.finding import Stop
from descentlab.support.user_code import is_installed

#: How many of the user's lines may run in one call, and in all. Plain loops take a twentieth.
MAX_LINES, MAX_LINES_IN_ALL = 100_000, 5_000_000

_is_installed = cache(is_installed)


@contextmanager
def contained() -> Iterator[None]:
    """For a whole check: the user's prints and warnings would be repeated for every probe."""
    with ExitStack() as stack:
        nothing = stack.enter_context(Path(os.devnull).open("r+", errors="replace"))
        stack.enter_context(redirect_stdout(nothing))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        if jax := sys.modules.get("jax"):
            # TF32 matrix products on a GPU would make a right gradient look wrong.
            stack.enter_context(jax.enable_x64(True))
            stack.enter_context(jax.default_matmul_precision("highest"))
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(setattr, sys, "stdin", sys.stdin)
        stack.callback(setattr, sys, "breakpointhook", sys.breakpointhook)
        sys.stdin, sys.breakpointhook = nothing, lambda *_, **__: None
        yield


class LineCounter:
    """Each `with` is one call, which it stops if that never ends. A wrong guess at what an argument
    is for can make even right code loop for ever."""

    def __init__(self) -> None:
        self._count = self._limit = 0

    def __enter__(self) -> None:
        self._tracer, self._limit = sys.gettrace(), min(self._count + MAX_LINES, MAX_LINES_IN_ALL)
        sys.settrace(self._on_call)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._tracer)

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        return None if _is_installed(frame.f_code.co_filename) else self._on_line

    def _on_line(self, frame: FrameType, *_: Any) -> Any:
        self._count += 1
        if self._count > self._limit:
            raise Stop(
                "endless",
                f"It was still looping, at {Path(frame.f_code.co_filename).name} line "
                f"{frame.f_lineno}, when it was stopped. If it is meant to loop, make the number "
                "of steps an argument.",
            )
        return self._on_line
