"""Contestants on an executor give the leaderboard that they give here."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import optax
import pytest
from pandas.testing import assert_frame_equal

import descentlab as dl


def race(problem, **terms):
    entered = ["gd", "adam", {"mine": lambda rate: optax.sgd(rate, 0.5)}]
    return dl.compare(problem, entered, steps=60, trials=16, seeds=3, **terms)


def assert_same(one, other):
    assert_frame_equal(*(own.leaderboard.drop(columns="seconds") for own in (one, other)))
    assert (one.verdict, one.best.cost) == (other.verdict, other.best.cost)


def test_threads(tmp_path):
    problem = dl.load("ravine")
    with ThreadPoolExecutor(2) as pool:
        assert_same(race(problem, executor=pool, cache=tmp_path), race(problem))
    assert len(race(problem, executor=pool, cache=tmp_path).cached) == 6  # the pool is shut
    with pytest.raises(ValueError, match=r"concurrent\.futures\.Executor, not int"):
        race(problem, executor=2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_processes(method, monkeypatch, tmp_path):
    # Longer than Linux lets one variable of the environment be.
    monkeypatch.setattr("sys.path", [*sys.path, *[str(tmp_path / ("a" * 200))] * 1000])
    here = race(problem := dl.load("ravine"), schedules="constant")
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert_same(race(problem, schedules="constant", executor=pool), here)


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_midway(tmp_path):
    from distributed import Client

    problem, killed = dl.load("spirals"), []
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as client:
        processes = client.run(os.getpid)

        def kill_a_busy_worker():
            while not any(tmp_path.glob("*.contestant")):
                time.sleep(0.02)
            killed.append(next(name for name, tasks in client.processing().items() if tasks))
            os.kill(processes[killed[0]], signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        there = race(problem, batch_size=16, executor=client.get_executor(), cache=tmp_path)
    assert killed
    assert_same(there, race(problem, batch_size=16))
