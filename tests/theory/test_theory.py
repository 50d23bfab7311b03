"""`explain` and `learn_schedule`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import cg
from tables import as_given, conditioned, uncentred

import descentlab as dl
from descentlab.optimizers.schedules import SCHEDULES

PROBLEM = as_given(*conditioned(400))


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("optimizer", ["gd", "momentum", "nesterov"])
def test_the_predicted_curve_is_the_measured_one(optimizer, schedule):
    history = dl.explain(PROBLEM, optimizer, 1.2, 1500, schedule).history.query("gap > 1e-12")
    assert len(history) > 100
    assert_allclose(history["predicted_gap"], history["gap"], rtol=1e-8)


@pytest.mark.parametrize("optimizer", ["gd", "momentum", "nesterov"])
def test_the_limit_and_the_steps_needed_are_those_of_real_runs(optimizer):
    why = dl.explain(PROBLEM, optimizer, 1.0, 5000)
    assert why.condition_number == pytest.approx(400)
    assert why.steps_needed == pytest.approx(why.run.steps_to_tolerance, rel=0.02)
    below, above = (
        dl.train(PROBLEM, optimizer, share * why.largest_stable_rate, 9000)
        for share in (0.99, 1.01)
    )
    assert (below.status, above.status) == ("converged", "diverged")
    assert "trust the run" in dl.explain(PROBLEM, optimizer, above.learning_rate).notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "momentum", "nesterov"])
def test_the_best_setting_is_the_best_from_this_start(optimizer):
    why = dl.explain(PROBLEM, optimizer, steps=6000)
    assert why.status == "converged"
    momenta = {} if optimizer == "gd" else {"momentum": list(np.linspace(0.7, 0.95, 26))}
    rates = why.best_rate * np.linspace(0.9, 1.1, 81)
    grid = dl.sweep(PROBLEM, optimizer, "constant", rates, 6000, **momenta).table
    assert why.run.steps_to_tolerance <= 1.03 * grid["steps_to_tolerance"].min()


def test_what_is_said_under_a_schedule_is_true_of_it():
    slow = dl.explain(PROBLEM, "gd", 1.0, 300, "cosine")
    assert slow.steps_needed is None and "would need" not in slow.sentence
    bold = dl.explain(as_given(*conditioned(10)), "gd", 2.5, 400, "cosine")
    gaps = bold.history["gap"]
    assert bold.steps_needed == bold.run.steps_to_tolerance
    assert f"climbed to {gaps.max():.2g}, at step {gaps.idxmax()}" in bold.sentence
    assert f"past that for {(bold.history['learning_rate'] > 2).sum()} steps" in bold.sentence


@pytest.mark.parametrize(("shape", "ridge"), [((40, 3), 0), ((5, 12), 0), ((5, 12), 0.1)])
def test_singular_problems(shape, ridge):
    X, y = uncentred(*shape)
    problem = dl.regression(np.column_stack([X, X[:, 0] + X[:, 1]]), y, ridge=ridge)
    why = dl.explain(problem, learning_rate=0.1, steps=50, start=np.arange(shape[1] + 2))
    rows = problem.rows[0]
    eigenvalues = np.linalg.eigvalsh(rows.T @ rows / len(y) + ridge * np.diag(problem.is_penalised))
    assert why.condition_number == pytest.approx(
        eigenvalues[-1] / eigenvalues[eigenvalues > 1e-9][0]
    )
    assert why.predicted_cost == pytest.approx(why.measured_cost, rel=1e-10)


@pytest.mark.slow
def test_lesson_a_is_explained(reference, command):
    flags = ["--target", "math score", "--feature", "reading score", "--scale", "none"]
    flags += ["--learning-rate", 0.0001, "--steps", 2000, "--json"]
    why = command("explain", reference / "StudentsPerformance.csv", *flags, "--out", "out").json
    assert why["condition_number"] == pytest.approx(117_315, abs=0.5)
    assert why["largest_stable_rate"] == pytest.approx(4.00139e-4, rel=1e-6)
    assert why["predicted_cost"] == pytest.approx(39.2081349019) == why["measured_cost"]
    short = command("fit", reference / "StudentsPerformance.csv", *flags).json["notes"]
    for notes in (why["notes"], short):
        for words in (
            "Not converged",
            "'intercept' against 'reading score'",
            "1.08 million",
            "converges in 1 step.",
        ):
            assert words in " ".join(notes)


def test_theory_keeps_quiet_about_adam():
    why = dl.explain(PROBLEM, "adam", 1e-4, 100)
    assert (why.predicted_cost, why.largest_stable_rate, why.status) == (None, None, "slow")
    assert why.run.cause == "rate-too-low"


@pytest.mark.parametrize("seed", [0, 1])
def test_a_learned_schedule_is_close_to_conjugate_gradients(seed):
    X, y = conditioned(100, columns=200, seed=seed, rows=500)
    problem = as_given(X, y)
    learned = dl.learn_schedule(problem, steps=32)
    best = np.linalg.lstsq(X, y)[0]
    bound = np.sum((X @ (cg(X.T @ X, X.T @ y, maxiter=32, rtol=0)[0] - best)) ** 2) / np.sum(
        (X @ best) ** 2
    )
    gaps = learned.curves.iloc[-1]
    assert gaps["conjugate gradients"] == pytest.approx(bound, rel=1e-3)
    assert (
        0.99 * bound < learned.final_gap < min(3 * bound, gaps["Chebyshev"], gaps["best constant"])
    )

    theta = np.zeros(200)
    for rate in learned.learning_rates:
        theta -= rate * X.T @ (X @ theta - y) / len(y)
    run = dl.train(problem, "gd", schedule=learned)
    assert_allclose(run.params, theta, atol=1e-9)
    assert (run.steps, run.gap) == (32, pytest.approx(learned.final_gap))


@pytest.mark.parametrize(("columns", "steps"), [(1, 1), (3, 32), (40, 200)])
def test_learning_with_steps_to_spare(columns, steps):
    learned = dl.learn_schedule(as_given(*conditioned(1e4, columns)), steps)
    assert learned.final_gap <= max(1e-25, learned.curves["Chebyshev"].iloc[-1] / 100)


def test_the_command_says_that_the_schedule_is_fitted(command):
    done = command("learn-schedule", "--steps", 8, "--out", "out")
    assert all(words in done.out for words in ("fitted to this problem", "resampled", "Chebyshev"))


def test_learned_rates_repeat_as_they_are_printed():
    problem = as_given(*conditioned(100, 12))
    learned = dl.learn_schedule(problem, 32)
    typed = [float(rate) for rate in learned.summary().sections[1].lines[0].split(",")]
    assert dl.train(problem, schedule=typed).gap == learned.final_gap < 1e-15


def test_a_run_that_rounding_undoes_is_promised_no_steps():
    why = dl.explain(as_given(*conditioned(10)), "gd", 3.4, 1000, "cosine")
    assert why.status == "diverged" and why.history["predicted_gap"].iloc[-1] < 1e-6
    assert why.steps_needed is None
