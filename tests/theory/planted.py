"""Seeded runs that work, and the same each spoilt in one known way."""

import numpy as np
from scipy.optimize import minimize

import descentlab as dl

KINDS = ("squared", "ridge", "logistic", "huber", "objective", "no minimum")


def table(rng, condition):
    rows, columns = rng.integers(150, 500), rng.integers(3, 9)
    mixing = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    X = rng.normal(size=(rows, columns)) * np.geomspace(1, condition**-0.5, columns) @ mixing
    X /= X.std(axis=0)
    return X, X @ rng.normal(size=columns) / columns**0.5 + 0.5 + 0.7 * rng.normal(size=rows)


def problem_of(kind, X, y, **options):
    if kind in ("objective", "no minimum"):

        def cost(w, data):
            X, y = data
            return (((X @ w - y) ** 2 + 1) ** 0.5).mean()

        start = np.zeros(X.shape[1])
        minimum = minimize(cost, start, args=((X, y),), jac="cs", tol=1e-12).fun
        return dl.objective(cost, start, minimum if kind == "objective" else None, (X, y))
    if kind == "ridge":
        return dl.regression(X, y, ridge=1e-3, **options)
    return dl.regression(X, y > 0.5 if kind == "logistic" else y, loss=kind, **options)


def cases(kind, seed):
    """(the planted cause, the problem, the keywords of `train`)"""
    rng = np.random.default_rng([seed, KINDS.index(kind)])

    def factor(low, high):
        return 10 ** rng.uniform(low, high)

    X, y = table(rng, factor(0.5, 1.3))
    problem = problem_of(kind, X, y)
    twin = problem_of("objective", X, y) if kind == "no minimum" else problem
    for name in ("gd", "momentum", rng.choice(["adam", "nesterov", "adagrad"])):
        good = dl.train(twin, str(name))
        if good.status != "converged":
            continue
        rate, needed = good.learning_rate, good.steps_to_tolerance
        usual = {"optimizer": str(name), "learning_rate": rate, "steps": max(2 * needed, 300)}
        spoilt = [("rate-too-low", {"learning_rate": rate / factor(3, 5)})]
        if name in ("gd", "momentum", "nesterov"):
            spoilt += [("rate-too-high", {"learning_rate": rate * factor(1.5, 3)})]
        if name in ("momentum", "adam"):
            momentum = {"b1" if name == "adam" else "momentum": 1 - factor(-3, -2.3)}
            spoilt += [("too-much-momentum", momentum)]
        if name == "gd":
            spoilt += [
                ("too-few-steps", {"steps": max(needed // 3, 1)}),
                ("noise", {"batch_size": 8, "learning_rate": rate / 4, "steps": 10 * needed + 300}),
                ("early-decay", {"schedule": [1.0] + [1e-4] * (usual["steps"] - 1)}),
            ]
        for cause, change in spoilt:
            yield cause, problem, usual | change

    if kind in ("squared", "ridge"):
        narrow = problem_of(kind, *table(rng, factor(3, 3.5)))
        keywords = {"learning_rate": 1.5 / narrow.eigenvalues[0], "momentum": rng.uniform(0, 0.3)}
        yield "too-little-momentum", narrow, {"optimizer": "momentum", "steps": 500, **keywords}
    if kind not in ("objective", "no minimum"):
        units = np.geomspace(1, factor(2, 3), X.shape[1])
        raw = problem_of(kind, (X + rng.uniform(1, 5, X.shape[1])) * units, y, scale="none")
        for name in ("gd", "momentum"):
            rate = dl.train(raw, name).learning_rate * rng.uniform(0.3, 0.9)
            yield "unscaled", raw, {"optimizer": name, "learning_rate": rate}
    if kind != "no minimum":
        yield "no-decay", problem, {"optimizer": "sign_sgd", "learning_rate": 0.02}
