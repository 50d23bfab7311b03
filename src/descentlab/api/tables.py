"""Opening the tables that users name. The reader is imported only when there is one to read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descentlab.data.dataset import Dataset
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.checks import unknown, whole

if TYPE_CHECKING:
    from descentlab.data.reading.cells import ReadOptions
    from descentlab.data.table import Table


def as_texts(values: Any) -> tuple[str, ...]:
    """One name or mark, or several."""
    if values is None:
        return ()
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if is_several else [values]))


def read_options(
    missing: Any = (),
    categories: Any = (),
    decimal: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> "ReadOptions":
    from descentlab.data.reading.cells import ReadOptions

    return ReadOptions(as_texts(missing), as_texts(categories), decimal, sheet, header, encoding)


def opened(
    data: Any,
    target: str | None,
    features: Sequence[str] | None,
    options: dict[str, Any],
    condition: float | None,
    reading: "ReadOptions",
) -> tuple["Table", str | None, dict[str, Any]]:
    """The table in a file, a DataFrame or a built-in sample; then `target` and `options`, with
    whatever they leave out filled in from the sample's own."""
    from descentlab.data.loading import load_table

    reading = replace(reading, names=[*features, *as_texts(target)] if features else ())
    is_name, sample = isinstance(data, str) and not Path(data).expanduser().is_file(), None
    if is_name:
        from descentlab.data.samples import SAMPLES

        sample = SAMPLES.get(data)
    if condition is not None and not (sample and sample.takes_condition):
        raise ValueError("condition is only for the built-in 'quadratic' and 'ravine'.")
    if sample is None:
        if is_name and data in LANDSCAPES:
            raise ValueError(f"'{data}' is a function, not a table.")
        if is_name and Path(data).stem == data and not Path(data).exists():
            hint = unknown("built-in problem", data, [*SAMPLES, *LANDSCAPES])
            raise FileNotFoundError(f"There is no file '{data}'. {hint}")
        return load_table(data, reading), target, options
    extra = () if condition is None else (condition,)
    frame = sample.make(whole("seed", options.get("seed", 0), least=0), *extra)
    name = f"{data} (synthetic)" if sample.is_synthetic else data
    table = load_table(frame, reading, name)
    return table, sample.target if target is None else target, {**sample.options, **options}


def dataset_from(
    table: "Table", target: str | None, features: Sequence[str] | None, loss: str | None
) -> Dataset:
    from descentlab.data.selection import select

    return select(table, target, features, is_binary=loss == "logistic")
