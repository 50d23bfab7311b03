"""What every saved model's record holds. `docs/saved-models.md` describes the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from descentlab.data.dataset import ColumnFormats
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.losses import LOSSES
from descentlab.models.common.design import Design
from descentlab.models.common.provenance import Provenance
from descentlab.models.common.settings import Settings
from descentlab.models.saving import FORMAT, Private, Record, UnknownFeature
from descentlab.models.solvers.factor import Factor
from descentlab.support.checks import check_int
from descentlab.support.types import Floats

#: A linear model needs nothing newer, so that older releases can still read it.
LINEAR_VERSION = 2


def design_record(design: Design, status: str, cost: float) -> Record:
    """What every kind of model's file holds."""
    encoding = design.encoding
    return {
        "format": FORMAT,
        "version": LINEAR_VERSION,
        "data": design.name,
        "status": status,
        "target": design.target._asdict(),
        "columns": [variable._asdict() for variable in encoding.variables],
        "degree": encoding.degree,
        "shifts": dict(encoding.shifts),
        "has_intercept": encoding.intercept,
        **asdict(design.origin.formats),
        "settings": asdict(design.settings),
        "cost": cost if np.isfinite(cost) else None,
        "rows_used": design.n_rows,
        "rows_dropped": design.origin.rows_dropped,
    }


def design_from(record: Record, private: Private | None) -> Design:
    variables = tuple(map(variable_from, record["columns"]))
    shifts = tuple(
        (str(name), float(checked_numbers("shifts", (), at)))
        for name, at in record["shifts"].items()
    )
    encoding = Encoding(
        variables, check_int("degree", record["degree"]), bool(record["has_intercept"]), shifts
    )
    count, width = check_int("rows_used", record["rows_used"]), encoding.width + 1
    factor = Factor.unknown(count, width)
    if private is not None:
        rows = checked_numbers("factor", (len(private.factor), width), private.factor)
        factor = Factor(count, checked_numbers("mean", (width,), private.mean), rows)
    formats = ColumnFormats(
        tuple(map(str, record["missing"])),
        {name: (str(mark), str(unit)) for name, (mark, unit) in record["notations"].items()},
        {name: str(order) for name, order in record["dates"].items()},
    )
    origin = Provenance(
        str(record["data"]),
        rows_dropped=check_int("rows_dropped", record["rows_dropped"], least=0),
        formats=formats,
        earlier_batches=() if private is None else tuple(private.batches.tolist()),
    )
    if isinstance(loss := record["settings"]["loss"], str) and loss not in LOSSES:
        raise UnknownFeature(f"its loss, '{loss}', is not one that this descentlab has")
    settings = Settings(**record["settings"])
    return Design(origin, variable_from(record["target"]), encoding, settings, factor)


def checked_numbers(key: str, shape: tuple[int, ...], values: Any) -> Floats:
    array = np.array(values)
    if array.dtype.kind not in "fi" or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"'{key}' should be finite numbers of shape {shape}")
    return array.astype(float)


def variable_from(entry: dict[str, Any]) -> Variable:
    name, levels = entry["name"], entry["levels"]
    if levels == [] or not all(isinstance(text, str) for text in [name, *(levels or ())]):
        raise ValueError(f"the column {name!r} should have a name, and levels that are text")
    return Variable(name, None if levels is None else tuple(levels))
