"""Times our side and a peer's side of a job, each in a fresh process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Timing(NamedTuple):
    seconds: float
    #: Numbers on which both sides must agree.
    answer: list = []  # noqa: RUF012
    #: Peak memory in bytes, where the side ran a command of its own.
    memory: int = 0
    remark: str = ""


class Job(NamedTuple):
    name: str
    ours: Callable[[], Timing]
    peer_name: str = ""
    peer: Callable[[], Timing] | None = None
    #: The least that peer / ours should be.
    target: float | None = None
    agree_to: float = 1e-6


def table(rows, columns, seed=0):
    """Uncentred features in mixed units, and a noisy linear target."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    y = X @ rng.standard_normal(columns) + 3 + rng.standard_normal(rows)
    X *= rng.uniform(0.5, 5, columns)
    X += rng.uniform(-5, 5, columns)
    return X, y


def labelled(rows, columns, loss):
    X, y = table(rows, columns)
    if loss != "logistic":
        return X, y
    return X, 1.0 * (y + y.std() * np.random.default_rng(1).standard_normal(rows) > y.mean())


def timed(work, repeats=1):
    """The median time of `work`, with its last result as the answer."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - began)
    numbers = np.ravel(answer).tolist() if isinstance(answer, np.ndarray | float) else []
    return Timing(float(np.median(seconds)), numbers)


def process(arguments, repeats=1, read=None):
    """The median time of a whole Python process. `read` makes an answer of its output."""
    seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output:
            began = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, *map(str, arguments)], stdout=output, stderr=subprocess.PIPE
            )
            errors = child.stderr.read()
            _, child.returncode, usage = os.wait4(child.pid, 0)
            seconds.append(time.perf_counter() - began)
            if child.returncode:
                raise RuntimeError(f"{arguments} failed:\n{errors.decode()}")
            output.seek(0)
            answer = read(output.read()) if read else []
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(float(np.median(seconds)), answer, memory)


def in_fresh_process(job, side):
    whole = process([Path(__file__).with_name("run.py"), "--side", side, job.name], read=json.loads)
    timing = Timing(*whole.answer)
    return timing._replace(memory=timing.memory or whole.memory)


def report_line(job, rounds):
    """One row of the table: the median of `rounds`, with the two sides taking turns."""
    sides = ["ours", "peer"] if job.peer else ["ours"]
    runs = [[in_fresh_process(job, side) for side in sides] for _ in range(rounds)]
    ours, *others = (sorted(side)[rounds // 2] for side in zip(*runs, strict=True))
    cells = [job.name, _duration(ours.seconds), f"{ours.memory / 1e6:,.0f} MB"]
    if not others:
        return [*cells, "", "", "", ""]
    [peer] = others
    if peer.answer:
        np.testing.assert_allclose(ours.answer, peer.answer, job.agree_to, err_msg=job.name)
    ratio = peer.seconds / ours.seconds
    verdict = "" if job.target is None else f"{job.target:.3g}×" + " missed" * (ratio < job.target)
    against = job.peer_name + (f" ({peer.remark})" if peer.remark else "")
    return [
        *cells,
        against,
        _duration(peer.seconds),
        f"{ratio:,.{0 if ratio > 30 else 2}f}×",
        verdict,
    ]


def _duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.1 else f"{seconds:,.2f} s"
