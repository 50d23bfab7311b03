"""From a table to a dataset: the target, the columns that can be features, the complete rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from descentlab.data.cell_errors import cell_error, strays
from descentlab.data.dataset import ColumnFormats, Dataset, Numbering
from descentlab.data.dates import count_in_days
from descentlab.data.encoding import MAX_FEATURES, Variable
from descentlab.data.reading.columns import Column
from descentlab.data.table import Table
from descentlab.support.options import option
from descentlab.support.types import Floats, Integers
from descentlab.support.words import counted, listed, quoted

#: A text column with more different values than this is a feature only if it is asked for.
MAX_USUAL_LEVELS = 200

_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?(id|uuid))|.*[a-z](Id|ID)")
_DATE = re.compile(r"(.*[ _])?(date|datum)([ _].*)?|.+[ _](on|at)", re.IGNORECASE)
_THINGS = (
    "student|subject|participant|patient|respondent|customer|person|user|order|record|case|row"
    "|serial"
)
_NUMBERED = re.compile(rf"({_THINGS})[ _.]*(id|n[or]\.?|num(ber)?|#)|unnamed: ?\d+", re.IGNORECASE)
_COUNTER = re.compile(
    rf"{_THINGS}|rownames|sample|index|idx|level_0|#|obs(ervation)?|key|(s[lr]?[ _.]*)?n[or]\.?",
    re.IGNORECASE,
)


def choose_target(table: Table, name: str | None, most_classes: int) -> int:
    # An unnamed column with a few cells holds notes beside the table.
    candidates = [
        index
        for index, column in enumerate(table.columns)
        if column.is_named or 2 * (table.n_rows - column.missing) > table.n_filled_rows
    ]
    if not candidates:
        raise ValueError(f"{table.sheet.name} has a header but no rows of data.")
    index = candidates[-1] if name is None else table.index(name)
    column = table.columns[index]

    def is_fit(column: Column) -> bool:
        has_classes = column.kind == "text" and 2 <= len(column.categories()) <= most_classes
        return column.kind == "number" or has_classes

    if not is_fit(column) and not (most_classes and name and column.kind == "text"):
        able = [quoted(other.name) for other in table.columns if is_fit(other)]
        what = {"text": "holds text", "date": "holds dates", "empty": "is empty"}[column.kind]
        fix = (
            f"Choose one with {option('target', ...)} from {listed(able, 'or', 20)}"
            if able
            else "No column has numbers"
        )
        if (count := len(column.categories())) == 2 and not most_classes:
            fix += f"; or predict its two values with {option('loss', 'logistic')}"
        elif column.kind == "text" and most_classes < count <= table.n_rows / 2 and count > 2:
            fix += f"; or predict its {count:,} classes with {option('loss', 'softmax')}"
        subject = "The last column" if name is None else "The column"
        raise ValueError(f"{subject}, '{column.name}', {what}, so it cannot be the target. {fix}.")
    return index


def _holds_dates(column: Column, head: np.ndarray) -> bool:
    """As text, or as a spreadsheet's serial numbers."""
    if column.kind != "number" or not _DATE.fullmatch(column.name):
        return column.kind == "date"
    values = head[np.isfinite(head)]
    return bool(((values > 15_000) & (values < 70_000) & (values == values.round())).all())


def why_no_feature(table: Table, index: int, head: np.ndarray) -> str:
    """Why a column is left out unless it is asked for. `head` is its first values."""
    column = table.columns[index]
    present = table.n_rows - column.missing
    if column.kind == "empty" or present <= 0:
        return "it is empty"
    if 2 * present < table.n_filled_rows:
        return f"it is mostly empty ({present:,} of {table.n_filled_rows:,} rows have a value)"
    if column.is_declared:
        return ""
    if _holds_dates(column, head):
        return (
            f"it holds dates or times; name it with {option('features', ...)} to count it in days"
        )
    if column.kind == "text":
        different = len(column.categories())
        is_near_unique = different == present >= 5 or 8 <= different > present / 2
        if different > MAX_USUAL_LEVELS and not is_near_unique and different <= MAX_FEATURES:
            fix = option("categories", ...)
            return f"its {different:,} categories are too many to use unasked; pass {fix}"
        if is_near_unique or different > MAX_USUAL_LEVELS:
            count = f"over {MAX_FEATURES:,}" if different > MAX_FEATURES else f"{different:,}"
            return f"its {count} different values look like names or free text"
        return ""
    if column.is_mixed and column.strays:
        [(line, text)] = strays(table, index, 1)
        return f"it mixes numbers with text such as '{text}' ({table.named([line])})"
    values = head[np.isfinite(head)]
    if (values != np.round(values)).any():
        return ""
    if _IDENTIFIER.fullmatch(column.name):
        return "it is an identifier"
    is_unnamed = table.sheet.has_header and not column.is_named
    if is_unnamed:
        return "it numbers the rows" if len(set(values)) == len(values) else ""
    rises = np.diff(values)
    is_counter = (
        _COUNTER.fullmatch(column.name)
        and (rises > 0).all()
        and 2 * (rises == 1).sum() >= len(rises)
    )
    is_number = _NUMBERED.fullmatch(column.name) and len(set(values)) == len(values)
    return "it numbers the rows" if is_counter else "it is an identifier" if is_number else ""


def choose_features(
    table: Table, names: Sequence[str] | None, target: int
) -> tuple[list[int], list[str]]:
    if names is not None:
        chosen = list(dict.fromkeys(map(table.index, names)))
        for index in chosen:
            _check_feature(table.columns[index], is_target=index == target)
        return chosen, []
    head = next(table.blocks(range(len(table.columns)), 0, 10_000))
    candidates = [
        index
        for index, column in enumerate(table.columns)
        if index != target and (column.kind != "empty" or column.is_named)
    ]
    reasons = {index: why_no_feature(table, index, head[:, index]) for index in candidates}
    chosen = [index for index in candidates if not reasons[index]]
    # With nothing else to go by, the target is a trend over time.
    chosen = chosen or [i for i in candidates if _holds_dates(table.columns[i], head[:, i])][:1]
    notes = [
        f"Left out '{table.columns[i].name}': {reasons[i]}."
        for i in candidates
        if reasons[i] and i not in chosen[:1]
    ]
    if not chosen:
        fix = f"Name one with {option('features', ...)}."
        why = " ".join([*notes, fix]) if notes else "It has only one column."
        raise ValueError(f"{table.sheet.name} has no column to predict from. {why}")
    return chosen, notes


def _check_feature(column: Column, is_target: bool) -> None:
    if is_target:
        fault = f"it is the target. Choose another with {option('target', ...)}"
    elif column.kind == "empty":
        fault = "it is empty"
    elif len(column.levels) > MAX_FEATURES:
        fault = f"it has more than {MAX_FEATURES:,} different values, the limit on features"
    else:
        return
    raise ValueError(f"'{column.name}' cannot be a feature: {fault}.")


def complete_rows(table: Table, features: list[int], target: int) -> Dataset:
    """The rows that have a value in each of these columns."""
    indices = [*features, target]
    columns = [table.columns[index] for index in indices]
    for index, column in zip(indices, columns, strict=True):
        if column.kind == "date":
            count_in_days(table, index)
        if error := cell_error(table, index):
            raise ValueError(error)
    has_gaps = any(column.missing for column in columns)

    def blocks() -> Iterator[tuple[Floats, Floats]]:
        for block in table.blocks(indices):
            complete = block[~np.isnan(block).any(axis=1)] if has_gaps else block
            if len(complete):
                yield complete[:, :-1], complete[:, -1]

    def numbers() -> Integers:
        if not has_gaps:
            return table.lines
        return table.lines[
            np.concatenate([~np.isnan(b).any(axis=1) for b in table.blocks(indices)])
        ]

    count = sum(len(y) for _, y in blocks()) if has_gaps else table.n_rows
    empty_rows = table.n_rows - table.n_filled_rows
    gaps = [f"'{c.name}' ({c.missing - empty_rows:,})" for c in columns if c.missing > empty_rows]
    if not count:
        raise ValueError(
            f"No row of {table.sheet.name} is complete: values are missing in {listed(gaps)}. "
            "Fill them in, or do without those columns."
        )
    dropped, notes = table.n_filled_rows - count, list(table.notes)
    if dropped:
        notes.append(f"Dropped {counted(dropped, 'row')} with a missing value, in {listed(gaps)}.")
    variables = []
    for column in columns:
        spellings = None if column.kind == "number" else tuple(column.usual_spellings())
        variables.append(Variable(column.name, spellings))
        pairs = zip(column.levels, spellings or (), strict=False)
        if merged := [f"'{own}' as '{usual}'" for own, usual in pairs if own != usual]:
            notes.append(f"In '{column.name}', read {listed(merged)}.")
    dataset = Dataset(
        table.sheet.name,
        tuple(variables[:-1]),
        variables[-1],
        count,
        blocks,
        Numbering(
            numbers,
            table.sheet.counted_in,
            table.sheet.label,
            int(table.sheet.counted_in == "index"),
        ),
        dropped,
        tuple(notes),
        ColumnFormats(
            columns[0].missing_marks,
            {
                c.name: (c.decimal if c.has_marks else "", c.unit)
                for c in columns
                if c.has_marks or c.unit
            },
            {c.name: c.date_order for c in columns if c.date_order is not None},
        ),
    )
    return dataset.with_own_levels()


def select(
    table: Table, target: str | None, features: Sequence[str] | None, most_classes: int
) -> Dataset:
    target_index = choose_target(table, target, most_classes)
    feature_indices, left_out = choose_features(table, features, target_index)
    dataset = complete_rows(table, feature_indices, target_index)
    said = [f"The target is the last column, '{dataset.target.name}'."] if target is None else []
    return replace(dataset, notes=(*said, *left_out, *dataset.notes))
