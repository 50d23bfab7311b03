"""Every optimiser, on the same problem in other units."""

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from tables import uncentred

import descentlab as dl
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.problems.problem import Scales

X, Y = uncentred()
START = np.array([0.5, -0.3, 0.2, 0.4])


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.sampled(7)
def test_every_optimizer_takes_the_same_steps_in_any_unit(name):
    entry, gaps = OPTIMIZERS[name], []
    # An epsilon of 1e-8 is left as it is where gradients are large, since there it does nothing.
    for unit in (1, 2.0**-30) if entry.constants == "epsilon" else (2.0**30, 2.0**-30):
        settings = {}
        if entry.with_units({}, Scales(1, unit)):
            settings["units"] = (1 if entry.constants == "epsilon" else unit, unit)
        rate = {"distance": 0.05 * unit, "free": 1}.get(entry.unit, 0.05)
        run = dl.train(dl.regression(X, unit * Y), name, rate, 6, start=unit * START, **settings)
        gaps.append(run.history["gap"])
    assert_allclose(*gaps, rtol=1e-7)
    assert gaps[0].iloc[-1] != gaps[0][0]


@pytest.mark.parametrize("name", ["rprop", "polyak_sgd", "dog", "lbfgs"])
@pytest.mark.slow
def test_tuning_picks_the_units_and_a_row_repeats(name):
    steps = []
    for unit in (1, 1e-9, 0.01, 1e5):
        problem = dl.regression(X, unit * Y)
        row = dl.compare(problem, name, "constant", trials=64).leaderboard.iloc[0]
        steps.append(row.steps_to_tolerance)
    run = dl.train(problem, name, row.learning_rate, **row.hyperparameters)
    assert run.steps_to_tolerance == steps[-1]
    assert_allclose(steps, steps[0], rtol=0 if name == "rprop" else 0.2, atol=2)


def test_the_lines_to_paste_hold_the_units():
    race = dl.compare(dl.regression(X, 1e-9 * Y), "adadelta", "constant", 10, trials=8)
    features, y = race.problem.rows
    scope, params = {}, np.zeros(4)
    with jax.enable_x64(True):
        exec(race.optax_code, scope)
        state = scope["optimizer"].init(params)
        for _ in range(10):
            grads = features.T @ (features @ params - y) / len(y)
            updates, state = scope["optimizer"].update(grads, state, params)
            params = np.array(optax.apply_updates(params, updates))
    cost = np.mean((features @ params - y) ** 2) / 2
    assert cost == pytest.approx(race.leaderboard["final_cost"][0], rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ["rprop", "adan"])
def test_where_optax_departs_from_the_paper_is_said(name, command):
    [line] = [line for line in command("list").out.splitlines() if line.startswith(f"{name} ")]
    race = dl.compare(dl.regression(X, Y), name, "constant", 10, trials=8)
    assert "differs from the paper" in line
    assert f"{name} differs from the paper" in race.notes[0]
