"""Problems and results cross to another process whole, and fingerprints tell problems apart."""

import pickle
import re
import subprocess
import sys

import jax
import numpy as np
import optax
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tables import uncentred

import descentlab as dl

X, Y = uncentred()
FRAME = pd.DataFrame({"x": X[:, 0], "kind": np.resize(["a", "b", "c"], len(Y)), "y": Y}).rename(
    index="r{}".format
)


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def bowl(centre=3.0, **options):
    return dl.objective(
        lambda p: jax.nn.relu(p["w"] - centre) ** 2 + p["w"] ** 2, {"w": 5.0}, **options
    )


PROBLEMS = {
    "arrays": lambda: dl.regression(X, Y, degree=2, ridge="auto"),
    "frame": lambda: dl.load(FRAME, test_size=0.2, loss="huber"),
    "logistic": lambda: dl.load("logistic"),
    "network": lambda: dl.load("network"),
    "lambda": bowl,
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.sampled(3)
def test_a_problem_trains_alike_after_pickling(name):
    problem = PROBLEMS[name]()
    options = {"batch_size": 8 if problem.n_rows else None, "steps": 20}
    run, again = dl.train(problem, "gd", 0.01, **options), copied(problem)
    assert isinstance(again, dl.Problem)
    assert again.fingerprint == problem.fingerprint == PROBLEMS[name]().fingerprint
    assert (
        dl.train(again, "gd", 0.01, **options).to_dict() == run.to_dict() == copied(run).to_dict()
    )


RESULTS = {
    "fit": lambda p: dl.solve(p),
    "run": lambda p: dl.train(
        p, "adamw", 0.1, 9, lambda count: 1 / (1 + count), mask=lambda _: True
    ),
    "grid": lambda p: dl.sweep(p, "gd", steps=9),
    "race": lambda p: dl.compare(
        p, {"mine": lambda rate: optax.sgd(rate), "gd": "gd"}, "cosine", 9, trials=8
    ),
    "suite": lambda p: dl.suite([p], "gd", "constant", 9, trials=8),
    "explanation": lambda p: dl.explain(p, steps=9),
    "noise": lambda p: dl.explain(p, "gd", 0.1, 9, batch_size=2),
    "learned": lambda p: dl.learn_schedule(p, 2),
    "path": lambda p: dl.coefficient_path(p),
    "description": lambda _: dl.describe(FRAME),
    "check": lambda _: dl.check_gradient(lambda X, y, w: X.T @ (X @ w - y)),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_reads_and_draws_alike_after_pickling(name):
    result = RESULTS[name](dl.load("six-points"))
    early, text = copied(result), repr(result)
    texts = [
        re.sub(" at 0x[0-9a-f]+", "", each) for each in (text, repr(early), repr(copied(result)))
    ]
    assert texts[0] == texts[1] == texts[2]
    assert early.plots == result.plots
    if "paths" in early.plots:  # a race runs its contestants again for these
        lines = [each.plot("paths").axes[0].lines[0].get_xydata() for each in (early, result)]
        assert_allclose(*lines)


@pytest.mark.slow
def test_pickles_outlive_their_files_and_their_process(tmp_path):
    table, code = tmp_path / "t.csv", tmp_path / "mine.py"
    FRAME.to_csv(table, index=False)
    code.write_text("start = 1.0\ndef cost(w):\n    return (w - 2) ** 2\n")
    problems = [dl.load(table), dl.load(f"{code}:cost"), bowl()]
    predictions = dl.solve(problems[0]).predictions(table)
    stored = pickle.dumps((problems, predictions))
    expected = [[p.fingerprint for p in problems], b"".join(predictions.csv())]
    table.unlink(), code.unlink()
    script = (
        "import pickle, sys; problems, predictions = pickle.load(sys.stdin.buffer); "
        "print([[p.fingerprint for p in problems], b''.join(predictions.csv())])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=stored, capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == str(expected)


def test_a_fingerprint_changes_with_the_data_or_the_cost():
    nudged = X.copy()
    nudged[3, 1] = np.nextafter(nudged[3, 1], np.inf)
    problems = [
        dl.regression(X, Y),
        dl.regression(nudged, Y),
        dl.regression(X[::-1], Y[::-1]),
        *(
            dl.regression(X, Y, **options)
            for options in [
                {"ridge": 0.1},
                {"loss": "absolute"},
                {"scale": "none"},
                {"degree": 2},
                {"test_size": 0.1},
            ]
        ),
        bowl(),
        bowl(np.array(4.0)),
        bowl(np.array(4.5)),
        bowl(minimum=0),
        dl.load("network"),
        dl.load("network", seed=1),
    ]
    assert len({problem.fingerprint for problem in problems}) == len(problems)


def test_a_fingerprint_follows_an_edit_to_what_the_cost_reads():
    centre = [3.0]
    problem = dl.objective(lambda w: (w - centre[0]) ** 2, 0.0)
    before = problem.fingerprint
    centre[0] = 4.0
    assert problem.fingerprint != before
