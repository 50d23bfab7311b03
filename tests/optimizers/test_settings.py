"""`dl.optimizer`, `dl.schedule` and `tune="rate"`."""

import pickle

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from tables import as_given, conditioned

import descentlab as dl
from descentlab.optimizers.schedules import SCHEDULES

PROBLEM = as_given(*conditioned(30))


def test_a_number_is_fixed_and_a_pair_is_tuned():
    adamw = dl.optimizer("adamw", b2=0.95, weight_decay=(1e-5, 0.1))
    warm = dl.schedule("warmup-cosine", warmup=(0.01, 0.3))
    race = dl.compare(PROBLEM, pickle.loads(pickle.dumps(adamw)), warm, 100, trials=64)
    for name, (low, high) in {"weight_decay": (1e-5, 0.1), "warmup": (0.01, 0.3)}.items():
        assert race.trials[name].between(low, high).all()
        assert race.trials[name].nunique() > 10
    [row] = race.leaderboard.itertuples()
    assert row.hyperparameters["b2"] == 0.95
    run = dl.train(PROBLEM, "adamw", row.learning_rate, 100, "warmup-cosine", **row.hyperparameters)
    assert run.gap == row.final_gap
    assert run.history["learning_rate"].idxmax() == int(100 * row.hyperparameters["warmup"]) + 1


def test_integers_stay_integers():
    seen = set()

    def mine(rate, every):
        seen.add(type(every))
        return optax.chain(optax.sgd(rate), optax.apply_every(every))

    race = dl.compare(PROBLEM, dl.optimizer(mine, every=(1, 2)), "constant", 40, trials=16)
    assert seen == {int}
    assert set(race.trials["every"]) == {1, 2}
    assert type(race.best.hyperparameters["every"]) is int
    assert not dl.optimizer("adamw", weight_decay=(0, 1)).asked["weight_decay"].is_integer


def test_only_the_rate_is_tuned_if_so_asked():
    entered = ["momentum", dl.optimizer("adam", b1=(0.5, 0.8))]
    race = dl.compare(PROBLEM, entered, "constant", 50, trials=32, tune="rate")
    settings = race.leaderboard.set_index("optimizer")["hyperparameters"]
    assert settings["momentum"] == {"momentum": 0.9}
    assert settings["adam"]["b2"] == 0.999
    assert race.trials["b1"].nunique() > 1


def test_the_rate_can_be_fixed_or_bounded():
    bounded = dl.compare(
        PROBLEM, dl.optimizer("gd", learning_rate=(0.01, 0.5)), "constant", trials=32
    )
    assert bounded.trials["learning_rate"].between(0.01, 0.5).all()
    assert bounded.best.learning_rate == 0.5
    run = dl.train(PROBLEM, dl.optimizer("momentum", momentum=(0.0, 0.99)), 0.123456)
    assert run.learning_rate == 0.123456
    assert run.status == "converged"
    assert 0.8 < run.hyperparameters["momentum"] < 0.95


@pytest.mark.parametrize("name", [name for name in SCHEDULES if SCHEDULES[name].defaults])
def test_a_schedules_settings_mean_the_same_in_optax(name):
    values = {"warmup": 0.29, "end": 0.2, "drop": 0.5, "cycles": 3, "cooldown": 0.4}
    schedule = dl.schedule(name, **{own: values[own] for own in SCHEDULES[name].defaults})
    with jax.enable_x64(True):
        theirs = eval(schedule.optax(100, **schedule.settings), {"optax": optax, "peak": 1.0})
        expected = jax.vmap(theirs)(np.arange(100))
    assert_allclose(schedule.multipliers(100), expected, rtol=1e-6)
    assert not np.allclose(expected, SCHEDULES[name].multipliers(100))


def test_your_own_schedule_takes_settings():
    direct = dl.schedule(lambda count, power: 0.5 * (1 + count) ** -power, power=0.5)
    made = dl.schedule(optax.linear_schedule, init_value=0.5, end_value=0.1, transition_steps=4)
    rates = [
        dl.train(PROBLEM, "gd", steps=4, schedule=own).history["learning_rate"][1:]
        for own in (direct, made)
    ]
    assert_allclose(rates, [0.5 / np.sqrt([1, 2, 3, 4]), [0.5, 0.4, 0.3, 0.2]])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: dl.optimizer("adam", beta1=0.9), "Unknown adam hyperparameter 'beta1'"),
        (lambda: dl.optimizer("adam", b1=(0.9, 0.5)), "from low to high"),
        (lambda: dl.optimizer("adam", b1=(0.5, 1)), "less than 1"),
        (lambda: dl.optimizer("adam", eps="small"), "must be a number"),
        (lambda: dl.optimizer("adam", nesterov="no"), "True or False"),
        (lambda: dl.optimizer("lbfgs", memory_size=2.5), "memory_size must be a positive whole"),
        (lambda: dl.optimizer("gd", momentum=0.9), "only a learning rate"),
        (lambda: dl.schedule("cosine", warmup=0.1), "Unknown cosine setting 'warmup'"),
        (lambda: dl.schedule("wsd", warmup=100), "share of the steps"),
        (lambda: dl.compare(PROBLEM, tune="rates"), "Did you mean 'rate'"),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
