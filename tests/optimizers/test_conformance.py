"""The whole optimiser and schedule tables, against plain loops over optax on the full rows."""

import inspect
from functools import partial

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib
from tables import standardised, uncentred

import descentlab as dl
from descentlab.optimizers.schedules import SCHEDULES
from descentlab.optimizers.snippets import optax_lines
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.training.config import RunConfig

FEATURES, Y = uncentred()
X = standardised(FEATURES)
PROBLEM = dl.regression(FEATURES, Y)
START = np.array([0.5, -0.3, 0.2, 0.4])
MINIMUM = np.linalg.lstsq(X, Y)[1][0] / (2 * len(Y))

DIRECT = {
    "gd": optax.sgd,
    "ista": optax.sgd,
    "momentum": partial(optax.sgd, momentum=0.9),
    "nesterov": partial(optax.sgd, momentum=0.9, nesterov=True),
    "noisy_sgd": partial(optax.noisy_sgd, key=0),
    "adafactor": optax.adafactor,
    "polyak_sgd": partial(optax.polyak_sgd, f_min=MINIMUM),
    "momo": partial(contrib.momo, lower_bound=MINIMUM),
    "momo_adam": partial(contrib.momo_adam, lower_bound=MINIMUM),
    "mechanize": lambda rate: contrib.mechanize(optax.adam(rate), weight_decay=0),
    "lookahead": lambda rate: optax.lookahead(optax.sgd(rate), 5, 0.5),
    "sam": lambda rate: contrib.sam(
        optax.sgd(rate), optax.chain(contrib.normalize(), optax.sgd(0.05)), opaque_mode=True
    ),
}
EXTRAS = {
    "lbfgs": ("value", "grad", "value_fn"),
    "sophia": ("obj_fn",),
    "sam": ("grad_fn",),
    **dict.fromkeys(["polyak_sgd", "momo", "momo_adam"], ("value",)),
}


def direct(name):
    if name in DIRECT:
        return DIRECT[name]
    constructor = getattr(optax, name, None) or getattr(contrib, name)
    decay = inspect.signature(constructor).parameters.get("weight_decay")
    return partial(constructor, weight_decay=0.0) if decay and decay.default else constructor


def cost(theta):
    return ((X @ theta - Y) ** 2).mean() / 2


def plain_loop(name, optimizer, steps):
    """The reported parameters after each step."""

    @jax.jit
    def step(params, state):
        value, grad = jax.value_and_grad(cost)(getattr(params, "fast", params))
        offered = {"value": value, "grad": grad, "value_fn": cost, "obj_fn": cost}
        offered["grad_fn"] = lambda point, _: jax.grad(cost)(point)
        extras = {key: offered[key] for key in EXTRAS.get(name, ())}
        updates, state = optimizer.update(grad, state, params, **extras)
        return optax.apply_updates(params, updates), state

    with jax.enable_x64(True):
        params = optax.LookaheadParams.init_synced(START) if name == "lookahead" else START
        state, path = optimizer.init(params), []
        for _ in range(steps):
            params, state = step(params, state)
            point = getattr(params, "slow", params)
            if name.startswith("schedule_free"):
                point = contrib.schedule_free_eval_params(
                    getattr(state, "inner_state", state), point
                )
            path.append(np.asarray(point))
    return np.array(path)


def optax_schedule(name, steps):
    tenth, cycle = steps // 10, -(-steps // 4)
    rise = optax.linear_schedule(1 / (tenth + 1), 1.0, tenth)
    return {
        "constant": optax.constant_schedule(1.0),
        "linear": optax.linear_schedule(1.0, 0.0, steps),
        "cosine": optax.cosine_decay_schedule(1.0, steps),
        "warmup-cosine": optax.warmup_cosine_decay_schedule(1 / (tenth + 1), 1.0, tenth, steps),
        "exponential": optax.exponential_decay(1.0, steps, 0.01),
        "step": optax.piecewise_constant_schedule(1.0, {steps // 2: 0.1, 3 * steps // 4: 0.1}),
        "inverse-sqrt": lambda count: 1 / (1 + 99 * count / steps) ** 0.5,
        "one-cycle": optax.cosine_onecycle_schedule(steps, 1.0),
        "restarts": optax.sgdr_schedule(
            [{"init_value": 1.0, "peak_value": 1.0, "warmup_steps": 0, "decay_steps": cycle}] * 4
        ),
        "wsd": optax.join_schedules(
            [rise, optax.linear_schedule(1.0, 0.0, steps // 5)], [steps - steps // 5]
        ),
    }[name]


def test_the_tables_are_whole():
    assert len(OPTIMIZERS) >= 40


# Optax has no FISTA; it is tested against its formula with the lasso.
@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "fista"])
@pytest.mark.sampled(6)
def test_every_optimizer_follows_optax(name):
    rate = 1.0 if OPTIMIZERS[name].unit == "free" else 0.05
    # A line search that has converged decides by rounding.
    steps = 6 if name == "lbfgs" else 20
    run = dl.train(PROBLEM, name, rate, steps, start=START)
    # Optax itself works out a factor of these two in float32.
    rtol = 1e-5 if name in ("madgrad", "adafactor") else 1e-9
    assert_allclose(run.path[1:], plain_loop(name, direct(name)(rate), steps), rtol=rtol)
    assert np.abs(run.params - START).max() > 0


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("name", ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"])
@pytest.mark.sampled(5)
def test_every_schedule_follows_optax(name, schedule):
    steps = 1200 if name in DIRECT else 20
    shape = optax_schedule(schedule, steps)
    optimizer = direct(name)(lambda count: 0.02 * shape(count.astype(float)))
    run = dl.train(PROBLEM, name, 0.02, steps, schedule, start=START)
    assert_allclose(run.path[1:], plain_loop(name, optimizer, steps), rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [(name, "wsd") for name in ("sm3", "polyak_sgd", "schedule_free_sgd", "lars", "fromage")]
    + [(name, "cosine") for name in ("sam", "lookahead", "prodigy", "dog", "galore", "noisy_sgd")]
    + [("gd", schedule) for schedule in SCHEDULES],
)
@pytest.mark.sampled(4)
def test_the_lines_to_paste_repeat_the_run(name, schedule):
    config = RunConfig.checked(PROBLEM, 30, 1e-10, None, 0, START)
    entry, scope = OPTIMIZERS[name], {}
    with jax.enable_x64(True):
        exec(optax_lines(config, entry, SCHEDULES[schedule], 0.05, entry.defaults), scope)
    run = dl.train(PROBLEM, name, 0.05, 30, schedule, start=START)
    # Optax computes most schedules in float32.
    assert_allclose(run.path[1:], plain_loop(name, scope["optimizer"], 30), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize("steps", [1, 2, 3, 9, 1001])
def test_schedules_fit_any_budget(name, steps):
    shares = SCHEDULES[name].multipliers(steps)
    assert shares.shape == (steps,)
    assert shares.min() > 0
    assert shares.max() == pytest.approx(1)
