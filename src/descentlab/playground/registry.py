"""The problems that a page may choose from. It sends only their labels."""

import secrets
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import descentlab as dl
from descentlab.maths.losses import LOSSES
from descentlab.optimizers.catalogue import Catalogue
from descentlab.playground.settings import FORMULA, READING, TWO_CLASSES, PageSettings
from descentlab.problems.formula import parsed
from descentlab.problems.landscapes import is_function
from descentlab.problems.problem import Problem, TableView, checked_problem
from descentlab.support.options import spelling
from descentlab.support.types import Floats
from descentlab.support.user_code import names_a_function
from descentlab.support.words import call, printable
from descentlab.training.recorder import MAX_PATH_PARAMETERS

#: A formula starts at the first of these where it and its gradient are finite. Round numbers
#: are where people put their minima and saddles.
STARTS = [(1.6, -0.7), (1.7, 0.6), (0.3, 0.6), (-1.0, -1.5), (-1.5, 0.7), (0.7, -1.5), (5.0, 6.0)]


class ProblemRegistry:
    def __init__(
        self, data: Problem | str | None = None, options: dict[str, Any] | None = None
    ) -> None:
        """`data` is a problem; or with `options`, what `dl.load` makes one of."""
        #: How the options of whatever started the page are spelled.
        self.spelling = spelling.get()
        #: Another server's parts of a page, under the same settings, may be of other data.
        self.token, options = secrets.token_hex(4), options or {}
        names = [row["name"] for row in Catalogue().to_dict()["problems"]]
        self._sources: dict[str, tuple[Any, dict[str, Any]]] = {name: (name, {}) for name in names}
        self._sources[READING] = "students", {"features": ["reading score"]}
        self._sources[TWO_CLASSES] = "logistic", {"features": ["x1", "x2"]}
        #: What a new tab opens with.
        self.opening = PageSettings("six-points", scale="none")
        self._copies: dict[str, Path] = {}
        if data is not None or set(options) - {"seed"}:
            self._add("students" if data is None else data, options)
        self._problem = lru_cache(maxsize=16)(self._made)
        self._formula = lru_cache(maxsize=16)(_of_formula)
        # What cannot be read or drawn is reported now, and not on the page.
        self.of(self.opening)

    def _add(self, data: Any, options: dict[str, Any]) -> None:
        if isinstance(data, str) and is_function(data) and names_a_function(data):
            data = dl.load(data, **options)
        label = printable(Path(data).name if isinstance(data, str) else checked_problem(data).name)
        if isinstance(data, str) and (path := Path(data).expanduser()).is_file():
            # Each loss reads the table again, and must find what the first did.
            folder = tempfile.mkdtemp(prefix="descentlab-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            self._copies[data] = Path(shutil.copyfile(path, Path(folder, path.name)))
        others = {name: own for name, own in self._sources.items() if name != label}
        self._sources, self.opening = {label: (data, options)} | others, PageSettings(label)

    @property
    def labels(self) -> list[str]:
        return [*self._sources, FORMULA]

    def of(self, settings: PageSettings) -> Problem:
        """Before any point was moved."""
        if settings.problem == FORMULA:
            return self._formula(settings.formula)
        return self._problem(settings.problem, settings.scale, settings.loss)

    def can_remake(self, settings: PageSettings) -> bool:
        """Whether it can be had with another loss or scaling."""
        view = self.of(settings).table_view
        return bool(view and (view.features or isinstance(self._sources[settings.problem][0], str)))

    def _options(self, label: str, scale: str | None, loss: str | None) -> dict[str, Any]:
        data, options = self._sources[label]
        view = None if isinstance(data, str) else data.table_view
        options = (view.options if view else options) | ({"scale": scale} if scale else {})
        if loss and not LOSSES[loss].has_delta:
            options = {name: value for name, value in options.items() if name != "huber_delta"}
        return options | ({"loss": loss} if loss else {})

    def _made(self, label: str, scale: str | None, loss: str | None) -> Problem:
        data, options = self._sources[label][0], self._options(label, scale, loss)
        problem = data
        if isinstance(data, str):
            problem = dl.load(self._copies.get(data, data), **options)
        elif (view := data.table_view) and view.features and options != view.options:
            columns, y = view.sample(data.n_rows)
            problem = remade(view, columns, as_in_file(view, y), options)
        if (count := len(problem.parameter_names)) > MAX_PATH_PARAMETERS:
            raise ValueError(
                f"The playground draws problems with up to {MAX_PATH_PARAMETERS:,} parameters, and "
                f"this has {count:,}."
            )
        return problem

    def source(self, settings: PageSettings) -> list[str]:
        """The lines of Python that make `problem`."""
        if settings.problem == FORMULA:
            start = {name: float(at) for name, at in self.of(settings).start.items()}
            cost = f"def cost(p):\n    return {parsed(settings.formula).python}\n"
            return ["import jax.numpy as jnp\n", cost, f"problem = dl.objective(cost, {start})"]
        data, source = self._sources[settings.problem][0], self.of(settings).source
        if isinstance(data, str) and data in self._copies:
            options = self._options(settings.problem, settings.scale, settings.loss)
            source = call("load", repr(data), **options)
        return [f"problem = {source}"]


def _of_formula(text: str) -> Problem:
    term = parsed(text)

    def formula(p: dict[str, Any]) -> Any:
        return term.value(p)

    for x, y in STARTS:
        with suppress(ValueError):
            return dl.objective(formula, {"x": x, "y": y})
    raise ValueError("This formula, or its gradient, is not finite at any of the usual starts.")


def class_values(view: TableView) -> Sequence[float]:
    """What stands for each class in the file, if that is a number; and else its place."""
    with suppress(ValueError):
        return [float(name) for name in view.classes]
    return range(len(view.classes))


def as_in_file(view: TableView, y: Floats) -> Floats:
    """One coding of the target for every loss: a class that is 1 or 2 there is not 0 or 1."""
    return np.array(class_values(view), float)[y.astype(int)] if view.classes else y


def remade(view: TableView, columns: Floats, y: Floats, options: dict[str, Any]) -> Problem:
    X = pd.DataFrame(columns, columns=list(view.features or ()))
    return dl.regression(X, pd.Series(y, name=view.target), **options)
