"""What the page is sent."""

import base64
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import descentlab as dl
from descentlab.playground.frames import Playground
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.script import python_for
from descentlab.playground.settings import FORMULA, TWO_CLASSES, Entry, checked_settings

ONE = (Entry("gd"), None, None, None)


def opened(data=None, options=None, **changes):
    registry = ProblemRegistry(str(data) if isinstance(data, Path) else data, options)
    return Playground(registry).frame(replace(registry.opening, **{"entries": ONE} | changes))


def changed(frame, **changes):
    return frame.playground.frame(replace(frame.settings, **changes))


def parts(frame):
    return {name: part.make() for stage in frame.parts()[:2] for name, part in stage.items()}


def numbers(packed):
    [(kind, text)] = packed.items()
    return np.frombuffer(base64.b64decode(text), kind[1:])


@pytest.mark.slow
def test_rate_momentum_schedule_steps_and_start_compile_nothing(compilations):
    parts(first := opened(entries=(Entry("momentum"), Entry("gd"), None, None)))
    compilations.clear()
    second = changed(
        first, entries=(Entry("momentum", 0.002, {"momentum": 0.5}), *first.settings.entries[1:])
    )
    assert second.run(1) is first.run(1) and second.run(0).hyperparameters == {"momentum": 0.5}
    parts(changed(second, schedule="wsd", steps=3210, start=(1.0, 2.0)))
    assert not compilations


def test_moving_a_point_of_a_large_file_keeps_the_other_rows_and_the_optimum_in_sight(tmp_path):
    x = np.linspace(0, 1, 2500)
    np.savetxt(tmp_path / "t.txt", np.column_stack([x, y := 2 * x + 1]))
    frame = opened(tmp_path / "t.txt", {"scale": "none"}, edits=((1, 0.5, 5000.0), (900, 0.2, 3.0)))
    x[3], y[3] = 0.5, 5000
    optimum = frame.scene.problem.optimum
    assert_allclose(optimum, np.polyfit([*x, 0.2], [*y, 3], 1)[::-1])
    assert frame.scene.home[0] < optimum[0] < frame.scene.home[1]
    exec(python_for(frame), scope := {})
    assert_allclose(scope["runs"][0].params, frame.run(0).params)


def test_classes_keep_their_coding_and_a_file_its_version(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n1,1\n2,2\n3,1\n4,1\n5,2\n6,2\n")
    frame = opened(path, {"loss": "logistic", "scale": "none"}, edits=((0, 1.5, 2.0),))
    assert frame.scene.problem.rows[1].tolist() == [1, 1, 0, 0, 1, 1]
    path.write_text("x,y\n0,0\n1,9\n")
    fitted = changed(frame, loss="squared").scene.problem.optimum
    assert_allclose(fitted, np.polyfit([1.5, 2, 3, 4, 5, 6], [2, 2, 1, 1, 2, 2], 1)[::-1])


def test_the_contours_are_of_every_row():
    rng = np.random.default_rng(0)
    x = rng.normal(size=12_000)
    y = x + 5 * (np.arange(12_000) % 3 == 0) + rng.normal(size=12_000)
    scene = opened(dl.regression(x, y, loss="absolute", scale="none")).scene
    assert numbers(scene.grid([0, 1, 0, 1], 2)["costs"])[5] == pytest.approx(np.abs(y).mean())


def test_rates_that_nobody_chose_follow_the_problem():
    x = np.linspace(0, 1, 50)
    frame = opened(dl.regression(x, 1e5 * (x + np.sin(9 * x))))
    assert changed(frame, loss="absolute").entry(0).rate > 1000 * frame.entry(0).rate
    assert (
        changed(frame, loss="absolute", entries=(Entry("gd", 0.3), *ONE[1:])).entry(0).rate == 0.3
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cost", "start", "end"),
    [
        (lambda p: p[0] ** 2 + 25 * p[1] ** 2, np.array([30.0, -20]), [0, 0]),
        (lambda w: (w - 9) ** 2 - 4, 1.0, [9, -4]),
    ],
)
def test_the_paths_of_any_objective_are_in_view(cost, start, end):
    frame = opened(dl.objective(cost, start))
    (left, right, bottom, top), run = frame.scene.home, parts(frame)["run0"]
    x, y = (numbers(run[axis]) + origin for axis, origin in zip("xy", run["origin"], strict=True))
    assert left < min(*x, end[0]) < max(*x, end[0]) < right
    assert bottom < min(*y, end[1]) < max(*y, end[1]) < top


def test_decision_regions_are_the_runs():
    frame = opened(problem=TWO_CLASSES, scale=None)
    table, codes = frame.scene.table, numbers(parts(frame)["model0"]["values"])
    assert_allclose(codes[-len(table.read_at) :] >> 5, frame.run(0).predict(table.read_at) > 0.5)


@pytest.mark.slow
def test_a_formulas_python_repeats_it():
    frame = opened(
        problem=FORMULA, formula="-x^2 / (1 + x^4) + 2^-y * abs(y - pi) + log(10^20)", steps=20
    )
    exec(python_for(frame), scope := {})
    assert scope["runs"][0].cost == pytest.approx(frame.run(0).cost, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "changes"), [("gd", {"schedule": "linear", "batch_size": 4}), ("lamb", {})]
)
def test_tuning_never_makes_a_run_worse(name, changes):
    frame = opened(entries=(Entry(name), *ONE[1:]), **changes)
    tuned = checked_settings(frame.tuned()[0].to_json(), ["six-points"])
    assert frame.playground.frame(tuned).run(0).gap <= max(frame.run(0).gap, 1e-10)


@pytest.mark.parametrize(
    "change",
    [
        {"problem": "mine.py:f"},
        {"schedule": "mine.py:f"},
        {"entries": [{"optimizer": "mine.py:f"}] * 4},
        {"entries": [{"optimizer": "adam", "settings": {"start": 1}}] * 4},
        {"entries": [{"optimizer": "gd", "rate": -1}] * 4},
        {"steps": 10**9},
        {"focus": True},
        {"start": [float("nan"), 0]},
        {"view": [1, 0, 0, 1]},
        {"edits": [[0, 1, 1]] * 201},
        {"other": 1},
    ],
)
def test_a_link_carries_only_what_was_offered(change):
    registry = ProblemRegistry()
    assert checked_settings(registry.opening.to_json(), registry.labels) == registry.opening
    with pytest.raises(ValueError, match="not one that this page offers"):
        checked_settings(registry.opening.to_json() | change, registry.labels)


def test_what_cannot_be_drawn_or_written_is_refused_at_once(command):
    Path("bowl.py").write_text("start = 1.0")
    Path("mine.html").write_text("<p>Mine")
    assert "FILE.py:FUNCTION" in command("play", "bowl.py").err
    assert "up to 1,024 parameters" in command("play", "spirals", "--hidden", 400).err
    assert "no exported page" in command("play", "--export", "mine.html").err
    assert Path("mine.html").read_text() == "<p>Mine"


@pytest.mark.slow
def test_the_command_says_what_the_page_holds_before_it_writes_it(command):
    done = command("play", "students", "--export", "lesson.html")
    assert done.err.index("1,000 rows that are drawn") < done.err.index("Wrote")
    assert 1e6 < Path("lesson.html").stat().st_size < 10e6


def test_a_formula_starts_off_the_round_numbers_and_shows_all_of_its_wells():
    rosenbrock = opened(problem=FORMULA, formula="(1-x)^2+100*(y-x^2)^2", steps=20)
    assert rosenbrock.run(0).cost < rosenbrock.run(0).history["cost"][0]
    left, right, *_ = opened(problem=FORMULA, formula="x^4-2*x^2+y^2+0.3*x").scene.home
    assert left < -1.5 and right > 1.5


def test_only_a_bowls_axes_are_called_steepest_and_flattest():
    problem = dl.load("students")
    plane = dl.plane(problem)
    flat, steep = problem.cost_at(plane.anchor + plane.axes)
    assert plane.names[1] == "steepest direction" and steep > flat
    assert "steepest" not in " ".join(dl.plane(dl.load("logistic")).names)
