from itertools import count

import pytest

import descentlab as dl
from descentlab.support import progress


@pytest.fixture
def slow_clock(monkeypatch):
    """Every look at the clock takes two seconds."""
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": count(0, 2).__next__}))


@pytest.mark.parametrize(
    ("total", "lines"), [(20, []), (300, ["Work may take about 10 minutes. Do less."])]
)
def test_long_work_says_so_once_and_early(total, lines, slow_clock, caplog):
    with progress.tracking("Work", total, "Do less.") as advance:
        for done in range(total):
            advance(1)
            assert done < 3 or caplog.messages == lines


@pytest.mark.slow
def test_a_long_race_names_the_flags_that_shorten_it(command, slow_clock, caplog):
    assert command("compare", "ravine", "--steps", 20, "--trials", 64).status == 0
    [line] = caplog.messages
    assert "--trials" in line


def test_a_quick_race_says_nothing(caplog):
    dl.compare(dl.load("ravine"), "gd", trials=16)
    assert not caplog.messages
