"""Opening the tables that users name. The reader is imported only when there is one to read."""

import inspect
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descentlab.support.checks import check_int, unknown
from descentlab.support.options import option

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


@dataclass(frozen=True)
class TableRequest:
    """The arguments of `load` and `describe`."""

    data: Any
    target: str | None
    features: list[str] | None
    condition: float | None
    #: Those that were given: for reading the table, and for the model.
    reading: dict[str, Any]
    options: dict[str, Any]

    @classmethod
    def of(
        cls, data: Any, target: str | None, features: Any, condition: float | None, **others: Any
    ) -> "TableRequest":
        others |= {name: as_texts(others[name]) or None for name in ("missing", "categories")}
        given = {name: value for name, value in others.items() if value is not None}
        names = inspect.signature(read_options).parameters
        reading = {name: given.pop(name) for name in names if name in given}
        chosen = None if features is None else list(as_texts(features))
        return cls(data, target, chosen, condition, reading, given)

    def keywords(self) -> dict[str, Any]:
        own = {"target": self.target, "features": self.features, "condition": self.condition}
        return own | self.reading | self.options


def open_table(
    request: TableRequest, functions: Collection[str]
) -> tuple["Table", str | None, dict[str, Any]]:
    """The table in a file, a DataFrame or a built-in sample; then the target and the options, with
    a sample's own filled in. `functions` names the built-in problems that are no table."""
    from descentlab.data.loading import load_table

    data, target = request.data, request.target
    options, condition = request.options, request.condition
    names = [*request.features, *as_texts(target)] if request.features else ()
    reading = replace(read_options(**request.reading), names=names)
    is_name, sample = isinstance(data, str) and not Path(data).expanduser().is_file(), None
    if is_name:
        from descentlab.data.samples import SAMPLES

        sample = SAMPLES.get(data)
    if condition is not None and not (sample and sample.takes_condition):
        raise ValueError(
            f"{option('condition')} is only for the built-in 'quadratic' and 'ravine'."
        )
    if sample is None:
        if is_name and data in functions:
            raise ValueError(f"'{data}' is a function, not a table.")
        if is_name and Path(data).stem == data and not Path(data).exists():
            hint = unknown("built-in problem", data, [*SAMPLES, *functions])
            raise FileNotFoundError(f"There is no file '{data}'. {hint}")
        return load_table(data, reading), target, options
    extra = () if condition is None else (condition,)
    frame = sample.make(check_int("seed", options.get("seed", 0), least=0), *extra)
    name = f"{data} (synthetic)" if sample.is_synthetic else data
    table = load_table(frame, reading, name)
    return table, sample.target if target is None else target, {**sample.options, **options}
