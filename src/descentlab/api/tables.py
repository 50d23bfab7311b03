"""Opening the tables that users name. The reader is imported only when there is one to read."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descentlab.data.dataset import Dataset
from descentlab.support.checks import unknown, whole

if TYPE_CHECKING:
    from descentlab.data.table import Table


def as_texts(values: Any) -> tuple[str, ...]:
    """One name or mark, or several."""
    if values is None:
        return ()
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if is_several else [values]))


def opened(data: Any, seed: int, sheet: str | None, **hints: Any) -> tuple["Table", dict[str, Any]]:
    """The table in a file, a DataFrame or a built-in sample, and the options that go with it."""
    from descentlab.data.reading.sources import from_frame, open_sheet
    from descentlab.data.samples import SAMPLES
    from descentlab.data.table import Hints, read_table

    if not isinstance(data, str) or Path(data).expanduser().is_file():
        return read_table(open_sheet(data, sheet), Hints(**hints)), {}
    if data not in SAMPLES:
        if Path(data).stem == data and not Path(data).exists():
            raise FileNotFoundError(
                f"There is no file '{data}'. {unknown('built-in problem', data, SAMPLES)}"
            )
        return read_table(open_sheet(data, sheet), Hints(**hints)), {}
    sample = SAMPLES[data]
    name = f"{data} (synthetic)" if sample.is_synthetic else data
    frame = sample.make(whole("seed", seed, least=0))
    return read_table(from_frame(frame, name), Hints(**hints)), {"target": sample.target}


def dataset_from(
    table: "Table", target: str | None, features: Sequence[str] | None, loss: str | None
) -> Dataset:
    from descentlab.data.selection import select

    return select(table, target, features, is_binary=loss == "logistic")
