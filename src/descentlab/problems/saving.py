"""Saved models: versioned JSON, written atomically. `docs/saved-models.md` describes the format."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from descentlab.data.dataset import Habits
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.factor import Factor, triangle
from descentlab.problems.origin import Origin
from descentlab.problems.regression import Model, Regression
from descentlab.problems.settings import Settings
from descentlab.support.checks import whole
from descentlab.support.files import PathLike, write_atomically
from descentlab.support.types import Floats

FORMAT = "descentlab-model"
VERSION = 1


def save(path: PathLike, problem: Regression, model: Model, status: str) -> None:
    if status in ("diverged", "error"):
        raise ValueError(f"The run's status is '{status}', so there is no model worth saving.")
    _refuse_to_replace_data(Path(path).expanduser())
    encoding, factor = problem.encoding, problem.factor
    record = {
        "format": FORMAT,
        "version": VERSION,
        "data": problem.name,
        "status": status,
        "target": problem.target._asdict(),
        "columns": [variable._asdict() for variable in encoding.variables],
        "degree": encoding.degree,
        "has_intercept": encoding.intercept,
        **asdict(problem.origin.habits),
        "settings": asdict(problem.settings),
        "intercept": model.intercept,
        "coefficients": dict(zip(encoding.names, model.weights.tolist(), strict=True)),
        "prediction_at_mean": model.level,
        "cost": model.cost,
        "rows_used": factor.count,
        "rows_dropped": problem.origin.rows_dropped,
        "mean": factor.mean.tolist(),
        # Always a triangle: a wide table's factor is otherwise the rows themselves.
        "factor": triangle(factor.centred).tolist(),
    }
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in record.items()
    )
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def _refuse_to_replace_data(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            opening = file.read(200)
        if opening.strip() and path.suffix.lower() != ".json" and FORMAT.encode() not in opening:
            raise ValueError(f"{path} exists and is not a saved model. Save to a .json file.")


def restore(path: PathLike) -> tuple[Regression, Model, str]:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no model file '{path}'. Make one with: fit --save")
    again = "Fit it again with: descentlab fit DATA --save MODEL.json"
    try:
        record = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{file.name} is damaged, or is not a model's JSON: {error}. {again}"
        ) from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f"{file.name} is not a model saved by descentlab. {again}")
    version = record.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{file.name} has format version {version}, which is newer than this descentlab's "
            f"{VERSION}. Upgrade descentlab."
        )
    try:
        whole("version", version)
        return _parsed(record)
    except KeyError as error:
        raise ValueError(f"{file.name} is damaged: it has no {error}. {again}") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{file.name} is damaged: {str(error).rstrip('.')}. {again}") from error


def _parsed(record: dict[str, Any]) -> tuple[Regression, Model, str]:
    def numbers(key: str, shape: tuple[int, ...], values: Any = None) -> Floats:
        array = np.array(record[key] if values is None else values)
        if array.dtype.kind not in "fi" or array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f"'{key}' should be finite numbers of shape {shape}")
        return array.astype(float)

    variables = tuple(map(_variable, record["columns"]))
    encoding = Encoding(variables, whole("degree", record["degree"]), bool(record["has_intercept"]))
    if set(record["coefficients"]) != set(encoding.names):
        raise ValueError("its 'coefficients' do not match its 'columns'")
    width = encoding.width + 1
    weights = numbers(
        "coefficients", (width - 1,), [record["coefficients"][n] for n in encoding.names]
    )
    factor = Factor(
        whole("rows_used", record["rows_used"]),
        numbers("mean", (width,)),
        numbers("factor", (len(record["factor"]), width)),
    )
    notations = {name: (str(mark), str(unit)) for name, (mark, unit) in record["notations"].items()}
    dropped = whole("rows_dropped", record["rows_dropped"], least=0)
    origin = Origin(
        str(record["data"]),
        rows_dropped=dropped,
        habits=Habits(tuple(map(str, record["missing"])), notations),
    )
    problem = Regression(
        origin, _variable(record["target"]), encoding, Settings(**record["settings"]), factor
    )
    intercept, level, cost = (
        float(numbers(key, ())) for key in ("intercept", "prediction_at_mean", "cost")
    )
    return problem, Model(intercept, weights, level, cost), str(record["status"])


def _variable(entry: dict[str, Any]) -> Variable:
    name, levels = entry["name"], entry["levels"]
    if levels == [] or not all(isinstance(text, str) for text in [name, *(levels or ())]):
        raise ValueError(f"the column {name!r} should have a name, and levels that are text")
    return Variable(name, None if levels is None else tuple(levels))
