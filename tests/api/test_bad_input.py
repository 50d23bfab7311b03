import numpy as np
import optax
import pytest

import descentlab as dl

SIX = dl.load("six-points")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: dl.regression([[1, 2], [3, np.nan]], [1, 2]), "NaN in row 1 .* column 'x2'"),
        (lambda: dl.regression([1, 2], [np.inf, 2]), "infinity in row 0 .* column 'y'"),
        (lambda: dl.regression([1, 2, 3], [1, 2]), "3 rows but y has 2"),
        (lambda: dl.regression([], []), "no rows"),
        (lambda: dl.regression(["a", "b"], [1, 2]), "real numbers"),
        (lambda: dl.regression([1, 2], [[1, 2], [3, 4]]), "y must have shape"),
        (lambda: dl.regression([1, 2], [1, 2], scale="standrd"), "Did you mean 'standard'"),
        (lambda: dl.regression([1, 2], [1, 2], degree=99), "at most 20"),
        (lambda: dl.regression([1, 2], [1, 2], rigde=1), "keyword 'rigde'. Did you mean 'ridge'"),
        (lambda: dl.load("students", feature=["lunch"]), "Did you mean 'features'"),
        (lambda: dl.describe("students", scael="none"), "Did you mean 'scale'"),
        (lambda: dl.solve(SIX).predict([1], decmal=","), "Did you mean 'decimal'"),
        (lambda: dl.train(dl.load("beale"), "gd", 1e-3, 1).save("m.json"), "no model to save"),
        (lambda: dl.load("students", target="math scor"), "Did you mean 'math score'"),
        (lambda: dl.train(SIX, "adm"), "Did you mean 'adam'"),
        (lambda: dl.train(SIX, "gd", schedule="cosin"), "Did you mean 'cosine'"),
        (lambda: dl.train(SIX, "momentum", momentun=0.5), "Did you mean 'momentum'"),
        (lambda: dl.train(SIX, "adam", 0.1, b1=1.0), "b1 must be"),
        (lambda: dl.train(SIX, optax.adam(0.1)), "rate is already fixed"),
        (lambda: dl.train(SIX, "gd", 0), "learning_rate must be a positive"),
        (lambda: dl.train(SIX, "gd", np.nan), "learning_rate must be a positive"),
        (lambda: dl.train(SIX, "gd", 0.1, 0), "steps must be a positive whole"),
        (lambda: dl.train(SIX, "gd", 0.1, 2.5), "steps must be a positive whole"),
        (lambda: dl.train(SIX, "gd", 0.1, 10**12), "would need about .* GB"),
        (lambda: dl.train(SIX, "gd", 0.1, start=[1, 2, 3]), "start must be 2"),
        (lambda: dl.train(SIX, schedule=lambda _: -1.0), "not negative"),
        (lambda: dl.train((1, 2)), "Expected a problem"),
        (lambda: dl.sweep(SIX, learning_rates=[0.1, -1]), "positive number, not -1"),
        (lambda: dl.sweep(SIX, optimizers=[]), "at least one optimizer"),
        (lambda: dl.compare(SIX, trials=10**10), "would need about .* GB"),
        (lambda: dl.compare(SIX, batch_size=0), "batch_size must be"),
    ],
)
def test_the_error_names_the_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_missing_file():
    with pytest.raises(FileNotFoundError, match=r"nowhere\.csv"):
        dl.load("nowhere.csv")
