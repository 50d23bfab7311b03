"""Code as courses and tutorials have it, in scripts and notebooks."""

import json
from pathlib import Path

import numpy as np
import pytest

import descentlab as dl
from descentlab.checking.sources import function_in

HEAD = "import numpy as np\ndef squash(s): return 1 / (1 + np.exp(-s))\n"

#: The verdict, then any mistake → programs that define f.
PROGRAMS = {
    "right": [
        "def f(X, y, w, b, regularize=False, lam=0.1):\n e = X @ w + b - y\n"
        " return X.T @ e / len(y) + (lam * w if regularize else 0), e.mean()",
        "def step_b(X, y, w, b, lr): return b - lr * np.mean(X @ w + b - y)\nf = step_b",
        "X = np.loadtxt('X.txt')\nm, n = X.shape\n"
        "def f(X, y, w): return [(X @ w - y) @ X[:, j] / m for j in range(n)]",
        "X = np.loadtxt('X.txt')\nm = X.shape[1]\ndef f(X, Y, w): return X @ (w.T @ X - Y).T / m",
        # A script's helper is mended further down; a size is not X's.
        "def predict(X, w): return -X @ w\n"
        "def f(X, y, w): return X.T @ (predict(X, w) - y) / len(y)\n"
        "def predict(X, w): return X @ w",
        "data = np.loadtxt('X.txt', unpack=True)\nn = data.shape[1]\n"
        "def f(X, y, w): return X.T @ (X @ w - y) / n",
        # Flat weights, y a column, and np.matrix inside.
        """
def f(theta, X, y, lam):
    t, A = np.matrix(theta), np.matrix(X)
    miss = squash(A * t.T) - np.matrix(y)
    return np.array([(np.multiply(miss, A[:, j]).sum() + lam * t[0, j] * (j > 0)) / len(A)
                     for j in range(t.size)])
""",
        """
def f(X, y, theta, alpha, iters):
    temp, costs = np.matrix(np.zeros(theta.shape)), np.zeros(iters)
    for i in range(iters):
        error = X * theta.T - y
        for j in range(theta.shape[1]):
            temp[0, j] = theta[0, j] - alpha / len(X) * np.sum(np.multiply(error, X[:, j]))
        theta = temp
    return theta, costs
""",
        # Each example a column.
        """
def f(w, b, X, Y):
    m, A = X.shape[1], squash(w.T @ X + b)
    cost = -np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A)) / m
    return {"dw": X @ (A - Y).T / m, "db": np.sum(A - Y) / m}, cost
""",
        """
def compute_cost(X, y, w, b): return np.mean((X @ w + b - y) ** 2) / 2
def compute_gradient(X, y, w, b): return np.mean(X @ w + b - y), X.T @ (X @ w + b - y) / len(y)
def f(X, y, w_in, b_in, cost_function, gradient_function, alpha, num_iters):
    w, b, history = w_in, b_in, []
    for i in range(num_iters):
        dj_db, dj_dw = gradient_function(X, y, w, b)
        w, b = w - alpha * dj_dw, b - alpha * dj_db
        history.append(cost_function(X, y, w, b))
    return w, b, history
""",
        # The data, the count and the rate are globals.
        """
X, y = np.loadtxt("X.txt"), np.loadtxt("y.txt")
m, learning_rate = len(y), 0.01
def f(theta):
    theta -= learning_rate * X.T @ (X @ theta - y) / m
""",
        "def f(X, y, theta):\n e = X @ theta - y\n return [e.mean(), np.mean(e * X[:, 1])]",
        "def f(X, y, theta): return [np.mean((X @ theta - y) * X[:, j]) for j in range(5)]",
        "def f(x, y, w, b): return sum((w * a + b - t) * a for a, t in zip(x, y)) / len(x)",
        "def dJ_db(x, y, w, b): return sum(w * a + b - t for a, t in zip(x, y)) / len(x)\n"
        "f = dJ_db",
        "def f(X, y, theta, learningRate):\n"
        " return (X.T @ (X @ theta - y) + learningRate * np.r_[0, theta[1:]]) / len(y)",
        "def f(X, y, W, reg):\n e = X @ W - y\n"
        " return e @ e / 2 / len(y) + reg * W @ W, X.T @ e / len(y) + 2 * reg * W",
        "def f(X, y, theta, j): return np.mean((X @ theta - y) * X[:, j])",
        "def f(X, y, y_pred): return X.T @ (y_pred - y) / len(y)",
        "def f(X, y, w): return -X.T @ (y * squash(-y * (X @ w))) / len(y)",
        "def f(X, y, w, b, C):\n e = squash(X @ w + b) - y\n"
        " return X.T @ e / len(y) + w / C, e.mean()",
        "def f(X, y, w): return np.round(X.T @ (X @ w - y) / len(y), 4).tolist()",
        "def f(X, y, w, b, lambda_=None):\n e = X @ w + b - y\n return X.T @ e / len(y), e.mean()",
        "def f(X, y, w):\n e = X @ w - y\n return np.mean(e**2), 2 * X.T @ e / len(y)",
        """
def f(X, y, W, b, reg):
    p = np.exp(X @ W.T + b)
    p /= p.sum(axis=1, keepdims=True)
    p[np.arange(len(y)), y] -= 1
    return p.T @ X / len(y) + reg * W, p.mean(axis=0)
""",
        """
class Model:
    def __init__(self, n_features, eta=0.1):
        self.w_, self.b_, self.eta = np.random.randn(n_features), 0.0, eta
    def predict(self, X): return X @ self.w_ + self.b_
    def f(self, X, y):
        errors = y - self.predict(X)
        self.w_ += self.eta * X.T @ errors / len(y)
        self.b_ += self.eta * errors.mean()
""",
        """
def f(X, y, lr=0.01, epochs=100):
    X = np.c_[np.ones(len(X)), X]
    theta, path = np.random.randn(X.shape[1]), []
    for _ in range(epochs):
        theta = theta - lr * X.T @ (X @ theta - y) / len(y)
        path.append(theta)
    return path
""",
    ],
    "wrong penalised-intercept": [
        "def f(X, y, theta, lam): return (X.T @ (X @ theta - y) + lam * theta) / len(y)"
    ],
    "wrong penalty-left-out": ["def f(X, y, theta, lam): return X.T @ (X @ theta - y) / len(y)"],
    "wrong penalty-sign": [
        "def f(X, y, w, b, shrink=0):\n e = X @ w + b - y\n"
        " return X.T @ e / len(y) - shrink * w, e.mean()"
    ],
    "wrong missing-sigmoid": [
        "def logistic_gradient(X, y, w): return X.T @ (X @ w - y) / len(y)\nf = logistic_gradient"
    ],
    "wrong cost-mismatch": [
        "def f(X, y, w):\n e = X @ w - y\n return 1 / 2 * len(y) * e @ e, X.T @ e / len(y)",
        "def f(X, y, w):\n e = X @ w - y\n cost = np.mean(e**2)\n return cost, X.T @ e / len(y)",
    ],
    "wrong not-finite": [
        "def f(X, y, lr, epochs):\n w = np.zeros(X.shape[1])\n"
        " for _ in range(epochs): w = w + np.nan\n return w"
    ],
    "wrong intercept-left-out": [
        """
def f(X, y, alpha, epochs):
    w, b = np.zeros(X.shape[1]), 0
    for _ in range(epochs):
        w = w - alpha * X.T @ (X @ w + b - y) / len(y)
    return w, b
"""
    ],
    "wrong wrong-average": [
        "X = np.loadtxt('X.txt')\nm, n = X.shape\ndef f(X, y, w): return X.T @ (X @ w - y) / n",
        "def f(X, y, w): return X.T @ (X @ w - y) / 100",
        "def f(X, y, w): return X.T @ (X @ w - y) / X.shape[1]",
    ],
    "wrong all-zero": ["def f(X, y, w): return np.zeros(len(w))"],
    "wrong raises": ["def f(X, y, w): return X.T @ eror"],
    "wrong wrong-factor": ["def dw(x, y, w, b): return np.mean(w * x + b - y)\nf = dw"],
    "wrong sequential-update": [
        """
def f(X, y, theta, alpha):
    for j in range(len(theta)):
        theta[j] -= alpha * np.mean((X @ theta - y) * X[:, j])
    return theta
"""
    ],
    "unchecked raises": [
        """
def f(X, y, theta, alpha, num_iters=1000):
    for i in range(num_iters):
        theta = theta - alpha * X.T @ (X @ theta - y) / len(y)
        if i % (num_iters // 10) == 0:
            print(theta)
    return theta
"""
    ],
    "unchecked": [
        "def f(X, y, w, lam, penalize_bias=False):\n"
        " return X.T @ (X @ w - y) / len(y) + lam * np.r_[w[0] * penalize_bias, w[1:]]",
        "def f(X, y, w, **more): return X.T @ (X @ w - y) / len(y) - more.get('lam', 0) * w",
        "def f(X, y, beta, lam): return X.T @ (X @ beta - y) / len(y) + lam * beta",
        "def update_weights(X, y, w, b, lr): return w - lr * X.T @ (X @ w + b - y) / len(y)\n"
        "f = update_weights",
        "def f(X, y, w): return X.T @ np.clip(X @ w - y, -1, 1) / len(y)",
        "def f(X, y, w, delta): return X.T @ np.clip(X @ w - y, -delta, delta) / len(y)",
        "def f(X, y, w): return X.T @ (np.exp(X @ w) - y) / len(y)",
        "def f(X, y, w): return -X.T @ (y * (y * (X @ w) < 1)) / len(y)",
        "def f(X, y, w, lam): return X.T @ (X @ w - y) / len(y) + lam * np.sign(w)",
        "def f(X, y, w): return w - 0.01 * X.T @ (X @ w - y) / len(y)",
        "def f(X, y, w, clip=False):\n g = X.T @ (X @ w - y) / len(y)\n"
        " return g.clip(-1, 1) if clip else g",
        "def f(X, y, w, b):\n e = X @ w + b - y\n return X.T @ e / len(y) + 0.1 * w, e.mean()",
        "def f(X, y, w):\n 'For logistic regression.'\n return X.T @ (X @ w - y) / len(y)",
        "def f(x, y, w, b):\n e = w * x + b - y\n return e * x, e",
        "def f(X, y, w): return X[:, 700] * w[700]",
        "def f(p): return 2 * p",
        "def f(X, y, w, alpha): return X.T @ (X @ w - y) / len(y)",
        "def f(X, y, lr, epochs):\n X, w = (X - X.mean(0)) / X.std(0), np.zeros(X.shape[1])\n"
        " for _ in range(epochs): w = w + lr * X.T @ (X @ w - y)\n return w",
        """
def f(X, y, w, b, lr, epochs):
    for i in list(range(len(y))) * epochs:
        e = X[i] @ w + b - y[i]
        w, b = w - lr * e * X[i], b - lr * e
    return w, b
""",
        "def f(X, y, w):\n while True:\n  try: print(1)\n  except Exception: pass",
        "def f(X, y, w): return float(input())",
        """
def f(X, y, w, lr, epochs):
    v = 0
    for _ in range(epochs):
        v = 0.9 * v + X.T @ (X @ w - y) / len(y)
        w = w - lr * v
    return w
""",
        """
def f(X, y, w, lr, epochs):
    for _ in range(epochs):
        for x, target in zip(X, y):
            w = w - lr * (x @ w - target) * x
    return w
""",
    ],
}
CASES = [(wanted, source) for wanted, sources in PROGRAMS.items() for source in sources]


@pytest.mark.parametrize(
    ("wanted", "source"), CASES, ids=[f"{n} {c[0]}" for n, c in enumerate(CASES)]
)
@pytest.mark.sampled(2)
def test_verdicts(wanted, source, tmp_path):
    (path := tmp_path / "work.py").write_text(HEAD + source)
    found = dl.check_gradient(function_in(path, "f"))
    verdict, *mistake = wanted.split()
    assert (found.verdict, found.ok) == (verdict, verdict == "right"), found
    assert mistake in ([], [found.mistake]), found


def ridge_cost(theta, X, y, lam, divisor=lambda m: 2 * m):
    s = X @ theta
    return np.mean(np.logaddexp(0, s) - y * s) + lam / divisor(len(y)) * np.sum(theta[1:] ** 2)


def ridge_gradient(theta, X, y, lam):
    return (X.T @ (1 / (1 + np.exp(-X @ theta)) - y) + lam * np.r_[0, theta[1:]]) / len(y)


def test_a_cost_of_your_own_decides_and_is_described():
    assert "Its penalty is λ/2m·‖w‖²" in dl.check_gradient(ridge_gradient, ridge_cost).message
    slip = dl.check_gradient(
        ridge_gradient, lambda theta, X, y, lam: ridge_cost(theta, X, y, lam, lambda m: 2 / m)
    )
    assert (slip.verdict, slip.mistake) == ("wrong", "penalty-factor")
    assert "(0.5m)·λ·‖w‖², which is no usual ridge" in slip.message
    linear = dl.check_gradient(lambda theta, X, y, lam: X.T @ (X @ theta - y) / len(y), ridge_cost)
    assert linear.mistake == "missing-sigmoid"


def test_a_step_against_its_cost_or_the_mean_squared_error():
    def step(x, y, w, b, lr):
        error = w * x + b - y
        return w - 2 * lr * np.mean(error * x), b - 2 * lr * np.mean(error)

    assert dl.check_gradient(step, lambda x, y, w, b: np.mean((w * x + b - y) ** 2)).ok
    verdicts = [dl.check_gradient(step, loss=loss).verdict for loss in ("mse", None, "squared")]
    assert verdicts == ["right", "unchecked", "wrong"]


def test_no_argument_of_any_cost_is_left_at_zero():
    def cost(v, weight=0.0):
        return np.sum(v**2) + weight * np.sum(v**4)

    assert dl.check_gradient(lambda v, weight=0.0: 2 * v + 4 * weight * v**3, cost).ok
    assert dl.check_gradient(lambda v, weight=0.0: 2 * v - weight * v, cost).verdict == "wrong"
    at = np.ones(3), 0.0
    assert (
        dl.check_gradient(lambda v, weight: 2 * v, lambda v, weight: cost(v, weight), at=at).verdict
        == "wrong"
    )


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Homework"}, *code]})


def test_a_notebook_gives_its_last_definition_and_runs_nothing_else(command):
    Path("homework.ipynb").write_text(
        notebook(
            "%matplotlib inline\n!pip install numpy\n"
            "import numpy as np, not_installed\nimport numpy as np",
            "%%bash\ntouch ran",
            "data = np.loadtxt('missing.csv')\nm = len(data)\n"
            "open('ran', 'w')\nHALF = np.sqrt(0.25)",
            "def gradient(X, y, w): return 0",
            "this is not Python",
            "%%time\ndef gradient(X, y, w):\n    return 2 * HALF * X.T @ (y - X @ w) / m",
            "while True:\n    gradient = gradient(data, data, data)",
            "def needy(X, y, w):\n    return data @ w",
        )
    )
    found = command("check", "homework.ipynb:gradient", "--json")
    assert (found.status, found.json["verdict"], found.json["mistake"]) == (1, "wrong", "sign")
    assert not Path("ran").exists()
    needy = command("check", "homework.ipynb:needy")
    assert needy.status == 2 and "It needs data, from homework.ipynb cell 4 line 1" in needy.out
    assert "Did you mean 'gradient'" in command("check", "homework.ipynb:gradiant").err
    assert "--loss" in command("check", "homework.ipynb:gradient", "--loss", "hinge").err


def test_a_cost_mismatch_shows_the_gradient_of_the_cost_that_was_returned():
    def both(X, y, w, lam):
        error = X @ w - y
        return np.mean(error**2) / 2 + lam * w @ w, X.T @ error / len(y) + lam * w

    found = dl.check_gradient(both)
    example = found._finding.example
    X, y, w, lam = (np.array(json.loads(text)) for text in example.inputs.values())
    assert found.mistake == "cost-mismatch"
    assert np.allclose(example.expected, X.T @ (X @ w - y) / len(y) + 2 * lam * w)


@pytest.mark.parametrize(
    ("order", "verdict"), [("fgtn", "right"), ("fgnt", "wrong"), ("fgn", "wrong")]
)
def test_a_notebooks_helpers_are_those_that_it_ran_the_function_with(order, verdict, tmp_path):
    cells = {
        "f": "def predict(X, w): return X @ w",
        "g": "def f(X, y, w): return X.T @ (predict(X, w) - y) / len(y)\n"
        "def train(X, y): return f(X, y, 0)",
        "t": "w = train(X, y)",
        "n": "def predict(X, w): return 0 * X @ w",
    }
    (path := tmp_path / "work.ipynb").write_text(notebook(*map(cells.get, order)))
    assert dl.check_gradient(function_in(path, "f"), loss="squared").verdict == verdict
