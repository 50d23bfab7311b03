"""How well the tuner's verdicts survive, on problems that played no part in building it."""

import argparse
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import descentlab as dl

SEEDS, SLIPS = range(4), (0.951, 0.981, 1.019, 1.049)  # not those of the tuner


def problems(rng):
    """Each as (problem, keywords)."""

    def table(rows, columns, loss="squared", correlation=0.6, **options):
        X = rng.normal(size=(rows, columns)) + correlation * rng.normal(size=(rows, 1))
        scores = 0.5 + X @ rng.normal(0, 0.5, columns)
        y = scores + rng.standard_t(3, rows)
        y = {"logistic": y > 0, "poisson": rng.poisson(np.exp(scores / 2))}.get(loss, y)
        return dl.regression(X, y, loss=loss, **options)

    matrix, x = rng.normal(size=(7, 2)) @ rng.normal(size=(2, 4)), np.linspace(-2, 2, 30)
    wave = np.cos(2 * x) + rng.normal(0, 0.1, len(x))

    def product(p):
        return jnp.mean((p[:7] @ p[7:].T - matrix) ** 2)

    def chain(p):
        return jnp.sum(3 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2)

    def network(p):
        return jnp.mean((jnp.tanh(x[:, None] * p[0] + p[1]) @ p[2] - wave) ** 2)

    return {
        "squared": (table(300, 7), {}),
        "squared, correlated": (table(300, 12, correlation=1.5), {}),
        "ridge": (table(40, 25, ridge=0.1), {}),
        "lasso": (table(200, 8, lasso=0.05), {}),
        "absolute": (table(80, 3, "absolute"), {}),
        "Poisson": (table(150, 4, "poisson"), {}),
        "logistic, 2,000 rows": (table(2000, 6, "logistic"), {}),
        "Huber, 5,000 rows": (table(5000, 5, "huber"), {}),
        "minibatches": (table(500, 5), {"batch_size": 20}),
        "curved valley": (dl.objective(chain, rng.normal(0, 0.5, 3), minimum=0), {}),
        "factorisation": (dl.objective(product, rng.normal(0, 0.5, (11, 2)), minimum=0), {}),
        "the same, random start": (
            dl.objective(product, lambda key: jax.random.normal(key, (11, 2)) / 2, minimum=0),
            {},
        ),
        "network, no minimum": (dl.objective(network, rng.normal(0, 0.5, (3, 5))), {}),
    }


def is_fragile(problem, keywords, row):
    keywords = keywords | row.hyperparameters | {"seed": getattr(row, "seed", 0)}
    for slip in SLIPS:
        run = dl.train(
            problem, row.optimizer, slip * row.learning_rate, None, row.schedule, **keywords
        )
        if run.steps_to_tolerance is None or run.steps_to_tolerance > 1.5 * row.steps_to_tolerance:
            return True
    return False


def over_dense(problem, name, boards):
    """The worst of the seeds' steps, over those of the very best in a dense grid."""
    rows = [board.loc[name, "constant"] for board in boards]
    steps = pd.Series([row["steps_to_tolerance"] for row in rows])
    if steps.isna().all() or "seed" in rows[0] or problem.task.work > 5000:
        return np.nan
    memories = list(1 - np.geomspace(1, 0.01, 24))
    lists, spread = {
        "gd": ({}, np.linspace(0.7, 1.5, 256)),
        "momentum": ({"momentum": memories}, np.geomspace(0.3, 3, 64)),
        "adam": ({"b1": memories[::2], "b2": [0.999, 0.9999999]}, np.geomspace(0.03, 30, 96)),
    }[name]
    grid = dl.sweep(problem, name, learning_rates=rows[0]["learning_rate"] * spread, **lists)
    return steps.fillna(np.inf).max() / grid.table["steps_to_tolerance"].min()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=10, help="draws the problems")
rows = {}
for label, (problem, keywords) in problems(np.random.default_rng(parser.parse_args().seed)).items():
    boards = [dl.compare(problem, seed=seed, **keywords).leaderboard for seed in SEEDS]
    converged = list(pd.concat(boards).query("status == 'converged'").itertuples())
    boards = [board.set_index(["optimizer", "schedule"]) for board in boards]
    pairs = list(combinations(pd.concat([board["rank"] for board in boards], axis=1).to_numpy(), 2))
    rows[label] = {
        "converged": len(converged),
        "fragile": sum(is_fragile(problem, keywords, row) for row in converged),
        "pairs": len(pairs),
        "swaps": sum((a < b).any() and (a > b).any() for a, b in pairs),
        "ties": np.mean([a == b for a, b in pairs]),
        **{name: over_dense(problem, name, boards) for name in ("gd", "momentum", "adam")},
    }
table = pd.DataFrame.from_dict(rows, orient="index")
totals = table.agg(
    dict.fromkeys(table, "max") | dict.fromkeys(table.columns[:4], "sum") | {"ties": "mean"}
)
print(pd.concat([table, totals.to_frame("all").T]).round(2).to_string())
