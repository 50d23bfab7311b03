import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tables import standardised, uncentred, with_ones

import descentlab as dl
from descentlab.maths import linear
from descentlab.models.solvers import factor


def solved(X, y, **options):
    fit = dl.solve(dl.regression(X, y, **options))
    return np.append(fit.intercept, fit.coefficients)


def nist(reference, name):
    lines = (reference / "nist" / f"{name}.dat").read_text().splitlines()
    certified = [line.split()[1:3] for line in lines[:60] if re.match(r"\s*B\d+\s", line)]
    data = np.loadtxt(lines[60:])
    return data[:, 1:], data[:, 0], *np.array(certified, float).T


def digits(got, certified):
    return -np.log10(max(np.abs(got / certified - 1).max(), 1e-15))


def test_the_nist_sets(reference):
    found = {}
    for name, degree in [
        ("Norris", 1),
        ("Pontius", 2),
        ("NoInt1", 1),
        ("Filip", 10),
        ("Longley", 1),
        ("Wampler1", 5),
        ("Wampler4", 5),
    ]:
        X, y, certified, errors = nist(reference, name)
        table = dl.solve(dl.regression(X, y, degree=degree, intercept=name != "NoInt1")).table
        found[name] = digits(table["coefficient"], certified)
        assert_allclose(table["std_error"], errors, rtol=1e-6, atol=1e-8 * (name == "Wampler1"))
    # The other four sets: two are defined by formulas, and two scale Wampler4's residuals.
    x, noisy, ones, _ = nist(reference, "Wampler4")
    smooth = np.polyval(ones, x[:, 0])
    for name, share in [("Wampler3", 0.01), ("Wampler5", 100)]:
        found[name] = digits(solved(x, smooth + np.round((noisy - smooth) * share), degree=5), ones)
    tenths = [Fraction(1, 10**power) for power in range(6)]
    y = [float(sum(c * int(at) ** power for power, c in enumerate(tenths))) for at in x[:, 0]]
    found["Wampler2"] = digits(solved(x, y, degree=5), np.array(tenths, float))
    found["NoInt2"] = digits(solved([4, 5, 6], [3, 4, 4], intercept=False)[1], np.array(8 / 11))
    assert min(found.values()) >= 7
    assert np.mean(list(found.values())) >= 13.5


@pytest.mark.parametrize(
    ("X", "y", "options", "expected"),
    [
        ([[1, 1], [1, 2], [1, 3]], [12, 14, 16], {}, [10, 0, 2]),
        ([[0.1, 1], [0.1, 2], [0.1, 3]], [3, 5, 7], {}, [1, 0, 2]),
        ([1e-200, 2e-200, 3e-200], [3, 5, 7], {}, [1, 2e200]),
        ([1e200, 2e200, 3e200], [3, 5, 7], {}, [1, 2e-200]),
        (np.int32([50000, 60000, 70000]), [25e8, 36e8, 49e8], {"degree": 2}, [0, 0, 1]),
        (np.arange(2000, 2010, dtype="f4"), np.arange(10, 40, 3, dtype="f4"), {}, [-5990, 3]),
        (1.7e9 + np.arange(5), [1, 3, 5, 7, 9], {}, [1 - 3.4e9, 2]),
        ([1, 2, 3], [[3], [5], [7]], {}, [1, 2]),
        ([1, 2, 3], [11, 10, 12], {"intercept": False}, [0, 67 / 14]),
    ],
)
def test_small_inputs_that_break_other_tools(X, y, options, expected):
    assert_allclose(solved(X, y, **options), expected, rtol=1e-13, atol=1e-15 * (0 in expected))
    run = dl.train(dl.regression(X, y, **options), "gd", 0.9, 20_000 if "degree" in options else 50)
    assert_allclose(
        run.predict(X),
        np.ravel(y) if "intercept" not in options else run.coefficients.item() * np.array(X),
        rtol=1e-6,
    )


def test_r2_without_an_intercept_is_labelled():
    fit = dl.solve(dl.regression([1, 2, 3], [11, 10, 12], intercept=False))
    assert fit.r2 == pytest.approx(0.87847, abs=1e-5)
    assert "uncentred R²" in repr(fit)


@pytest.mark.parametrize("units", [(1, 1, 1), (1e-12, 1, 1e12), (1e9, 1e-9, 1)])
def test_collinear_columns_are_named_whatever_their_units(units):
    a, b = np.array([0.1, 0.2, 0.3, 0.4]), np.array([0.3, 0.1, 0.7, 0.2])
    X = np.column_stack([a, b, a + b]) * units
    fit = dl.solve(dl.regression(X, 1 + 2 * a + 3 * b))
    assert fit.rank == 3
    assert any("'x3' is collinear with 'x1' and 'x2'" in note for note in fit.notes)
    assert_allclose(fit.predict(X), [2.1, 1.7, 3.7, 2.4])


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize("rows", [12, 5000])
def test_collinear_timestamps(order, rows):
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + rng.uniform(0, 1e4, rows).round(), rng.uniform(1, 99, rows).round(2)
    X = np.column_stack([start, duration, start + duration])[:, order]
    fit = dl.solve(dl.regression(X, 3 * duration + rng.normal(size=rows)))
    assert (fit.rank, fit.coefficients["x3"]) == (3, 0)


def test_wide_data_gets_the_shortest_fit_and_a_note():
    X, y = uncentred(6, 20)
    fit = dl.solve(dl.regression(X, y))
    assert_allclose(fit.params, np.linalg.pinv(standardised(X)) @ y, atol=1e-10)
    assert fit.rank == 6
    assert any("more parameters" in note for note in fit.notes)


@pytest.mark.parametrize(
    "kind", ["easy", "exact", "close", "closer", "dependent", "constant", "sorted"]
)
def test_every_route_through_a_large_table(kind, monkeypatch):
    monkeypatch.setattr(factor, "SMALL_WORK", 0)
    monkeypatch.setattr(factor, "THREADED_SIZE", 0)
    X, y = uncentred(30_000, 4)
    if kind in ("close", "closer", "dependent"):
        X[:, 3] = X[:, 0] + {"close": 1e-4, "closer": 1e-9, "dependent": 0}[kind] * X[:, 3]
    X[:, 1] = {"constant": 0.1, "sorted": np.arange(len(y))}.get(kind, X[:, 1])
    y = X @ [1, 2, 3, 4] + 5 if kind == "exact" else y
    fit = dl.solve(dl.regression(X, y))
    design = with_ones(X) / np.linalg.norm(with_ones(X), axis=0)
    expected = design @ np.linalg.lstsq(design, y, rcond=1e-13)[0]
    assert fit.rank == 5 - (kind in ("dependent", "constant"))
    assert_allclose(fit.predict(X), expected, atol=1e-5 if kind == "closer" else 1e-9)
    assert fit.mse == pytest.approx(
        np.mean((y - expected) ** 2), rel=1e-6 if kind == "closer" else 1e-8, abs=1e-20
    )


@given(
    rows=st.integers(1, 40),
    columns=st.integers(1, 8),
    scale=st.sampled_from(["standard", "none"]),
    intercept=st.booleans(),
    seed=st.integers(0, 999),
)
def test_the_reduced_rows_have_the_same_cost_and_gradient(rows, columns, scale, intercept, seed):
    problem = dl.regression(*uncentred(rows, columns, seed), scale=scale, intercept=intercept)
    theta = np.random.default_rng(seed).normal(size=columns + intercept)
    assert len(problem.reduced[1]) <= columns + 2
    for function in (linear.cost, linear.gradient):
        assert_allclose(
            function(theta, *problem.reduced), function(theta, *problem.rows), 1e-11, 1e-11
        )
