"""The exact theory of minibatches, against enumeration, dense algebra and real runs."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from tables import uncentred, with_ones

import descentlab as dl
from descentlab.theory.batch_sizes import measured_tradeoff
from descentlab.theory.remedies import RunSetup

BETAS = {"gd": 0.0, "momentum": 0.7, "nesterov": 0.7}


def explained(problem, optimizer, rate, steps=50, size=2, **options):
    options |= {"momentum": BETAS[optimizer]} if BETAS[optimizer] else {}
    options = {"batch_size": size, "sampling": "independent"} | options
    return dl.explain(problem, optimizer, rate, steps, **options)


def enumerated_costs(X, y, ridge, start, rates, size, optimizer):
    """The mean cost over every sequence of batches."""
    batches, beta = list(map(list, combinations(range(len(y)), size))), BETAS[optimizer]
    theta, velocity, costs = start[None], 0 * start[None], []
    for rate in rates:
        grads = np.vstack([(theta @ X[b].T - y[b]) @ X[b] / size + ridge * theta for b in batches])
        velocity = beta * np.tile(velocity, (len(batches), 1)) + grads
        move = grads + beta * velocity if optimizer == "nesterov" else velocity
        theta = np.tile(theta, (len(batches), 1)) - rate * move
        costs.append(np.mean((theta @ X.T - y) ** 2) / 2 + np.mean(theta**2 @ ridge) / 2)
    return costs


@pytest.mark.parametrize("optimizer", BETAS)
@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize(("columns", "size"), [(2, 2), (7, 3), (1, 1)])
def test_the_expected_curve_is_the_mean_over_all_batches(optimizer, ridge, columns, size):
    X, y = uncentred(5, columns, seed=columns)
    rates, start = [0.01, 0.004, 0.02, 0.007], np.linspace(-1, 2, columns + 1)
    problem = dl.regression(X, y, scale="none", ridge=ridge)
    why = explained(problem, optimizer, None, 4, size, schedule=rates, start=start)
    penalties = ridge * (np.arange(columns + 1) > 0)
    expected = enumerated_costs(with_ones(X), y, penalties, start, rates, size, optimizer)
    assert_allclose(why.history["predicted_cost"][1:], expected, rtol=1e-10)
    assert why.noise_floor is None


def spectral_radius(X, ridge, rate, size, optimizer):
    """Of E[A ⊗ A] over every batch, where A is a step's matrix."""
    same, beta, total = np.eye(X.shape[1]), BETAS[optimizer], 0
    batches = list(map(list, combinations(range(len(X)), size)))
    of_grad, of_velocity = (1 + beta, beta**2) if optimizer == "nesterov" else (1, beta)
    for batch in batches:
        H = X[batch].T @ X[batch] / size + np.diag(ridge)
        A = np.block([[same - rate * of_grad * H, -rate * of_velocity * same], [H, beta * same]])
        total = total + np.kron(A, A) / len(batches)
    return np.abs(np.linalg.eigvals(total)).max()


@pytest.mark.parametrize("optimizer", BETAS)
@pytest.mark.parametrize(("columns", "ridge"), [(2, 0), (2, 0.2), (8, 0.1)])
def test_the_limit_and_the_floor(optimizer, columns, ridge):
    X, y = uncentred(11, columns)
    problem = dl.regression(X, y, ridge=ridge)
    limit = explained(problem, optimizer, 0.01).largest_stable_rate
    penalties = ridge * (np.arange(columns + 1) > 0)
    assert spectral_radius(problem.rows[0], penalties, limit, 2, optimizer) == approx(1, abs=1e-8)
    assert explained(problem, optimizer, 1.01 * limit).noise_floor == np.inf
    why = explained(problem, optimizer, 0.6 * limit, 3000)
    assert why.noise_floor == approx(why.history["predicted_gap"].iloc[-1], rel=1e-6)


@pytest.mark.slow
def test_real_runs_have_theorys_floor_and_shuffled_ones_a_lower():
    problem = dl.regression(*uncentred(200, 4))
    why = explained(problem, "gd", 0.03, 2000, 10)
    assert why.measured_floor == approx(why.noise_floor, rel=0.1)
    shuffled = explained(problem, "gd", 0.03, 2000, 10, sampling="shuffle")
    assert shuffled.measured_floor < why.noise_floor / 2
    assert (shuffled.noise_floor, shuffled.predicted_cost, shuffled.steps_needed) == (None,) * 3
    assert "predicted_gap" not in shuffled.history
    assert "These batches are shuffled" in " ".join(shuffled.notes)
    labels = [text.get_text() for text in shuffled.plot("theory").legends[0].texts]
    assert [label.split()[0] for label in labels[:3]] == ["theory", "independent", "shuffled"]


def test_a_rare_category_is_blamed(tmp_path):
    X, y = uncentred(400, 2)
    kinds = np.where(np.isin(np.arange(400), [16, 300]), "rare", "common")
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": kinds, "y": y}).to_csv(
        path := tmp_path / "rare.csv", index=False
    )
    why = explained(dl.load(path), "gd", 0.01, size=8)
    assert why.largest_stable_rate < dl.explain(dl.load(path)).largest_stable_rate / 5
    assert why.rows_to_blame == [18, 302]
    assert explained(dl.load(pd.read_csv(path)), "gd", 0.01, size=8).rows_to_blame == [16, 300]
    assert "lines 18 and 302" in " ".join(why.notes) and "kind=rare" in " ".join(why.notes)
    assert explained(dl.regression(*uncentred(400, 12)), "gd", 0.01, size=1).rows_to_blame == []


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "nesterov"])
def test_each_batch_sizes_rate_takes_the_steps_that_it_says(optimizer):
    problem = dl.regression(*uncentred(100, 3))
    why = explained(problem, optimizer, 0.01, goal=0.003)
    table = why.batch_sizes.set_index("batch_size")

    def steps(size, rate):
        return explained(problem, optimizer, rate, 2500, size, tolerance=0.003).steps_needed

    for size in (4, 32):
        rate, needed = table.loc[size, ["best_rate", "steps_to_goal"]]
        assert steps(size, rate) == needed
        assert all((steps(size, rate * f) or np.inf) >= 0.97 * needed for f in (0.7, 1.3))
    assert table["steps_to_goal"].dropna().is_monotonic_decreasing
    is_enough = table["steps_to_goal"] <= 2 * table["steps_to_goal"].min()
    assert why.critical_batch_size == is_enough.idxmax() > 1


@pytest.mark.slow
def test_the_tradeoff_is_measured_for_other_optimisers_and_costs():
    X, y = uncentred(300, 3)
    problem = dl.regression(X, y > np.median(y), loss="logistic", ridge=0.01)
    why = dl.explain(problem, "adam", 0.01, 400, batch_size=8)
    assert "Measured" in why.details()[1].lines[1]
    row = why.batch_sizes.set_index("batch_size").loc[8]
    runs = [
        dl.train(problem, "adam", row["best_rate"], 400, batch_size=8, seed=seed)
        for seed in range(10, 30)
    ]
    mean, steps = np.mean([run.history["gap"] for run in runs], axis=0), int(row["steps_to_goal"])
    assert mean[steps:].mean() < 0.01 < mean[steps // 2]
    assert 1 < why.critical_batch_size <= 300


@pytest.mark.slow
def test_the_measured_tradeoff_is_the_exact_one_and_counts_no_dip_of_a_ringing_run():
    why = explained(dl.regression(*uncentred(200, 3)), "momentum", 0.01, size=4)
    exact = why.batch_sizes.set_index("batch_size")["steps_to_goal"]
    table = measured_tradeoff(RunSetup.of(why.run), 0.01).table
    ratios = (table.set_index("batch_size")["steps_to_goal"] / exact).dropna()
    assert len(ratios) >= 6 and ratios.between(0.5, 2).all()
    assert ratios.iloc[-1] == approx(1, abs=0.25)


def test_past_its_size_theory_says_so_and_measures():
    X, y = np.split(np.random.default_rng(0).normal(size=(400, 71)), [70], axis=1)
    why = explained(dl.regression(X, y[:, 0]), "gd", 0.05, 600, 16)
    assert (why.predicted_cost, why.noise_floor, why.largest_stable_rate) == (None,) * 3
    assert "up to 64 parameters, and this has 71" in " ".join(why.notes)
    assert why.measured_floor == approx(why.run.history["gap"][300:].mean(), rel=0.3)


def test_the_command(command):
    flags = ["--learning-rate", 0.02, "--batch-size", 8, "--sampling", "independent"]
    found = command(
        "explain", "six-points", *flags[:3], 2, *flags[4:], "--goal", 0.05, "--json"
    ).json
    why = explained(dl.load("six-points"), "gd", 0.02, 1000, goal=0.05)
    assert (found["noise_floor"], found["critical_batch_size"]) == (
        why.noise_floor,
        why.critical_batch_size,
    )
    assert "--sampling" in command("fit", *flags[:5], "afresh").err
