"""Sweeps and single runs through the API. Imports are not timed, on either side."""

from functools import partial

import numpy as np
from harness import Job, Timing, labelled, table, timed

import descentlab as dl

OPTIMIZERS = ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
SCHEDULES = ["constant", "linear", "cosine"]
RATES = np.geomspace(1e-4, 1, 32)
STEPS = 1000


def imported(is_peer=False):
    import jax
    import optax  # noqa: F401
    import pandas  # noqa: F401

    jax.config.update("jax_enable_x64", is_peer)
    jax.devices()


def steady(costs):
    """The small rates of every contestant: large ones amplify rounding, so cannot be compared."""
    return np.reshape(costs, (-1, len(RATES)))[:, :4]


def problem_for(X, y, loss):
    if loss != "objective":
        return dl.regression(X, y, loss=loss, huber_delta=1.0 if loss == "huber" else None)
    import optax_peer

    design = np.column_stack([np.ones(len(X)), (X - X.mean(0)) / X.std(0)])
    cost = optax_peer.COSTS[loss]
    return dl.objective(
        lambda theta, rows: cost(theta, *rows), np.zeros(design.shape[1]), data=(design, y)
    )


def our_sweep(rows, columns, loss, steps, part):
    imported()
    X, y = labelled(rows, columns, loss)

    def sweep(steps):
        grid = dl.sweep(problem_for(X, y, loss), OPTIMIZERS, SCHEDULES, RATES, steps)
        return steady(grid.table["final_cost"])

    timing = timed(lambda: sweep(steps))
    return timing._replace(answer=sweep(part).ravel().tolist()) if part else timing


def peer_sweep(rows, columns, loss, steps, part):
    imported(is_peer=True)
    import optax_peer

    X, y = labelled(rows, columns, loss)
    if not part:
        return timed(lambda: steady(optax_peer.sweep(X, y, RATES, steps, loss)["final_cost"]))
    # Compile and run a few steps, then scale the running alone up to the whole budget.
    design, fixed = optax_peer.design(X), timed(lambda: optax_peer.design(X).block_until_ready())
    seconds, answers = fixed.seconds, []
    for name in OPTIMIZERS:
        for schedule in SCHEDULES:
            run = partial(optax_peer.program(name, schedule, part), RATES, design, y)
            first, again = (timed(lambda run=run: np.asarray(run()[0])) for _ in range(2))
            seconds += max(first.seconds - again.seconds, 0) + again.seconds * steps / (part + 0.5)
            answers += again.answer[:4]
    return Timing(seconds, answers, remark=f"scaled from {part} steps")


def sweep_job(rows, columns, target=None, loss="squared", steps=STEPS, part=None):
    ours, peer = (
        partial(side, rows, columns, loss, steps, part) for side in (our_sweep, peer_sweep)
    )
    name = f"first sweep, {loss}, {rows:,} × {columns:,}" + f", {steps} steps" * (steps != STEPS)
    return Job(name, ours, "optax", peer, target)


def our_train():
    problem = dl.regression(*table(1000, 2))
    dl.train(problem, "gd", 0.1, STEPS)
    rates = iter(np.linspace(0.02, 0.01, 101))
    return timed(
        lambda: dl.train(problem, "gd", next(rates), STEPS).history["cost"].to_numpy(), 101
    )


def numpy_train():
    features, y = table(1000, 2)
    X = np.column_stack([np.ones(len(y)), (features - features.mean(0)) / features.std(0)])

    def descend():
        theta, costs = np.zeros(3), []
        for _ in range(STEPS + 1):
            error = X @ theta - y
            costs.append(np.sum(error**2) / (2 * len(y)))
            theta = theta - 0.01 * (X.T @ error) / len(y)
        return np.array(costs)

    return timed(descend, 31)


BATCH_RATES = np.geomspace(1e-5, 1e-2, 32)


def our_minibatches():
    X, y = table(100_000, 50)

    def sweep():
        grid = dl.sweep(
            dl.regression(X, y), "momentum", "constant", BATCH_RATES, 10_000, batch_size=32
        )
        return grid.table["final_cost"].to_numpy()

    sweep()
    return timed(sweep, 7)


def peer_minibatches():
    imported(is_peer=True)
    import optax_peer

    X, y = table(100_000, 50)
    program = optax_peer.minibatch_program(checkpoints=100)

    def sweep():
        rng = np.random.default_rng(0)
        order = np.concatenate([rng.permutation(len(y)) for _ in range(4)])
        batches = order[: 10_000 * 32].reshape(-1, 32)
        return np.asarray(program(BATCH_RATES, optax_peer.design(X), y, batches))[:, -1]

    sweep()
    return timed(sweep, 5)


def repeated_sweep(rows=1000, columns=8, steps=STEPS, rates=32):
    problem = dl.regression(*table(rows, columns))
    sweep = partial(dl.sweep, problem, OPTIMIZERS, SCHEDULES, np.geomspace(1e-4, 1, rates), steps)
    sweep()
    return timed(sweep, 5)


def bare_loops():
    """The very calls that a sweep makes to its compiled programs, on as many threads."""
    import jax

    from descentlab.support.parallel import in_parallel

    calls, call = [], jax.stages.Compiled.__call__
    problem = dl.regression(*table(1000, 8))
    jax.stages.Compiled.__call__ = lambda *arguments: calls.append(arguments) or call(*arguments)
    dl.sweep(problem, OPTIMIZERS, SCHEDULES, RATES, STEPS)

    def replay(arguments):
        with jax.enable_x64(True):
            return jax.block_until_ready(call(*arguments))

    return timed(lambda: in_parallel(replay, calls), 5)


def first_call(work):
    imported()
    return timed(work)


def check_gradient():
    return dl.check_gradient(lambda X, y, w, b: (X.T @ (X @ w - y), np.sum(X @ w - y)))


def learn_schedule():
    return dl.learn_schedule(dl.regression(*table(1000, 200)), steps=32)


def our_expected_curve():
    imported()
    X, y = table(20_000, 15)

    def curve():
        why = dl.explain(
            dl.regression(X, y), "momentum", 0.005, batch_size=32, sampling="independent"
        )
        return why.history

    return timed(curve)


def peer_expected_curve():
    imported(is_peer=True)
    import optax_peer

    X, y = table(20_000, 15)
    return timed(lambda: optax_peer.mean_curve(X, y, 0.005, 32, STEPS, runs=100))._replace(
        answer=[]
    )


JOBS = [
    sweep_job(40, 2),
    sweep_job(7300, 23, part=100),
    Job("repeated sweep, 1,000 × 8", repeated_sweep, "its bare loops", bare_loops, 0.5),
    Job("repeated sweep, ten times the steps", partial(repeated_sweep, steps=10 * STEPS)),
    Job("repeated sweep, ten times the trials", partial(repeated_sweep, rates=320)),
    Job("first check_gradient", partial(first_call, check_gradient)),
    Job("first learn_schedule, 32 steps, 1,000 × 200", partial(first_call, learn_schedule)),
    sweep_job(1000, 8, target=10),
    sweep_job(100_000, 50, target=500, part=10),
    sweep_job(200, 5000, target=1, steps=100),
    sweep_job(700, 700, target=1, steps=200),
    *(
        sweep_job(1000, 8, target=2, loss=loss)
        for loss in ("absolute", "huber", "logistic", "objective")
    ),
    *(
        sweep_job(100_000, 50, 1, loss, steps=30)
        for loss in ("absolute", "huber", "logistic", "objective")
    ),
    Job("train again, 1,000 × 2", our_train, "lesson A's NumPy loop", numpy_train, 10),
    Job("minibatch sweep, compiled, 100,000 × 50", our_minibatches, "optax", peer_minibatches, 5),
    Job(
        "expected minibatch curve, 20,000 × 15",
        our_expected_curve,
        "100 runs in optax",
        peer_expected_curve,
        1,
    ),
]
