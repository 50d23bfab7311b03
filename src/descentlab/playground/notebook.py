"""The page in a notebook's cell, over Jupyter's widget messages."""

import logging
from typing import Any

import anywidget

from descentlab.playground.export import export_to
from descentlab.playground.page import script, styles
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.session import Session
from descentlab.problems.problem import Problem
from descentlab.support.files import PathLike
from descentlab.training.run import Run


class Player(anywidget.AnyWidget):
    """What `play` gives. It shows as the page, and tells what is on that now."""

    _esm, _css = script("widget"), styles()

    def __init__(self, registry: ProblemRegistry) -> None:
        super().__init__()
        self._registry, self._session = registry, Session(registry, self.send)
        self.on_msg(lambda _widget, content, _buffers: self._session.receive(content))

    def __repr__(self) -> str:
        return f"<The playground on {self._session.settings.problem!r}. It shows in a notebook.>"

    @property
    def runs(self) -> list[Run]:
        """Those on the page, from the top."""
        frame = self._session.current()
        return [frame.run(slot) for slot in frame.slots]

    @property
    def problem(self) -> Any:
        """With any points that were moved."""
        return self._session.current().scene.problem

    def export(self, path: PathLike) -> None:
        """Write the page as one file that needs no Python. It holds the rows that are drawn."""
        warn = logging.getLogger("descentlab").warning
        export_to(path, self._registry, self._session.settings, warn)


def play(problem: Problem | str | None = None) -> Player:
    """The playground's page, to show in a notebook's cell. It needs no port of its own.

    >>> page = dl.play(dl.load("ravine"))
    >>> [run.optimizer for run in page.runs]
    ['gd', 'momentum', 'rmsprop', 'adam']

    `.runs` and `.problem` are always what is on the page, and `.export(path)` writes it as a file.
    """
    return Player(ProblemRegistry(problem))
