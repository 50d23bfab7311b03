"""A model as a record of plain values. `docs/saved-models.md` describes the format."""

import numpy as np

from descentlab.data.encoding import Encoding, Variable
from descentlab.models.common.records import (
    checked_numbers,
    design_from,
    design_record,
    variable_from,
)
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.regression import Regression
from descentlab.models.saving import Private, Record, checksum
from descentlab.support.checks import check_int
from descentlab.support.pickling import field_values


def to_record(problem: Regression, model: LinearModel, status: str) -> Record:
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


def from_record(record: Record, private: Private | None) -> tuple[Regression, LinearModel, str]:
    """(problem, model, status). A damaged record raises KeyError, TypeError or ValueError."""
    if check_int("version", record["version"]) == 1:
        record, private = _from_version_1(record, tuple(map(variable_from, record["columns"])))
    problem = Regression(**field_values(design_from(record, private)))
    if problem.settings.loss_fn.has_score_per_class:
        raise KeyError("layers")
    if set(record["coefficients"]) != set(problem.encoding.names):
        raise ValueError("its 'coefficients' do not match its 'columns'")
    model, is_edited = _model(record, problem.encoding.names)
    if is_edited or record["checksum"] != checksum(record):
        return problem, model._replace(cost=np.nan), "edited"
    return problem, model, str(record["status"])


def _model(record: Record, names: list[str]) -> tuple[LinearModel, bool]:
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
            return LinearModel(intercept, weights, centre, level, cost), False
    return LinearModel(intercept, weights, 0 * centre, intercept, cost), True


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
