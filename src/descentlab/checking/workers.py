"""Checking files, each in a process of its own, with limits on its time and memory.

`graded` starts this module as a program, which imports what all the files need just once, and then
forks for each. A fork of the caller could hang on JAX's threads, and a spawn would run its script.
"""

import gc
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from descentlab.checking.check import checked
from descentlab.checking.finding import Finding
from descentlab.checking.sources import SUFFIXES, SourceError, function_at, function_in
from descentlab.checking.syntax import Function
from descentlab.support.options import spelled_with
from descentlab.support.parallel import core_count
from descentlab.support.user_code import describe_error
from descentlab.support.words import printable

POLL_SECONDS = 0.02
MAX_MESSAGE = 2000
#: Slow imports, made ahead if any file has the word.
SHARED = {b"jax": "jax.numpy", b"scipy": "scipy.special", b"matplotlib": "matplotlib.pyplot"}
#: Each process has a core to itself, and no window to open.
ENVIRONMENT = {"MPLBACKEND": "agg", "JAX_PLATFORMS": "cpu", "PYTHONDONTWRITEBYTECODE": "1"}
ENVIRONMENT |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

#: Checking these works out every mistake's answers, which is then done for all of many files.
FEW_FILES = 20
UNEXPLAINED: list[Function] = [
    lambda X, y, theta: 1 + theta**2,
    lambda X, y, w, b: (1 + w**2, b),
    lambda X, y, theta, rate, steps: 1 + theta**2,
]


class Assignment(NamedTuple):
    function: str
    #: The name of each file's own cost, or FILE:FUNCTION for one that is everybody's.
    cost: str | None
    loss: str | None
    columns: bool
    seconds: float
    megabytes: float
    #: How the caller spells each option, for the messages.
    spellings: dict[str, str]


class Row(NamedTuple):
    verdict: str
    mistake: str | None
    message: str
    loss: str | None = None

    @classmethod
    def of(cls, finding: Finding) -> "Row":
        example = [finding.example.sentence] if finding.example else []
        words = " ".join([finding.message, *example, *finding.notes, finding.assumed]).split()
        text = printable(" ".join(words)).encode(errors="backslashreplace").decode()
        text = text if len(text) <= MAX_MESSAGE else f"{text[:MAX_MESSAGE]}…"
        return cls(finding.verdict, finding.mistake, text, finding.loss)


def graded(files: list[Path], assignment: Assignment) -> Iterator[tuple[int, Row]]:
    """(which file, its row), as each is done."""
    request = json.dumps([[str(file.resolve()) for file in files], assignment])
    root = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({root!r}); from {__name__} import serve; serve()"
    pipes: Any = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": os.environ | ENVIRONMENT,
    }
    with subprocess.Popen([sys.executable, "-P", "-c", code], text=True, **pipes) as server:
        assert server.stdin and server.stdout
        try:
            with server.stdin:
                server.stdin.write(request)
            for line in server.stdout:
                index, row = json.loads(line)
                yield index, Row(*row)
        finally:
            server.terminate()


def _finding(file: Path, assignment: Assignment) -> Finding:
    try:
        function, cost = function_in(file, assignment.function), assignment.cost
        if cost is None:
            own_cost = None
        else:
            is_shared = cost.rpartition(":")[0].lower().endswith(SUFFIXES)
            own_cost = function_at(cost) if is_shared else function_in(file, cost)
        return checked(function, own_cost, assignment.columns, loss=assignment.loss)[1]
    except SourceError as error:
        return Finding("unchecked", error.mistake, str(error))
    except Exception as error:  # whatever it is, it is this row's alone
        return Finding("unchecked", "raises", f"Checking it raised {describe_error(error)}")


def _work(file: Path, assignment: Assignment, folder: Path) -> None:
    """In the file's own process."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(AttributeError):  # Windows has no groups of processes
        os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    (folder / "work").mkdir()
    os.chdir(folder / "work")

    def spelled(keyword: str, value: Any) -> str | None:
        return assignment.spellings.get(f"{keyword} {value}")

    with spelled_with(spelled):
        (folder / "row").write_text(json.dumps(Row.of(_finding(file, assignment))))
    os._exit(0)  # with no wait for threads that it may have started


class _Worker:
    def __init__(self, index: int, file: Path, assignment: Assignment) -> None:
        self.index, self._assignment = index, assignment
        self._folder = tempfile.TemporaryDirectory(prefix="descentlab-", ignore_cleanup_errors=True)
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.process = context.Process(
            target=_work, args=(file, assignment, Path(self._folder.name))
        )
        self._allowed = psutil.Process().memory_info().rss + 1e6 * assignment.megabytes
        self.process.start()
        self._deadline = time.monotonic() + assignment.seconds

    def row(self) -> Row | None:
        """None while it is still at work, within its limits."""
        limits = self._assignment
        if not self.process.is_alive():
            with suppress(OSError, ValueError, TypeError):
                return Row(*json.loads((Path(self._folder.name) / "row").read_text()))
            return Row(
                "unchecked", "exits", f"It ended its process, with status {self.process.exitcode}."
            )
        if time.monotonic() > self._deadline:
            return Row(
                "unchecked", "timeout", f"It was stopped at the time limit, {limits.seconds:g} s."
            )
        with suppress(psutil.Error):
            if psutil.Process(self.process.pid).memory_info().rss > self._allowed:
                message = f"It was stopped at the memory limit, {limits.megabytes:,g} MB."
                return Row("unchecked", "memory", message)
        return None

    def close(self) -> None:
        with suppress(AttributeError, OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self._folder.cleanup()


def _import_ahead(files: list[Path], assignment: Assignment) -> None:
    wanted = {"pandas", *(["descentlab.checking.any_cost"] if assignment.cost else [])}
    for file in files:
        with suppress(OSError):
            content = file.read_bytes()
            wanted |= {
                module
                for word, module in SHARED.items()
                if b"import " + word in content or b"from " + word in content
            }
    for module in sorted(wanted):
        import_module(module)
    for function in UNEXPLAINED if len(files) > FEW_FILES else ():
        checked(function)
    gc.freeze()  # or each process would copy every page as it looked them over


def serve() -> None:
    names, given = json.loads(sys.stdin.read())
    files, assignment = list(map(Path, names)), Assignment(*given)
    waiting, workers = list(enumerate(files))[::-1], list[_Worker]()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _import_ahead(files, assignment)
        while waiting or workers:
            while waiting and len(workers) < core_count():
                workers.append(_Worker(*waiting.pop(), assignment))
            wait([worker.process.sentinel for worker in workers], POLL_SECONDS)
            for worker in list(workers):
                if row := worker.row():
                    worker.close()
                    workers.remove(worker)
                    print(json.dumps([worker.index, row]), flush=True)
    except (KeyboardInterrupt, BrokenPipeError):
        pass  # the caller has been stopped too
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for worker in workers:
            worker.close()
