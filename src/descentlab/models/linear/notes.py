"""Sentences on what keeps a linear model from having one finite optimum."""

import numpy as np

from descentlab.data.encoding import Encoding
from descentlab.maths.losses import Loss
from descentlab.models.common.settings import Settings
from descentlab.models.solvers.factor import Factor
from descentlab.models.solvers.least_squares import Structure
from descentlab.support.options import option
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted

MAX_NAMED = 10


def structure_notes(
    structure: Structure, encoding: Encoding, n_rows: int, settings: Settings
) -> list[str]:
    names, notes = encoding.names, []
    size, rank = len(names) + encoding.intercept, structure.rank + encoding.intercept
    is_penalised = settings.is_penalised
    if len(structure.constant):
        constants = listed(quoted(names[index]) for index in structure.constant)
        notes.append(f"Constant, so with coefficient 0: {constants}.")
    outcome = (
        "the penalty shares out their effect" if is_penalised else "its exact coefficient is 0"
    )
    for index, parts in list(structure.dependent.items())[:MAX_NAMED]:
        others = listed(quoted(names[part]) for part in parts) or "the intercept"
        notes.append(
            f"'{names[index]}' is collinear with {others}: it adds nothing, so {outcome}. The rank "
            f"is {rank:,} of {size:,}."
        )
    if len(structure.dependent) > MAX_NAMED:
        notes.append(f"{len(structure.dependent) - MAX_NAMED:,} more features are collinear too.")
    if structure.is_wide:
        outcome = "the penalty decides" if is_penalised else "the exact fit is the smallest of them"
        notes.append(
            f"There are more parameters ({size:,}) than rows ({n_rows:,}), so the rank is "
            f"{rank:,}: many sets of coefficients fit equally well, and {outcome}."
        )
    return notes


def separation_note(direction: Floats, encoding: Encoding, factor: Factor, loss: Loss) -> str:
    assert loss.escape is not None
    pull = np.abs(direction) * factor.spread[:-1]
    strongest = [index for index in np.argsort(-pull)[:3] if pull[index] > pull.max() / 5]
    by = listed(quoted(encoding.names[index]) for index in strongest)
    return (
        f"{loss.escape.cause}{f', mainly by {by}' if by else ''}: larger weights always cost "
        f"less, so there is no finite optimum. Add a penalty: {option('ridge', 0.001)}"
    )
