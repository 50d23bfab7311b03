"""A result as plain records, which the terminal, the notebook and the report each render."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from descentlab.support.words import exactly

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Significant digits for the columns that need more or fewer than usual.
DIGITS = {"final_gap": 2, "gap": 2, "gap_low": 2, "gap_high": 2, "rate_window": 3, "seconds": 2}
DIGITS |= {"std_error": 4, "95% from": 5, "to": 5, "correlation": 3}
USUAL_DIGITS = 6
COUNTS = ("steps", "rows_read", "steps_to_tolerance", "steps_to_goal", "gradient_evaluations")
HEADINGS = {
    "learning_rate": "rate",
    "steps_to_tolerance": "steps",
    "gradient_evaluations": "gradients",
    "rate_window": "window",
}


class Plot(NamedTuple):
    caption: str
    draw: "Callable[[], Figure]"
    #: If it is a grid of panels that a page may lay out as it likes, the name of each.
    tiles: Sequence[str] = ()


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    table: pd.DataFrame | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    code: str = ""
    plots: Mapping[str, Plot] = field(default_factory=dict)
    digits: int = USUAL_DIGITS
    #: Columns that a narrow terminal may leave out, the least needed first.
    spare: Sequence[str] = ()
    #: Columns of settings, which are shown in full so that they can be typed in again.
    exact: Sequence[str] = ("learning_rate",)
    #: Whether the table's headings are a user's own words, to be shown just as they are.
    keeps_headings: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    headline: str
    sections: Sequence[Section]


def heading(column: object) -> str:
    return HEADINGS.get(str(column), str(column).replace("_", " "))


def text_of(value: Any, column: str = "", digits: int = USUAL_DIGITS) -> str:
    if isinstance(value, Mapping):
        return ", ".join(
            f"{name}={exactly(item) if isinstance(item, float) else item}"
            for name, item in value.items()
        )
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer) or (column in COUNTS and isinstance(value, float)):
        return f"{value:,.0f}"
    if isinstance(value, float):
        return f"{value:.{DIGITS.get(column, digits)}g}"
    return str(value)


def cells(section: Section) -> tuple[list[str], list[bool], list[list[str]]]:
    """A section's table as its headings, which columns are numbers, and its rows of text."""
    table = section.table
    assert table is not None
    columns = [str(column) for column in table.columns]

    def shown(value: Any, column: str) -> str:
        column = "" if section.keeps_headings else column
        is_exact = column in section.exact and isinstance(value, float) and np.isfinite(value)
        return exactly(value) if is_exact else text_of(value, column, section.digits)

    rows = [
        [shown(value, column) for column, value in zip(columns, row, strict=True)]
        for row in table.itertuples(index=False)
    ]
    return (
        columns if section.keeps_headings else list(map(heading, columns)),
        [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes],
        rows,
    )
