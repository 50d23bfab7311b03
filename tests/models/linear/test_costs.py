import numpy as np
import pytest

import descentlab as dl


@pytest.mark.parametrize(
    ("features", "condition", "precision", "digits"),
    [
        (60, 3e7, "float32", 6),
        (10, 8e2, "float32", 6),
        (10, 8e2, "float64", 12),
        (10, 3e7, "float64", 11),
    ],
)
def test_the_cost_of_a_run_is_that_of_its_parameters(features, condition, precision, digits):
    """The optimum lies far along the flattest direction, where a Hessian loses the most digits."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(features, features)))[0]
    X = rng.normal(size=(3000, features)) * np.geomspace(1, condition**-0.5, features) @ axes
    y = X @ (axes[-1] * condition**0.5 + axes[0]) + rng.normal(0, 0.1, len(X))
    run = dl.train(dl.regression(X, y, scale="none"), "gd", 0.5, 200, precision=precision)
    params = np.asarray(run.params, float)
    expected = np.mean((params[0] + X @ params[1:] - y) ** 2) / 2
    assert run.cost == pytest.approx(expected, rel=10.0**-digits)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_float32_is_refused_where_it_could_not_tell_a_fit_from_none(loss):
    X = np.random.default_rng(0).normal(size=(50, 3))
    y = X[:, 0] + X[:, 2]
    with pytest.raises(ValueError, match=r"float32.*Centre it, or use precision='float64'"):
        dl.train(dl.regression(X[:, :2], y + 1e7, loss=loss), "gd", 0.5, precision="float32")
    run = dl.train(dl.regression(X[:, :2], y, loss=loss), "gd", 0.5, precision="float32")
    assert run.status == "converged"
