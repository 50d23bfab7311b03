"""Softmax regression: its gradient against JAX, and its optimum against scikit-learn."""

import jax
import numpy as np
import optax
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model, metrics

import descentlab as dl
from descentlab.maths.losses import LOSSES


def classes(rows=200, columns=4, count=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = (X @ rng.normal(size=(columns, count)) + rng.gumbel(size=(rows, count))).argmax(axis=1)
    return X * rng.uniform(0.3, 5, columns) + rng.uniform(-9, 9, columns), y


@pytest.mark.parametrize("size", [0, 1, 500])
def test_hand_derivatives_agree_with_jax(size, float64):
    (X, y), loss = classes(30), LOSSES["softmax"]
    theta = size * np.random.default_rng(0).normal(size=(4, 4))

    def by_optax(theta):
        return optax.softmax_cross_entropy_with_integer_labels(X @ theta, y).mean()

    assert loss.cost(theta, X, y) == pytest.approx(by_optax(theta))
    for cost in (by_optax, lambda theta: loss.cost(theta, X, y)):
        assert_allclose(loss.gradient(theta, X, y), jax.jit(jax.grad(cost))(theta), atol=1e-12)
    bend = jax.jit(jax.jacobian(lambda s: loss.grad(s, np.array(1), None)))(X[0] @ theta)
    assert_allclose(loss.curvature(X @ theta, y, None)[0], bend, atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ridge": 0.02},
        {"ridge": 0.02, "scale": "none"},
        {"intercept": False},
        {"lasso": 0.02, "ridge": 0.01},
    ],
    ids=str,
)
def test_the_optimum_agrees_with_scikit_learn(options):
    X, y = classes()
    problem = dl.regression(X, y, loss="softmax", **options)
    fit, lasso, has_ones = (
        dl.solve(problem),
        options.get("lasso", 0),
        options.get("intercept", True),
    )
    penalty, scaled = lasso + options.get("ridge", 0), problem.rows[0][:, int(has_ones) :]
    peer = linear_model.LogisticRegression(
        alpha=penalty * len(y),
        l1_ratio=lasso and lasso / penalty,
        fit_intercept=has_ones,
        solver="saga" if lasso else "newton-cg",
        tol=1e-11,
        max_iter=10**5,
        random_state=0,
    ).fit(scaled, y)
    assert (fit.status, fit.certificate.value < 1e-10) == ("exact", True)
    assert_allclose(fit.predict(X), peer.predict_proba(scaled), atol=1e-7)
    assert_allclose(fit.params[0]["w"], peer.coef_.T, atol=1e-6)
    assert ((fit.params[0]["w"] == 0) == (peer.coef_.T == 0)).all()
    assert (fit.confusion == metrics.confusion_matrix(y, peer.predict(scaled))).all(axis=None)
    assert fit.log_loss == pytest.approx(metrics.log_loss(y, peer.predict_proba(scaled)))


def test_collinear_and_constant_columns_change_no_prediction():
    X, y = classes()
    more = np.column_stack([X, X[:, 0] + X[:, 1], np.full(len(y), 7.0)])
    plain, padded = (dl.solve(dl.regression(own, y, loss="softmax")) for own in (X, more))
    assert_allclose(padded.predict(more), plain.predict(X), atol=1e-9)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine], ids=["part", "all"])
def test_separable_classes_have_no_optimum_until_there_is_a_ridge(load):
    X, y = load(return_X_y=True)
    with pytest.raises(ValueError, match=r"separable.*ridge=0.001"):
        dl.solve(problem := dl.regression(X, y, loss="softmax"))
    assert problem.optimum is None
    assert dl.solve(dl.regression(X, y, loss="softmax", ridge=1e-8)).status == "exact"


def test_the_gap_is_measured_from_the_classes_shares():
    problem = dl.load("zipf")
    shares, fit = np.bincount(problem.rows[1].astype(int)) / problem.n_rows, dl.solve(problem)
    run = dl.train(problem, "momentum", 2.0, 2000)
    assert run.status == "converged"
    assert run.history["gap"][0] == pytest.approx(
        (np.log(10) - fit.cost) / (-shares @ np.log(shares) - fit.cost)
    )
    assert_allclose(run.coefficients, fit.coefficients, atol=1e-5)


def test_a_class_that_only_held_out_rows_have_is_trained_on():
    X, y = classes(60, count=2)
    frame = pd.DataFrame(X).assign(kind=np.array(["a", "b"])[y])
    held = np.random.default_rng(0).permutation(np.arange(60) < 12).argmax()
    frame.loc[held, "kind"] = "rare"
    fit = dl.solve(dl.load(frame, loss="softmax", ridge=0.1, test_size=0.2))
    assert (fit.classes, fit.test["rows"]) == (("a", "b", "rare"), 11)
    assert any("Only held-out rows had the class 'rare'" in note for note in fit.notes)


def test_measurements_are_no_classes():
    with pytest.raises(ValueError, match="two rows each on average, but in 200 rows 'y' has 200"):
        dl.regression(classes()[0], np.linspace(0, 1, 200), loss="softmax")
    with pytest.raises(ValueError, match="predict its 5 classes with loss='softmax'"):
        dl.load("students", "race/ethnicity")


def test_with_nothing_to_fit_every_class_is_as_likely():
    fit = dl.solve(dl.regression(np.zeros(9), [0, 1, 2] * 3, loss="softmax", intercept=False))
    assert fit.cost == pytest.approx(np.log(3))


def two_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    return X, 1 * (X[:, 0] + rng.normal(size=300) > 0), rng


def test_a_column_that_others_add_up_to_gets_nothing_and_is_named():
    X, y, rng = two_classes()
    start, duration = 1.7e9 + rng.uniform(0, 1e3, 300), rng.uniform(0, 10, 300)
    X = np.column_stack([X[:, 0], start, duration, start + duration])
    fit, peer = (dl.solve(dl.regression(X, y, loss=loss)) for loss in ("softmax", "logistic"))
    assert_allclose(fit.coefficients["1"] - fit.coefficients["0"], peer.coefficients, rtol=1e-7)
    assert any("'x4' is collinear with 'x2' and 'x3'" in note for note in fit.notes)


@pytest.mark.parametrize("wild", [1e7, 1e12, 1e36])
def test_a_wild_value_on_its_own_side_changes_nothing(wild):
    X, y = classes()
    clean = dl.solve(dl.regression(X[1:], y[1:], loss="softmax"))
    X[0, 0], y[0] = wild, int(clean.coefficients.iloc[0].idxmax())
    fit = dl.solve(dl.regression(X, y, loss="softmax"))
    assert fit.status == "exact"
    assert_allclose(fit.coefficients, clean.coefficients, atol=1e-9)
    assert_allclose(fit.predict(X[1:]), clean.predict(X[1:]), atol=1e-9)


@pytest.mark.parametrize("wild", [1e7, 1e12])
def test_one_on_the_other_side_is_no_separation(wild):
    X, y, _ = two_classes()
    X[y.argmin(), 0] = wild
    fit, peer = (dl.solve(dl.regression(X, y, loss=loss)) for loss in ("softmax", "logistic"))
    assert fit.cost == pytest.approx(peer.cost, rel=1e-9)
