from pathlib import Path

import pytest

from descentlab.optimizers.schedules import SCHEDULES
from descentlab.optimizers.table import OPTIMIZERS

QUICK = ("--steps", 100, "--trials", 16)


@pytest.mark.slow
def test_compare_on_a_real_file(command, reference):
    file = reference / "StudentsPerformance.csv"
    done = command("compare", file, "--target", "math score", "--out", "out", "--json")
    board = done.json["leaderboard"]
    assert done.status == 0
    assert list(board[0])[:8] == [
        "rank", "optimizer", "schedule", "learning_rate", "hyperparameters", "trials", "status",
        "steps_to_tolerance",
    ]  # fmt: skip
    steps = [row["steps_to_tolerance"] for row in board]
    assert steps == sorted(steps)
    assert isinstance(steps[0], int)
    assert "descentlab compare" in Path("out/report.html").read_text()


def test_your_optimizer_from_a_file(command):
    Path("mine.py").write_text("import optax\n\ndef clipped(rate):\n    return optax.sgd(rate)\n")
    done = command("compare", "--optimizer", "mine.py:clipped", "--optimizer", "gd", *QUICK)
    assert done.status == 0
    assert "clipped" in done.out
    assert "Did you mean 'clipped'" in command("compare", "--optimizer", "mine.py:cliped").err


def test_a_diverged_fit_exits_with_1_and_strict_json(command):
    done = command("fit", "six-points", "--optimizer", "gd", "--learning-rate", 50, "--json")
    assert (done.status, done.json["status"], done.json["cost"]) == (1, "diverged", None)


def test_list_has_a_line_on_every_name(command):
    lines = {line.split()[0]: line for line in command("list").out.splitlines() if line.strip()}
    for name, entry in (OPTIMIZERS | SCHEDULES).items():
        assert entry.summary in lines[name]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", "nowhere.csv"], "nowhere.csv"),
        (["compare", "--target", "math"], "math score"),
        (["compare", "--optimizer", "adma"], "'adam'"),
        (["compare", "--optimizer", "nowhere.py:f"], "nowhere.py"),
        (["compare", "--steps", "0"], "steps"),
        (["compare", "--steps", "many"], "--steps"),
        (["fit", "--learning-rate", "-1"], "--learning-rate must be"),
        (["compare", "--set", "b2"], "NAME=VALUE"),
        (["compare", "--set", "b2=low..high"], "two numbers"),
        (["compare", "--set", "b3=0.5"], "Unknown"),
        (["fit", "--learning-rate", "1", "--set", "learning_rate=2"], "give just one"),
        (["fitt"], "fit"),
    ],
)
def test_bad_input_is_one_message_and_status_2(command, arguments, words):
    done = command(*arguments)
    assert (done.status, done.out) == (2, "")
    assert done.err.count("\n") == 1
    assert words in done.err


def test_out_is_refused_before_any_work(command):
    Path("report.html").write_text("mine")
    done = command("compare", "--out", ".")
    assert (done.status, done.out, Path("report.html").read_text()) == (2, "", "mine")


def test_set_fixes_and_tunes(command):
    terms = ("--set", "b2=0.95", "--set", "weight_decay=1e-5..0.1", "--set", "end=0.25")
    done = command("compare", "--optimizer", "adamw", "--optimizer", "gd", *terms, *QUICK, "--json")
    rows = {
        (row["optimizer"], row["schedule"]): row["hyperparameters"]
        for row in done.json["leaderboard"]
    }
    assert (rows["gd", "constant"], rows["gd", "cosine"]) == ({}, {"end": 0.25})
    assert rows["adamw", "constant"]["b2"] == 0.95
    assert 1e-5 <= rows["adamw", "constant"]["weight_decay"] <= 0.1
    fit = command(
        "fit", "--optimizer", "momentum", "--set", "nesterov=yes", "--learning-rate", 0.1, "--json"
    )
    assert fit.json["hyperparameters"]["nesterov"] is True


def test_a_suite_takes_the_data_options_and_tells_files_apart(command):
    paths = [Path("a long way down", folder, "cars.csv") for folder in ("old", "new")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("mpg,weight,name\n30,2,a\n25,3,b\n21,4,c\n14,5,d\n")
    problems = [word for name in (*paths, "saddle") for word in ("--problem", name)]
    data = ("--target", "mpg", "--feature", "weight")
    done = command("suite", *problems, *data, "--optimizer", "gd", *QUICK, "--json")
    labels = [row["problem"] for row in done.json["winners"]]
    assert labels == [str(Path("old/cars.csv")), str(Path("new/cars.csv")), "saddle"]
