import signal
import sys
import threading
import time

import pytest

from descentlab.support.parallel import checkpoint, in_parallel, waiting


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals to one thread")
def test_ctrl_c_stops_the_work_when_a_worker_takes_the_signal():
    finished = []

    def work(is_signalled):
        time.sleep(0.05)  # until the caller is asleep
        if is_signalled:
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        for _ in range(1000):
            checkpoint()
            time.sleep(0.01)
        finished.append(True)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_parallel(work, [True, False])
    finally:
        signal.signal(signal.SIGINT, usual)
    assert not finished


def test_workers_that_take_turns_overlap_only_while_they_wait():
    running, counts, meeting = [], [], threading.Barrier(3)

    def work(item):
        for _ in range(3):
            running.append(item)
            time.sleep(0.002)
            counts.append(len(running))
            running.remove(item)
            with waiting(), waiting():
                meeting.wait(timeout=20)
        return item

    assert in_parallel(work, [0, 1, 2], spare=3, take_turns=True) == [0, 1, 2]
    assert counts == [1] * 9


def test_a_worker_that_fails_while_waiting_gives_up_its_turn():
    def work(item):
        with waiting():
            return 1 / item

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, [1, 0, 2], take_turns=True)
