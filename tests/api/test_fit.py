"""What comes with a fit, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from statsmodels.stats import diagnostic, stattools
from tables import standardised, uncentred, with_ones

import descentlab as dl
from descentlab.studies import assumptions


@pytest.mark.parametrize("intercept", [True, False])
def test_inference_and_checks_agree_with_statsmodels(intercept, monkeypatch):
    monkeypatch.setattr(assumptions, "PIECE_SIZE", 1)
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
