"""Each experiment draws a figure, and reaches the conclusion that it is there to teach."""

import re
import runpy
from pathlib import Path

import pytest
from pytest import approx

SCRIPTS = sorted((Path(__file__).parents[1] / "experiments").glob("*.py"))

#: What each must print, with # for a number, and what must hold of those numbers.
CONCLUSIONS = {
    "adam_against_momentum": (
        "zipf: .*noisy-quadratic: adam wins. Momentum.*? is #, from # to #.*spirals: ",
        lambda median, low, high: 0 < low <= median <= high < 1,
    ),
    "muon_against_adam": (
        "factorization: adam wins. Muon.*? is #, from # to #.*deep-linear.*spirals",
        lambda median, low, high: 0 < low <= median <= high < 1,
    ),
    "adam_under_rotation": (
        "momentum: # steps when aligned, and # .*adam: # steps when aligned, and #",
        lambda plain, turned, adam, adam_turned: plain == turned and adam_turned > 3 * adam,
    ),
    "batch_size_and_noise_floor": ("to the power #", lambda power: -2.5 < power < -1),
    "bias_against_variance": (
        "best degree is #: bias² #, variance #",
        lambda degree, bias, variance: 3 <= degree <= 5 and bias + variance < 0.05,
    ),
    "check_a_gradient": ("corrected: ok.*as_printed: wrong-factor", lambda: True),
    "edge_of_stability": (
        "rises from # to #; 2/rate is #.*" * 3,
        lambda *found: (
            found[1::3] == approx(found[2::3], rel=0.1) and max(found[::3]) < min(found[2::3]) / 1.2
        ),
    ),
    "learned_schedule": (
        "a gap of #, against # for the best constant rate and # for conjugate",
        lambda learned, constant, bound: bound <= learned < constant / 100,
    ),
    "lesson_a": (
        r"one-feature: reached θ = \[# .*optimum is \[# .*\(slow\).*two-features.*\(slow\)",
        lambda reached, optimum: reached < optimum / 10,
    ),
    "lesson_b": (
        "Exact: +a = #, b = #\nDescent: a = #, b = #. Converged",
        lambda *found: found == approx([175 / 17, 37 / 102] * 2, abs=1e-6),
    ),
    "losses_under_outliers": (
        r"off by # \(squared\), # \(absolute\), # \(huber\)",
        lambda squared, absolute, huber: squared > 3 * max(absolute, huber),
    ),
    "optimizers_against_schedules": (
        "the steps #-fold, the schedule #-fold",
        lambda optimizer, schedule: optimizer > 2 * schedule,
    ),
    "overshoot_or_crawl": (
        "a rate of #.*At # it is slow.*At # it is converged.*At # it is diverged",
        lambda limit, slow, good, high: slow < good < limit < high,
    ),
    "ridge_and_lasso_paths": (
        "ridge keeps just the true features at # .*lasso keeps just the true features at #",
        lambda ridge, lasso: ridge == 0 < lasso,
    ),
    "steps_against_condition_number": (
        r"gd: steps grow as κ\^#.*momentum: steps grow as κ\^#",
        lambda *powers: powers == approx([1, 0.5], abs=0.1),
    ),
    "theory_beside_the_run": (
        "theory says # steps; it took #.*" * 3,
        lambda *steps: steps[::2] == approx(steps[1::2], abs=1),
    ),
    "what_scaling_does": (
        r"none: condition number #,.*\(slow\).*standard: condition number #,.*Converged",
        lambda raw, scaled: raw > 1e5 and scaled == 1,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_experiment_ends_in_a_figure_and_its_conclusion(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    printed, (pattern, holds) = capsys.readouterr().out, CONCLUSIONS[script.stem]
    found = re.search(pattern.replace("#", r"(-?\d+(?:[,.]\d+)*(?:e[-+]\d+)?)"), printed, re.S)
    assert found, printed
    assert holds(*(float(number.replace(",", "")) for number in found.groups())), printed
    assert list(tmp_path.glob("*.png"))
