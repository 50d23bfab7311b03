import math
import tracemalloc
from functools import cache

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from tables import parabola, standardised, uncentred

import descentlab as dl
from descentlab.training import programs
from descentlab.training.batches import Batches


def test_another_rate_schedule_budget_or_data_set_compiles_nothing(compilations, monkeypatch):
    monkeypatch.setattr(programs, "_slot", cache(programs._slot.__wrapped__))
    first, second = (dl.regression(*uncentred(rows, 7, seed=rows)) for rows in (50, 80))
    dl.train(first, "adam", 0.1, 100)
    dl.sweep(first, "adam", "constant", [0.1, 0.2], 100)
    assert len(compilations) == 2
    dl.train(second, "adam", 0.3, 2500, "cosine", b1=0.5, start=np.ones(8))
    dl.sweep(second, "adam", ["linear", "wsd"], np.geomspace(0.01, 1, 50), 70)
    dl.compare(second, "adam", "one-cycle", 30, trials=16)
    assert len(compilations) == 2


def test_a_sweep_gives_what_single_runs_give():
    problem = dl.regression(*uncentred())
    table = dl.sweep(problem, ["gd", "nesterov"], ["constant", "step"], [1e-3, 0.3, 9], 1500).table
    assert set(table["status"]) == {"slow", "converged", "diverged"}
    for trial in table.itertuples():
        run = dl.train(problem, trial.optimizer, trial.learning_rate, 1500, trial.schedule)
        assert run.status == trial.status
        if run.status != "diverged":
            assert run.cost == pytest.approx(trial.final_cost, rel=1e-10)
            assert (run.steps_to_tolerance or -1) == np.nan_to_num(trial.steps_to_tolerance, nan=-1)


def test_history_has_the_start_the_true_costs_and_the_rates_applied():
    features, y = uncentred()
    run = dl.train(dl.regression(features, y), "gd", 0.5, 2000)
    costs = ((standardised(features) @ run.path.to_numpy().T - y[:, None]) ** 2).mean(axis=0) / 2
    assert list(run.history) == ["step", "cost", "gap", "learning_rate"]
    assert_array_equal(run.history["step"], np.arange(2001))
    assert_allclose(run.history["cost"], costs, rtol=1e-11)
    assert run.history["gap"][0] == pytest.approx(
        (costs[0] - costs[-1]) / (y.var() / 2 - costs[-1])
    )
    assert run.history["gap"].between(1e-26, 1e-20).any()


def test_a_warm_up_is_not_off_by_one():
    run = dl.train(parabola(), "gd", steps=3, schedule=optax.linear_schedule(0.0, 0.4, 4))
    assert_allclose(run.path.iloc[1:, 0], [0, 0.6, 1.56], atol=1e-14)
    assert_allclose(run.history["learning_rate"][1:], [0, 0.1, 0.2], atol=1e-16)


def test_a_rate_given_with_your_schedule_is_its_peak():
    run = dl.train(parabola(), "gd", 0.1, 4, schedule=lambda step: 8.0 if step < 2 else 2.0)
    assert_allclose(run.history["learning_rate"][1:], [0.1, 0.1, 0.025, 0.025])


def test_schedule_free_reports_its_evaluation_point():
    assert dl.train(parabola(), "schedule_free_sgd", 0.1, 5).params[0] == pytest.approx(
        1.45857, abs=1e-5
    )


def test_lbfgs_at_the_optimum_is_converged():
    run = dl.train(dl.regression([1, 2, 3], [11, 10, 12]), "lbfgs", steps=30)
    assert run.status == "converged"
    assert_allclose([run.intercept, *run.coefficients], [10, 0.5], rtol=1e-7)


@pytest.mark.parametrize("name", ["prodigy", "dadapt_adamw"])
def test_a_warm_up_from_zero_does_not_kill_a_rate_free_method(name):
    run = dl.train(parabola(), name, steps=600, schedule=optax.linear_schedule(0.0, 1.0, 10))
    assert run.gap < 1e-6


def test_the_hosts_jax_settings_are_left_alone():
    run = dl.train(dl.regression(*uncentred()), "adam", 0.1, 5)
    assert run.params.dtype == np.float64
    assert isinstance(run.params, np.ndarray)
    assert not jax.config.jax_enable_x64


def test_a_sweeps_memory_does_not_grow_with_its_steps():
    problem = dl.regression(*uncentred())

    def peak(steps):
        tracemalloc.start()
        dl.sweep(problem, "gd", learning_rates=np.geomspace(1e-3, 1, 128), steps=steps)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(10)
    assert peak(40_000) < 128 * 40_000 * 8 / 5


def test_each_epoch_sees_every_row_once_however_it_is_chunked():
    def stream(counts, seed=3):
        batches = Batches(np.arange(10), 4, "shuffle", seed, most_steps=100)
        return np.concatenate([batches.take(count)[:count].flatten() for count in counts])

    epochs = stream([20]).reshape(8, 10)
    assert_array_equal(np.sort(epochs), np.tile(np.arange(10), (8, 1)))
    assert len({tuple(epoch) for epoch in epochs}) == 8
    assert_array_equal(stream([7, 1, 12]), epochs.ravel())
    assert (stream([20], seed=4) != epochs.ravel()).any()


def test_minibatch_steps_and_their_full_data_cost():
    features, y = uncentred()
    X, theta = standardised(features), np.zeros(4)
    for rows in Batches(np.arange(60), 8, "shuffle", 5, 1).row_numbers(2500):
        theta -= 0.05 * X[rows].T @ (X[rows] @ theta - y[rows]) / 8
    problem, options = dl.regression(features, y), {"steps": 2500, "batch_size": 8, "seed": 5}
    run = dl.train(problem, "gd", 0.05, **options)
    assert_allclose(run.params, theta, rtol=1e-9)
    assert run.status == "stalled"
    same_batches = dl.sweep(problem, ["gd", "sgd"], learning_rates=[0.05], **options).table
    assert_allclose(same_batches["final_cost"], ((X @ theta - y) ** 2).mean() / 2, rtol=1e-9)


@pytest.mark.parametrize(("rows", "size"), [(9, 2), (5, 3)])
def test_independent_batches_are_any_set_of_distinct_rows_whatever_came_before(rows, size):
    drawn = np.sort(Batches(np.arange(rows), size, "independent", 0, 1).row_numbers(60_000))
    sets, which = np.unique(drawn, axis=0, return_inverse=True)
    assert (np.diff(drawn) > 0).all() and len(sets) == math.comb(rows, size)
    pairs = np.bincount(which[::2] * len(sets) + which[1::2], minlength=len(sets) ** 2)
    assert chisquare(pairs).pvalue > 1e-3


def test_every_verb_samples_as_it_is_told():
    problem, options = (
        dl.load("students"),
        {"steps": 60, "batch_size": 8, "sampling": "independent"},
    )
    run = dl.train(problem, "gd", 0.05, **options)
    assert run.cost != dl.train(problem, "gd", 0.05, 60, batch_size=8).cost
    grid = dl.sweep(problem, "gd", learning_rates=[0.05], **options)
    assert grid.table["final_cost"][0] == pytest.approx(run.cost, rel=1e-12)
    race, names = dl.compare(problem, "gd", "constant", trials=16, seeds=3, **options), {}
    exec(race.script, names)
    assert race.best.config.sampling == "independent"
    assert names["costs"][-1] == pytest.approx(race.best.cost, rel=1e-9)
