"""What every result can do: print itself, draw figures, write a report, turn into JSON."""

__lazy_modules__ = [
    "descentlab.views.exports",
    "descentlab.views.figures.canvas",
    "descentlab.views.figures.labels",
]

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from descentlab.support.checks import one_of
from descentlab.support.files import PathLike, write_folder
from descentlab.views.document import Document, Plot, Section
from descentlab.views.exports import plain
from descentlab.views.figures.canvas import Axes, Figure, drawing_in
from descentlab.views.figures.labels import legible


class Result(ABC):
    @abstractmethod
    def summary(self) -> Document:
        """What the terminal and the notebook show."""

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """What `to_dict` holds."""

    def details(self) -> list[Section]:
        """What the report adds to the summary, the figures above all."""
        return []

    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files beside the report."""
        return {}

    def closing(self) -> tuple[list[Section], dict[str, bytes]]:
        """What the report ends with, and any other files that those sections speak of."""
        return [], {}

    def code(self) -> str:
        """The Python that gives this result again."""
        return ""

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, as `--json` prints it. What is not finite is None."""
        return plain(self.fields())

    @property
    def plots(self) -> list[str]:
        """The names of the figures that `plot` can draw."""
        return list(self.figures())

    def plot(self, name: str | None = None, ax: "Axes | None" = None) -> Figure:
        """A matplotlib figure: the main one, or one of `plots`. It has `.savefig` and `.show`.

        With `ax`, it is drawn in that place of your own figure, which is returned.
        """
        plots = self.figures()
        if not plots:
            raise ValueError("This result has nothing to draw.")
        with drawing_in(ax):
            return legible(plots[one_of("figure", name or next(iter(plots)), plots)].draw())

    def save_report(
        self, folder: PathLike, command: str = "", files: Mapping[str, bytes] | None = None
    ) -> Path:
        """Write report.html, the figures and the tables into `folder`, and return the first's path.

        An earlier report's files go; a file that descentlab did not write is never touched.
        `command` is shown as the way to repeat the result, in place of the Python. `files` are
        more that belong to the report, by name.
        """
        from descentlab.views.report import REPORT, report_files

        summary = self.summary()
        again = Section("To repeat this", code=command or self.code(), facts=self.provenance())
        closing, own = self.closing()
        whole = replace(summary, sections=[*summary.sections, *self.details(), *closing, again])
        return (
            write_folder(folder, report_files(whole, self.tables(), {**own, **(files or {})}))
            / REPORT
        )

    def provenance(self) -> dict[str, str]:
        from importlib.metadata import version
        from platform import python_version

        libraries = ("descentlab", "jax", "optax", "numpy")
        return {"Python": python_version()} | {name: version(name) for name in libraries}

    def figures(self) -> dict[str, Plot]:
        return {name: plot for section in self.details() for name, plot in section.plots.items()}

    def __repr__(self) -> str:
        from descentlab.views.terminal import as_text

        return as_text(self.summary())

    def _repr_html_(self) -> str:
        from descentlab.views.report import notebook_html

        return notebook_html(self.summary())
