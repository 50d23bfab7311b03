"""Tuning Adam on a 64–32–10 network: 1,400 rows, batches of 32 and 1,000 steps.

Run this file itself to compare the held-out results with those of Optuna's TPE.
"""

import argparse
from functools import cache, partial

import numpy as np
from harness import Job, timed
from training_jobs import STEPS, imported

import descentlab as dl

BATCH, TRIALS, SEEDS = 32, 256, 3
FRESH_SEEDS = range(5000, 5040)


@cache
def digits():
    """(training, held out)"""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return [(X[rows] / 16, y[rows]) for rows in np.split(order, [1400])]


def start(key):
    import jax

    first, second = jax.random.split(key)
    return {
        "w1": jax.random.normal(first, (64, 32)) / 8,
        "b1": np.zeros(32),
        "w2": jax.random.normal(second, (32, 10)) / 32**0.5,
        "b2": np.zeros(10),
    }


def cost(p, rows):
    import jax.numpy as jnp
    import optax

    scores = jnp.tanh(rows[0] @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"]
    return optax.softmax_cross_entropy_with_integer_labels(scores, rows[1]).mean()


def problem():
    training, held_out = digits()
    return dl.objective(cost, start, data=training, validation=held_out)


def race(made, precision="float64", seed=0):
    return dl.compare(made, "adam", "constant", batch_size=BATCH, precision=precision, seed=seed)


@cache
def program():
    """(rates, b1s, b2s, key, batches) → each trial's validation cost"""
    import jax
    import optax

    training, held_out = jax.tree.map(jax.numpy.asarray, digits())

    def run(rate, b1, b2, key, batches):
        optimizer, params = optax.adam(rate, b1, b2), jax.tree.map(jax.numpy.asarray, start(key))

        def step(carry, rows):
            params, state = carry
            grads = jax.grad(cost)(params, (training[0][rows], training[1][rows]))
            updates, state = optimizer.update(grads, state)
            return (optax.apply_updates(params, updates), state), None

        return cost(jax.lax.scan(step, (params, optimizer.init(params)), batches)[0][0], held_out)

    return jax.jit(jax.vmap(run, in_axes=(0, 0, 0, None, None)))


def by_optax(settings, seed):
    """For rows of (rate, b1, b2)."""
    import jax

    rng = np.random.default_rng(seed)
    epochs = [rng.permutation(1400) for _ in range(STEPS * BATCH // 1400 + 1)]
    batches = np.concatenate(epochs)[: STEPS * BATCH].reshape(STEPS, BATCH)
    return np.asarray(program()(*np.transpose(settings), jax.random.key(seed), batches))


def ours(precision):
    imported()
    made = problem()
    return timed(lambda: race(made, precision).leaderboard)


def peer(precision):
    import jax

    imported(is_peer=precision == "float64")
    jax.block_until_ready((digits(), start(jax.random.key(0))))
    settings = np.random.default_rng(0).uniform([-4, -2, -4], [-1, 0, -1], (TRIALS, 3))
    settings = np.abs([0, 1, 1] - 10**settings)
    return timed(lambda: [by_optax(settings, seed) for seed in range(SEEDS)])


def by_optuna(seed):
    import optuna

    def result(trial):
        rate = trial.suggest_float("rate", 1e-5, 1, log=True)
        forgets = [
            trial.suggest_float(n, low, 1, log=True) for n, low in [("b1", 1e-3), ("b2", 1e-7)]
        ]
        setting = [[rate, 1 - forgets[0], 1 - forgets[1] / 2]]
        value = np.mean([by_optax(setting, 1000 + SEEDS * seed + own) for own in range(SEEDS)])
        return np.nan_to_num(value, nan=1e9)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(result, n_trials=TRIALS)
    best = study.best_params
    return best["rate"], 1 - best["b1"], 1 - best["b2"] / 2


JOBS = [
    Job(f"tuning a network, {own}", partial(ours, own), "optax", partial(peer, own), target=3)
    for own in ("float64", "float32")
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=6, help="how many seeds each tuner gets")
    searches = range(parser.parse_args().searches)
    imported(is_peer=True)
    runs = [race(problem(), seed=seed).best for seed in searches]
    found = {
        "descentlab": [
            (r.learning_rate, r.hyperparameters["b1"], r.hyperparameters["b2"]) for r in runs
        ],
        "Optuna's TPE": list(map(by_optuna, searches)),
    }
    for name, settings in found.items():
        costs = np.mean([by_optax(settings, seed) for seed in FRESH_SEEDS], axis=0)
        print(f"{name}: mean validation cost {costs.mean():.4f}, by search {costs.round(4)}")
