"""Generated homework: each way of writing it, for each model, with each mistake or none."""

import re
from itertools import product

HEAD = """\
import numpy as np

def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def softmax(z, axis=1):
    e = np.exp(z - z.max())
    return e / e.sum(axis=axis, keepdims=True)
"""
LINKS = {"squared": "({})", "logistic": "sigmoid({})", "softmax": "softmax({})"}
COSTS = {
    "squared": "np.sum((s - y) ** 2) / (2 * m)",
    "logistic": "np.mean(np.logaddexp(0, s) - y * s)",
    "softmax": "-np.sum(y * np.log(softmax(s))) / m",
}
#: λ's factor in the gradient; None is no ridge.
RIDGES = [None, "lam / m", "lam", "2 * lam", "2 * lam / m"]

#: Each has `{body}`, which sets dw and db from X, y, w, b and m.
FORMS = {
    "gradient": "def f(X, y, w, b{lam}):\n{body}    return dw, db",
    "named order": "def f(w, b, X, y{lam}):\n{body}    return db, dw",
    "dict": "def f(X, y, w, b{lam}):\n{body}    return {{'db': db, 'dw': dw}}",
    "packed": "def f(theta, A, y{lam}):\n    X, w, b = A[:, 1:], theta[1:], theta[0]\n{body}"
    "    return np.concatenate([[db], dw])".replace("A", "design"),
    "partial": "def slope_gradient(X, y, w, b{lam}):\n{body}    return dw\nf = slope_gradient",
    "with its cost": "def f(X, y, w, b{lam}):\n{body}    cost = {cost}\n    return cost, dw, db",
    "step": "def f(X, y, w, b, lr{lam}):\n{step}    return w, b",
    "loop": "def f(X, y, w, b, alpha, num_iters{lam}):\n    lr = alpha\n"
    "    for _ in range({count}):\n{loop}    return w, b",
    "method": "class Model:\n    def f(self, X, y):\n        w, b = self.w, self.b\n{own}{method}"
    "        return dw, db",
    "fit": "class Model:\n    def __init__(self, lr=0.01, epochs=1000{default}):\n"
    "        self.lr, self.epochs{attribute} = lr, epochs{lam}\n"
    "    def f(self, X, y):\n        w = np.zeros(X.shape[1:] + y.shape[1:])\n"
    "        b, lr, num_iters = np.zeros(y.shape[1:]), self.lr, self.epochs\n{own}"
    "        for _ in range({count}):\n{fit}"
    "        self.weights, self.bias = w, b\n        return self",
    "pandas": "def f(X, y, w, b{lam}):\n    X, y = X.to_numpy(), y.values\n{body}    return dw, db",
    "lists": "def f(X, y, w, b{lam}):\n"
    "    X, y, w = np.array(X + []), np.array(y + []), np.array(w + [])\n"
    "    b = np.array(b)\n{body}    return dw.tolist(), db.tolist()",
    "matrix": "def f(X, y, w, b{lam}):\n    X, w, y = X.A, w.A, y.A\n"
    "    b = np.asarray(b)\n{body}    return dw, db",
    "column y": "def f(X, y, w, b{lam}):\n    y = y[:, 0] if w.ndim == 1 else y\n"
    "{body}    return dw, db",
}
DESCENTS = ("step", "loop", "fit")

#: Each replaces some text of a right program.
MISTAKES = {
    "sign": ("p - y", "y - p"),
    "not-averaged": ("e = e / m", "e = e"),
    "wrong-average": ("e = e / m", "e = e / (m - 1)"),
    "constant-factor": ("e = e / m", "e = e / (2 * m)"),
    "intercept-left-out": ("s = X @ w + b", "s = X @ w"),
    "target-left-out": ("p - y", "p + 0 * y"),
    "absolute-error": ("p - y", "abs(p - y)"),
    "rows-skipped": ("e = e / m", "e = e / m; e[0] = 0"),
    "last-row-only": ("e = e / m", "e = e / m; e[:-1] = 0"),
    "missing-sigmoid": ("p = sigmoid(s)", "p = s"),
    "sigmoid-sign": ("p = sigmoid(s)", "p = sigmoid(-s)"),
    "missing-softmax": ("p = softmax(s)", "p = s"),
    "softmax-axis": ("p = softmax(s)", "p = softmax(s, 0)"),
    "penalty-sign": ("dw + k * w", "dw - k * w"),
    "penalty-factor": ("dw + k * w", "dw + k * w / 5"),
    "penalty-term": ("dw + k * w", "dw + k * w**2"),
    "penalised-intercept": ("dw + k * w", "dw + k * w; db = db + k * b"),
    "climbs": ("w - lr * dw, b - lr * db", "w + lr * dw, b + lr * db"),
    "sequential-update": None,
    "step-count": ("range(num_iters)", "range(1, num_iters)"),
}


def program(form, loss, ridge, mistake):
    """Its source, or None if there is no such combination."""
    body = [
        "m, s = len(y), None",
        "s = X @ w + b",
        f"p = {LINKS[loss].format('s')}",
        "e = p - y",
        "e = e / m",
        "dw, db = X.T @ e, e.sum(axis=0)",
        *([f"k = {ridge}", "dw = dw + k * w"] if ridge else []),
    ]
    step = [*body, "w, b = w - lr * dw, b - lr * db"]
    if mistake == "sequential-update":
        step = [*body, "w = w - lr * dw", *body, "b = b - lr * db"]

    def indented(lines, depth):
        return "".join(f"{'    ' * depth}{line}\n" for line in lines)

    source = FORMS[form].format(
        lam=", lam" * bool(ridge),
        default=", lam=0" * bool(ridge),
        attribute=", self.lam" * bool(ridge),
        own=indented(["lam = self.lam"] * bool(ridge), 2),
        body=indented(body, 1),
        method=indented(body, 2),
        step=indented(step, 1),
        loop=indented(step, 2),
        fit=indented(step, 3),
        count="num_iters",
        cost=re.sub(r"\bs\b", "(X @ w + b)", COSTS[loss]) + " + k * np.sum(w**2) / 2" * bool(ridge),
    )
    if mistake == "sequential-update":
        return f"{HEAD}\n{source}\n" if form in DESCENTS else None
    old, new = MISTAKES[mistake] if mistake else ("", "")
    is_seen = not (form == "partial" and mistake == "penalised-intercept")
    return f"{HEAD}\n{source.replace(old, new)}\n" if old in source and is_seen else None


def programs():
    """(form, loss, ridge, mistake, source)"""
    for own in product(FORMS, LINKS, RIDGES, [None, *MISTAKES]):
        if source := program(*own):
            yield *own, source


def name_for(form, loss, mistake):
    if (form, loss, mistake) == ("fit", "squared", "target-left-out"):
        return "all-zero"  # it never leaves its start
    return "climbs" if mistake == "sign" and form in DESCENTS else mistake
