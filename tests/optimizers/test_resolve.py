"""Users' own optimisers and schedules."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from tables import as_given, conditioned, parabola

import descentlab as dl

PROBLEM = as_given(*conditioned(100))


def test_your_optimizer_is_tuned_like_the_rest():
    @dl.tunable(momentum=(0.0, 0.99))
    def mine(learning_rate, momentum=0.9):
        return optax.sgd(learning_rate, momentum)

    entries = {"ours": "momentum", "mine": mine, "plain": lambda rate: optax.sgd(rate), "gd": "gd"}
    board = dl.compare(PROBLEM, entries, "constant").leaderboard.set_index("optimizer")
    steps = board["steps_to_tolerance"]
    assert steps["mine"] == pytest.approx(steps["ours"], rel=0.25)
    assert steps["plain"] == pytest.approx(steps["gd"], rel=0.03)
    assert list(board.loc["mine", "hyperparameters"]) == ["momentum"]


def test_broken_optimizers_get_a_row_and_the_race_goes_on():
    def raises(_rate):
        raise RuntimeError("no luck")

    entries = {
        "raises": raises,
        "shape": lambda _: optax.stateless(lambda slopes, _: jnp.sum(slopes)),
        "nothing": lambda _: None,
        "gd": "gd",
    }
    race = dl.compare(PROBLEM, entries, "constant", trials=32)
    board = race.leaderboard.set_index("optimizer")
    assert board["status"].to_dict() == {"gd": "converged"} | dict.fromkeys(
        list(entries)[:3], "error"
    )
    assert 'raise RuntimeError("no luck")' in board.loc["raises", "error"]
    assert "shape ()" in board.loc["shape", "error"]
    assert race.plot("rates").axes
    assert dl.train(PROBLEM, raises, 0.1).status == "error"


def test_a_changed_setting_outside_your_function_is_noticed():
    factor = 1.0

    def mine(rate):
        return optax.sgd(rate * factor)

    first = dl.train(parabola(), mine, 0.1, 1).params[0]
    factor = 2.0
    assert dl.train(parabola(), mine, 0.1, 1).params[0] == pytest.approx(2 * first)


def test_your_schedule_is_raced_at_a_tuned_peak():
    schedules = {"mine": optax.cosine_decay_schedule(1e-7, 1000), "cosine": "cosine"}
    rates = dl.compare(PROBLEM, "gd", schedules).leaderboard["learning_rate"]
    assert rates[0] == pytest.approx(rates[1], rel=0.02)


def test_hidden_weight_decay_is_off_unless_asked_for():
    plain, default, asked = (
        dl.train(PROBLEM, name, 0.01, 50, **options).params
        for name, options in [("adam", {}), ("adamw", {}), ("adamw", {"weight_decay": 0.1})]
    )
    np.testing.assert_allclose(default, plain, rtol=1e-12)
    assert np.abs(asked - plain).max() > 1e-3


def test_pairings_that_make_no_sense_are_handled_or_explained():
    race = dl.compare(PROBLEM, ["rprop", "lars"], ["constant", "cosine"], trials=64)
    assert len(race.leaderboard) == 3
    assert any("rprop is left out under cosine" in note for note in race.notes)
    assert race.leaderboard["final_gap"].max() < 1e-3
    with pytest.raises(ValueError, match="reads its rate only once"):
        dl.train(PROBLEM, "rprop", 0.1, schedule="cosine")
