"""Settling each column's kind and notation, from the first block in which it has values."""

from collections.abc import Mapping, Sequence

import numpy as np

from descentlab.data.reading.cells import Cells
from descentlab.data.reading.columns import Column
from descentlab.data.reading.notation import SAMPLE, Sample, decimal_mark
from descentlab.support.words import listed, quoted


def decide(
    columns: Sequence[Column],
    block: list[Cells],
    first_row: int,
    separator: str,
    decimal: str | None,
    known: Mapping[int, tuple[str, str]],
) -> list[str]:
    """Returns a line on each decision.

    `known` are the columns that a model reads as numbers, with the (decimal mark, unit) it saw.
    """
    samples: dict[int, Sample] = {}
    size = min(max(20_000 // len(block), 20), SAMPLE)
    for index, (column, cells) in enumerate(zip(columns, block, strict=True)):
        if column.kind == "empty" and isinstance(cells, np.ndarray):
            column.kind = "number"
        elif column.kind == "empty":
            sample = Sample.of(cells, column.missing_marks, size)
            column.kind = "number" if index in known else sample.kind
            samples |= {index: sample} if column.kind == "number" else {}
    proven = {sample.proven_mark for sample in samples.values()} - {""}
    notes, commas, units = [], [], []
    for index, sample in samples.items():
        column, (usual_mark, usual_unit) = columns[index], known.get(index, ("", ""))
        column.numbers_from, column.missing = first_row, first_row
        column.is_declared, column.is_mixed = index in known, sample.is_mixed
        # 0.25 for a model that saw 25% is as doubtful as grams for one that saw kilograms.
        column.unit = (
            usual_unit if usual_unit and (sample.unit or usual_unit == "%") else sample.unit
        )
        units += [f"'{column.name}' in {column.unit}"] * bool(column.unit)
        mark = decimal or decimal_mark(sample, proven, separator)
        example = (
            sample.doubtful[0] if sample.doubtful and not (decimal or sample.proven_mark) else ""
        )
        if example and usual_mark and not proven and separator not in ("cell", ""):
            mark = usual_mark
        column.decimal, column.doubt = mark or ".", "" if mark else example
        column.has_marks = bool(sample.proven_mark or sample.doubtful)
        commas += [column.name] * (mark == "," and column.has_marks)
        if mark and example and (mark not in example or (separator == ";" and not proven)):
            reading = "a decimal" if mark in example else "thousands"
            notes.append(
                f"In '{column.name}', {example} is read as {reading}; --decimal changes that."
            )
    notes += [f"Read decimal commas in {listed(map(quoted, commas))}."] * bool(commas)
    return notes + [f"Read as numbers: {listed(units)}."] * bool(units)
