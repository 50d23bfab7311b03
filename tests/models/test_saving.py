"""A saved model's two files: what each gives away, and what a crash or a race does to them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import descentlab as dl

SAVED = Path(__file__).parent / "saved"
COMMAND = [sys.executable, "-m", "descentlab"]
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, modes and /dev/full")


def batch(seed, rows=20):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), np.resize(["a", "b"], rows)
    pd.DataFrame({"x": x, "g": g, "y": 2 * x + rng.normal(size=rows)}).to_csv(
        f"{seed}.csv", index=False
    )
    return f"{seed}.csv"


def rows_in(model="m.json"):
    return dl.load_model(model).problem.n_rows


@pytest.fixture
def model(command):
    assert command("fit", batch(0), "--save", "m.json").status == 0
    return Path("m.json")


@posix_only
def test_the_model_file_is_the_same_wherever_a_single_row_lies_along_its_line(command):
    staff = pd.DataFrame({"role": "staff", "age": [30, 40, 50, 60], "pay": [31, 39, 49, 61]})
    records = []
    for age in (35, 58):
        boss = pd.DataFrame({"role": ["ceo"], "age": [age], "pay": [900 + age]})
        pd.concat([staff, boss]).to_csv("t.csv", index=False)
        assert "'role=ceo'" in command("fit", "t.csv", "--save", "m.json").err
        record = json.loads(Path("m.json").read_text())
        records.append(pd.json_normalize(record).drop(columns="checksum"))
    pd.testing.assert_frame_equal(*records, rtol=1e-9)
    assert Path("m.json.private").stat().st_mode & 0o777 == 0o600


def test_a_model_predicts_without_its_private_file_and_says_why_it_cannot_update(model, command):
    whole = dl.load_model(model)
    command("fit", batch(1), "--save", "other.json")
    for spoil in (
        lambda path: shutil.copy("other.json.private", path),
        lambda path: path.write_bytes(path.read_bytes()[:200]),
        Path.unlink,
    ):
        spoil(Path("m.json.private"))
        alone = dl.load_model(model)
        assert_allclose(alone.predict("1.csv"), whole.predict("1.csv"), rtol=0)
        assert alone.to_dict()["coefficients"] == whole.to_dict()["coefficients"]
        assert "intercept" in repr(alone)
        assert "private file" in command("update", model, "1.csv").err
    alone.save("copy.json")
    assert Path("copy.json").read_bytes() == model.read_bytes()


@pytest.mark.parametrize("file", ["version-1.json", "version-2.json"])
@pytest.mark.parametrize("key", ["intercept", "x"])
def test_an_edit_is_obeyed(file, key, command):
    record = json.loads((SAVED / file).read_text())
    (record if key == "intercept" else record["coefficients"])[key] += 100
    Path("m.json").write_text(json.dumps(record))
    edited = dl.load_model("m.json")
    assert edited.predict(pd.DataFrame({"x": [1], "g": ["a"]})) == pytest.approx([103])
    assert edited.status == "edited"
    assert "was edited" in command("update", "m.json", batch(1)).err


def test_a_model_far_from_zero_keeps_its_digits_and_its_layout_does_not_matter(tmp_path):
    seconds = 1.7e9 + np.arange(5)
    dl.solve(dl.regression(seconds, np.arange(5) / 3)).save(file := tmp_path / "m.json")
    file.write_text(json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True))
    assert_allclose(dl.load_model(file).predict(seconds), np.arange(5) / 3, atol=1e-14)
    assert dl.load_model(file).update([1.7e9], [0]).problem.n_rows == 6


@pytest.mark.parametrize("text", ['{"a": 1}', '{"about": "descentlab-model"}', "[1]", "notes"])
@pytest.mark.parametrize("name", ["data.json", "data.json.private"])
def test_only_a_model_is_replaced(text, name, model, command):
    Path(name).write_text(text)
    assert command("fit", "0.csv", "--save", "data.json").status == 2
    assert command("update", model, batch(1), "--save", "data.json").status == 2
    assert Path(name).read_text() == text


def test_the_same_rows_again_are_refused_unless_asked_for(model, command):
    assert command("update", model, batch(1)).status == 0
    pd.read_csv("1.csv", dtype=str)[::-1].to_csv("sorted.csv", sep=";", index=False)
    for file in ("0.csv", "1.csv", "sorted.csv"):
        done = command("update", model, file)
        assert (done.status, rows_in()) == (2, 40)
        assert "--again" in done.err
    assert (command("update", model, "1.csv", "--again").status, rows_in()) == (0, 60)


def test_a_save_that_would_lose_anothers_update_is_refused(model):
    first, second = (dl.load_model(model).update(batch(seed)) for seed in (1, 2))
    first.save(model)
    with pytest.raises(ValueError, match="has changed since"):
        second.save(model)
    first.update("2.csv").save(model)
    assert rows_in() == 60


def test_updates_at_once_all_count(model):
    children = [
        subprocess.Popen([*COMMAND, "update", model, batch(seed)], stdout=subprocess.DEVNULL)
        for seed in (1, 2, 3)
    ]
    assert [child.wait() for child in children] == [0, 0, 0]
    refit = dl.solve(dl.load(pd.concat(map(pd.read_csv, Path().glob("*.csv")))))
    assert_allclose(dl.load_model(model).coefficients, refit.coefficients)


#: For each step of a save in turn: a copy of the model, and a child that is killed at that step.
KILLER = """
import itertools, os, shutil, signal, sys
from descentlab import cli, load_model
import descentlab.models.linear.updating, filelock, rich.console, scipy.special

for step in itertools.count():
    shutil.copytree("start", f"killed-{step}")
    if not (child := os.fork()):
        os.chdir(f"killed-{step}")
        steps = itertools.count()

        def kill(event, arguments):
            is_write = event == "open" and str(arguments[0]).endswith(".tmp")
            if (is_write or event in ("os.rename", "os.remove", "fsync")) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(kill)
        os.fsync = lambda _: sys.audit("fsync")
        os._exit(cli.run(["update", "m.json", "../1.csv"]))
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
"""


@posix_only
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.slow
def test_a_save_that_is_killed_at_any_step_leaves_one_whole_model(version, command):
    Path("start").mkdir()
    for file in SAVED.glob(f"version-{version}.json*"):
        shutil.copy(file, Path("start", file.name.replace(f"version-{version}", "m")))
    expected = dl.load_model("start/m.json").update(batch(1)).update(batch(2)).coefficients
    subprocess.run([sys.executable, "-c", KILLER], check=True, capture_output=True)
    found = [rows_in(folder / "m.json") for folder in Path().glob("killed-*")]
    assert set(found) == {4, 24}
    assert len(found) > 7
    for folder, rows in zip(Path().glob("killed-*"), found, strict=True):
        assert command("update", folder / "m.json", "1.csv").status == (0 if rows == 4 else 2)
        got = command("update", folder / "m.json", "2.csv", "--json").json
        assert got["coefficients"] == pytest.approx(expected.to_dict())
        assert not list(folder.glob("*.tmp"))


@posix_only
@pytest.mark.parametrize("output", ["> /dev/full", ">&-", "| true", "--json > /dev/full 2>&1"])
@pytest.mark.sampled(2)
def test_the_exit_status_tells_whether_the_model_changed(output, model):
    line = f"set -o pipefail; {' '.join(COMMAND)} update m.json {batch(1)} {output}"
    done = subprocess.run(["bash", "-c", line], capture_output=True, check=False)
    assert (done.returncode, rows_in()) == (0, 40)


@posix_only
def test_predictions_that_are_cut_short_are_an_error(model):
    line = f"trap '' XFSZ; ulimit -f 1; {' '.join(COMMAND)} predict m.json {batch(1, 99)} > out.csv"
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(["bash", "-c", line], capture_output=True, env=environment, check=False)
    assert done.returncode == 2
    assert b"Error:" in done.stderr
