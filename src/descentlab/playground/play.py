"""`play`: the playground in a notebook."""

from descentlab.playground.notebook import Player
from descentlab.playground.registry import ProblemRegistry
from descentlab.problems.problem import Problem


def play(problem: Problem | str | None = None) -> Player:
    """The playground's page, to show in a notebook's cell. It needs no port of its own.

    >>> page = dl.play(dl.load("ravine"))
    >>> [run.optimizer for run in page.runs]
    ['gd', 'momentum', 'rmsprop', 'adam']

    `.runs` and `.problem` are always what is on the page, and `.export(path)` writes it as a file.
    """
    return Player(ProblemRegistry(problem))
