import csv
import re
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from tables import uncentred

import descentlab as dl

HOSTILE = ["<script>alert(1)</script>", "$x_{$", "[/bold]", "=1+1", "_under\x1b[31m"]


@pytest.fixture(scope="module")
def race():
    X, y = uncentred(columns=1)
    problem = dl.load(pd.DataFrame({HOSTILE[1]: X[:, 0], HOSTILE[0]: y}))
    return dl.compare(problem, dict.fromkeys(HOSTILE, "gd"), {"@cosine": "cosine"}, 50, trials=16)


def test_a_report_is_whole_and_names_stay_text(race, tmp_path):
    page = race.save_report(tmp_path).read_text()
    figures = {"gap", "optimizers", "rates", "schedules", "paths", "surface", "fit"}
    assert {path.stem for path in tmp_path.glob("*.png")} == figures == set(race.plots)
    assert page.count("data:image/png") == len(figures) + 2 * (len(HOSTILE) - 1)
    assert not re.search(r"<script|https?://|<link", page)
    for words in ("&lt;script&gt;", "Condition number", "optax.sgd(", "dl.compare(", "Seed", "jax"):
        assert words in page
    for name in ("leaderboard", "trials"):
        rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))
        assert "'=1+1" in {row["optimizer"] for row in rows}
        assert {row["schedule"] for row in rows} == {"'@cosine"}


def test_names_stay_text_in_the_terminal_the_notebook_and_figures(race):
    assert all(name in repr(race) for name in HOSTILE[:4])
    assert "\x1b" not in repr(race)
    assert "<table" in race._repr_html_()
    assert "<script" not in race._repr_html_()
    figure = race.plot("gap")
    assert len(figure.legends[0].texts) == len(HOSTILE) + 1
    assert figure.axes[0].get_yscale() == "log"


def test_the_code_in_a_report_repeats_it():
    problem = dl.load("students", features=["lunch"], seed=2)
    entered = {"mine": dl.optimizer("adam", b1=(0.1, 0.6), b2=0.9)}, dl.schedule("wsd", warmup=0.2)
    race = dl.compare(problem, *entered, 40, trials=16, tune="rate")
    scope = {}
    exec(race.code(), scope)
    boards = scope["race"].leaderboard, race.leaderboard
    pd.testing.assert_frame_equal(*(board.drop(columns="seconds") for board in boards))


@pytest.mark.parametrize("rate", [0.1, 2.5, 1e200])
def test_every_figure_of_a_run_can_be_drawn(rate, tmp_path):
    run = dl.train(dl.load("six-points"), "gd", rate, 200)
    assert run.save_report(tmp_path).read_text().count("<figure>") == len(run.plots) >= 4


def test_only_our_own_files_are_replaced(tmp_path):
    grid = dl.sweep(dl.load("six-points"), "gd", steps=5)
    (tmp_path / "notes.txt").write_text("mine")
    grid.save_report(tmp_path)
    grid.save_report(tmp_path)
    (tmp_path / "trials.csv").write_text("edited")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=r"trials\.csv"):
        dl.sweep(dl.load("six-points"), "adam", steps=5).save_report(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_an_animation(race, command):
    with Image.open(race.animate("names.gif")) as film:
        assert film.n_frames > 1
    quick = ("compare", "ravine", "--trials", 16, "--optimizer", "gd", "--animate")
    assert command(*quick, "--out", "out").status == command(*quick, "--out", "out").status == 0
    with Image.open("out/race.gif") as film:
        assert film.n_frames > 20
    Path("race.gif").write_text("mine")
    assert (command(*quick).status, Path("race.gif").read_text()) == (2, "mine")


def test_a_new_report_clears_the_last_ones_own_files(command):
    quick = ("--trials", 8, "--steps", 5, "--optimizer", "gd", "--animate")
    command("compare", "ravine", *quick, "--out", "out")
    Path("out/best.png").write_bytes(Path("out/gap.png").read_bytes())
    Path("out/trials.csv").write_text("edited")
    command("describe", "six-points", "--out", "out")
    listed = set(re.findall(r'href="(.*?)"', Path("out/report.html").read_text()))
    assert listed == {"columns.csv", "statistics.csv", "distributions.png"}
    mine = {"best.png", "trials.csv"}
    assert {path.name for path in Path("out").glob("[!.]*")} == listed | mine | {"report.html"}
