"""A model as a record of plain values. `docs/saved-models.md` describes the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from descentlab.data.dataset import ColumnFormats
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.losses import LOSSES
from descentlab.models.linear.design import Design
from descentlab.models.linear.model import Model
from descentlab.models.linear.provenance import Provenance
from descentlab.models.linear.regression import Regression
from descentlab.models.linear.settings import Settings
from descentlab.models.linear.solvers.factor import Factor
from descentlab.models.saving import FORMAT, Private, Record, UnknownFeature, checksum
from descentlab.support.checks import check_int
from descentlab.support.pickling import field_values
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


def to_record(problem: Regression, model: Model, status: str) -> Record:
    names = problem.encoding.names
    if problem.factor.is_known:  # a model of version 1 is centred on the means, which are private
        model = model.recentred(problem.factor)
    record = design_record(problem, status, model.cost) | {
        "intercept": model.intercept,
        "coefficients": dict(zip(names, model.weights.tolist(), strict=True)),
        "centre": {name: at for name, at in zip(names, model.centre.tolist(), strict=True) if at},
        "prediction_at_centre": model.level,
    }
    return record | {"checksum": checksum(record)}


def to_private(problem: Regression) -> Private | None:
    factor = problem.factor
    return (
        Private(factor.mean, factor.centred, np.array(problem.origin.batches, str))
        if factor.is_known
        else None
    )


def from_record(record: Record, private: Private | None) -> tuple[Regression, Model, str]:
    """(problem, model, status). A damaged record raises KeyError, TypeError or ValueError."""
    if check_int("version", record["version"]) == 1:
        record, private = _from_version_1(record, tuple(map(_variable, record["columns"])))
    problem = Regression(**field_values(design_from(record, private)))
    if problem.settings.loss_fn.has_score_per_class:
        raise KeyError("layers")
    if set(record["coefficients"]) != set(problem.encoding.names):
        raise ValueError("its 'coefficients' do not match its 'columns'")
    model, is_edited = _model(record, problem.encoding.names)
    if is_edited or record["checksum"] != checksum(record):
        return problem, model._replace(cost=np.nan), "edited"
    return problem, model, str(record["status"])


def design_from(record: Record, private: Private | None) -> Design:
    variables = tuple(map(_variable, record["columns"]))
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
    return Design(origin, _variable(record["target"]), encoding, settings, factor)


def _model(record: Record, names: list[str]) -> tuple[Model, bool]:
    """The intercept and the coefficients are the model. The centre only keeps more of its digits,
    so is passed over, as the sign of an edit, if it disagrees."""
    weights = checked_numbers(
        "coefficients", (len(names),), [record["coefficients"][n] for n in names]
    )
    centre = checked_numbers("centre", (len(names),), [record["centre"].get(n, 0) for n in names])
    intercept, level = (
        float(checked_numbers(k, (), record[k])) for k in ("intercept", "prediction_at_centre")
    )
    cost = np.nan if record["cost"] is None else float(checked_numbers("cost", (), record["cost"]))
    with np.errstate(all="ignore"):
        rounding = 1e-13 * (abs(level) + np.abs(centre) @ np.abs(weights) + np.sqrt(abs(cost)))
        if not abs(intercept + centre @ weights - level) > np.nan_to_num(rounding):
            return Model(intercept, weights, centre, level, cost), False
    return Model(intercept, weights, 0 * centre, intercept, cost), True


def _from_version_1(record: Record, variables: tuple[Variable, ...]) -> tuple[Record, Private]:
    """Version 1 held the private part itself, and predicted from the features' means."""
    private = Private(record["mean"], record["factor"], np.array([], str))
    names = Encoding(
        variables, check_int("degree", record["degree"]), bool(record["has_intercept"])
    ).names
    record = record | {
        "shifts": {},
        "dates": {},
        "prediction_at_centre": record["prediction_at_mean"],
    }
    record["centre"] = dict(zip(names, record["mean"], strict=False))
    return record | {"checksum": checksum(record)}, private


def checked_numbers(key: str, shape: tuple[int, ...], values: Any) -> Floats:
    array = np.array(values)
    if array.dtype.kind not in "fi" or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"'{key}' should be finite numbers of shape {shape}")
    return array.astype(float)


def _variable(entry: dict[str, Any]) -> Variable:
    name, levels = entry["name"], entry["levels"]
    if levels == [] or not all(isinstance(text, str) for text in [name, *(levels or ())]):
        raise ValueError(f"the column {name!r} should have a name, and levels that are text")
    return Variable(name, None if levels is None else tuple(levels))
