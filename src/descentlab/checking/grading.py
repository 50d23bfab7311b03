"""`grade`: one function checked in every file of a folder, and the report on the class."""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from descentlab.checking.check import check_options
from descentlab.checking.models import MODELS
from descentlab.checking.sources import SUFFIXES, function_at
from descentlab.checking.workers import Assignment, Row, graded
from descentlab.support.checks import check_positive
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.progress import tracking
from descentlab.support.words import call, counted, listed, printable
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import counts
from descentlab.views.result import Result

VERDICTS = ("right", "wrong", "unchecked")
#: Folders that tools leave among the files.
NOT_HANDED_IN = {"__pycache__", "__MACOSX", "site-packages", "node_modules"}


@dataclass(frozen=True, eq=False, repr=False)
class Grades(Result):
    _folder: str
    _assignment: Assignment
    _rows: dict[str, Row]

    @cached_property
    def table(self) -> pd.DataFrame:
        """file, verdict, mistake, and a message with the smallest failing example."""
        rows = [(file, *row[:3]) for file, row in self._rows.items()]
        return pd.DataFrame(rows, columns=["file", "verdict", "mistake", "message"], dtype=object)

    @property
    def mistakes(self) -> pd.DataFrame:
        """How many files have each, the commonest first; the wrong ones, then the unchecked."""
        others = self.table[self.table["verdict"] != "right"].fillna({"mistake": "in doubt"})
        counts = others.groupby(["verdict", "mistake"]).size().reset_index(name="files")
        order = ["verdict", "files", "mistake"]
        counts = counts.sort_values(order, ascending=[False, False, True], ignore_index=True)
        return counts[["mistake", "verdict", "files"]]

    @property
    def counts(self) -> dict[str, int]:
        return {name: int((self.table["verdict"] == name).sum()) for name in VERDICTS}

    @property
    def notes(self) -> list[str]:
        losses = pd.Series([row.loss for row in self._rows.values()], dtype=object).value_counts()
        if len(losses) < 2 or self._assignment.loss:
            return []
        each = listed(f"{count:,} for {MODELS[str(loss)].title}" for loss, count in losses.items())
        return [
            f"The files were taken for different models: {each}. If one was set, name it with "
            f"{option('loss', ...)}: a logistic gradient with no sigmoid is a right linear one."
        ]

    def summary(self) -> Document:
        tally = listed(f"{count:,} {verdict}" for verdict, count in self.counts.items())
        sections = [Section("Mistakes", table=self.mistakes)] if len(self.mistakes) else []
        sections += [
            Section("Files", table=self.table.drop(columns="message")),
            Section("Notes", self.notes),
        ]
        title = f"{self._assignment.function} in {self._folder}"
        return Document(title, f"Of {counted(len(self.table), 'file')}: {tally}.", sections)

    def fields(self) -> dict[str, Any]:
        return self.counts | {"table": self.table, "mistakes": self.mistakes, "notes": self.notes}

    @property
    def _feedback(self) -> list[str]:
        return [f"{file}: {row.verdict}. {row.message}" for file, row in self._rows.items()]

    def details(self) -> list[Section]:
        plot = Plot("How many files have each mistake.", partial(counts.mistakes, self.mistakes))
        plots = (
            [Section("Which were common", plots={"mistakes": plot})] if len(self.mistakes) else []
        )
        return [*plots, Section("Feedback", self._feedback)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"grades": self.table, "mistakes": self.mistakes}

    def closing(self) -> tuple[list[Section], dict[str, bytes]]:
        return [], {"feedback.txt": "".join(f"{line}\n" for line in self._feedback).encode()}

    def code(self) -> str:
        own = self._assignment
        keywords = {"cost": own.cost, "loss": own.loss, "columns": own.columns or None}
        line = call("grade", repr(self._folder), repr(own.function), **keywords)
        return f"import descentlab as dl\n\ngrades = {line}"


def _shown(name: PathLike) -> str:
    """On one line, whatever bytes it has."""
    text = os.fsencode(name).decode(errors="backslashreplace")
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder '{folder}'. Check the path.")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(p.startswith(".") or p in NOT_HANDED_IN for p in path.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"There is no .py or .ipynb file in '{folder}'.")
    return files


def grade_folder(
    folder: PathLike,
    function: str,
    cost: str | None,
    loss: str | None,
    columns: bool,
    seconds: float,
    megabytes: float,
) -> Grades:
    for keyword, name in {"function": function, "cost": cost or function}.items():
        if not (
            isinstance(name, str) and all(map(str.isidentifier, name.rpartition(":")[2].split(".")))
        ):
            raise ValueError(
                f"{option(keyword)} must be a name, such as gradient or Model.fit, not {name!r}."
            )
    check_options(loss, cost is not None)
    root = Path(folder).expanduser()
    files, shared = _files_in(root), cost
    if cost and ":" in cost:
        function_at(cost)  # a fault in everybody's cost is one error, not a row of them
        file, _, name = cost.rpartition(":")
        shared = f"{Path(file).expanduser().resolve()}:{name}"
        files = [own for own in files if not own.samefile(Path(file).expanduser())]
    said: list[tuple[str, Any]] = [
        ("cost", ...),
        ("loss", ...),
        ("at", ...),
        ("columns", True),
        *(("loss", name) for name in MODELS),
    ]
    spellings = {f"{keyword} {value}": option(keyword, value) for keyword, value in said}
    limits = check_positive("seconds", seconds), check_positive("megabytes", megabytes)
    assignment = Assignment(function, shared, loss, bool(columns), *limits, spellings)
    rows = [
        Row("unchecked", "not-reached", "Grading was stopped before this file was done.")
    ] * len(files)
    with tracking("Grading", len(files)) as advance:
        for index, row in graded(files, assignment):
            rows[index] = row
            advance(1)
    names = [_shown(file.relative_to(root).as_posix()) for file in files]
    return Grades(
        _shown(folder), assignment._replace(cost=cost), dict(zip(names, rows, strict=True))
    )
