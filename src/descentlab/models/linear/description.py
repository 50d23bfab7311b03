"""`describe`: a first look at a table."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from descentlab.data.cell_errors import cell_error
from descentlab.data.opening import TableRequest, as_texts, open_table
from descentlab.data.reading.tokens import spelled, tidy
from descentlab.data.selection import select
from descentlab.data.statistics import FENCE, column_types, statistics
from descentlab.data.table import Table
from descentlab.models.common.settings import loss_in
from descentlab.models.linear.building import on_rows
from descentlab.models.linear.regression import Regression
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.types import Floats, Integers
from descentlab.support.words import counted
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures.fits import distributions
from descentlab.views.result import Result

FIRST_ROWS = 5
#: Features this closely correlated are named, since their coefficients trade off.
NEARLY_COLLINEAR = 0.95
MAX_PAIRS = 10
HISTOGRAMS_IN_A_FIGURE = 24


def _first_rows(table: Table) -> pd.DataFrame:
    """As they are written."""
    block = next(table.sheet.blocks(None)).columns
    cells = {
        column.name: [
            "" if cell != cell else tidy(spelled(cell)) for cell in own[:FIRST_ROWS].tolist()
        ]
        for column, own in zip(table.columns, block, strict=True)
    }
    return pd.DataFrame(cells)


def _close_pairs(problem: Regression) -> list[tuple[str, str, float]]:
    factor, names = problem.factor, problem.encoding.names
    live = np.flatnonzero(factor.spread[:-1])[:2000]
    unit = factor.centred[:, live] / (factor.spread[live] * np.sqrt(factor.count))
    correlations = np.triu(unit.T @ unit, 1)
    pairs = np.argwhere(np.abs(correlations) >= NEARLY_COLLINEAR)
    closest = sorted(map(tuple, pairs), key=lambda pair: -abs(correlations[pair]))
    return [
        (names[live[a]], names[live[b]], float(correlations[a, b])) for a, b in closest[:MAX_PAIRS]
    ]


def _condition_numbers(problem: Regression) -> dict[str, float]:
    return {
        label: problem.with_settings(scale=scale).spectrum.condition_number
        for label, scale in (("unscaled", "none"), ("standardised", "standard"))
    }


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    name: str
    n_rows: int
    target: str | None
    head: pd.DataFrame
    #: Each column's type and number of missing values.
    columns: pd.DataFrame
    #: For each column of numbers: a summary, its outliers, and its correlation with the target.
    statistics: pd.DataFrame
    #: (feature, feature, correlation) for the nearly collinear. Exact collinearity is in `notes`.
    collinear: list[tuple[str, str, float]]
    #: That of the cost's Hessian, "unscaled" and "standardised".
    condition_numbers: dict[str, float]
    notes: list[str]
    #: For each column of numbers, the counts of all its rows and the edges of their bins.
    _drawn: dict[str, tuple[Integers, Floats]]

    def summary(self) -> Document:
        legend = f"Outliers are over {FENCE} interquartile ranges beyond a quartile."
        legend += f" Correlation is with '{self.target}'." if self.target else ""
        conditioning = [
            f"'{first}' and '{second}' are nearly collinear: their correlation is {r:.4g}."
            for first, second, r in self.collinear
        ]
        if numbers := self.condition_numbers:
            conditioning.append(
                f"The condition number is {numbers['unscaled']:,.6g} before scaling and "
                f"{numbers['standardised']:,.6g} after. The higher, the slower descent is."
            )
        # Turned on its side, a table of any width fits the screen.
        head = self.head.T.rename(columns=lambda row: f"row {row + 1}").reset_index(names="column")
        sections = [
            Section("First rows", table=head),
            Section("Columns", table=self.columns),
            Section("Statistics", [legend], self.statistics)
            if len(self.statistics)
            else Section(""),
            Section("Conditioning", conditioning),
            Section("Notes", self.notes),
        ]
        size = f"{counted(self.n_rows, 'row')} and {counted(len(self.columns), 'column')}."
        return Document(self.name, size, sections)

    def fields(self) -> dict[str, Any]:
        shown = (
            "target",
            "head",
            "columns",
            "statistics",
            "collinear",
            "condition_numbers",
            "notes",
        )
        return {"rows": self.n_rows} | {name: getattr(self, name) for name in shown}

    def details(self) -> list[Section]:
        drawn, plots = list(self._drawn.items()), {}
        for number, first in enumerate(range(0, len(drawn), HISTOGRAMS_IN_A_FIGURE), start=1):
            some = dict(drawn[first : first + HISTOGRAMS_IN_A_FIGURE])
            which = f": {first + 1:,} to {first + len(some):,} of {len(drawn):,}"
            caption = (
                f"How each column of numbers is spread{which if len(some) < len(drawn) else ''}."
            )
            name = "distributions" if number == 1 else f"distributions-{number}"
            plots[name] = Plot(caption, partial(distributions, some))
        return [Section("Distributions", plots=plots)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"columns": self.columns} | ({"statistics": self.statistics} if self._drawn else {})


def description_of(request: TableRequest) -> Description:
    (table, target, options), names = open_table(request, LANDSCAPES), request.features
    for name in (*as_texts(target), *(names or ())):
        table.index(name)
    problem, notes, most_classes = None, list(table.notes), loss_in(options).most_classes
    options.pop("hidden", None)  # the table is the same whatever is built on it
    try:
        dataset = select(table, target, names, most_classes)
    except ValueError as error:
        notes.append(str(error))
    else:
        problem = on_rows(dataset, ("load", (), {}), **options)
        target, notes = problem.target.name, list(problem.notes)
    notes += filter(None, (cell_error(table, index) for index in range(len(table.columns))))
    is_numeric = target is not None and table.columns[table.index(target)].kind == "number"
    rows, drawn = statistics(table, table.index(target) if is_numeric else None)
    columns = pd.DataFrame(column_types(table))
    return Description(
        table.sheet.name,
        table.n_filled_rows,
        target,
        _first_rows(table)[list(columns["column"])],
        columns,
        pd.DataFrame(rows),
        _close_pairs(problem) if problem else [],
        _condition_numbers(problem) if problem else {},
        list(dict.fromkeys(notes)),
        drawn,
    )
