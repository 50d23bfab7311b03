"""Every example in the README, the manual and the docstrings runs, and every link works."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import optax
import pytest

import descentlab as dl

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *(pytest.param(page, marks=pytest.mark.slow) for page in MANUAL)]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_and_links(page, command):
    text, scope = page.read_text(encoding="utf-8"), {}
    for language, file, content in BLOCK.findall(text):
        if file:
            Path(file).write_text(content, encoding="utf-8")
        elif language == "python":
            exec(compile(content, page.name, "exec"), scope)
        elif language == "sh":
            for line in re.findall(r"(?:^|&& )descentlab (.*)", content, re.MULTILINE):
                arguments = shlex.split(line, comments=True)
                # The playground would serve for ever; it has tests of its own.
                done = command(*arguments, *["--help"] * (arguments[0] == "play"))
                assert done.status == 0, (line, done.err)
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_docstrings_examples():
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
    for name in dl.__all__:
        for example in finder.find(getattr(dl, name), name, globs={"dl": dl, "optax": optax}):
            runner.run(example)
    assert runner.tries > 15
    assert not runner.failures


@pytest.mark.slow
@pytest.mark.parametrize("name", ["equinox_race.py", "cluster_race.py"])
def test_a_whole_program_of_the_manual(name, tmp_path):
    text = (ROOT / "docs/networks.md").read_text(encoding="utf-8")
    [program] = [content for _, file, content in BLOCK.findall(text) if file == name]
    (tmp_path / name).write_text(program, encoding="utf-8")
    done = subprocess.run([sys.executable, name], cwd=tmp_path, capture_output=True, text=True)
    assert "The validation cost on the held-out rows decides" in done.stdout, done.stderr
    assert "speed-up" in done.stdout
