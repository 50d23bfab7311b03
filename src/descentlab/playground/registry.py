"""The problems that the page may choose from. The page sends only their labels."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import descentlab as dl
from descentlab.maths.losses import LOSSES
from descentlab.optimizers.catalogue import Catalogue
from descentlab.playground.settings import READING, PageSettings
from descentlab.support.options import spelling
from descentlab.support.words import printable


class ProblemRegistry:
    def __init__(self, data: str | None, options: dict[str, Any]) -> None:
        """`data` and `options` are what the user gave on the command line, for `dl.load`."""
        #: How the options of whatever started the page are spelled.
        self.spelling = spelling.get()
        names = Catalogue().to_dict()
        self.optimizers, self.schedules, problems = (
            [row["name"] for row in names[kind]] for kind in ("optimizers", "schedules", "problems")
        )
        self._sources: dict[str, tuple[str, dict[str, Any]]] = {
            name: (name, {}) for name in problems
        }
        self._sources[READING] = "students", {"features": ["reading score"]}
        #: What a new tab opens with.
        self.opening = PageSettings("six-points", scale="none")
        if data is not None or set(options) - {"seed"}:
            data = data or "students"
            self.opening = PageSettings(printable(Path(data).name))
            others = {
                label: own for label, own in self._sources.items() if label != self.opening.problem
            }
            self._sources = {self.opening.problem: (data, options)} | others
        self.problem = lru_cache(maxsize=12)(self._load)
        # A file that cannot be read is reported now, on the command line.
        self.problem(self.opening.problem, self.opening.scale, None)

    @property
    def labels(self) -> list[str]:
        return list(self._sources)

    def _load(self, label: str, scale: str | None, loss: str | None) -> Any:
        data, options = self._sources[label]
        options = options | {
            name: value for name, value in {"scale": scale, "loss": loss}.items() if value
        }
        if loss and not LOSSES[loss].has_delta:
            options.pop("huber_delta", None)
        return dl.load(data, **options)
