"""Any JAX function as a problem, the built-in ones, and the suite."""

import math
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from tables import uncentred

import descentlab as dl
from descentlab.data.samples import SAMPLES
from descentlab.problems.landscapes import LANDSCAPES


class Layer(NamedTuple):
    weights: np.ndarray
    bias: float


def tanh_cost(params, data):
    layer = params["layer"]
    return jnp.mean(
        (params["gain"] * jnp.tanh(data["X"] @ layer.weights + layer.bias) - data["y"]) ** 2
    )


X, Y = uncentred()
DATA = {"X": X, "y": Y}
START = {"layer": Layer(np.full(3, 0.1), 0.0), "gain": 1.0}


def test_a_pytree_trains_as_in_optax_and_comes_back_whole():
    run = dl.train(dl.objective(tanh_cost, START, data=DATA), "adam", 0.05, 20)
    with jax.enable_x64(True):
        optimizer, params = optax.adam(0.05), jax.tree.map(np.asarray, START)
        state, slope = optimizer.init(params), jax.jit(jax.grad(tanh_cost))
        for _ in range(20):
            updates, state = optimizer.update(slope(params, DATA), state)
            params = optax.apply_updates(params, updates)
        assert run.cost == pytest.approx(float(tanh_cost(params, DATA)), rel=1e-12)
    assert isinstance(run.params["layer"], Layer)
    jax.tree.map(lambda got, wanted: assert_allclose(got, wanted, rtol=1e-9), run.params, params)


def test_minibatches_are_those_of_a_regression():
    def cost(theta, data):
        return jnp.mean((data[0] @ theta - data[1]) ** 2) / 2

    problems = (
        dl.objective(cost, np.zeros(3), data=(X, Y)),
        dl.regression(X, Y, scale="none", intercept=False),
    )
    first, second = (dl.train(problem, "momentum", 1e-3, 50, batch_size=7) for problem in problems)
    assert_allclose(first.history["cost"], second.history["cost"], rtol=1e-10)


def test_with_no_minimum_the_final_cost_ranks_and_nothing_converges():
    problem = dl.objective(lambda p: jnp.sum(jnp.array([1, 30]) * (p - 2) ** 2) - 7, [0.0, 1.0])
    race = dl.compare(problem, ["gd", "momentum", "adam"], "constant", 30, trials=64)
    board = race.leaderboard
    assert board["final_cost"].is_monotonic_increasing
    assert board["final_cost"][0] == pytest.approx(-7, abs=1e-3)
    assert board["final_gap"].isna().all()
    assert "converged" not in set(race.trials["status"])
    assert "minimum is unknown" in race.verdict
    assert all(race.plot(name).axes for name in race.plots)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
@pytest.mark.parametrize(
    "shape", [jnp.abs, lambda r: 1 - jnp.exp(-(r**2) / 8)], ids=["flat", "concave"]
)
def test_rates_are_found_without_positive_curvature(shape, unit):
    problem = dl.objective(lambda w: shape(w / unit - 3).sum(), np.zeros(1), minimum=0)
    assert dl.train(problem, "gd", steps=200, schedule="cosine").gap < 1e-3


def test_statuses_and_ties_with_no_minimum():
    far = dl.objective(lambda p: jnp.sum(p**2 * np.array([1, 1e-2])), np.array([1e6, 1.0]))
    assert dl.train(far, "gd", 0.4, 100).status == "slow"
    assert list(dl.compare(far, ["gd", "momentum"], "constant", 100).leaderboard["rank"]) == [1, 2]
    assert "no minimum" in dl.train(dl.objective(lambda p: -(p**2), 1.0), "gd", 0.5, 100).notes[1]


@pytest.mark.slow
def test_every_optimizer_takes_lone_numbers_as_parameters():
    table = dl.sweep(dl.load("beale"), "all", learning_rates=[0.01], steps=3).table
    assert np.isfinite(table["final_cost"]).all()


def test_a_diverging_trial_spoils_no_neighbour():
    problem = dl.load("rosenbrock")
    table = dl.sweep(problem, "gd", learning_rates=[1e3, 1e-3, 1e300]).table
    assert list(table["status"]) == ["diverged", "slow", "diverged"]
    assert table["final_cost"][1] == pytest.approx(dl.train(problem, "gd", 1e-3).cost, rel=1e-10)


def test_changed_outside_values_are_noticed_and_new_data_compiles_no_loop(compilations):
    def cost(w, data):
        return jnp.sum((w - centre * data) ** 2)

    for centre, data in [(1.0, np.ones(2)), (5.0, np.ones(2)), (5.0, np.full(2, 2.0))]:
        problem = dl.objective(cost, np.zeros(2), data=data)
        compilations.clear()
        assert_allclose(dl.train(problem, "gd", 0.5, 1).params, centre * data)
    assert not compilations


def test_a_wrong_minimum_is_not_called_converged():
    run = dl.train(dl.objective(lambda w: w**2, 3.0, minimum=1), "gd", 0.25, 50)
    assert run.status == "stalled"
    assert "below the minimum" in repr(run)


@pytest.mark.parametrize("make", [np.float32, jnp.asarray])
def test_closed_over_float32_is_reported(make):
    target = make(np.array([0.1, 0.2]))
    with pytest.warns(UserWarning, match="float32.*enable_x64"):
        problem = dl.objective(lambda w: jnp.sum((w - target) ** 2), np.zeros(2))
    assert "float32" in problem.notes[0]


@pytest.mark.parametrize(
    ("cost", "start", "words"),
    [
        (lambda w: w**2, np.ones(2), r"one scalar.*\.sum\(\)"),
        (lambda w: (w.sum(), w), np.ones(2), "one scalar"),
        (lambda w: jnp.log(w).sum(), np.zeros(2), "not finite at the start"),
        (lambda w: jnp.sqrt(w).sum(), np.zeros(2), "gradient is not finite"),
        (lambda w: np.exp(w).sum(), np.ones(2), "NumPy.*jax.numpy"),
        (lambda w: w if w > 0 else -w, 1.0, "if w > 0.*jnp.where"),
        (lambda w: math.sin(w), 1.0, "jax.numpy"),
        (lambda w: w["a"] ** 2, {"a": 1}, r"start\['a'\] holds integers"),
        (lambda w, data: w, 1.0, r"called as cost\(params\)"),
    ],
)
def test_a_bad_cost_gets_the_cause_and_the_fix(cost, start, words):
    with pytest.raises(ValueError, match=words):
        dl.objective(cost, start)


def test_a_cost_in_a_file_is_imported_in_float64(command):
    Path("mine.py").write_text(
        "import jax.numpy as jnp\nimport descentlab as dl\n"
        "target = jnp.array([0.1, 0.2])\nstart = jnp.zeros(2)\nminimum = 0\n"
        "def cost(w):\n    return jnp.sum((w - target) ** 2)\n"
        "def problem():\n    return dl.objective(cost, start)\n"
    )
    for name, status in [("cost", "converged"), ("problem", "stalled")]:
        run = command("fit", f"mine.py:{name}", "--learning-rate", 0.25, "--json").json
        assert (run["status"], run["params"]) == (status, pytest.approx([0.1, 0.2], rel=1e-14))
    Path("bare.py").write_text("def cost(w):\n    return w**2\n")
    assert "start = " in command("compare", "bare.py:cost").err


@pytest.mark.parametrize("name", [*SAMPLES, *LANDSCAPES])
@pytest.mark.slow
def test_every_built_in_problem_can_be_minimised(name):
    problem = dl.load(name)
    # There, with only its rate tuned, Adam must go slowly to stay clear of late bursts.
    steps = 5000 if name == "matrix-regression" else 2000
    run = dl.train(problem, "fista" if name == "sparse" else "adam", steps=steps)
    is_exact = problem.task.minimum is not None and not problem.task.noiseless
    assert run.gap < 1e-8 if is_exact else run.cost < run.history["cost"][0] / 5
    assert ("paths" in run.plots) == (len(problem.parameter_names) == 2)


@pytest.mark.parametrize("condition", [1, 37, 1e8])
def test_the_quadratic_has_the_condition_number_asked_for(condition):
    X, _ = dl.load("quadratic", condition=condition).rows
    assert np.linalg.cond(X) ** 2 == pytest.approx(condition)


@pytest.mark.slow
def test_the_suite_sets_your_optimizer_against_the_usual_ones(command):
    Path("mine.py").write_text("import optax\ndef mine(rate):\n    return optax.sgd(rate, 0.5)\n")
    problems = [f"--problem={name}" for name in ("ravine", "saddle", "network")]
    flags = [
        "--optimizer",
        "mine.py:mine",
        "--schedule",
        "constant",
        "--trials",
        16,
        "--steps",
        300,
    ]
    result = command("suite", *problems, *flags, "--out", "out", "--json").json
    assert "mine · constant" in result["verdict"]
    assert [row["problem"] for row in result["winners"]] == ["ravine", "saddle", "network"]
    assert len(result["table"]) == 3 * 8
    ravine = [row for row in result["table"] if row["problem"] == "ravine" and row["ratio"]]
    for row in ravine:
        assert row["ratio"] == pytest.approx(
            row["steps_to_tolerance"] / ravine[0]["steps_to_tolerance"]
        )
    for point in result["profiles"]:
        ratios = [
            row["ratio"] or np.inf
            for row in result["table"]
            if row["optimizer"] == point["optimizer"]
        ]
        assert point["share"] == np.mean(np.array(ratios) <= point["ratio"])
    assert Path("out/profiles.png").exists()
