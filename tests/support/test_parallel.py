import signal
import sys
import threading
import time

import pytest

from descentlab.support.parallel import checkpoint, in_parallel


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
