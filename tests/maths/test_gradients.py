"""Each derivative by hand, against JAX's."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from tables import uncentred, with_ones

from descentlab.maths import closed_form, lesson_b, linear

pytestmark = pytest.mark.usefixtures("float64")

X_SIX, Y_SIX = np.array([2.0, 3, 4, 5, 7, 9]), np.array([20.0, 30, 40, 55, 77, 89])


@pytest.fixture(params=["uncentred", "tall", "wide", "rank-deficient"])
def data(request):
    X, y = uncentred(*{"tall": (2000, 5), "wide": (4, 9)}.get(request.param, (30, 3)))
    if request.param == "rank-deficient":
        X = np.column_stack([X, X[:, 0] + X[:, 1]])
    return with_ones(X), y


def distance(got, expected):
    return np.linalg.norm(np.subtract(got, expected)) / np.linalg.norm(expected)


def points(size):
    return np.random.default_rng(1).normal(0, 3, (5, size))


def test_cost_is_half_the_mean_squared_error():
    assert linear.cost(np.array([1.0, 1.0]), with_ones(X_SIX), Y_SIX) == pytest.approx(
        sum((1 + x - y) ** 2 for x, y in zip(X_SIX, Y_SIX, strict=True)) / 12
    )


@pytest.mark.sampled(2)
def test_matrix_gradient_and_hessian(data):
    for theta in points(data[0].shape[1]):
        assert distance(linear.gradient(theta, *data), jax.grad(linear.cost)(theta, *data)) < 1e-12
        assert distance(linear.hessian(data[0]), jax.hessian(linear.cost)(theta, *data)) < 1e-12


def test_one_feature_gradient(data):
    X, y = data[0][:, :2], data[1]
    for theta in points(2):
        by_hand = linear.line_gradient(*theta, X[:, 1], y)
        assert distance(by_hand, jax.grad(linear.cost)(theta, X, y)) < 1e-12


def test_the_gradient_vanishes_at_the_closed_forms(data):
    X, y = data
    line = np.array(closed_form.best_line(X[:, 1], y))
    for theta, columns in [(closed_form.normal_equation(X, y), X), (line, X[:, :2])]:
        at_zero, there = (jax.grad(linear.cost)(at, columns, y) for at in (0 * theta, theta))
        assert np.linalg.norm(there) < 1e-12 * np.linalg.norm(at_zero)


def test_lesson_b_printed_derivative_fails_and_corrected_passes():
    truth = jax.grad(lesson_b.summed_error, argnums=(0, 1))
    for a, b in points(2):
        expected = np.array(truth(a, b, X_SIX, Y_SIX))
        assert distance(lesson_b.corrected_gradient(a, b, X_SIX, Y_SIX), expected) < 1e-12
        assert distance(lesson_b.printed_gradient(a, b, X_SIX, Y_SIX), expected) > 0.01
    assert lesson_b.printed_gradient(1, 1, X_SIX, Y_SIX)[0] == -550
    assert lesson_b.corrected_gradient(1, 1, X_SIX, Y_SIX)[0] == -3382
    assert_allclose(lesson_b.printed_gradient(175 / 17, 37 / 102, X_SIX, Y_SIX), 0, atol=1e-10)
