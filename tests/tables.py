"""Data with known answers."""

import numpy as np

import descentlab as dl


def uncentred(rows=60, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) @ (np.eye(columns) + 0.3 * rng.normal(size=(columns,) * 2))
    X = X * rng.uniform(0.5, 3, columns) + rng.uniform(1, 4, columns)
    return X, X @ rng.normal(size=columns) + 2 + 0.5 * rng.normal(size=rows)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def standardised(X):
    return with_ones((X - X.mean(axis=0)) / X.std(axis=0))


def conditioned(condition, columns=6, seed=0, rows=120):
    """Features whose Hessian has eigenvalues from 1 down to 1/condition."""
    rng = np.random.default_rng(seed)
    U = np.linalg.qr(rng.normal(size=(rows, columns)))[0]
    V = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    X = U * np.sqrt(rows * np.geomspace(1, 1 / condition, columns)) @ V.T
    return X, X @ rng.normal(size=columns) + 0.1 * rng.normal(size=rows)


def as_given(X, y, **options):
    return dl.regression(X, y, scale="none", intercept=False, **options)


def parabola():
    """(w − 3)², as one row of least squares."""
    return as_given([2**0.5], [3 * 2**0.5])
