"""Each loss and penalty: its gradient against JAX, and its optimum against other solvers."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn import linear_model, metrics
from tables import standardised, uncentred, with_ones

import descentlab as dl
from descentlab.maths.losses import LOSSES, Loss

FORMULAS = {
    "squared": lambda s, y: (s - y) ** 2 / 2,
    "absolute": lambda s, y: np.abs(s - y),
    "huber": lambda s, y: special.huber(0.4, s - y),
    "logistic": lambda s, y: np.logaddexp(0, s) - y * s,
    "poisson": lambda s, y: special.kl_div(y, np.exp(s)),
    "softmax": lambda s, y: -special.log_softmax(s, axis=1)[range(len(y)), y.astype(int)],
}
ONE_SCORE = [name for name, loss in LOSSES.items() if not loss.has_score_per_class]


def data_for(loss, rows=60, columns=3, seed=0):
    X, y = uncentred(rows, columns, seed)
    noise = np.random.default_rng(seed).standard_t(2, rows)
    if LOSSES[loss].has_score_per_class:
        return X, 1.0 * np.digitize((y - y.mean()) / y.std() + noise, [-0.7, 0.7])
    if LOSSES[loss].domain:
        return X, 1.0 * np.random.default_rng(seed).poisson(np.exp(1 + (y - y.mean()) / y.std()))
    return X, 1.0 * (y + y.std() * noise > y.mean()) if loss == "logistic" else y + noise


def problem_for(loss, X, y, **options):
    return dl.regression(X, y, loss=loss, huber_delta=0.4 if loss == "huber" else None, **options)


@pytest.mark.parametrize("name", ONE_SCORE)
@pytest.mark.parametrize("size", [0, 1, 500])
def test_values_and_hand_gradients(name, size, float64):
    X, y = data_for(name)
    theta, y[0] = size * np.random.default_rng(0).normal(size=3), 0
    loss = LOSSES[name]
    if loss.domain:  # a score of thousands would overflow its exponential
        theta /= max(np.abs(X @ theta).max() / 300, 1)
    assert loss.cost(theta, X, y, 0.4) == pytest.approx(FORMULAS[name](X @ theta, y).mean())
    assert_allclose(loss.gradient(theta, X, y, 0.4), jax.grad(loss.cost)(theta, X, y, 0.4), 1e-12)


def by_scipy(loss, X, y, ridge, lasso):
    """The minimum, with each absolute value split into two variables that are not negative."""
    m, n = X.shape
    mask = np.append(0, np.ones(n - 1))
    linear = np.tile(lasso * mask, 2)

    def smooth(z):
        theta = z[:n] - z[n : 2 * n]
        rows = z[2 * n :].sum() / m if loss == "absolute" else FORMULAS[loss](X @ theta, y).mean()
        return rows + ridge / 2 * mask @ theta**2 + linear @ z[: 2 * n]

    def slope(z):
        pull = ridge * mask * (z[:n] - z[n : 2 * n])
        return np.append(linear + np.append(pull, -pull), np.full(2 * m, 1 / m))

    size, constraints = 2 * n, ()
    if loss == "absolute":
        size, A = size + 2 * m, np.hstack([X, -X, -np.eye(m), np.eye(m)])
        if not ridge:
            return optimize.linprog(np.append(linear, np.full(2 * m, 1 / m)), A_eq=A, b_eq=y).fun
        constraints = optimize.LinearConstraint(A, y, y)
    options = {"ftol": 1e-15, "maxiter": 2000}
    bounds = [(0, None)] * size
    return optimize.minimize(
        smooth,
        np.zeros(size),
        method="SLSQP",
        jac=slope if loss == "absolute" else "3-point",
        bounds=bounds,
        constraints=constraints,
        options=options,
    ).fun


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize(("ridge", "lasso"), [(0, 0), (0.1, 0), (0, 0.05), (0.1, 0.05)])
@pytest.mark.parametrize("loss", ONE_SCORE)
@pytest.mark.sampled(3)
def test_the_optimum_agrees_with_scipy_and_training_measures_from_it(loss, ridge, lasso, scale):
    features, y = data_for(loss, rows=25)
    X = standardised(features) if scale == "standard" else with_ones(features)
    problem = problem_for(loss, features, y, ridge=ridge, lasso=lasso, scale=scale)
    fit = dl.solve(problem)

    def cost(theta):
        return (
            FORMULAS[loss](X @ theta, y).mean()
            + ridge / 2 * theta[1:] @ theta[1:]
            + lasso * np.abs(theta[1:]).sum()
        )

    assert fit.cost == pytest.approx(cost(fit.params), rel=1e-12)
    assert fit.cost == pytest.approx(by_scipy(loss, X, y, ridge, lasso), rel=1e-8)
    assert fit.certificate is None or fit.certificate.value < 1e-9
    run = dl.train(problem, "gd", 0.01, 30)
    assert run.cost == pytest.approx(cost(run.params), rel=1e-10)
    constant = optimize.minimize_scalar(lambda level: cost(level * np.eye(4)[0]), tol=1e-12).fun
    assert run.gap == pytest.approx((run.cost - fit.cost) / (constant - fit.cost), rel=1e-6)


@pytest.mark.parametrize("shape", [(200, 12), (30, 150)])
def test_lasso_has_scikit_learns_exact_zeros(shape):
    X, y = uncentred(*shape)
    lasso = 0.05 * y.std()
    peer = linear_model.Lasso(lasso, tol=1e-14, max_iter=10**6).fit(standardised(X)[:, 1:], y)
    problem = dl.regression(X, y, lasso=lasso)
    assert 0 < (peer.coef_ == 0).sum() < shape[1]
    for result in (
        dl.solve(problem),
        dl.train(problem, "fista", 1 / problem.eigenvalues[0], 20_000),
    ):
        assert list(result.coefficients == 0) == list(peer.coef_ == 0)
        assert_allclose(result.params[1:], peer.coef_, atol=1e-5)
    assert max(len(own) for own in problem.task.data.rows if own.ndim) <= shape[1] + 2


@pytest.mark.parametrize("loss", ["absolute", "huber", "logistic"])
def test_lasso_on_other_losses_has_exact_zeros(loss):
    X, y = data_for(loss, 80, 10)
    weights = dl.solve(problem_for(loss, X, y, lasso=0.08)).params[1:]
    assert 0 < (weights == 0).sum() < 10
    assert np.abs(weights[weights != 0]).min() > 1e-6


def test_the_proximal_methods_follow_their_formulas():
    features, y = uncentred()
    X, threshold = standardised(features), 0.1 * 0.5 * np.array([0, 1, 1, 1])
    for name in ("ista", "fista"):
        theta = ahead = np.zeros(4)
        t = 1
        for _ in range(20):
            moved = ahead - 0.1 * X.T @ (X @ ahead - y) / len(y)
            moved, t_next = (
                np.sign(moved) * np.maximum(np.abs(moved) - threshold, 0),
                (1 + np.sqrt(1 + 4 * t * t)) / 2,
            )
            theta, ahead, t = (
                moved,
                moved + (name == "fista") * (t - 1) / t_next * (moved - theta),
                t_next,
            )
        assert_allclose(
            dl.train(dl.regression(features, y, lasso=0.5), name, 0.1, 20).params, theta, rtol=1e-10
        )


@pytest.mark.slow
def test_the_proximal_methods_win_a_lasso_race():
    board = dl.compare(dl.load("sparse"), schedules="constant", trials=32).leaderboard
    assert set(board.query("status == 'converged'")["optimizer"]) == {"ista", "fista"}


@pytest.mark.parametrize("loss", ["squared", "absolute", "logistic"])
@pytest.mark.sampled(3)
def test_cross_validated_lasso_keeps_what_matters(loss, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 15))
    y = 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=150)
    fit = dl.solve(dl.regression(X, y > 0 if loss == "logistic" else y, loss=loss, lasso="auto"))
    assert (fit.coefficients[:2] != 0).all()
    assert (fit.coefficients[2:] == 0).sum() >= 3
    fit.save_report(tmp_path)
    assert {"lasso.png", "lasso-path.png"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.parametrize("kind", ["exact", "collinear", "wide", "far", "tiny delta", "ties"])
def test_awkward_tables(loss, kind):
    X, y = data_for(loss, *((5, 9) if kind == "wide" else (80, 3)))
    y = {"exact": X @ [1, 2, 3] if kind == "exact" else y, "ties": y.round()}.get(kind, y)
    X = X.round() if kind == "ties" else X
    delta = (1e-5 if kind == "tiny delta" else 0.4) if loss == "huber" else None
    plain = dl.solve(dl.regression(X, y, loss=loss, huber_delta=delta))
    awkward = {"collinear": np.column_stack([X, X[:, 0] - X[:, 1]]), "far": X + 1e6}.get(kind, X)
    fit = dl.solve(
        dl.regression(
            awkward, y + 1e6 * (kind == "far"), loss=loss, huber_delta=delta, scale="none"
        )
    )
    assert fit.cost == pytest.approx(plain.cost, rel=1e-8, abs=1e-12)
    assert plain.certificate.value < 1e-9
    assert kind not in ("exact", "wide") or fit.cost < 1e-12


@pytest.mark.parametrize("loss", ["absolute", "huber", "logistic"])
def test_many_rows_train_as_plain_descent_does(loss):
    features, y = data_for(loss, rows=5000)
    X, theta = standardised(features), np.zeros(4)
    for _ in range(10):
        theta = theta - 0.3 * LOSSES[loss].gradient(theta, X, y, 0.4)
    run = dl.train(problem_for(loss, features, y), "gd", 0.3, 10)
    assert_allclose(run.params, theta, rtol=1e-10)
    assert run.cost == pytest.approx(FORMULAS[loss](X @ theta, y).mean(), rel=1e-12)


def test_hubers_default_delta():
    X, y = data_for("huber")
    y[7] = 1e6
    peer, problem = sm.RLM(y, with_ones(X)).fit(conv="coefs"), dl.regression(X, y, loss="huber")
    assert problem.settings.huber_delta == pytest.approx(1.345 * peer.scale, rel=1e-3)
    assert_allclose(dl.solve(problem).coefficients, peer.params[1:], atol=1e-4)


@pytest.mark.parametrize("classes", [("no", "yes"), (-1, 1), (2, 10), (False, True)])
def test_logistic_takes_any_two_values_from_fit_to_prediction(classes, command):
    X, y = data_for("logistic")
    labels = np.array(classes)[y.astype(int)]
    expected = sm.Logit(y, with_ones(X)).fit(disp=False).predict()
    assert_allclose(dl.solve(dl.regression(X, labels, loss="logistic")).predict(X), expected, 1e-7)

    pd.DataFrame(X, columns=list("abc")).assign(label=labels).to_csv("t.csv", index=False)
    fit = command("fit", "t.csv", "--loss", "logistic", "--save", "m.json", "--json").json
    assert fit["accuracy"] == metrics.accuracy_score(y, expected > 0.5)
    assert fit["log_loss"] == pytest.approx(metrics.log_loss(y, expected))
    rows = list(csv.DictReader(command("predict", "m.json", "t.csv").out.splitlines()))
    assert_allclose([float(row["prediction"]) for row in rows], expected, 1e-7)
    assert [row["class"] for row in rows] == [str(classes[int(p > 0.5)]) for p in expected]
    assert set(dl.load_model("m.json").predict([[1e9] * 3, [-1e9] * 3])) == {0, 1}
    before = Path("m.json").read_bytes()
    assert "squared loss" in command("update", "m.json", "t.csv").err
    assert Path("m.json").read_bytes() == before


@pytest.mark.parametrize(
    ("x", "y"), [([1, 2, 3, 4], [0, 0, 1, 1]), ([1, 2, 2, 2, 3], [0, 0, 1, 0, 1])]
)
def test_separable_classes_have_no_optimum(x, y):
    problem = dl.regression(x, y, loss="logistic")
    with pytest.raises(ValueError, match=r"separable.*no finite optimum.*ridge"):
        dl.solve(problem)
    run = dl.train(problem, "adam", 1.0)
    assert run.status != "converged"
    assert "separable" in repr(run)
    assert dl.solve(dl.regression(x, y, loss="logistic", ridge=1e-6)).certificate.value < 1e-9


def test_the_tolerance_is_never_finer_than_the_optimum_is_known():
    race = dl.compare(dl.load("logistic"), "momentum", "constant", tolerance=1e-30, trials=32)
    assert 1e-17 < race.to_dict()["tolerance"] < 1e-12
    assert race.leaderboard["status"][0] == "converged"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "logistic"}, "two values, but 'y' has 3"),
        ({"loss": "hubre"}, "Did you mean 'huber'"),
        ({"ridge": -1}, "ridge must be zero or a positive"),
        ({"lasso": -1}, "lasso must be zero or a positive"),
        ({"loss": "huber", "huber_delta": 0}, "huber_delta must be a positive"),
    ],
)
def test_bad_settings(options, words):
    with pytest.raises(ValueError, match=words):
        dl.regression([1, 2, 3], [1, 2, 3], **options)


PEERS = {
    "squared": lambda X, y: sm.OLS(y, X).fit(),
    "absolute": lambda X, y: linear_model.QuantileRegressor(alpha=0, fit_intercept=False).fit(X, y),
    "huber": lambda X, y: SimpleNamespace(
        predict=optimize.least_squares(
            lambda theta: X @ theta - y,
            np.zeros(X.shape[1]),
            loss="huber",
            f_scale=0.4,
            gtol=1e-15,
            ftol=1e-15,
            xtol=1e-15,
        ).x.__rmatmul__
    ),
    "logistic": lambda X, y: sm.GLM(y, X, sm.families.Binomial()).fit(tol=1e-13),
    "poisson": lambda X, y: sm.GLM(y, X, sm.families.Poisson()).fit(tol=1e-13),
    "softmax": lambda X, y: sm.MNLogit(y, X).fit(tol=1e-13, disp=False),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_fits_predicts_scores_saves_trains_and_races(loss, command):
    X, y = data_for(loss, rows=121)
    new = X[:9] * 1.01
    expected = PEERS[loss](with_ones(X), y).predict(with_ones(new))
    problem = problem_for(loss, X, y)
    fit = dl.solve(problem)
    assert fit.status == "exact"
    assert_allclose(fit.predict(new), expected, rtol=1e-6)

    entry, scores = LOSSES[loss], X @ fit.coefficients.to_numpy() + np.array(fit.intercept)
    assert {*entry.mean_scores, *entry.total_scores} <= fit.to_dict().keys()
    assert fit.cost == pytest.approx(FORMULAS[loss](scores, y).mean())
    if not entry.classifies:
        assert fit.mse == pytest.approx(metrics.mean_squared_error(y, fit.predict(X)))

    fit.save("model.json")
    assert_allclose(dl.load_model("model.json").predict(new), expected, rtol=1e-6)
    pd.DataFrame(new, columns=["x1", "x2", "x3"]).to_csv("new.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("predict", "model.json", "new.csv").out))
    shown = printed.filter(like="P(") if entry.has_score_per_class else printed["prediction"]
    assert_allclose(shown, expected, rtol=1e-6)

    race = dl.compare(problem, ["gd", "momentum"], "cosine", 400, tolerance=1e-5, trials=32)
    best = race.leaderboard.iloc[0]
    assert best.status == "converged"
    run = dl.train(
        problem, best.optimizer, best.learning_rate, 400, "cosine", **best.hyperparameters
    )
    assert_allclose(run.predict(new), expected, atol=0.02 * y.std())


@pytest.mark.parametrize("mean", [0.05, 3, 1e6, 1e12])
def test_poisson_agrees_with_statsmodels_at_any_size_of_count(mean):
    rng = np.random.default_rng(0)
    X = rng.normal(2000, 10, (500, 3))
    y = 1.0 * rng.poisson(mean * np.exp((X - 2000) @ [0.05, -0.03, 0]))
    peer = sm.GLM(y, with_ones(X - 2000), sm.families.Poisson()).fit(maxiter=30)
    fit = dl.solve(dl.regression(X, y, loss="poisson"))
    assert fit.status == "exact"
    assert_allclose(fit.coefficients, peer.params[1:], rtol=1e-6, atol=1e-12)
    assert fit.deviance == pytest.approx(peer.deviance, rel=1e-6 if mean < 1e9 else 1e-3)


def test_poisson_refuses_negative_counts_and_says_when_zeros_are_separable():
    with pytest.raises(ValueError, match=r"at least 0, but 'y' is -1 on index 1"):
        dl.regression([1, 2, 3], [1, -1, 2], loss="poisson")
    with pytest.raises(ValueError, match="all have a target of 0"):
        dl.regression([1, 2, 3], [0, 0, 0], loss="poisson", ridge=1)
    frame = pd.DataFrame({"ward": list("aabbcc"), "falls": [1, 4, 0, 0, 2, 3]})
    with pytest.raises(
        ValueError, match=r"count of 0 are separable, mainly by 'ward=b'.*ridge=0.001"
    ):
        dl.solve(dl.load(frame, loss="poisson"))
    assert dl.solve(dl.load(frame, loss="poisson", ridge=0.001)).status == "exact"


def test_newtons_first_step_may_be_too_long_by_any_factor():
    X = np.random.default_rng(0).normal(3, 1, (400, 3))
    y = np.exp(30 + (X - 3) @ [0.5, -0.3, 0]).round()
    fit = dl.solve(dl.regression(X, y, loss="poisson", intercept=False))
    assert_allclose(fit.coefficients, sm.GLM(y, X, sm.families.Poisson()).fit().params, 1e-6)


@pytest.mark.parametrize("size", [1, 300, 1e5])
def test_a_new_loss_is_one_entry(size, monkeypatch):
    entry = Loss(
        "log cosh",
        lambda s, y, _: np.logaddexp(s - y, y - s) - np.log(2),
        lambda s, y, _: np.tanh(s - y),
        lambda s, y, _: 1 - np.tanh(s - y) ** 2,
    )
    monkeypatch.setitem(LOSSES, "log-cosh", entry)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = size * (X @ [2, -1] + rng.normal(size=200))
    fit = dl.solve(dl.regression(X, y, loss="log-cosh"))
    assert fit.status == "exact"
    assert_allclose(np.tanh(fit.predict(X) - y) @ with_ones(X), 0, atol=1e-6)


@pytest.mark.parametrize("empty", "abc")
def test_the_level_with_no_counts_is_named_even_if_it_has_no_column(empty):
    frame = pd.DataFrame({"g": list("abc") * 20, "y": np.arange(60) % 7 + 1})
    frame.loc[frame["g"] == empty, "y"] = 0
    with pytest.raises(ValueError, match=f"mainly by 'g={empty}':"):
        dl.solve(dl.load(frame, loss="poisson"))


def test_an_entry_that_its_solver_or_its_link_would_get_wrong_is_refused():
    with pytest.raises(ValueError, match="would minimise another loss"):
        replace(LOSSES["absolute"], grad=lambda s, y, _: np.where(s > y, 0.1, -0.9))
    with pytest.raises(ValueError, match="needs a link that gives probabilities"):
        replace(LOSSES["huber"], classifies=True)
