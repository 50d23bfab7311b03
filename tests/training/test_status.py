import numpy as np
import pytest
from numpy.testing import assert_allclose
from tables import as_given, conditioned, parabola

import descentlab as dl

X = np.array([100, 200, 300, 400])


def test_unscaled_features_diverge_and_the_limit_is_named():
    scaled = dl.train(dl.regression(X, 2 * X + 1), "gd", 0.01, 2000)
    assert scaled.status == "converged"
    assert_allclose([scaled.intercept, *scaled.coefficients], [1, 2], rtol=1e-6)
    for rate, steps in [(0.01, 2000), (2.7e-5, 200)]:
        run = dl.train(dl.regression(X, 2 * X + 1, scale="none"), "gd", rate, steps)
        assert run.status == "diverged"
        assert "2.6666e-05" in repr(run)


def test_growth_below_the_start_is_divergence():
    problem = dl.load("students", features=["reading score", "writing score"])
    run = dl.train(problem, "gd", 1.0005 * 2 / problem.eigenvalues[0], 1000)
    assert run.status == "diverged"
    assert run.cost < run.history["cost"][0]


def test_a_large_target_does_not_hide_wrong_slopes():
    features, y = conditioned(50, columns=2)
    problem = dl.regression(features, y + 1e6)
    exact = np.linalg.lstsq(features - features.mean(axis=0), y)[0]
    runs = [dl.train(problem, "gd", 0.5, steps) for steps in (25, 50, 3000)]
    assert [run.status for run in runs] == ["slow", "slow", "converged"]
    assert_allclose(runs[-1].coefficients, exact, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "rate", "options", "status"),
    [
        ("gd", 1e-9, {}, "slow"),
        ("gd", 0.5, {"schedule": "cosine"}, "slow"),
        ("momentum", 0.5, {"momentum": 0.995}, "slow"),
        ("rmsprop", 0.05, {}, "stalled"),
        ("sign_sgd", 0.05, {}, "stalled"),
        ("gd", 2.1, {}, "diverged"),
    ],
)
def test_statuses(name, rate, options, status):
    assert dl.train(as_given(*conditioned(300)), name, rate, 1000, **options).status == status


def test_bouncing_between_two_points_is_a_stall():
    assert dl.train(as_given([1.0], [3.0]), "gd", 2.0, 100).status == "stalled"


def test_a_start_at_the_optimum_has_no_gap():
    run = dl.train(parabola(), "gd", 0.1, 5, start=[3.0])
    assert (run.status, run.steps_to_tolerance, run.history["gap"].max()) == ("converged", 0, 0)


def test_a_baseline_that_is_already_optimal_gives_way_to_the_start():
    run = dl.train(dl.regression([1, 2, 3], [5, 8, 5]), "gd", 0.5, 100)
    assert run.history["gap"][0] == 1
    assert run.status == "converged"


def test_a_noise_floor_above_a_warm_start_is_no_divergence():
    problem = dl.load("students")
    options = {"batch_size": 16, "start": dl.solve(problem).params}
    assert dl.train(problem, "gd", 0.02, **options).status == "stalled"
    assert dl.train(problem, "gd", 2.0, **options).status == "diverged"


def test_growing_again_under_the_tolerance_is_not_converged():
    # The steep direction starts at next to nothing, and the rate is just too high for it.
    problem = dl.objective(lambda p: p[0] ** 2 + 3 * p[1] ** 2, np.array([1.0, 1e-30]), minimum=0)
    run = dl.train(problem, "gd", 0.4, 150)
    assert run.gap < 1e-10
    assert (run.status, run.steps_to_tolerance) == ("diverged", None)
    assert "growing again" in run.verdict
    assert dl.train(problem, "gd", 0.3, 150).status == "converged"


@pytest.mark.parametrize("steps", range(3000, 3200, 25))
def test_a_slow_swing_that_is_dying_down_is_converged(steps):
    problem = dl.objective(lambda p: p**2 / 2, 1.0, minimum=0)
    assert dl.train(problem, "momentum", 3e-4, steps, momentum=0.99).status == "converged"


def test_a_network_that_is_still_learning_on_batches_is_slow():
    for seed in range(4):
        run = dl.train(dl.load("network"), "adam", 0.003, batch_size=4, seed=seed)
        longer = dl.train(run.problem, "adam", 0.003, 10_000, batch_size=4, seed=seed)
        assert longer.cost < run.cost / 3
        assert run.status == "slow"


def test_a_run_that_grows_again_under_its_start_is_not_said_to_have_climbed():
    bowl = dl.objective(lambda p: (p[0] ** 2 + 10 * p[1] ** 2) / 2, np.array([1, 1e-18]), 0)
    run = dl.train(bowl, "gd", 0.21, 300)
    assert run.status == "diverged"
    assert "growing again" in run.verdict and "climbed" not in run.verdict
