"""A network as a record of plain values. `docs/saved-models.md` describes the format."""

from itertools import pairwise

import numpy as np

from descentlab.maths.network import Layers
from descentlab.models.common.records import checked_numbers, design_from, design_record
from descentlab.models.network.design import NetworkDesign
from descentlab.models.network.model import Network
from descentlab.models.saving import VERSION, Record, checksum
from descentlab.support.checks import check_int
from descentlab.support.pickling import field_values


def to_record(problem: NetworkDesign, model: Network, status: str) -> Record:
    record = design_record(problem, status, model.cost) | {
        "version": VERSION,
        "hidden": list(problem.hidden),
        "features": problem.encoding.names,
        "centre": model.centre.tolist(),
        "layers": [{name: own.tolist() for name, own in layer.items()} for layer in model.layers],
    }
    return record | {"checksum": checksum(record)}


def from_record(record: Record) -> tuple[NetworkDesign, Network, str]:
    """(problem, model, status). A damaged record raises KeyError, TypeError or ValueError."""
    hidden = tuple(check_int("hidden", width) for width in record["hidden"])
    problem = NetworkDesign(**field_values(design_from(record, None)), hidden=hidden)
    if record["features"] != problem.encoding.names or len(record["layers"]) != len(hidden) + 1:
        raise ValueError("its 'layers' do not match its 'columns' and 'hidden'")
    layers: Layers = []
    for layer, shape in zip(record["layers"], pairwise(problem.sizes), strict=True):
        shapes = {"w": shape} | ({"b": shape[1:]} if problem.encoding.intercept else {})
        layers.append(
            {name: checked_numbers("layers", own, layer[name]) for name, own in shapes.items()}
        )
    model = Network(checked_numbers("centre", (problem.encoding.width,), record["centre"]), layers)
    if record["checksum"] != checksum(record):
        return problem, model, "edited"
    cost = np.nan if record["cost"] is None else float(record["cost"])
    return problem, model._replace(cost=cost), str(record["status"])
