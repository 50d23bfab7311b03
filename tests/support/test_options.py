"""An error names an option as its reader gives it."""

from functools import partial
from pathlib import Path

import pytest

import descentlab as dl
from descentlab.cli import as_flag
from descentlab.playground.session import as_control
from descentlab.support.options import option, spelled_with
from descentlab.support.parallel import in_parallel, streamed

TABLE = "x,y\n" + "".join(f"{n},{2 * n + n % 3}\n" for n in range(30))


@pytest.mark.parametrize(
    ("extra", "keywords", "flags", "in_python", "in_shell"),
    [
        ("", {"ridge": -1}, ["--ridge", -1], "ridge must be", "--ridge must be"),
        ("", {"test_size": 2}, ["--test-size", 2], "test_size=2.0 of", "--test-size 2.0 of"),
        ("", {"huber_delta": 1}, ["--huber-delta", 1], "add loss='huber'", "add --loss huber"),
        (
            "",
            {"features": "y", "target": "y"},
            ["--feature", "y", "--target", "y"],
            "with target=",
            "with --target",
        ),
        ("not sure,3\n", {}, [], "missing=['not sure']", "--missing 'not sure'"),
    ],
)
def test_a_keyword_in_python_and_a_flag_in_a_shell(
    extra, keywords, flags, in_python, in_shell, command
):
    Path("t.csv").write_text(TABLE + extra)
    with pytest.raises(ValueError) as raised:
        dl.load("t.csv", **keywords)
    assert in_python in str(raised.value)
    assert " --" not in str(raised.value)
    assert in_shell in command("fit", "t.csv", *flags).err


def test_a_control_on_the_page_and_otherwise_the_flag_that_started_it():
    with spelled_with(partial(as_control, as_flag)):
        with pytest.raises(ValueError, match="the Batch size control needs rows"):
            dl.train(dl.load("saddle"), batch_size=2)
        with pytest.raises(ValueError, match="logistic in the Loss control"):
            dl.load("students", "lunch")
        assert option("ridge", 0.001) == "--ridge 0.001"


def test_threads_spell_as_their_caller_does():
    with spelled_with(as_flag):
        assert in_parallel(option, ["seed", "features"]) == ["--seed", "--feature"]
        assert list(streamed(option, ["batch_size"])) == ["--batch-size"]


def test_a_flag_that_turns_something_off_is_named_too(command):
    assert "so --no-intercept does not" in command("fit", "--hidden", 4, "--no-intercept").err
