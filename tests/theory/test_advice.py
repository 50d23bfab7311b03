"""Advice: it names the cause, and its remedy does what it says."""

import pickle

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from tables import as_given, conditioned, uncentred
from theory.planted import KINDS, cases

import descentlab as dl
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.theory import diagnosis


def check_remedy(run):
    """Run it, and compare the result with the sentence and with the run."""
    again, said = dl.train(**{"problem": run.problem} | run.remedy), " ".join(run.advice)
    measure = "cost" if np.isnan(again.gap) else "gap"
    if again.status == "converged":
        assert f"converges in {again.steps_to_tolerance:,} step" in said
    else:
        value = getattr(again, measure)
        assert any(f"{measure} of {value:.{digits}g}" in said for digits in range(2, 17))
        assert again.status != "diverged" and not value >= getattr(run, measure)
    return again


def share_found(kinds, seeds):
    found = []
    for cause, problem, keywords in (c for k in kinds for s in seeds for c in cases(k, s)):
        if (run := dl.train(problem, **keywords)).status != "converged":
            found.append(run.cause == cause)
            assert run.remedy is None or check_remedy(run)
    assert len(found) >= 8 * len(kinds) * len(seeds)
    return np.mean(found)


def test_planted_causes():
    assert share_found(["squared"], [100]) == 1


@pytest.mark.slow
def test_planted_causes_on_every_kind_of_cost():
    assert share_found(KINDS, range(101, 105)) >= 0.95


def test_a_small_rate_is_not_blamed_on_the_bowl(reference):
    run = dl.train(dl.load(reference / "Auto.csv", "mpg"), "adam", 0.01)
    assert (run.cause, check_remedy(run).status) == ("rate-too-low", "converged")
    assert "bowl" not in " ".join(run.advice)


def test_batches_are_not_blamed_for_the_bowl():
    run = dl.train(dl.load("students", scale="none"), "gd", 1e-4, batch_size=32)
    assert run.cause == "unscaled" and "condition number" in " ".join(run.advice)
    assert "scale='standard'" in check_remedy(run).code()


def test_ringing_is_named_even_where_luck_would_do():
    run = dl.train(dl.load("ravine"), "momentum", 1.0, momentum=0.98)
    assert run.cause == "too-much-momentum"
    assert check_remedy(run).steps_to_tolerance < 200


def test_a_run_that_decays_is_not_told_to():
    run = dl.train(dl.load("students"), "gd", 0.3, schedule="cosine", batch_size=8)
    assert not run.diagnosis.tried["change"].str.contains("cosine").any()
    check_remedy(run)


def test_where_nothing_helps_it_says_so():
    flat = dl.train(dl.objective(lambda x: 1 + 0 * x, 2.0, minimum=0), "gd", 0.1)
    assert (flat.cause, flat.remedy) == (None, None)
    assert flat.advice[0].startswith("Nothing helped")
    assert dl.train(dl.load("six-points"), "gd", 0.5).remedy is None


def test_a_users_optimiser_and_schedule_are_in_the_remedy():
    def heavy(learning_rate, momentum=0.9):
        return optax.sgd(learning_rate, momentum)

    problem = as_given(*conditioned(10))
    run = dl.train(problem, heavy, 0.5, 300, lambda step: 1 / (1 + step / 999), momentum=0.999)
    assert (run.cause, check_remedy(run).status) == ("too-much-momentum", "converged")


def test_advice_waits_to_be_read_and_then_keeps_to_ten_runs(monkeypatch):
    steps, real = [], diagnosis.run_one
    monkeypatch.setattr(diagnosis, "run_one", lambda *a: steps.append(a[0].steps) or real(*a))
    run = dl.train(as_given(*conditioned(1e9)), "momentum", 0.01, 40_000)
    assert run.verdict and run.history is not None and not steps
    assert run.advice and run.notes and 0 < sum(steps) <= 10 * run.steps
    assert pickle.loads(pickle.dumps(run)).cause == run.cause


@pytest.mark.slow
def test_no_remedy_spoils_the_validation_cost():
    X, y = uncentred(60, 3)
    problem = dl.regression(X, y + 3 * np.random.default_rng(0).normal(size=60), hidden=[32])
    for rate in (1e-5, 0.01):
        run = dl.train(problem, "adam", rate, 300)
        assert run.remedy or rate == 0.01
        assert not run.remedy or check_remedy(run).validation_cost <= 1.01 * run.validation_cost


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimisers_remedy_repeats(name):
    run = dl.train(dl.regression(*uncentred(), scale="none"), name, steps=3)
    assert run.advice
    assert run.remedy is None or check_remedy(run)


def test_what_no_optimiser_could_mend_gets_no_remedy():
    X, _ = uncentred()
    runs = {
        "looks like a minimum": dl.train(
            dl.objective(lambda p: ((p - 1) ** 2).sum(), np.zeros(3)), "gd", 0.1
        ),
        "no minimum": dl.train(dl.objective(lambda p: p.sum(), np.zeros(3)), "gd", 0.1),
        "separable": dl.train(dl.regression(X, X[:, 0] > X[:, 0].mean(), loss="logistic"), "gd", 1),
    }
    for words, run in runs.items():
        assert (run.cause, run.remedy) == (None, None) and words in run.advice[0]


def test_a_run_at_rest_has_settled_and_one_that_bounces_has_not():
    problem = dl.objective(lambda p: (p**2).sum(), np.ones(2))
    assert dl.train(problem, "gd", 0.1).verdict.startswith("Settled")
    assert not any(
        dl.train(problem, *given).has_settled
        for given in [("gd", 1.0), ("rmsprop", 0.1), ("gd", 1e-4)]
    )


def test_a_rate_past_the_limit_of_its_batches_is_named():
    options = {"batch_size": 2, "sampling": "independent"}
    why = dl.explain(dl.load("six-points"), "momentum", 0.26, **options)
    assert why.status != "diverged"
    assert f"largest stable rate is {why.largest_stable_rate:.3g}" in why.sentence


def test_weight_decay_is_tried():
    run = dl.train(dl.regression(*uncentred()), "adamw", 0.05, weight_decay=0.1)
    assert (run.cause, check_remedy(run).status) == ("weight-decay", "converged")
    assert "With weight_decay at 0.0, it converges" in " ".join(run.advice)
    assert run.to_dict()["remedy"] == {"weight_decay": 0.0}


def test_a_list_of_equal_rates_may_just_be_too_short():
    problem = as_given(*conditioned(10))
    best = dl.train(problem, "gd")
    run = dl.train(problem, "gd", schedule=[best.learning_rate] * (best.steps_to_tolerance // 2))
    assert run.cause == "too-few-steps"
    assert check_remedy(run).steps_to_tolerance == best.steps_to_tolerance


def test_separable_classes_do_not_hide_a_tiny_rate():
    X, _ = uncentred()
    run = dl.train(dl.regression(X, X[:, 0] > X[:, 0].mean(), loss="logistic"), "gd", 1e-5)
    assert run.cause == "rate-too-low" and "separable" in run.advice[-1]
    assert check_remedy(run).cost < run.cost / 10


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "adam"])
@pytest.mark.parametrize(
    ("cost", "has_minimum"),
    [
        (lambda w: w[0] + w[1] ** 2, False),
        (lambda w: w[0] + abs(w[1]), False),
        (lambda w: w[0] ** 3 + w[1] ** 2, False),
        (lambda w: 1e-6 * w[0] ** 2 - 1e3 * w[0] + w[1] ** 2, True),
    ],
)
def test_a_cost_with_no_minimum_is_told_from_one_with_a_far_minimum(cost, has_minimum, optimizer):
    run = dl.train(dl.objective(cost, np.ones(2)), optimizer, 0.1)
    assert ("no minimum" not in run.advice[0]) == (run.remedy is not None) == has_minimum


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "adam"])
@pytest.mark.parametrize(
    "cost", [lambda w: (w**2 - 2e6 * w).sum() + 4e6, lambda w: -jnp.exp(-((w + 2) ** 2).sum())]
)
def test_a_deep_bowl_and_a_far_well_have_a_minimum(cost, optimizer):
    assert "no minimum" not in dl.train(dl.objective(cost, np.ones(2)), optimizer, 0.1).advice[0]


def test_a_run_that_ends_in_a_trough_says_so():
    why = dl.explain(dl.load("ravine"), "momentum", 0.00918, momentum=0.98)
    longer = dl.train(why.run.problem, "momentum", 0.00918, 3000, momentum=0.98)
    assert why.status == "converged"
    assert f"for good, it needs {longer.steps_to_tolerance:,} steps" in why.sentence


@pytest.mark.parametrize("start", [(1.0, 0.0), (0.0, 0.0)])
def test_a_saddle_is_not_called_a_minimum(start):
    problem = dl.objective(lambda p: p[0] ** 2 + (p[1] ** 2 - 1) ** 2 + 3, np.array(start))
    [sentence] = dl.train(problem, "gd", 0.1).advice
    assert "saddle" in sentence and 3 <= float(sentence.split("cost of ")[1].split(". ")[0]) < 4


def test_an_even_fall_to_a_far_minimum_is_no_divergence():
    run = dl.train(dl.objective(lambda p: (p**2 - 2e6 * p).sum(), np.zeros(2)), "adam", 0.1)
    assert run.status == "slow"


def test_a_rate_just_past_the_limit_is_blamed_before_the_bowl():
    run = dl.train(dl.load("ravine"), "gd", 2.06, 100)
    assert run.cause == "rate-too-high" and check_remedy(run).gap < 1e-4


def test_a_run_that_never_rests_is_at_no_minimum_or_saddle():
    problem = dl.objective(lambda p: jnp.log(p[0]) + p[1] ** 2, np.array([1.6, -0.7]))
    said = " ".join(dl.train(problem, "gd", 0.16).advice)
    assert "saddle" not in said and "looks like a minimum" not in said
