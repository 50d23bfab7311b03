"""Users' optimisers, as people write them, against a plain optax loop."""

import math
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib
from tables import standardised, uncentred

import descentlab as dl
from descentlab.optimizers.schedules import SCHEDULES

FEATURES, Y = uncentred()
X = standardised(FEATURES)
PROBLEM = dl.regression(FEATURES, Y)
START = np.array([0.5, -0.3, 0.2, 0.4])
STEPS = 12

# What the idioms read from outside, and what `edit` changes.
BETA = 0.5
CONFIG = SimpleNamespace(momentum=0.5)
WEIGHTS = np.ones(2000)


def helper(rate):
    return optax.sgd(rate, 0.5)


def edit(monkeypatch):
    monkeypatch.setitem(globals(), "BETA", 0.8)
    monkeypatch.setitem(globals(), "helper", lambda rate: optax.sgd(rate, 0.2, nesterov=True))
    monkeypatch.setattr(CONFIG, "momentum", 0.8)
    monkeypatch.setitem(globals(), "WEIGHTS", np.where(np.arange(2000) == 1000, 0.5, 1))


def by_hand(rate):
    """Its state starts as a Python integer, and its `update` reads a global."""

    def update(grads, velocity, _params):
        velocity = BETA * velocity + grads
        return -rate * velocity, velocity

    return optax.GradientTransformation(lambda _: 0, update)


class HeavyBall:
    def __init__(self, rate):
        self.rate = rate

    def init(self, params):
        return {"velocity": jnp.zeros_like(params), "rate": self.rate}

    def update(self, grads, state, params=None):
        velocity = CONFIG.momentum * state["velocity"] + grads
        return -state["rate"] * velocity, state | {"velocity": velocity}


class Maker:
    def __call__(self, rate):
        return optax.adam(rate, CONFIG.momentum)


def careful(rate):
    if rate <= 0:
        raise ValueError("the rate must be positive")
    return helper(rate)


def polyak(rate):
    def update(grads, state, _params, *, value):
        return -rate * BETA * value / (1 + grads @ grads) * grads, state

    return optax.GradientTransformation(lambda _: (), update)


def injected(rate):
    return optax.inject_hyperparams(optax.sgd)(learning_rate=rate, momentum=BETA)


def sam(rate):
    ascent = optax.chain(contrib.normalize(), optax.sgd(BETA))
    return contrib.sam(optax.sgd(rate), ascent, opaque_mode=True)


IDIOMS = {
    "a helper": lambda rate: helper(rate),
    "a global in update": by_hand,
    "a config object": lambda rate: optax.sgd(rate, CONFIG.momentum),
    "a large array": lambda rate: optax.stateless(lambda g, _: -rate * g * WEIGHTS[998:1002]),
    "a class": HeavyBall,
    "a callable object": Maker(),
    "a partial": partial(lambda rate, inner: inner(rate), inner=by_hand),
    "a check of the rate": careful,
    "injected": injected,
    "injected in wrappers": lambda rate: optax.apply_if_finite(
        optax.MultiSteps(optax.chain(optax.clip(5), injected(rate)), 2).gradient_transformation(), 3
    ),
    "MultiSteps": lambda rate: optax.MultiSteps(helper(rate), 4),
    "inner warm-up": lambda rate: helper(optax.warmup_cosine_decay_schedule(0, rate, 3, 20)),
    "inner floor": lambda rate: helper(optax.warmup_cosine_decay_schedule(0, 2 * rate, 3, 9, 1e-3)),
    "schedule-free": lambda rate: optax.chain(
        optax.clip(5), contrib.schedule_free_sgd(rate, b1=BETA)
    ),
    "sophia": lambda rate: contrib.sophia(rate, BETA, gamma=1e3),
    "sam": sam,
    "lookahead": lambda rate: optax.lookahead(helper(rate), 3, 0.5),
    "line search": lambda rate: optax.chain(
        helper(rate), optax.scale_by_backtracking_linesearch(5)
    ),
    "a named extra": polyak,
    "a callback": lambda rate: optax.stateless(
        lambda g, _: -rate * jax.pure_callback(partial(np.multiply, BETA), g, g)
    ),
    "a random key": lambda rate: optax.chain(optax.add_noise(0.1, 0.5, key=3), helper(rate)),
}
EXTRAS = {
    "sophia": ["obj_fn"],
    "sam": ["grad_fn"],
    "line search": ["value", "grad", "value_fn"],
    "a named extra": ["value"],
}


def cost(theta):
    return ((X @ theta - Y) ** 2).mean() / 2


def plain_loop(factory, rates, name=""):
    """Uncompiled, with Python numbers for rates. A rate that the state holds is set by hand."""
    with jax.enable_x64(True), jax.disable_jit():
        params = jnp.array(START)
        params = optax.LookaheadParams.init_synced(params) if name == "lookahead" else params
        state, path = factory(rates[0]).init(params), []
        for rate in rates:
            if name.startswith("injected"):
                state = optax.tree.set(state, learning_rate=jnp.array(rate))
            elif name == "a class":
                state["rate"] = rate
            value, grad = jax.value_and_grad(cost)(getattr(params, "fast", params))
            offered = {"value": value, "grad": grad, "value_fn": cost, "obj_fn": cost}
            offered["grad_fn"] = lambda point, _: jax.grad(cost)(point)
            extras = {key: offered[key] for key in EXTRAS.get(name, ())}
            updates, state = factory(rate).update(grad, state, params, **extras)
            params = optax.apply_updates(params, updates)
            point = getattr(params, "slow", params)
            if name == "schedule-free":
                point = contrib.schedule_free_eval_params(state[1], point)
            path.append(np.asarray(point))
    return np.array(path)


@pytest.mark.parametrize("name", IDIOMS)
@pytest.mark.sampled(5)
def test_an_idiom_under_a_schedule_and_again_after_an_edit(name, monkeypatch):
    rates, paths = (0.1 * SCHEDULES["warmup-cosine"].multipliers(STEPS)).tolist(), []
    for _ in range(2):
        run = dl.train(PROBLEM, IDIOMS[name], 0.1, STEPS, "warmup-cosine", start=START)
        assert run.status != "error", run.verdict
        # Optax keeps these two in float32.
        rtol = 1e-5 if "inner" in name or name in ("MultiSteps", "injected in wrappers") else 1e-9
        assert_allclose(run.path[1:], plain_loop(IDIOMS[name], rates, name), rtol=rtol)
        paths.append(run.path.to_numpy())
        edit(monkeypatch)
    assert np.abs(paths[0] - paths[1]).max() > 1e-3


def test_injected_hyperparameters_race_like_plain_ones():
    entries = {"injected": optax.inject_hyperparams(optax.sgd), "plain": optax.sgd}
    options = {"learning_rates": [0.01, 0.1], "steps": 50, "batch_size": 8}
    costs = dl.sweep(PROBLEM, entries, ["cosine", "wsd"], **options).table["final_cost"]
    assert_allclose(costs[:4], costs[4:], rtol=1e-12)


def test_an_inner_warm_up_takes_an_outer_one_from_zero():
    run = dl.train(PROBLEM, IDIOMS["inner floor"], schedule=[0.0, 0.0, 0.1, 0.1])
    assert np.isfinite(run.path).all(axis=None)


@pytest.mark.parametrize(
    ("factory", "reason"),
    [
        (optax.rprop, "only once"),
        (optax.inject_hyperparams(optax.rprop), "only once"),
        (
            lambda rate: optax.GradientTransformation(
                lambda _: rate, lambda g, own, _: (-own * g, jnp.minimum(1.01 * own, 9 * rate))
            ),
            "only once",
        ),
        (lambda _: optax.adam(0.1), "never reads"),
        (lambda rate: optax.sgd(math.sqrt(rate)), "Python number"),
    ],
)
def test_one_that_cannot_follow_a_schedule_is_refused_it(factory, reason):
    with pytest.raises(ValueError, match=reason):
        dl.train(PROBLEM, factory, 0.1, schedule="cosine")
    run = dl.train(PROBLEM, factory, 0.1, STEPS, start=START)
    assert_allclose(run.path[1:], plain_loop(factory, [0.1] * STEPS), rtol=1e-9)


@pytest.mark.slow
def test_python_branches_on_the_rate_and_on_a_tuned_setting():
    @dl.tunable(momentum=(0.0, 0.9))
    def mine(rate, momentum=0.0):
        return optax.sgd(min(rate, 0.5), momentum if momentum > 0.1 else None)

    for trial in dl.compare(
        PROBLEM, mine, "constant", 5, start=START, trials=8
    ).trials.itertuples():
        factory = partial(mine, momentum=trial.momentum)
        last = plain_loop(factory, [trial.learning_rate] * 5)[-1]
        assert trial.final_cost == pytest.approx(cost(last), rel=1e-9)


@pytest.mark.parametrize("kind", ["count", "average", "noise", "later"])
def test_state_that_is_kept_in_python_is_an_error(kind):
    def factory(rate):
        kept = {"count": 0, "average": 0.0}

        def update(grads, state, _params):
            kept["count"] += 1
            kept["average"] = 0.9 * kept["average"] + (grads if kind == "average" else 0)
            factors = {
                "later": kept["count"] < 9,
                "count": 1 / kept["count"],
                "noise": np.random.default_rng().normal(size=4),
            }
            return -rate * factors.get(kind, kept["average"]) * grads, state

        return optax.GradientTransformation(lambda _: (), update)

    assert "keeps something in Python" in dl.train(PROBLEM, factory, 0.1).verdict


def test_an_unchanged_optimizer_compiles_once_and_a_result_outlives_an_edit(
    compilations, monkeypatch
):
    problem = dl.regression(FEATURES[:, 0], Y)
    race = dl.compare(problem, by_hand, "constant", 20, trials=8)
    count = len(compilations)
    dl.compare(problem, lambda rate: by_hand(rate), "constant", 30, trials=8)
    assert len(compilations) == count
    rate = race.leaderboard["learning_rate"][0]
    edit(monkeypatch)
    race.plot("paths")  # compiles a lone run, which must be of the optimiser that raced
    monkeypatch.undo()
    assert dl.train(problem, by_hand, rate, 20).cost == pytest.approx(
        race.leaderboard["final_cost"][0]
    )


def test_an_edit_reaches_a_cost_and_a_function_given_as_a_setting(monkeypatch):
    problem = dl.objective(lambda p: (p - BETA) ** 2, 0.0)

    def decay(_count):
        return BETA

    for beta in (0.5, 0.8):
        assert dl.train(problem, "gd", 0.5, 1).params == pytest.approx(beta)
        run = dl.train(PROBLEM, "adamw", 0.1, 3, start=START, weight_decay=decay)
        assert_allclose(
            run.path[1:], plain_loop(partial(optax.adamw, weight_decay=beta), [0.1] * 3)
        )
        edit(monkeypatch)


def test_an_array_as_a_setting():
    def scaled(rate, by):
        return optax.stateless(lambda grads, _: -rate * by * grads)

    by = np.array([1, 0.5, 0.1, 0])
    run = dl.train(PROBLEM, scaled, 0.1, 3, start=START, by=by)
    assert_allclose(run.path[1:], plain_loop(partial(scaled, by=by), [0.1] * 3))


def test_ranges_are_kept_through_partials_objects_and_more_ranges():
    @dl.tunable(b1=(0.0, 0.99), b2=(0.9, 0.999))
    def mine(rate, b1=0.9, b2=0.99, eps=1e-8):
        return optax.adam(rate, b1, b2, eps)

    class Family:
        @dl.tunable(b1=(0.0, 0.99))
        def __call__(self, rate, b1=0.9):
            return optax.adam(rate, b1)

    for factory, names in [
        (partial(mine, eps=1e-3), ["b1", "b2"]),
        (partial(mine, b1=0.3), ["b2"]),
        (dl.tunable(eps=(1e-9, 1e-3))(partial(mine, b2=0.95)), ["b1", "eps"]),
        (Family(), ["b1"]),
    ]:
        assert list(dl.search_space(PROBLEM, factory).hyperparameters) == names
    run = dl.train(PROBLEM, partial(mine, b1=0.3), 0.1, 5, start=START)
    assert_allclose(run.path[1:], plain_loop(partial(optax.adam, b1=0.3, b2=0.99), [0.1] * 5))


def test_a_schedule_free_method_on_flattened_parameters():
    problem = dl.objective(lambda p: p["w"] @ p["w"] + p["b"] ** 2, {"w": np.ones(2), "b": 2.0})
    run = dl.train(problem, lambda rate: optax.flatten(contrib.schedule_free_sgd(rate)), 0.05, 9)
    assert run.cost == pytest.approx(dl.train(problem, "schedule_free_sgd", 0.05, 9).cost)
