"""Gradients in the styles that learners write them, each with what a check should find."""

import jax
import jax.numpy as jnp
import numpy as np

CASES = []


def expect(mistake, **options):
    def register(function):
        CASES.append((function, mistake, options))
        return function

    return register


@expect(None)
def course_loop(x, y, w, b):
    m = x.shape[0]
    dj_dw = dj_db = 0
    for i in range(m):
        f_wb = w * x[i] + b
        dj_dw += (f_wb - y[i]) * x[i]
        dj_db += f_wb - y[i]
    return dj_dw / m, dj_db / m


@expect(None)
def course_nested_loops(X, y, w, b):
    m, n = X.shape
    dj_dw, dj_db = np.zeros(n), 0.0
    for i in range(m):
        err = np.dot(X[i], w) + b - y[i]
        for j in range(n):
            dj_dw[j] = dj_dw[j] + err * X[i, j]
        dj_db = dj_db + err
    dj_dw, dj_db = dj_dw / m, dj_db / m
    return dj_db, dj_dw


@expect(None)
def intercept_named_first(x, y, w, b):
    dj_db = np.mean(w * x + b - y)
    dj_dw = np.mean((w * x + b - y) * x)
    return dj_db, dj_dw


@expect(None)
def matrix(X, y, w):
    return X.T @ (X @ w - y) / len(y)


@expect(None)
def parameters_first(theta, X, y):
    return np.einsum("ij,i->j", X, X.dot(theta) - y) / y.size


@expect(None)
def plain_python(theta0, theta1, xs, ys):
    errors = [theta0 + theta1 * x - y for x, y in zip(xs, ys, strict=True)]
    return [sum(errors) / len(xs), sum(e * x for e, x in zip(errors, xs, strict=True)) / len(xs)]


@expect(None)
def comprehension(X, Y, m, c):
    rows = list(zip(X, Y, strict=True))
    return np.mean([(m * x + c - y) * x for x, y in rows]), np.mean(
        [m * x + c - y for x, y in rows]
    )


@expect(None)
def statistician(a, b, x, y):
    residual = y - (a + b * x)
    return -residual.mean(), -(residual * x).mean()


@expect(None)
def nameless(p, q, r, s):
    return np.mean(p + r @ q - s), r.T @ (p + r @ q - s) / len(s)


@expect(None)
def in_float32(X, y, w, b):
    X, y, w = (np.float32(values) for values in (X, y, w))
    error = X @ w + np.float32(b) - y
    return X.T @ error / np.float32(len(y)), float(error.mean())


@expect(None)
@jax.jit
def in_jax(X, y, w):
    return jax.grad(lambda w: jnp.mean((X @ w - y) ** 2) / 2)(w)


@expect(None)
def with_jax_updates(X, y, w):
    return X.T @ (X @ w.at[0].add(0) - y) / len(y)


@expect(None)
def as_a_dict(w, b, X, y):
    error = X @ w + b - y
    return {"db": error.mean(), "dw": X.T @ error / len(y)}


@expect(None)
def with_the_cost(X, y, theta, m):
    error = X @ theta - y
    cost, grad = error @ error / (2 * m), X.T @ error / m
    print("cost", cost)
    return cost, grad


@expect(None)
def adds_its_own_ones(X, y, theta):
    X = np.c_[np.ones(len(X)), X]
    return X.T @ (X @ theta - y) / len(y)


@expect(None)
def from_points(b_current, m_current, points):
    b_gradient = m_gradient = 0
    for x, y in points:
        b_gradient += (m_current * x + b_current - y) / len(points)
        m_gradient += x * (m_current * x + b_current - y) / len(points)
    return [b_gradient, m_gradient]


@expect(None)
def parameters_in_a_dict(params, X, y):
    error = X @ params["w"] + params["b"] - y
    return {"w": X.T @ error / len(y), "b": error.mean()}


@expect(None)
def optional_penalty(X, y, w, b, lambda_=0):
    error = X @ w + b - y
    return (X.T @ error + lambda_ * w) / len(y), error.mean()


@expect(None, columns=True)
@expect("broadcast")
def needs_columns(X, y, w):
    return X.T @ (X @ w - y.reshape(-1, 1)) / len(y)


@expect("broadcast")
def indexes_columns(X, y, w, b):
    error = (X @ w + b - y)[:, 0]
    return (X.T @ error)[:, None] / len(y), error.mean()


@expect("broadcast")
def crosses_rows(x, y, w, b):
    error = (w * x + b) - y[:, None]
    return np.mean(error * x), np.mean(error)


@expect("sign")
def backwards(X, y, w):
    return X.T @ (y - X @ w) / len(y)


@expect("sign")
def one_sign(x, y, w, b):
    return np.mean((w * x + b - y) * x), np.mean(y - w * x - b)


@expect("constant-factor")
def mean_squared_error(m, c, x, y):
    residual = y - (m * x + c)
    return -2 / len(x) * sum(x * residual), -2 / len(x) * sum(residual)


@expect("constant-factor")
def keeps_the_half(X, y, w):
    return X.T @ (X @ w - y) / (2 * len(y))


@expect("not-averaged")
def summed(X, y, w, b):
    return X.T @ (X @ w + b - y), np.sum(X @ w + b - y)


@expect("not-averaged")
def summed_twice(X, y, w):
    return 2 * X.T @ (X @ w - y)


@expect("not-averaged")
def one_part_summed(x, y, w, b):
    return np.mean((w * x + b - y) * x), np.sum(w * x + b - y)


@expect("wrong-average")
def bessel(X, y, w):
    return X.T @ (X @ w - y) / (len(y) - 1)


@expect("wrong-factor")
def lesson_b(a, b, x, y):
    return np.sum(2 * (y - a * x - b) * -a), np.sum(2 * (y - a * x - b) * -1)


@expect("wrong-factor")
def forgets_x(x, y, w, b):
    return np.mean(w * x + b - y), np.mean(w * x + b - y)


@expect("wrong-factor")
def times_y(x, y, w, b):
    return np.mean((w * x + b - y) * y), np.mean(w * x + b - y)


@expect("last-row-only")
def assigns(x, y, w, b):
    for i in range(len(x)):
        dw = (w * x[i] + b - y[i]) * x[i]
        db = w * x[i] + b - y[i]
    return dw / len(x), db / len(x)


@expect("last-row-only")
def one_line_out_of_the_loop(X, y, w, b):
    dw = np.zeros_like(w)
    for i in range(len(y)):
        error = X[i] @ w + b - y[i]
        dw += error * X[i]
    db = error
    return dw / len(y), db / len(y)


@expect("rows-skipped")
def counts_from_one(X, y, w):
    return sum((X[i] @ w - y[i]) * X[i] for i in range(1, len(y))) / len(y)


@expect("rows-skipped")
def stops_short(x, y, w, b):
    error = (w * x + b - y)[:-1]
    return np.mean(error * x[:-1]), np.mean(error)


@expect("rows-skipped")
def returns_inside_the_loop(x, y, w, b):
    dw = db = 0
    for i in range(len(x)):
        dw += (w * x[i] + b - y[i]) * x[i]
        db += w * x[i] + b - y[i]
        return dw / len(x), db / len(x)
    return dw, db


@expect("intercept-left-out")
def no_intercept(X, y, w, b):
    return X.T @ (X @ w - y) / len(y), np.mean(X @ w - y)


@expect("intercept-left-out")
def skips_the_ones(X, y, w):
    return X.T @ (X[:, 1:] @ w[1:] - y) / len(y)


@expect("swapped")
def unnamed_and_reversed(x, y, w, b):
    return np.mean(w * x + b - y), np.mean((w * x + b - y) * x)


@expect("swapped")
def misnamed(x, y, w, b):
    dw, db = np.mean(w * x + b - y), np.mean((w * x + b - y) * x)
    return dw, db


@expect("swapped")
def reversed_with_features(X, y, w, b):
    return np.mean(X @ w + b - y), X.T @ (X @ w + b - y) / len(y)


@expect("shape")
def sums_the_features_too(X, y, w, b):
    error = np.dot(X, w) + b - y
    return np.sum(np.dot(X.T, error)) / len(y), error.mean()


@expect("shape")
def never_sums(X, y, w):
    return X * (X @ w - y)[:, None] / len(y)


@expect("shape")
def one_number(X, y, w):
    return np.sum(np.dot(X.T, np.dot(X, w) - y)) / len(y)


@expect("shape")
def forgets_to_return(x, y, w, b):
    np.mean(w * x + b - y)


@expect("shape")
def right_but_a_column(X, y, w):
    return (X.T @ (X @ w - y) / len(y)).reshape(-1, 1)


@expect("mutates-input")
def works_in_place(X, y, w):
    y -= X @ w
    return -X.T @ y / len(y)


@expect("raises")
def off_the_end(x, y, w, b):
    return (w * x[len(x)] + b - y[0]), 0.0


@expect("not-finite")
def root_of_the_error(X, y, w):
    return X.T @ np.sqrt(X @ w - y) / len(y)


@expect("unknown")
def a_thousandth_off(X, y, w):
    return X.T @ (X @ w - y) / len(y) * np.where(np.arange(len(w)) == 2, 1.001, 1)


@expect("unknown")
def a_thousandth_off_in_float32(x, y, w, b):
    return np.float32(np.mean((w * x + b - y) * x)), np.float32(np.mean(w * x + b - y) * 0.999)


@expect("unknown")
def clipped(X, y, w):
    return np.clip(X.T @ (X @ w - y) / len(y), -100, 100)


@expect("unknown")
def a_hidden_penalty(X, y, w):
    return X.T @ (X @ w - y) / len(y) + 0.001 * w


@expect("unknown")
def only_the_first_feature_in_the_prediction(X, y, w, b):
    error = X[:, 0] * w[0] + b - y
    return X.T @ error / len(y), error.mean()
