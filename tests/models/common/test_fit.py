"""What every kind of fitted model offers."""

import numpy as np
import pytest
from sklearn import metrics

import descentlab as dl


@pytest.mark.parametrize("hidden", [None, 4])
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_scores_are_scikit_learns_and_only_a_solved_model_says_solve(loss, hidden):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    y = rng.poisson(np.exp(X @ [0.5, -0.3] + 1))
    problem = dl.regression(X, y, loss=loss, hidden=hidden, test_size=0.25)
    fit = dl.train(problem, "adam", 0.02, 50).fit
    for scores, rows in [(fit.scores, problem.dataset), (fit.test, problem.held_out)]:
        columns, actual = rows.sample(len(y))
        pair = actual, fit.predict(columns)
        assert scores["r2"] == pytest.approx(metrics.r2_score(*pair))
        assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(*pair))
        assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert fit.to_dict()["test"]["rows"] == 20
    assert "solve" not in fit.code()
    assert hidden or "dl.solve(problem)" in dl.solve(problem).code()
