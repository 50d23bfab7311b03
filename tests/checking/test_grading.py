"""A class at once."""

import csv
import time
from pathlib import Path

import psutil
import pytest
from checking.test_homework import notebook

import descentlab as dl

RIGHT = "def gradient(X, y, w):\n    return X.T @ (X @ w - y) / len(y)\n"
BACKWARDS = RIGHT.replace("X @ w - y", "y - X @ w")


def doing(*lines):
    return "import os, sys, time\nimport numpy as np\ndef gradient(X, y, w):\n    " + "\n    ".join(
        lines
    )


def written(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source)


@pytest.mark.slow
def test_a_class_is_graded_and_names_stay_text(command, tmp_path):
    files = {
        "ada.py": f"name = input()\n{RIGHT}while True: print(name)\n",
        "=1+1.py": BACKWARDS,
        "<b>bo\x1b[31m.py": BACKWARDS,
        "cy/work.ipynb": notebook("import numpy as np", RIGHT.replace(" / len(y)", "")),
        "di.py": "def gradient(:",
        "ed.py": "def slope(X, y, w): pass",
        "flo.ipynb": "{",
        "gus.py": doing("os._exit(3)"),
        "hal.py": doing("raise ValueError('<script>\\n=cmd')"),
        ".ipynb_checkpoints/cy.ipynb": "{",
        "notes.txt": "",
    }
    written(tmp_path / "class", files)
    done = command("grade", "class", "--function", "gradient", "--out", "out")
    assert done.status == 0 and "Of 9 files: 1 right, 4 wrong and 4 unchecked" in done.out
    rows = list(csv.DictReader(Path("out/grades.csv").read_text().splitlines()))
    assert {row["file"]: row["mistake"] for row in rows} == {
        "<b>bo\\x1b[31m.py": "sign",
        "'=1+1.py": "sign",
        "ada.py": "",
        "cy/work.ipynb": "not-averaged",
        "di.py": "syntax-error",
        "ed.py": "missing",
        "flo.ipynb": "unreadable",
        "gus.py": "exits",
        "hal.py": "raises",
    }
    feedback = Path("out/feedback.txt").read_text().splitlines()
    assert len(feedback) == 9
    assert "it gives -2.75 for w[0], where 2.75 is right" in feedback[0]
    page = Path("out/report.html").read_text()
    assert "<b>bo" not in page and "<script>\n=" not in page and "\x1b" not in page + done.out
    assert Path("out/mistakes.csv").read_text().splitlines()[1] == "sign,wrong,2"
    assert len(list((tmp_path / "class").rglob("*"))) == 13
    assert "no folder" in command("grade", "nowhere").err


@pytest.mark.slow
def test_a_file_that_misbehaves_costs_only_its_own_row(tmp_path):
    files = {
        "timeout.py": doing("time.sleep(999)"),
        "memory.py": doing("kept = []", "while True: kept.append(np.ones(10**6))"),
        "exits.py": doing("sys.exit()"),
        "waits-for-input.py": doing("input()"),
        "endless.py": doing("while True:", "    w = -w"),
        "timeout/prints.py": doing("while True: os.write(1, b'x' * 9999); time.sleep(1e-3)"),
        "timeout/child.py": doing("os.system('sleep 987')"),
        "right.py": RIGHT,
    }
    written(tmp_path, files)
    table = dl.grade(tmp_path, seconds=4, megabytes=200).table.set_index("file")
    assert table.loc["right.py", "verdict"] == "right"
    others = table.drop("right.py")
    assert set(others["verdict"]) == {"unchecked"}
    assert list(others["mistake"]) == [
        Path(name).parts[0].removesuffix(".py") for name in others.index
    ]
    time.sleep(0.2)
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "987"]
    ]


@pytest.mark.slow
def test_what_was_set_and_whose_cost(tmp_path):
    cost = "def cost(X, y, w):\n    return ((X @ w - y) ** 2).mean()\n"
    logistic = "import numpy as np\n" + RIGHT.replace("X @ w", "1 / (1 + np.exp(-X @ w))")
    written(
        tmp_path,
        {"a.py": RIGHT + cost, "b.py": logistic, "c.py": RIGHT.replace("X.T", "2 * X.T") + cost},
    )
    assert "name it with loss=" in dl.grade(tmp_path).notes[0]
    assert dl.grade(tmp_path, loss="logistic").table["mistake"][0] == "missing-sigmoid"
    assert list(dl.grade(tmp_path, cost="cost").table["verdict"]) == ["wrong", "unchecked", "right"]
    shared = dl.grade(tmp_path, cost=f"{tmp_path / 'a.py'}:cost").table
    assert dict(zip(shared["file"], shared["verdict"], strict=True)) == {
        "b.py": "wrong",
        "c.py": "right",
    }
