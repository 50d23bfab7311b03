"""Users' files that rely on what only recent Pythons do."""

import sys
from pathlib import Path

import pytest

import descentlab as dl

pytestmark = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")

SOURCE = """
lazy import optax
lazy from numbers_beside import start
import threading

LOCK = threading.Lock()

def cost(p: NeverDefined) -> NeverDefined:
    return (p - 1) ** 2 + 0 * LOCK.locked()

def mine(learning_rate: NeverDefined):
    return optax.sgd(learning_rate)
"""


def test_lazy_imports_and_annotations_that_name_nothing(command):
    Path("numbers_beside.py").write_text("start = 3.0")
    Path("recent.py").write_text(SOURCE)
    flags = ["--optimizer", "recent.py:mine", "--learning-rate", 0.25, "--steps", 2]
    found = command("explain", "recent.py:cost", *flags, "--json").json
    assert found["measured_cost"] == pytest.approx((2 * 0.5**2) ** 2)


@pytest.mark.slow
def test_a_report_is_written_though_the_cost_holds_what_cannot_be_pickled(command):
    Path("numbers_beside.py").write_text("start = 3.0")
    Path("recent.py").write_text(SOURCE)
    flags = ["--optimizer", "gd", "--schedule", "constant", "--trials", 8, "--out", "out"]
    assert command("compare", "recent.py:cost", *flags).status == 0
    race = dl.compare(dl.load("recent.py:cost"), "gd", "constant", trials=8)
    with pytest.raises(SystemExit, match="cannot be pickled"):
        exec(race.script, {})
