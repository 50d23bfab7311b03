"""Sweeps as a competent user writes them: optax under jit, scan and vmap, in float64."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

OPTIMIZERS = {
    "gd": optax.sgd,
    "momentum": lambda rate: optax.sgd(rate, momentum=0.9),
    "nesterov": lambda rate: optax.sgd(rate, momentum=0.9, nesterov=True),
    "adagrad": optax.adagrad,
    "rmsprop": optax.rmsprop,
    "adam": optax.adam,
}
SCHEDULES = {
    "constant": lambda _steps: optax.constant_schedule(1.0),
    "linear": lambda steps: optax.linear_schedule(1.0, 0.0, steps),
    "cosine": lambda steps: optax.cosine_decay_schedule(1.0, steps),
}
COSTS = {
    "squared": lambda theta, X, y: jnp.mean((X @ theta - y) ** 2) / 2,
    "logistic": lambda theta, X, y: optax.sigmoid_binary_cross_entropy(X @ theta, y).mean(),
    "absolute": lambda theta, X, y: jnp.abs(X @ theta - y).mean(),
    "objective": lambda theta, X, y: jnp.sqrt(1 + (X @ theta - y) ** 2).mean(),
    "huber": lambda theta, X, y: optax.huber_loss(X @ theta, y, delta=1.0).mean(),
}


def design(X):
    return jnp.asarray(np.column_stack([np.ones(len(X)), (X - X.mean(0)) / X.std(0)]))


def program(name, schedule, steps, cost=COSTS["squared"]):
    """(rates, X, y) → each rate's final cost, and its cost at each step."""
    shape = SCHEDULES[schedule](steps)

    def run(rate, X, y):
        optimizer = OPTIMIZERS[name](lambda count: rate * shape(count.astype(float)))

        def step(carry, _):
            theta, state = carry
            value, gradient = jax.value_and_grad(cost)(theta, X, y)
            updates, state = optimizer.update(gradient, state, theta)
            return (optax.apply_updates(theta, updates), state), value

        start = jnp.zeros(X.shape[1])
        (theta, _), costs = jax.lax.scan(step, (start, optimizer.init(start)), length=steps)
        return cost(theta, X, y), costs

    return jax.jit(jax.vmap(run, in_axes=(0, None, None)))


def sweep(X, y, rates, steps, loss="squared"):
    X, y = design(X), jnp.asarray(y)
    rows = []
    for name in OPTIMIZERS:
        for schedule in SCHEDULES:
            finals, _ = program(name, schedule, steps, COSTS[loss])(rates, X, y)
            rows += [(name, schedule, *row) for row in zip(rates, np.asarray(finals), strict=True)]
    return pd.DataFrame(rows, columns=["optimizer", "schedule", "learning_rate", "final_cost"])


def minibatch_program(checkpoints):
    """Momentum: (rates, X, y, batches) → each rate's full cost at each checkpoint."""
    cost = COSTS["squared"]

    def run(rate, X, y, batches):
        optimizer = OPTIMIZERS["momentum"](rate)

        def step(carry, rows):
            theta, state = carry
            updates, state = optimizer.update(jax.grad(cost)(theta, X[rows], y[rows]), state)
            return (optax.apply_updates(theta, updates), state), None

        def stretch(carry, batches):
            carry, _ = jax.lax.scan(step, carry, batches)
            return carry, cost(carry[0], X, y)

        start = jnp.zeros(X.shape[1])
        stretches = batches.reshape(checkpoints, -1, batches.shape[1])
        return jax.lax.scan(stretch, (start, optimizer.init(start)), stretches)[1]

    return jax.jit(jax.vmap(run, in_axes=(0, None, None, None)))


def mean_curve(features, y, rate, batch_size, steps, runs):
    """Momentum on random batches. To be quick, it draws with replacement, and reads the cost from
    XᵀX in place of the rows."""
    X, optimizer = design(features), optax.sgd(rate, 0.9)
    hessian, pull = X.T @ X / len(y), X.T @ y / len(y)

    def run(key, X, y):
        def step(carry, rows):
            theta, state = carry
            updates, state = optimizer.update(
                jax.grad(COSTS["squared"])(theta, X[rows], y[rows]), state
            )
            theta = optax.apply_updates(theta, updates)
            return (theta, state), theta @ (hessian @ theta / 2 - pull)

        start, rows = jnp.zeros(X.shape[1]), jax.random.randint(key, (steps, batch_size), 0, len(y))
        return jax.lax.scan(step, (start, optimizer.init(start)), rows)[1]

    keys = jax.random.split(jax.random.key(0), runs)
    return np.asarray(jax.jit(jax.vmap(run, (0, None, None)))(keys, X, y)).mean(axis=0)
