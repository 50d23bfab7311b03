import math
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from checking import learners

import descentlab as dl
from descentlab.maths import lesson_b


@pytest.mark.parametrize(
    ("function", "mistake", "options"),
    learners.CASES,
    ids=[case[0].__name__ for case in learners.CASES],
)
def test_learners_gradients(function, mistake, options, capsys):
    result = dl.check_gradient(function, **options)
    assert (result.mistake, result.ok) == (mistake, mistake is None), result
    assert "Assumed that" in result.message
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (learners.mean_squared_error, "mean squared error"),
        (learners.summed_twice, "summed squared error"),
        (learners.backwards, "Xᵀ(Xθ − y)/m"),
        (learners.needs_columns, "columns=True"),
        (learners.works_in_place, "y -= X @ w"),
        (learners.off_the_end, "w * x[len(x)]"),
        (learners.never_sums, "return X * (X @ w - y)"),
        (learners.root_of_the_error, "np.sqrt"),
        (learners.course_loop, "x is one feature"),
        (learners.course_nested_loops, "returns (db, dw)"),
    ],
)
def test_what_the_message_says(function, words):
    assert words in dl.check_gradient(function).message


def test_the_example_can_be_followed_by_hand():
    result = dl.check_gradient(learners.one_part_summed)
    assert "x = [1, 2, 4]" in repr(result)
    errors = 2 * np.array([1, 2, 4]) + 1 - np.array([1, 0, 1])
    assert result.example.to_dict("list") == {
        "component": ["b", "w"],
        "yours": pytest.approx([errors.sum(), errors @ [1, 2, 4] / 3]),
        "expected": pytest.approx([errors.mean(), errors @ [1, 2, 4] / 3]),
        "agrees": [False, True],
    }


def loop_cost(x, y, w, b):
    return sum(float(w * x[i] + b - y[i]) ** 2 for i in range(len(x))) / len(x)


def logistic_cost(X, y, w, b):
    p = 1 / (1 + np.exp(-X @ w - b))
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def logistic_gradient(X, y, w, b, slip=1):
    error = 1 / (1 + np.exp(-X @ w - b)) - y
    return X.T @ error / len(y), error.mean() * slip


def ridge_cost(X, y, w, lam=0):
    return np.mean((X @ w - y) ** 2) / 2 + lam * w @ w / 2


def ridge_gradient(X, y, w, lam):
    return X.T @ (X @ w - y) / len(y) + lam * w


def rosenbrock(p):
    return (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2


def rosenbrock_gradient(p, slip=1):
    return np.array(
        [-2 * (1 - p[0]) - 400 * p[0] * (p[1] - p[0] ** 2), 200 * slip * (p[1] - p[0] ** 2)]
    )


def network(params, x):
    return jnp.tanh(x @ params["layer"]["weights"] + params["bias"]).sum()


NETWORK = ({"layer": {"weights": np.full((4, 2), 0.1)}, "bias": 0.5}, np.eye(5, 4))


@pytest.mark.parametrize(
    ("function", "cost", "at", "mistake", "words"),
    [
        (lesson_b.corrected_gradient, lesson_b.summed_error, None, None, "2m times J"),
        (lesson_b.printed_gradient, lesson_b.summed_error, None, "wrong-factor", "jax.grad"),
        (learners.mean_squared_error, loop_cost, None, None, "finite differences"),
        (learners.course_loop, loop_cost, None, "constant-factor", "2 times J"),
        (
            learners.matrix,
            lambda w, X, y: np.mean((X @ w - y) ** 2) / 2,
            None,
            None,
            "agrees with J",
        ),
        (logistic_gradient, logistic_cost, None, None, "agrees with the mean log loss"),
        (
            lambda X, y, w, b: logistic_gradient(X, y, w, b, 1.001),
            logistic_cost,
            None,
            "unknown",
            "",
        ),
        (
            lambda X, y, w: X.T @ np.sign(X @ w - y),
            lambda X, y, w: np.abs(X @ w - y).sum(),
            None,
            None,
            "",
        ),
        (rosenbrock_gradient, rosenbrock, None, None, "jax.grad"),
        (rosenbrock_gradient, rosenbrock, [1.0, 1.0], None, ""),
        (lambda p: rosenbrock_gradient(p, 1.001), rosenbrock, None, "unknown", ""),
        (lambda x, y: (2 * x * y, x**2), lambda x, y: x**2 * y, None, None, ""),
        (lambda x, y: (x**2, 2 * x * y), lambda x, y: x**2 * y, None, "swapped", ""),
        (
            lambda v: 1 + np.log(v),
            lambda v: np.sum(v * np.log(v)),
            None,
            None,
            "finite differences",
        ),
        (lambda v: np.sin(v), lambda v: np.sum(np.cos(v)), None, "sign", ""),
        (lambda p: {"a": p["c"], "c": p["a"]}, lambda p: jnp.sum(p["a"] * p["c"]), None, None, ""),
        (ridge_gradient, ridge_cost, None, None, "penalises the intercept too"),
        (
            lambda X, y, w, lam=0: ridge_gradient(X, y, w, 2 * lam),
            ridge_cost,
            None,
            "penalty-factor",
            "",
        ),
        (lambda x: 1.0, lambda x: abs(x), 1.0, "unknown", ""),
        (
            lambda x: x,
            lambda x: jnp.where(abs(x) < 3, x * x / 2, 3 * abs(x) - 4.5),
            None,
            "unknown",
            "",
        ),
        (lambda x: 2 * x, lambda x: np.sum(np.float32(x) ** 2), None, None, "finite differences"),
        (lambda x: 1 / x, lambda x: math.log(x), None, None, "finite differences"),
        (
            lambda x, A, b: A.T @ (A @ x - b),
            lambda x, A, b: np.sum((A @ x - b) ** 2) / 2,
            None,
            None,
            "",
        ),
        (jax.grad(network), network, NETWORK, None, ""),
        (lambda params, x: params, network, NETWORK, "unknown", ""),
    ],
)
def test_against_your_own_cost(function, cost, at, mistake, words):
    result = dl.check_gradient(function, cost, at=at)
    assert result.mistake == mistake, result
    assert words in result.message


def test_assert_gradient():
    dl.assert_gradient(learners.matrix)
    with pytest.raises(AssertionError, match="sign"):
        dl.assert_gradient(learners.backwards)


def test_the_command(command):
    Path("mine.py").write_text("print('hi')\ndef slope(X, y, w):\n    return X.T @ (X @ w - y)\n")
    wrong = command("check", "mine.py:slope", "--json")
    assert (wrong.status, wrong.json["ok"], wrong.json["mistake"]) == (1, False, "not-averaged")
    assert [command("check", name).status for name in ("mine.py:nope", "no.py:f", "mine.py")] == [
        2
    ] * 3
    own = command("check")
    assert own.status == 0
    assert all(words in own.out for words in ("normal equation", "Lesson B", "wrong-factor"))


@pytest.mark.parametrize("order", ["dw, db", "db, dw", "cost, db, dw"])
@pytest.mark.parametrize(("divisor", "mistake"), [("len(y)", None), ("1", "not-averaged")])
def test_a_function_with_no_source_is_read_by_its_variables_names(order, divisor, mistake):
    scope = {}
    exec(
        f"def f(X, y, w, b):\n e = X @ w + b - y\n cost = e @ e / 2 / len(y)\n"
        f" dw, db = X.T @ e / {divisor}, e.sum() / {divisor}\n return {order}",
        scope,
    )
    assert dl.check_gradient(scope["f"]).mistake == mistake
