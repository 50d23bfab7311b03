"""Whole default races, first call. Imports are not timed, on either side."""

from functools import partial

import numpy as np
from harness import Job, Timing, labelled, timed
from training_jobs import OPTIMIZERS, STEPS, imported, problem_for

import descentlab as dl

RATES = np.geomspace(1e-4, 10, 256)


def our_race(rows, columns, loss):
    imported()
    X, y = labelled(rows, columns, loss)
    return timed(lambda: dl.compare(problem_for(X, y, loss)).leaderboard)


def peer_race(rows, columns, loss, part):
    """256 full-length trials a contestant: a few steps are run, and their running is scaled up."""
    imported(is_peer=True)
    import optax_peer

    X, y = labelled(rows, columns, loss)
    design, seconds = optax_peer.design(X), 0.0
    for name in OPTIMIZERS:
        for schedule in ("constant", "cosine"):
            run = partial(
                optax_peer.program(name, schedule, part, optax_peer.COSTS[loss]), RATES, design, y
            )
            first, again = (timed(lambda run=run: np.asarray(run()[0])).seconds for _ in range(2))
            seconds += max(first - again, 0) + again * STEPS / (part + 0.5)
    return Timing(seconds, remark=f"scaled from {part} steps")


def race_job(rows, columns, loss, part, target=None):
    name = f"first race, {loss}, {rows:,} × {columns:,}"
    ours, peer = (
        partial(our_race, rows, columns, loss),
        partial(peer_race, rows, columns, loss, part),
    )
    return Job(name, ours, "optax", peer, target)


JOBS = [
    race_job(1000, 10, "squared", 100),
    race_job(1000, 10, "logistic", 100, target=5),
    race_job(100_000, 10, "logistic", 2, target=40),
    race_job(100_000, 10, "huber", 2, target=40),
    race_job(5000, 1000, "squared", 5),
]
