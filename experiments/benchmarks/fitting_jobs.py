"""Exact fits through the API."""

from functools import partial

import numpy as np
from harness import Job, labelled, table, timed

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
    return timed(lambda: dl.solve(dl.regression(X, y)).predict(X[:1]), repeats(X))


def peer_solve(*shape):
    from sklearn.linear_model import LinearRegression

    X, y = data(*shape)
    return timed(lambda: LinearRegression().fit(X, y).predict(X[:1]), repeats(X))


def solve_job(rows, columns, target=None, is_collinear=False):
    ours, peer = (partial(side, rows, columns, is_collinear) for side in (our_solve, peer_solve))
    name = f"solve, {rows:,} × {columns:,}" + ", near-collinear" * is_collinear
    return Job(name, ours, "scikit-learn", peer, target)


def our_model(loss, options, rows, columns):
    X, y = labelled(rows, columns, loss)
    dl.solve(dl.regression(X[:200], y[:200], loss=loss, **options))
    return timed(
        lambda: np.array([dl.solve(dl.regression(X, y, loss=loss, **options)).params[1]]), 3
    )


def peer_model(make, loss, rows, columns):
    from sklearn import linear_model

    X, y = labelled(rows, columns, loss)
    model = make(linear_model)
    return timed(lambda: np.ravel(model.fit((X - X.mean(0)) / X.std(0), y).coef_)[:1], 3)


def model_job(name, make, *shape, loss="squared", **options):
    ours, peer = partial(our_model, loss, options, *shape), partial(peer_model, make, loss, *shape)
    return Job(f"solve, {name}, {shape[0]:,} × {shape[1]}", ours, "scikit-learn", peer)


JOBS = [
    model_job("lasso", lambda m: m.Lasso(0.1, tol=1e-10, precompute=True), 60_000, 40, lasso=0.1),
    model_job(
        "logistic",
        lambda m: m.LogisticRegression(alpha=0, tol=1e-10, solver="newton-cholesky"),
        60_000,
        40,
        loss="logistic",
    ),
    model_job("absolute", lambda m: m.QuantileRegressor(alpha=0), 3000, 10, loss="absolute"),
    solve_job(150, 2500),
    solve_job(1000, 8, target=2),
    solve_job(100_000, 50),
    solve_job(1_000_000, 50, target=10),
    solve_job(1_000_000, 50, target=2, is_collinear=True),
    solve_job(3000, 700),
]
