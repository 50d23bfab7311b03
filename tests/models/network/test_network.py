"""Networks on a table: trained, scored, saved and used, against NumPy and scikit-learn."""

import inspect
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn import metrics

import descentlab as dl
from descentlab.maths.losses import LOSSES


def table(loss, rows=150):
    """Its target depends on x in a way that no line can follow."""
    rng = np.random.default_rng(0)
    x, group = rng.uniform(-2, 2, rows), rng.choice(["a", "b"], rows)
    level = x**2 + (group == "b") + rng.normal(0, 0.1, rows)
    targets = {
        "logistic": np.where(level > 1.5, "yes", "no"),
        "softmax": np.array(["low", "mid", "top"])[np.digitize(level, [1, 2.5])],
        "poisson": rng.poisson(np.exp(level)),
    }
    return pd.DataFrame({"x": 2000 + x, "group": group, "y": targets.get(loss, 1e6 + 1e4 * level)})


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.sampled(3)
def test_a_network_under_any_loss_learns_scores_saves_and_predicts(loss, command):
    frame = table(loss)
    problem = dl.load(frame, loss=loss, hidden=[8])
    run = dl.train(problem, "adam", 0.05, 400, "cosine", batch_size=32)
    fit, predicted = run.fit, run.predict(frame)
    assert fit.test["rows"] == 30
    if LOSSES[loss].classifies:
        assert run.scores["accuracy"] == pytest.approx(fit.test["accuracy"])
        assert run.validation_cost == pytest.approx(fit.test["log_loss"])
        assert fit.confusion.to_numpy().trace() == round(30 * fit.test["accuracy"]) >= 25
    else:
        assert metrics.r2_score(frame["y"], predicted) > 0.85
        errors = 30 * fit.test["mse"] + 120 * fit.mse
        assert errors == pytest.approx(((frame["y"] - predicted) ** 2).sum())

    run.save("model.json")
    saved = json.loads(Path("model.json").read_text())
    first, last = saved["layers"]
    features = np.column_stack([frame["x"], frame["group"] == "b"]) - saved["centre"]
    scores = np.maximum(features @ first["w"] + first["b"], 0) @ last["w"] + last["b"]
    means = {
        "softmax": lambda s: special.softmax(s, axis=1),
        "logistic": special.expit,
        "poisson": np.exp,
    }
    assert_allclose(predicted, means.get(loss, np.array)(scores).squeeze(), 1e-9)
    assert_allclose(dl.load_model("model.json").predict(frame), predicted, 1e-12)
    assert pickle.loads(pickle.dumps(run)).to_dict() == run.to_dict()


def test_the_commands_train_a_network_and_say_that_it_has_no_exact_answer(command):
    table("softmax").to_csv("rows.csv", index=False)
    options = ["--loss", "softmax", "--hidden", 8, "--learning-rate", 0.05, "--steps", 200]
    done = command("fit", "rows.csv", *options, "--save", "model.json", "--json")
    assert (done.json["optimizer"], done.json["classes"]) == ("adam", ["low", "mid", "top"])
    assert np.sum(done.json["confusion"]) == done.json["test"]["rows"] == 30
    Path("new.csv").write_text("x,group\n2001.9,b\n2000,c\n")
    printed = pd.read_csv(io.StringIO(command("predict", "model.json", "new.csv").out))
    assert (printed["prediction"][0], printed["P(top)"][0] > 0.9) == ("top", True)
    assert printed["note"][1] == "unseen category 'c' in 'group'"
    assert "needs all the rows" in command("update", "model.json", "rows.csv").err
    with pytest.raises(ValueError, match="A network has no exact answer"):
        dl.solve(dl.load("rows.csv", loss="softmax", hidden=8))


def test_nothing_is_held_out_if_the_user_says_so():
    problem = dl.load("spirals", test_size=0)
    assert (problem.n_rows, problem.task.held_out) == (600, None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hidden": [0]}, "hidden must be a positive whole number"),
        ({"hidden": "32"}, "hidden must be a positive whole number"),
        ({"hidden": [10**6, 10**6]}, "would need about .* GB of memory"),
        ({"hidden": 4, "ridge": "auto"}, "ridge='auto' is not offered for softmax or a network"),
        ({"hidden": 4, "intercept": False}, "have biases"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(ValueError, match=words):
        dl.load(table("squared"), **options)


def test_a_damaged_or_edited_file(tmp_path):
    dl.solve(dl.load("zipf")).save(path := tmp_path / "model.json")
    record = json.loads(path.read_text())
    record["layers"][0]["b"][9] = 1000
    path.write_text(json.dumps(record))
    assert (fit := dl.load_model(path)).status == "edited"
    assert fit.predict(np.zeros(6)).argmax() == 9
    record["layers"][0]["w"].pop()
    path.write_text(json.dumps(record))
    with pytest.raises(ValueError, match="damaged"):
        dl.load_model(path)


def test_a_network_says_why_it_has_no_coefficients_and_can_be_inspected():
    fit = dl.train(dl.load(table("squared"), hidden=[8]), "adam", 0.05, 5).fit
    with pytest.raises(AttributeError, match="A network has no coefficients"):
        _ = fit.coefficients
    assert "params" in dict(inspect.getmembers(fit))
    assert not hasattr(fit, "intercept")
