"""Tuning jobs on a user's executor. It does the scheduling, and any retrying."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import replace
from typing import Any

from descentlab.comparing.scoring import Scored, timed
from descentlab.comparing.tuning_job import Record, TuningJob
from descentlab.support.parallel import WAKE_SECONDS
from descentlab.support.progress import ignore
from descentlab.support.user_code import describe_error

_IMPORTED_BY = os.getpid()
#: The search path goes by the pipe too, as a variable of the environment has a limit on its length.
_AFRESH = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import _serve; _serve()"
)


def checked_executor(executor: Any) -> Executor | None:
    if not (executor is None or isinstance(executor, Executor)):
        hint = " For Dask, pass client.get_executor()." if hasattr(executor, "get_executor") else ""
        raise ValueError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}.{hint}"
        )
    return executor


def finished_on(executor: Executor, jobs: list[TuningJob]) -> Iterator[tuple[TuningJob, Scored]]:
    """Each as it finishes. If one fails, the rest still do, and its error comes last."""
    # As bytes, since an executor's own pickler may refuse a lambda, or search a problem for tasks.
    configs = {config: _pickled(config) for config in {job.config for job in jobs}}
    parts = {own: (configs[own.config], _pickled(replace(own, config=None))) for own in jobs}  # type: ignore[arg-type]
    waiting = {executor.submit(_run, *parts[job]): job for job in jobs}
    failed = []
    try:
        while waiting:
            for future in wait(waiting, WAKE_SECONDS, FIRST_COMPLETED).done:
                job = waiting.pop(future)
                if future.cancelled() or future.exception():
                    failed.append(future)
                else:
                    yield job, job.result_of(future.result())
    finally:
        for future in waiting:
            future.cancel()
    for future in failed:
        future.result()


def _pickled(value: Any) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise ValueError(
            f"A contestant or its problem cannot be sent to the executor: {describe_error(error)}"
        ) from error


def _run(config: bytes, rest: bytes) -> Record:
    if os.getpid() != _IMPORTED_BY:
        # A forked process has JAX's locks but not its threads, and would wait for ever.
        done = subprocess.run(
            [sys.executable, "-P", "-c", _AFRESH],
            input=pickle.dumps(sys.path) + pickle.dumps((config, rest)),
            stdout=subprocess.PIPE,
            check=True,
        )
        return pickle.loads(done.stdout)
    job = replace(pickle.loads(rest), config=pickle.loads(config))
    job.config.prepare()
    return job.record_of(timed(job.run(ignore)))


def _serve() -> None:
    """`_run`, from standard input to standard output. What a user's code prints is kept out."""
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)
        pickle.dump(_run(*pickle.load(sys.stdin.buffer)), results)
