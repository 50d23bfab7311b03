"""Progress bars: long work reports to `tracking`, which is silent outside `show_progress`."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 0.5

Advance = Callable[[float], None]

_wanted = ContextVar("progress wanted", default=False)


@contextmanager
def show_progress(wanted: bool = True) -> Iterator[None]:
    """Within this block, long work draws a progress bar on standard error if that is a terminal."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def ignore(_amount: float) -> None:
    """The `Advance` of work that nobody watches."""


@contextmanager
def tracking(description: str, total: float) -> Iterator[Advance]:
    """Yield a function, safe in any thread, that adds to the work done."""
    if not (_wanted.get() and sys.stderr.isatty()):
        yield ignore
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    reveal = threading.Timer(QUIET_SECONDS, bar.start)
    reveal.start()
    try:
        # The outermost piece of work owns the bar.
        with show_progress(False):
            yield lambda amount: bar.advance(task, amount)
    finally:
        reveal.cancel()
        reveal.join()
        if bar.live.is_started:
            bar.stop()
