import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "experiments").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_experiment_ends_in_a_figure_and_a_conclusion(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    conclusion = capsys.readouterr().out
    assert any(character.isdigit() for character in conclusion)
    assert "nan" not in conclusion.split()
    assert list(tmp_path.glob("*.png"))
