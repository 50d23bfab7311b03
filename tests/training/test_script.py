"""`race.script`, run on its own, must end where the race's winner did."""

import re
import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from tables import uncentred

import descentlab as dl
from descentlab.optimizers.table import OPTIMIZERS

X, Y = uncentred()
STRETCH = np.array([1.0, 4.0])


def check(race, folder=None):
    if folder:
        (folder / "winner.py").write_text(race.script)
        done = subprocess.run(
            [sys.executable, "winner.py"], cwd=folder, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        cost = float(re.search(r"final cost: (\S+)", done.stdout)[1])
    else:
        scope = {"print": lambda *_: None}
        # The script turns float64 on for its whole process, which this one shares.
        with jax.enable_x64(True):
            exec(race.script.replace('jax.config.update("jax_enable_x64", True)', ""), scope)
        cost = scope["costs"][-1]
        np.testing.assert_allclose(scope["costs"], race.best.history["cost"], rtol=1e-6)
    assert cost == pytest.approx(race.leaderboard["final_cost"][0], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_in_a_fresh_process(name, tmp_path):
    schedule = "constant" if OPTIMIZERS[name].no_schedule else "cosine"
    check(dl.compare(dl.load("correlated"), name, schedule, 20, trials=8), tmp_path)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"lasso": 0.1}, "ista"),
        ({"lasso": 0.1, "ridge": 0.2}, "fista"),
        ({"loss": "huber", "intercept": False}, "gd"),
        ({"loss": "absolute"}, "gd"),
        ({"loss": "logistic", "ridge": 0.1}, "gd"),
        ({"loss": "poisson"}, "gd"),
    ],
)
@pytest.mark.sampled(3)
def test_losses_and_penalties(options, name):
    y = {"logistic": Y.mean() < Y, "poisson": np.abs(Y).round()}.get(options.get("loss"), Y)
    check(dl.compare(dl.regression(X, y, **options), name, "linear", 15, trials=8))


@pytest.mark.slow
def test_minibatches_from_a_file_in_a_fresh_process(tmp_path):
    path = tmp_path / "rows.csv"
    np.savetxt(path, np.column_stack([X, Y]), delimiter=",", header="a,b,c,y", comments="")
    race = dl.compare(dl.load(path), "momentum", "cosine", 30, trials=8, batch_size=7)
    check(race, tmp_path)
    assert race.save_report(tmp_path / "out").with_name("winner.py").read_text() == race.script


def stretched(params):
    return jnp.sum(STRETCH * (params["w"] - 1) ** 2)


def clipped(rate, limit):
    return optax.chain(optax.clip(limit), optax.sgd(rate))


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda rate: optax.scale(-rate),
        partial(clipped, limit=0.5),
        lambda rate: optax.inject_hyperparams(optax.sgd)(learning_rate=rate),
    ],
)
def test_your_own_cost_optimizer_schedule_and_random_start(optimizer):
    floor = 2.0

    def cost(params):
        return stretched(params) + floor

    problem = dl.objective(cost, lambda key: {"w": jax.random.normal(key, (2,))})
    race = dl.compare(problem, optimizer, lambda step: 0.9**step, 10, trials=8, seeds=3)
    assert "def stretched(params):" in race.script
    assert "pickle" not in race.script
    check(race)


def test_a_report_never_holds_rows_from_memory(tmp_path):
    race = dl.compare(dl.regression(X, Y), "gd", "constant", 5, trials=8)
    assert repr(float(Y[0])) in race.script
    race.save_report(tmp_path)
    assert not any(repr(float(Y[0])).encode() in path.read_bytes() for path in tmp_path.iterdir())
