"""What only a process of its own can show."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import jax
import pytest

from descentlab.training import disk_cache

ROOT = Path(__file__).parents[2]
COMPARE = ["compare", "six-points", "--optimizer", "adam", "--steps", "50", "--json"]
# A background job inherits an ignored SIGINT.
INTERRUPTIBLE = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "from descentlab.cli import main; main()"
)

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a terminal and XDG folders")


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
        **options,
    )


def imported_by(*arguments, **options):
    log = python("-X", "importtime", "-m", "descentlab", *arguments, **options).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


@pytest.mark.slow
def test_commands_that_train_nothing_leave_jax_unimported(tmp_path):
    assert not {"jax", "numpy"} & imported_by("--help")
    table, model = tmp_path / "table.csv", tmp_path / "model.json"
    table.write_text("x,y\n1,2\n2,5\n3,5\n4,9\n5,10\n6,11\n")
    for command in (
        ["describe", table],
        ["fit", table, "--save", model, "--out", tmp_path / "figures"],
        ["predict", model, table],
    ):
        modules = imported_by(*command)
        assert "numpy" in modules
        assert "jax" not in modules


@posix_only
@pytest.mark.slow
def test_the_cache_is_private_is_used_and_heals(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    first = python("-m", "descentlab", *COMPARE, env=environment)
    folder = tmp_path / "descentlab" / "programs"
    assert folder.stat().st_mode & 0o077 == 0
    block, single = folder.iterdir()
    for entry in (block, single):
        entry.write_bytes(entry.read_bytes()[:1000])
    healed = python("-m", "descentlab", *COMPARE, env=environment)
    verdicts = [done.stdout.partition("eaderboard")[0] for done in (first, healed)]
    assert (verdicts[1], healed.stderr) == (verdicts[0], "")
    # These are needed only to trace a program.
    assert not {"optax", "jax.extend"} & imported_by(*COMPARE, env=environment)


@posix_only
@pytest.mark.parametrize("shared", ["descentlab", "descentlab/programs"])
@pytest.mark.parametrize("mode", [0o720, 0o702])
def test_a_cache_folder_that_others_can_write_to_is_neither_read_nor_written(
    shared, mode, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(disk_cache, "_folder", None)
    program, made = jax.jit(lambda x: x + 1).lower(1.0).compile(), []

    def fetch(name):
        disk_cache._folder = None
        disk_cache.enable()
        disk_cache.remembered(name, lambda: (program, made.append(name)))

    fetch("old"), fetch("old")
    assert made == ["old"]
    (tmp_path / shared).chmod(mode)
    fetch("old"), fetch("new")
    assert made == ["old", "old", "new"]
    assert len(list((tmp_path / "descentlab/programs").iterdir())) == 1


@posix_only
@pytest.mark.slow
def test_a_result_does_not_depend_on_who_filled_the_cache(tmp_path):
    def noisy(folder, partitionable):
        environment = {"XDG_CACHE_HOME": str(tmp_path / folder)}
        environment["JAX_THREEFRY_PARTITIONABLE"] = partitionable
        arguments = [
            "fit",
            "six-points",
            "--optimizer",
            "noisy_sgd",
            "--learning-rate",
            "0.1",
            "--json",
        ]
        return python("-m", "descentlab", *arguments, env=os.environ | environment).stdout

    assert noisy("shared", "1") != noisy("shared", "0") == noisy("own", "0")


@pytest.mark.slow
@posix_only
def test_long_work_shows_progress_and_stops_on_ctrl_c():
    import pty

    screen, terminal = pty.openpty()
    child = subprocess.Popen(
        [sys.executable, "-c", INTERRUPTIBLE, "compare", "--steps", "3000000"],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    try:
        shown = b""
        while b"Tuning" not in shown:
            shown += os.read(screen, 1024)
        child.send_signal(signal.SIGINT)
        sent = time.monotonic()
        # Keep reading, or the child would block on a full terminal. Linux raises when it closes.
        with suppress(OSError):
            while os.read(screen, 1024):
                pass
        assert child.wait() == 130
        assert time.monotonic() - sent < 10
    finally:
        child.kill()
        child.wait()
        os.close(screen)


@pytest.mark.slow
@pytest.mark.skipif("DESCENTLAB_TEST_INSTALL" not in os.environ, reason="needs a package index")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        python("-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
        [wanted] = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        wanted = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    python("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", wanted)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert str(tmp_path) in python("-c", "import descentlab as d; print(d)", **options).stdout
    python(tmp_path / "site/bin/descentlab", *COMPARE, "--out", "out", **options)
    assert "Leaderboard" in (tmp_path / "out/report.html").read_text()


def test_the_reader_can_start_before_pandas_is_imported():
    """Parsing a large file, on other threads, then hides that import."""
    script = (
        "import sys, descentlab.api.load, descentlab.data.loading; print('pandas' in sys.modules)"
    )
    assert python("-c", script).stdout.strip() == "False"


@pytest.mark.slow
def test_the_default_race_needs_no_optax_the_second_time(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    assert ["optax" in imported_by("compare", env=environment) for _ in range(2)] == [True, False]
