"""Exact fits through the API."""

from functools import partial

import numpy as np
from harness import Job, table, timed

import descentlab as dl


def data(rows, columns, is_collinear):
    X, y = table(rows, columns)
    if is_collinear:
        X[:, -1] = X[:, 0] + 1e-4 * X[:, -1]
    return X, y


def repeats(X):
    return 301 if X.size < 1e5 else 3


def our_solve(*shape):
    X, y = data(*shape)
    dl.solve(dl.regression(X[:9], y[:9]))
    return timed(lambda: np.array([dl.solve(dl.regression(X, y)).intercept]), repeats(X))


def peer_solve(*shape):
    from sklearn.linear_model import LinearRegression

    X, y = data(*shape)
    return timed(lambda: np.array([LinearRegression().fit(X, y).intercept_]), repeats(X))


def solve_job(rows, columns, target=None, is_collinear=False):
    ours, peer = (partial(side, rows, columns, is_collinear) for side in (our_solve, peer_solve))
    name = f"solve, {rows:,} × {columns:,}" + ", near-collinear" * is_collinear
    return Job(name, ours, "scikit-learn", peer, target)


JOBS = [
    solve_job(1000, 8, target=2),
    solve_job(100_000, 50),
    solve_job(1_000_000, 50, target=10),
    solve_job(1_000_000, 50, target=2, is_collinear=True),
    solve_job(3000, 700),
]
