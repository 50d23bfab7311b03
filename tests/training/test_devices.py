"""Several devices give what one does. JAX fixes their number at start-up, hence the processes."""

import json
import os
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow

SCRIPT = """
import json
import numpy as np
import optax
import descentlab as dl
from descentlab.training import disk_cache, driver, programs

disk_cache.enable()
compile_for, spans = programs.program_for, set()

def spying(*arguments):
    program = compile_for(*arguments)
    spans.add(len(program.run.output_shardings[0][0].device_set))
    return program

driver.program_for = spying
compiled, compile_anew = [], programs._compiled
programs._compiled = lambda *arguments: compiled.append(1) or compile_anew(*arguments)
X = np.random.default_rng(0).normal(size=(900, 6))
huber = dl.regression(X, X @ np.arange(6) + X[:, 0] ** 3, loss="huber")
rates = np.geomspace(1e-3, 0.3, 37)
mine = lambda rate: optax.MultiSteps(optax.inject_hyperparams(optax.adam)(rate), 2)
tables = [
    dl.sweep(huber, mine, "cosine", rates, 30, batch_size=16).table,
    dl.sweep(dl.load("students"), ["adagrad", "noisy_sgd"], ["constant", "wsd"], rates, 30).table,
    dl.sweep(huber, "momentum", "cosine", rates, 1500, batch_size=16).table,
    dl.sweep(dl.load("rosenbrock"), "lbfgs", learning_rates=[1.0, 0.5], steps=8).table,
    dl.compare(dl.load("ravine"), "momentum", "constant", 20, trials=32).leaderboard,
]
costs = [cost for table in tables for cost in table["final_cost"]]
costs.append(dl.train(huber, "gd", 0.1).cost)
print(json.dumps({"costs": costs, "spans": sorted(spans), "compiled": len(compiled)}))
"""


def on_devices(count):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(count)}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def on_one():
    return on_devices(1)


@pytest.mark.parametrize("count", [3, 4])
def test_trials_are_spread_with_the_same_results_and_again_from_the_cache(count, on_one):
    first, again = on_devices(count), on_devices(count)
    # A user's optimiser is never kept on disk.
    assert first["compiled"] > again["compiled"] == 1
    for spread in (first, again):
        assert spread["spans"] == [1, count]
        assert_allclose(spread["costs"], on_one["costs"], rtol=1e-8)
