"""Work spread over threads, which Ctrl-C stops at their next `checkpoint`."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress

from descentlab.support.options import Spelling, spelling

WAKE_SECONDS = 0.1

_worker = threading.local()


def core_count() -> int:
    return os.process_cpu_count() or 1


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    spare: int = 0,
    most: int = sys.maxsize,
    take_turns: bool = False,
) -> list[Result]:
    """`[work(item) for item in items]`, on every core. A worker's own calls run in turn.

    `spare` threads keep the cores busy where workers often wait for each other's Python. There
    are never more than `most`. If they `take_turns`, one runs until it is `waiting`: otherwise each
    small NumPy call would hand the interpreter over, which takes longer than the call.
    """
    if len(items) < 2 or hasattr(_worker, "is_pooled"):
        return [work(item) for item in items]
    stop, turn = threading.Event(), threading.Lock() if take_turns else None

    def begin(inherited: Spelling | None) -> None:
        _worker.stop, _worker.is_pooled, _worker.turn = stop, True, turn
        spelling.set(inherited)

    def in_turn(item: Item) -> Result:
        with turn or nullcontext():
            return work(item)

    count = min(core_count() + spare, most)
    pool = ThreadPoolExecutor(count, initializer=begin, initargs=(spelling.get(),))
    try:
        futures = [pool.submit(in_turn, item) for item in items]
        # Ctrl-C may go to any thread, and then wakes no other: this one must look up now and then.
        while (state := wait(futures, WAKE_SECONDS, FIRST_EXCEPTION)).not_done:
            checkpoint()
            for future in state.done:
                future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def waiting() -> Iterator[None]:
    """Around what runs outside Python, or waits for a lock: meanwhile it is another's turn."""
    turn, _worker.turn = getattr(_worker, "turn", None), None
    if turn:
        turn.release()
    try:
        yield
    finally:
        _worker.turn = turn
        if turn:
            turn.acquire()


def streamed[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Iterator[Result]:
    """`map(work, items)`, with a few items under way on other cores."""
    workers = min(core_count(), 8)
    pool = ThreadPoolExecutor(workers, initializer=spelling.set, initargs=(spelling.get(),))
    coming: deque[Future[Result]] = deque()
    try:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > max(ahead, 2 * workers):
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Within this block, which must be in a thread of its own, setting `stop` ends the work."""
    _worker.stop = stop
    with suppress(CancelledError):
        yield


def checkpoint() -> None:
    """End this worker if its caller has been interrupted or a sibling has failed."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError
