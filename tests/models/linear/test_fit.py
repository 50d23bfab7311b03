"""What comes with a fit, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.linear_model import Ridge
from statsmodels.stats import diagnostic, stattools
from tables import standardised, uncentred, with_ones

import descentlab as dl
from descentlab.models.linear import residual_sums


@pytest.mark.parametrize("intercept", [True, False])
def test_inference_and_checks_agree_with_statsmodels(intercept, monkeypatch):
    monkeypatch.setattr(residual_sums, "PIECE_SIZE", 1)
    X, y = uncentred(300)
    fit = dl.solve(dl.regression(X, y, intercept=intercept))
    peer = sm.OLS(y, with_ones(X) if intercept else X).fit()
    assert_allclose(fit.table["std_error"], peer.bse)
    assert_allclose(fit.table[["low", "high"]], peer.conf_int())
    assert_allclose(
        [fit.r2, fit.mse, fit.mae], [peer.rsquared, peer.ssr / 300, np.abs(peer.resid).mean()]
    )
    reset = diagnostic.linear_reset(peer, power=3, use_f=True)
    expected = {
        "linearity": (reset.fvalue, reset.pvalue),
        "independence": [stattools.durbin_watson(peer.resid)],
        "equal variance": diagnostic.het_breuschpagan(peer.resid, with_ones(X))[:2],
        "normal residuals": stattools.jarque_bera(peer.resid)[:2],
        "influential rows": [peer.get_influence().cooks_distance[0].max()],
    }
    for name, values in expected.items():
        check = fit.checks[name]
        assert_allclose([check.statistic, check.p_value][: len(values)], values, rtol=1e-7)


@pytest.mark.parametrize(
    "broken",
    ["linearity", "independence", "equal variance", "normal residuals", "influential rows"],
)
def test_each_broken_assumption_is_caught_and_drawn(broken):
    rng = np.random.default_rng(2)
    x, noise = rng.uniform(1, 5, 400), rng.normal(size=400)
    assert all(check.ok for check in dl.solve(dl.regression(x, x + noise)).checks.values())
    x[7] = 40 if broken == "influential rows" else x[7]
    noise = {
        "linearity": noise + x**2,
        "independence": np.convolve(noise, [1, 1, 1], "same"),
        "equal variance": noise * x,
        "normal residuals": noise**2,
        "influential rows": noise - 30 * (x > 10),
    }[broken]
    fit = dl.solve(dl.regression(x, x + noise))
    assert not fit.checks[broken].ok
    assert fit.plot(broken.replace(" ", "-")).axes


def test_held_out_rows_teach_the_model_nothing():
    X, y = uncentred(50, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(g=["rare", *"xy" * 24, "x"], y=y)
    seed = next(
        s for s in range(99) if "g=x" not in dl.load(frame, test_size=0.2, seed=s).parameter_names
    )
    fit = dl.solve(dl.load(frame, test_size=0.2, seed=seed, ridge=0.5))
    is_training = frame["y"].isin(fit.problem.rows[1])
    alone = dl.solve(dl.load(frame[is_training], ridge=0.5))
    assert_allclose(fit.coefficients, alone.coefficients)
    errors = (alone.predict(frame) - y)[~is_training]
    assert (fit.problem.n_rows, fit.test["rows"]) == (40, 9)
    assert fit.test["mse"] == pytest.approx(np.nanmean(errors**2))
    assert fit.test["mae"] == pytest.approx(np.nanmean(np.abs(errors)))


@pytest.mark.parametrize("shape", [(60, 3), (8, 30)])
def test_ridge_agrees_with_scikit_learn_and_with_training(shape):
    X, y = uncentred(*shape)
    problem = dl.regression(X, y, ridge=0.3)
    peer = Ridge(alpha=0.3 * len(y)).fit(standardised(X)[:, 1:], y)
    run = dl.train(problem, "nesterov", 0.05, 2000)
    for result in (dl.solve(problem), run):
        assert_allclose(result.params, [peer.intercept_, *peer.coef_], atol=1e-9)
    residuals = standardised(X) @ run.params - y
    assert run.cost == pytest.approx(np.mean(residuals**2) / 2 + 0.15 * peer.coef_ @ peer.coef_)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_cross_validation_finds_the_true_degree(degree, noise):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-2, 2, 200)
    fit = dl.solve(dl.regression(x, x**degree + x + noise * rng.normal(size=200), degree="auto"))
    assert fit.to_dict()["degree"] == degree
    assert len(fit.plot("degree").axes[0].lines) == 3


def test_cross_validated_ridge_predicts_better_where_rows_are_few():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2050, 40))
    y = X @ rng.normal(0, 0.3, 40) + 2 * rng.normal(size=2050)
    plain, chosen = (dl.solve(dl.regression(X[:50], y[:50], ridge=ridge)) for ridge in (0, "auto"))
    assert (
        np.mean((chosen.predict(X[50:]) - y[50:]) ** 2)
        < np.mean((plain.predict(X[50:]) - y[50:]) ** 2) / 1.5
    )
    assert "ridge" in chosen.plots


def exact_watson_p(design, residuals):
    """From the moments of Durbin and Watson's 1950 paper, with whole matrices."""
    m, rank = len(design), np.linalg.matrix_rank(design)
    steps = np.diff(np.eye(m), axis=0)
    MA = (np.eye(m) - design @ np.linalg.pinv(design)) @ steps.T @ steps
    mean = MA.trace() / (m - rank)
    variance = 2 * ((MA * MA.T).sum() - MA.trace() * mean) / ((m - rank) * (m - rank + 2))
    return 2 * norm.sf(abs(stattools.durbin_watson(residuals) - mean) / variance**0.5)


def test_durbin_watson_flags_a_twentieth_of_clean_polynomial_fits(monkeypatch):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 20)
    fits = [dl.solve(dl.regression(x, rng.normal(size=20), degree=5)) for _ in range(600)]
    assert 0.03 < np.mean([not fit.checks["independence"].ok for fit in fits]) < 0.07
    monkeypatch.setattr(residual_sums, "PIECE_SIZE", 1)
    x, y = np.linspace(-1, 1, 129), rng.normal(size=129)
    fit = dl.solve(dl.regression(x, y, degree=5))
    expected = exact_watson_p(np.vander(x, 6), y - fit.predict(x))
    assert fit.checks["independence"].p_value == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["one", "sorted", "two", "nested", "constant within"])
def test_categories_of_many_levels_agree_with_their_dense_columns(kind, intercept, monkeypatch):
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.arange(900) % 120)
    shop = np.sort(shop) if kind == "sorted" else shop
    other = {"two": rng.integers(0, 60, 900), "nested": shop // 2}.get(
        kind, rng.integers(0, 3, 900)
    )
    x = np.sin(shop) if kind == "constant within" else 1e4 + rng.normal(size=900)
    frame = pd.DataFrame({"a": rng.normal(size=900), "shop": shop, "x": x, "other": other})
    frame["y"] = frame["a"] + np.cos(shop) + rng.normal(size=900)
    options = {"categories": ["shop", "other"], "intercept": intercept, "test_size": 0.1}
    fit = dl.solve(dl.load(frame, **options))
    assert fit.problem.encoding.has_sparse
    got, predictions = fit.to_dict(), fit.predict(frame)
    monkeypatch.setattr("descentlab.data.encoding.MANY_LEVELS", 1000)
    dense = dl.solve(dl.load(frame, **options))
    assert_allclose(predictions, dense.predict(frame), atol=1e-8)
    expected = dense.to_dict()
    for key in ("rank", "intercept", "coefficients", "r2", "mae", "test"):
        assert got[key] == pytest.approx(expected[key], rel=1e-6, abs=1e-9), key
    assert_allclose(fit.table["std_error"], dense.table["std_error"], rtol=1e-6)
    for name, check in dense.checks.items():
        assert got["checks"][name]["statistic"] == pytest.approx(check.statistic, rel=1e-6)
    watson = fit.checks["independence"].p_value
    assert watson == pytest.approx(dense.checks["independence"].p_value, abs=0.01)


def test_an_influential_row_is_named_by_its_line(tmp_path):
    rows = [f"{x},{2 * x + (-1) ** x}" for x in range(30)]
    rows[3:3] = ["", "4,", "# checked"]
    rows[20] = "300,0"
    (tmp_path / "t.csv").write_text("\n".join(["Title", "x,y", *rows]))
    for options in ({}, {"test_size": 0.1}):
        fit = dl.solve(dl.load(tmp_path / "t.csv", **options))
        assert "leans on line 23 " in fit.checks["influential rows"].sentence
    assert " 23" in [text.get_text() for text in fit.plot("influential-rows").axes[0].texts]


def test_a_trained_fit_says_what_is_the_exact_fits():
    run = dl.train(dl.regression(*uncentred()), "gd", 0.001, 10)
    assert "intervals are those of the exact fit" in repr(run)
    assert "Checks of the exact fit" in repr(run)
    assert "exact fit" in run.plot("linearity").get_suptitle()
    assert run.to_dict()["inference_of"] == "the exact fit"
