"""Every loss with a wild value in y and in X, against solvers that are given tame equivalents."""

from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize
from tables import uncentred, with_ones

import descentlab as dl
from descentlab.models.solvers import interior_point

SIZES = [1e6, -9999999999, 1e20, 9.96921e36]
DELTA = 0.6


def independent(loss, X, y):
    X = with_ones(X)
    if loss == "logistic":
        return sm.Logit(y, X).fit(disp=False, tol=1e-13).params
    if loss == "huber":
        options = {"loss": "huber", "f_scale": DELTA, "xtol": 1e-15, "ftol": None, "gtol": 1e-13}
        start = independent("absolute", X[:, 1:], y)
        return optimize.least_squares(lambda theta: X @ theta - y, start, lambda _: X, **options).x
    m, n = X.shape
    costs, bounds = np.append(np.zeros(n), np.ones(2 * m)), [(None, None)] * n + [(0, None)] * 2 * m
    return optimize.linprog(costs, None, None, np.hstack([X, np.eye(m), -np.eye(m)]), y, bounds).x[
        :n
    ]


def solved(loss, X, y, **options):
    delta = DELTA if loss == "huber" else None
    fit = dl.solve(dl.regression(X, y, loss=loss, huber_delta=delta, **options))
    assert fit.status == "exact"
    assert fit.certificate is None or fit.certificate.value < 1e-8
    return fit, np.append(fit.intercept, fit.coefficients)


def classes(seed):
    X, y = uncentred(61, 3, seed)
    return X, 1.0 * (y + y.std() * np.random.default_rng(seed).logistic(size=61) > y.mean())


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_wild_target_counts_as_any_outlier(loss, size):
    X, y = uncentred(61)
    y[[5, 40]] = np.sign(size) * np.array([100, -100])
    expected = independent(loss, X, y)
    _, penalised = solved(loss, X, y, ridge=0.01, lasso=0.01)
    y[[5, 40]] = size, -size / 3
    fit, theta = solved(loss, X, y)
    assert_allclose(theta, expected, atol=1e-6)
    assert_allclose(fit.predict(X), with_ones(X) @ expected, atol=1e-5)
    assert_allclose(solved(loss, X, y, ridge=0.01, lasso=0.01)[1], penalised, atol=1e-6)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_wild_target_leaves_the_gap_its_digits(loss):
    X, y = uncentred(61)
    runs = []
    for size in (1e2, 1e30):
        y[5] = size
        runs.append(dl.train(solved(loss, X, y)[0].problem, "gd", 0.3, 200))
    assert_allclose(runs[1].history["gap"], runs[0].history["gap"], 1e-6, 1e-12)
    assert runs[1].status == runs[0].status


@pytest.mark.parametrize("size", SIZES[1:])
@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_wild_feature_is_fitted_by_its_own_weight(loss, column, size):
    X, y = uncentred(62)
    others = np.delete(X, column, axis=1)
    expected = with_ones(others) @ independent(loss, others[1:], y[1:])
    X[0, column], expected[0] = size, y[0]
    assert_allclose(solved(loss, X, y)[0].predict(X), expected, atol=1e-5)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_feature_under_the_logistic_loss(seed, column, size):
    X, y = classes(seed)
    tame = independent("logistic", X[1:], y[1:])
    X[0, column], y[0] = size, tame[column + 1] * size > 0
    fit, theta = solved("logistic", X, y)
    assert_allclose(theta, tame, rtol=1e-7)
    assert_allclose(fit.predict(X[1:]), 1 / (1 + np.exp(-with_ones(X[1:]) @ tame)), rtol=1e-7)
    # On the wrong side, the row holds that weight at next to nothing.
    y[0] = 1 - y[0]
    without = independent("logistic", np.delete(X, column, axis=1)[1:], y[1:])
    assert_allclose(solved("logistic", X, y)[1], np.insert(without, column + 1, 0), atol=1e-3)


def test_a_wild_feature_hides_no_separation():
    with pytest.raises(ValueError, match="separable"):
        solved("logistic", [1, 2, 3, 4, 1e10], [0, 0, 1, 1, 1])
    X, y = classes(0)
    y[:3], X[9, 0] = 1, 1e10
    with pytest.raises(ValueError, match=r"separable.*'x4'"):
        solved("logistic", np.column_stack([X, np.arange(61) < 3]), y)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("where", ["x", "y"])
def test_least_squares_against_fractions(where, size):
    x, y = uncentred(20, 1)
    x = x[:, 0]
    {"x": x, "y": y}[where][3] = size
    xs, ys = (np.array(list(map(Fraction, values))) for values in (x, y))
    slope = (xs - xs.mean()) @ ys / ((xs - xs.mean()) @ xs)
    expected = np.array([ys.mean() - slope * xs.mean(), slope], float)
    assert_allclose(solved("squared", x, y)[1], expected, rtol=1e-12)
    assert_allclose(solved("squared", x, y, lasso=1e-9)[1], expected, rtol=1e-6)


@pytest.mark.parametrize("wild", [999999, 1e30])
@pytest.mark.parametrize("y", [2.0 * np.arange(20) + 1, np.full(20, 3.0), np.zeros(20)])
def test_hubers_default_delta_where_the_other_rows_are_exact(y, wild):
    fit = dl.solve(
        dl.regression(np.arange(20), np.where(np.arange(20) == 15, wild, y), loss="huber")
    )
    assert_allclose(fit.predict(np.arange(20)), y, atol=1e-6)


def test_a_solver_that_stops_short_claims_nothing(monkeypatch):
    monkeypatch.setattr(interior_point, "MAX_ITERATIONS", 2)
    fit = dl.solve(dl.regression(*uncentred(), loss="absolute"))
    assert fit.status == "approximate"
    assert "exact" not in repr(fit)
    assert "certified" not in repr(fit)
    assert dl.train(fit.problem, "gd", 0.1, 5).to_dict()["gap"] is None


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "logistic"])
def test_a_vanishing_ridge_shares_collinear_columns_evenly(loss, scale):
    X, y = classes(0) if loss == "logistic" else uncentred(61)
    _, plain = solved(loss, X, y)
    _, theta = solved(loss, np.column_stack([X, 3 * X[:, 0]]), y, ridge=1e-20, scale=scale)
    shares = [1 / 2, 1 / 6] if scale == "standard" else [1 / 10, 3 / 10]
    assert_allclose(theta[[1, 4]], plain[1] * np.array(shares), rtol=1e-6)
    assert_allclose(theta[[0, 2, 3]], plain[[0, 2, 3]], rtol=1e-6)


@pytest.mark.parametrize("size", [1e-170, 1e-120, 1e140, 1e170])
@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_any_size_of_data_gives_its_true_error_or_is_refused(loss, size):
    X, y = uncentred()
    if not 1e-130 < size < 1e150:
        with pytest.raises(ValueError, match="to square in float64"):
            dl.regression(X * size, y * size, loss=loss)
        return
    plain, fit = (dl.solve(dl.regression(X * unit, y * unit, loss=loss)) for unit in (1, size))
    assert fit.rmse / size == pytest.approx(plain.rmse, rel=1e-6)
    assert [check.ok for check in fit.checks.values()] == [c.ok for c in plain.checks.values()]


def test_high_powers_of_years_fit_as_those_of_their_distance(tmp_path):
    years = np.arange(1990.0, 2021)
    y = np.sin(years / 3)
    fit = dl.solve(dl.regression(years, y, degree=8))
    assert_allclose(fit.predict(years), np.polynomial.Polynomial.fit(years, y, 8)(years), atol=1e-9)
    assert fit.coefficients.index[1] == "(x1-2005)^2"
    dl.solve(dl.regression(years[:20], y[:20], degree=8)).save(tmp_path / "m.json")
    updated = dl.load_model(tmp_path / "m.json").update(years[20:], y[20:])
    assert_allclose(updated.predict(years), fit.predict(years), atol=1e-8)


def test_a_large_array_that_changes_is_noticed(monkeypatch):
    monkeypatch.setattr("descentlab.data.arrays.LARGEST_COPIED", 100)
    X, y = uncentred()
    first, second = (dl.solve(dl.regression(X, y)) for _ in range(2))
    assert first.mae > 0
    X[[0, 1]] = X[[1, 0]]
    with pytest.raises(ValueError, match="has changed"):
        second.to_dict()


@pytest.mark.parametrize("size", SIZES[1:])
@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_wild_targets_that_the_model_fits(loss, size):
    X, y = uncentred(62)
    # A fill value in a feature too holds that weight at 1.
    expected = np.insert(independent(loss, X[1:, 1:], (y - X[:, 0])[1:]), 1, 1)
    filled, target = X.copy(), y.copy()
    filled[0, 0] = target[0] = size
    assert_allclose(solved(loss, filled, target)[1], expected, atol=1e-5)
    # A category of one row takes it up.
    _, theta = solved(loss, np.column_stack([X, np.arange(62) == 0]), target)
    assert_allclose(theta[:4], independent(loss, X[1:], y[1:]), atol=1e-5)


@pytest.mark.parametrize("size", [999999, 1e12, 1e36])
def test_a_wild_feature_is_named_as_influential(size):
    x, y = uncentred(20, 1)
    x[7] = size
    fit = dl.solve(dl.regression(x, y))
    assert "leans on index 7" in fit.checks["influential rows"].sentence
    assert np.isfinite(fit.plot("influential-rows").axes[0].get_ylim()).all()


def test_a_row_that_is_wild_throughout_is_named_and_makes_nothing_collinear():
    X, y = uncentred()
    X[7] = 1e20
    with pytest.raises(ValueError, match="index 7 are so far from the rest"):
        dl.solve(dl.regression(X, y))
