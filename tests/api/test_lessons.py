"""Both tutorials, to every digit, through the API and the command line."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import descentlab as dl

LESSON_A = [
    {
        "features": ["reading score"],
        "scale": "none",
        "rate": 0.0001,
        "steps": 2000,
        "reached": ([0.075476380866, 0.949894706924], 39.2081349019),
        "exact": ([7.357588118538, 0.849100202135], 38.0782567317),
    },
    {
        "features": ["reading score", "writing score"],
        "scale": "standard",
        "rate": 0.01,
        "steps": 1000,
        "reached": ([66.08614685543, 7.191394988346, 5.37142543467], 37.5552854590),
        "exact": ([66.089, 8.774553703987, 3.788266752627], 37.4414863968),
    },
]


@pytest.mark.parametrize("lesson", LESSON_A)
def test_lesson_a(lesson, reference, command):
    file = reference / "StudentsPerformance.csv"
    problem = dl.load(file, "math score", lesson["features"], scale=lesson["scale"])
    run = dl.train(problem, "gd", learning_rate=lesson["rate"], steps=lesson["steps"])
    for result, (theta, cost) in [(run, lesson["reached"]), (dl.solve(problem), lesson["exact"])]:
        assert_allclose(result.params, theta, rtol=0, atol=6e-12)
        assert result.cost == pytest.approx(cost, abs=5e-11)

    flags = ["--target", "math score", "--scale", lesson["scale"], "--optimizer", "gd"]
    flags += [f"--feature={name}" for name in lesson["features"]]
    done = command(
        "fit", file, *flags, "--learning-rate", lesson["rate"], "--steps", lesson["steps"]
    )
    assert done.status == 0
    assert "Not converged (slow)" in done.out
    for digits in (f"{lesson['reached'][1]:.12g}", f"{lesson['exact'][1]:.12g}"):
        assert digits in done.out


def test_lesson_b(command):
    answer = command("fit", "six-points", "--json").json
    assert answer["coefficients"] == {"x": pytest.approx(175 / 17, rel=1e-14)}
    assert answer["intercept"] == pytest.approx(37 / 102, rel=1e-12)
    assert 12 * answer["cost"] == pytest.approx(5293 / 102, rel=1e-13)
    run = dl.train(dl.load("six-points"), "gd")
    assert_allclose([run.intercept, *run.coefficients], [37 / 102, 175 / 17], rtol=1e-9)


def test_the_synthetic_students_are_labelled_seeded_and_alike():
    assert "synthetic" in dl.load("students").name
    slopes = [
        dl.solve(dl.load("students", features=["reading score"], seed=seed)).coefficients.iloc[0]
        for seed in (0, 0, 1)
    ]
    assert slopes[0] == slopes[1] != slopes[2]
    assert np.abs(np.subtract(slopes, 0.849)).max() < 0.06
