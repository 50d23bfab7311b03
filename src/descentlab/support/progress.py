"""Long work reports to `tracking`, which draws a bar if asked and warns if it will be very long."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from descentlab.support.words import counted

QUIET_SECONDS = 0.5
#: Work that will take longer than the first says so, after it has been watched for the second.
LONG_SECONDS, WATCHED_SECONDS = 60, 3

Advance = Callable[[float], None]

_wanted = ContextVar("progress wanted", default=False)
_is_tracked = ContextVar("is tracked", default=False)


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
def share_of(advance: Advance, planned: float) -> Iterator[Advance]:
    """For one thread's part of the work, which counts as `planned` however it turns out."""
    left = planned

    def own(amount: float) -> None:
        nonlocal left
        advance(amount := min(amount, left))
        left -= amount

    yield own
    own(left)


class _TimeEstimate:
    """Says once, as soon as its pace shows it, that a piece of work will be long."""

    def __init__(self, description: str, total: float, shorten: str) -> None:
        self._description, self._left, self._shorten = description, total, shorten
        self._began, self._lock, self._is_said = time.monotonic(), threading.Lock(), False
        #: The time and the work left at the first report: until then, it was mostly compiling.
        self._first: tuple[float, float] | None = None

    def advance(self, amount: float) -> None:
        with self._lock:
            now, self._left = time.monotonic(), self._left - amount
            then, left_then = self._first = self._first or (now, self._left)
            if self._is_said or now - then < WATCHED_SECONDS or left_then <= self._left:
                return
            seconds = now - self._began + self._left * (now - then) / (left_then - self._left)
            self._is_said = seconds > LONG_SECONDS
            if self._is_said:
                minutes = round(seconds / 60)
                span = counted(minutes, "minute") if minutes < 120 else f"{minutes / 60:,.0f} hours"
                line = f"{self._description} may take about {span}. {self._shorten}"
                logging.getLogger("descentlab").warning(line.strip())


@contextmanager
def tracking(description: str, total: float, shorten: str = "") -> Iterator[Advance]:
    """Yield a function, safe in any thread, that adds to the work done.

    `shorten` is the sentence on how to make it quicker, for if it turns out to be long.
    """
    if _is_tracked.get():  # the outermost piece of work speaks for all
        yield ignore
        return
    token, estimate = _is_tracked.set(True), _TimeEstimate(description, total, shorten)
    try:
        with _bar(description, total) as draw:

            def advance(amount: float) -> None:
                estimate.advance(amount)
                draw(amount)

            yield advance
    finally:
        _is_tracked.reset(token)


@contextmanager
def _bar(description: str, total: float) -> Iterator[Advance]:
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
        yield lambda amount: bar.advance(task, amount)
    finally:
        reveal.cancel()
        reveal.join()
        if bar.live.is_started:
            bar.stop()
