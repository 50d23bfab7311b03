"""Equinox and Flax modules, each against its library's own training loop."""

import pickle

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from numpy.testing import assert_allclose

import descentlab as dl

X = np.random.default_rng(0).normal(1, 2, (60, 3))
TRAINING, HELD_OUT = ((X[rows], np.sin(X[rows]).sum(axis=1)) for rows in (slice(40), slice(40, 60)))
STEPS, RATE = 12, 0.02


class EquinoxNet(eqx.Module):
    first: eqx.nn.Linear
    norm: eqx.nn.BatchNorm
    dropout: eqx.nn.Dropout
    last: eqx.nn.Linear

    def __init__(self, key):
        keys = jax.random.split(key)
        self.first, self.last = (
            eqx.nn.Linear(3, 5, False, key=keys[0]),
            eqx.nn.Linear(5, "scalar", key=keys[1]),
        )
        self.norm, self.dropout = eqx.nn.BatchNorm(5, "batch", mode="batch"), eqx.nn.Dropout(0.3)

    def __call__(self, x, state, key):
        x, state = self.norm(self.first(x), state)
        return self.last(self.dropout(jnp.tanh(x), key=key)), state


def equinox_cost(model, state, rows, key):
    each = jax.vmap(model, (0, None, 0), (0, None), axis_name="batch")
    predicted, state = each(rows[0], state, jax.random.split(key, len(rows[0])))
    return jnp.mean((predicted - rows[1]) ** 2), state


class FlaxNet(nnx.Module):
    def __init__(self, rngs, dtype=jnp.float64):
        self.first = nnx.Linear(3, 5, use_bias=False, param_dtype=dtype, rngs=rngs)
        self.norm = nnx.BatchNorm(5, momentum=0.8, param_dtype=dtype, rngs=rngs)
        self.dropout = nnx.Dropout(0.3, rngs=rngs)
        self.last = nnx.Linear(5, 1, param_dtype=dtype, rngs=rngs)

    def __call__(self, x):
        return self.last(self.dropout(jnp.tanh(self.norm(self.first(x)))))[:, 0]


def flax_cost(model, rows):
    return jnp.mean((model(rows[0]) - rows[1]) ** 2)


def arrays(tree):
    leaves = jax.tree.leaves(eqx.filter(tree, eqx.is_inexact_array))
    return np.concatenate([np.ravel(leaf) for leaf in leaves])


@pytest.mark.slow
def test_an_equinox_module_trains_as_in_its_own_loop():
    with jax.enable_x64(True):
        model, state = start = eqx.nn.make_with_state(EquinoxNet)(jax.random.key(0))
    before, problem = (
        arrays(start),
        dl.objective(equinox_cost, start, data=TRAINING, validation=HELD_OUT),
    )
    run = dl.train(problem, "adamw", RATE, STEPS, weight_decay=0.1, seed=3)
    assert (arrays(start) == before).all()
    assert not problem.notes

    optimizer = optax.adamw(RATE, weight_decay=0.1)

    @eqx.filter_jit
    def step(model, state, moments, key):
        grads, state = eqx.filter_grad(equinox_cost, has_aux=True)(model, state, TRAINING, key)
        updates, moments = optimizer.update(grads, moments, eqx.filter(model, eqx.is_inexact_array))
        return eqx.apply_updates(model, updates), state, moments

    with jax.enable_x64(True):
        moments = optimizer.init(eqx.filter(model, eqx.is_inexact_array))
        key = jax.random.fold_in(jax.random.key(3), 2**30)
        for number in range(STEPS):
            model, state, moments = step(model, state, moments, jax.random.fold_in(key, number))
        quiet = eqx.filter_jit(equinox_cost)(eqx.nn.inference_mode(model), state, HELD_OUT, key)[0]
    assert isinstance(run.params[0], EquinoxNet)
    assert_allclose(arrays(run.params), arrays((model, state)), 1e-7)
    assert run.validation_cost == pytest.approx(float(quiet), 1e-6)


@pytest.mark.slow
def test_a_flax_module_trains_as_in_its_own_loop():
    with jax.enable_x64(True):
        model = FlaxNet(nnx.Rngs(0))
        model.norm.mean, model.norm.var = nnx.BatchStat(jnp.zeros(5)), nnx.BatchStat(jnp.ones(5))
    before, problem = (
        arrays(nnx.state(model)),
        dl.objective(flax_cost, model, data=TRAINING, validation=HELD_OUT),
    )
    run = dl.train(problem, "adamw", RATE, STEPS, weight_decay=0.1)
    assert (arrays(nnx.state(model)) == before).all()
    assert model.dropout.rngs.count[...] == 0
    assert dl.train(problem, "adamw", RATE, STEPS, weight_decay=0.1, seed=1).cost != run.cost

    @nnx.jit
    def step(model, optimizer):
        optimizer.update(model, nnx.grad(flax_cost)(model, TRAINING))

    with jax.enable_x64(True):
        optimizer = nnx.Optimizer(model, optax.adamw(RATE, weight_decay=0.1), wrt=nnx.Param)
        for _ in range(STEPS):
            step(model, optimizer)
        assert_allclose(arrays(nnx.state(run.params)), arrays(nnx.state(model)), 1e-5)
        model.eval()
        quiet = nnx.jit(flax_cost)(model, HELD_OUT)
    assert run.validation_cost == pytest.approx(float(quiet), 1e-5)
    assert not run.params.dropout.deterministic


@pytest.mark.slow
def test_a_module_that_refuses_float64_runs_in_float32():
    def cost(model, rows):
        return jnp.mean((model(rows[0][..., None])[:, -1, 0] - rows[1]) ** 2)

    model = nnx.RNN(nnx.GRUCell(1, 2, rngs=nnx.Rngs(0)))
    with pytest.warns(UserWarning, match="runs in float32"):
        problem = dl.objective(cost, model, data=TRAINING)
    run = dl.train(problem, "adam", RATE, STEPS)
    assert run.cost == pytest.approx(
        float(nnx.jit(cost)(run.params, jax.tree.map(np.float32, TRAINING))), 1e-5
    )
    assert run.cost < run.history["cost"][0]


def test_a_start_with_another_activation_is_refused():
    relu, tanh = (
        eqx.nn.MLP(3, "scalar", 2, 1, own, key=jax.random.key(0)) for own in (jax.nn.relu, jnp.tanh)
    )
    problem = dl.objective(lambda model, x: jax.vmap(model)(x).sum() ** 2, relu, data=X)
    with pytest.raises(ValueError, match="in more than its arrays"):
        dl.train(problem, "gd", 0.1, start=tanh)


def test_running_statistics_must_be_returned():
    with jax.enable_x64(True):
        start = eqx.nn.make_with_state(EquinoxNet)(jax.random.key(0))
    with pytest.raises(ValueError, match=r"return \(cost, the new state\)"):
        dl.objective(
            lambda both, rows, key: equinox_cost(*both, rows, key)[0], start, data=TRAINING
        )


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("library", ["equinox", "flax"])
def test_a_module_races_goes_on_and_repeats_from_its_script(library, precision):
    cost, start = {
        "equinox": (equinox_cost, eqx.nn.make_with_state(EquinoxNet)),
        "flax": (flax_cost, lambda key: FlaxNet(nnx.Rngs(key), jnp.float32)),
    }[library]
    problem = dl.objective(cost, start, data=TRAINING, validation=HELD_OUT)
    terms = {"batch_size": 8, "precision": precision}
    race = dl.compare(problem, ["muon", optax.adam], "cosine", 60, trials=16, seeds=3, **terms)
    best = race.best
    assert best.validation_cost < best.history["validation_cost"][0]
    assert pickle.loads(pickle.dumps(race)).leaderboard.equals(race.leaderboard)
    more = dl.train(problem, "gd", 1e-9, 1, start=best.params, **terms)
    assert more.history["validation_cost"][0] == pytest.approx(best.validation_cost, 1e-5)
    with jax.enable_x64(precision == "float64"):
        exec(race.script.replace("jax.config.update", "print"), scope := {})
    assert "import descentlab" not in race.script
    assert scope["held_out"] == pytest.approx(best.scores, 1e-3)
