"""Where a regression's rows came from, what was decided on the way, and the notes that say so."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from descentlab.data.dataset import ColumnFormats, Dataset
from descentlab.data.encoding import Encoding
from descentlab.maths.losses import Loss
from descentlab.models.linear.settings import Settings
from descentlab.models.linear.solvers.factor import Factor
from descentlab.models.linear.solvers.least_squares import Structure
from descentlab.support.options import option
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted

#: How a DataFrame is written in the call that made a problem.
IN_MEMORY = "frame"


class Validation(NamedTuple):
    """How a setting was chosen by cross-validation."""

    setting: str
    values: Floats
    training: Floats
    validation: Floats
    #: The standard error of `validation`, over the folds.
    error: Floats
    chosen: float
    #: What the errors are.
    measure: str


@dataclass(frozen=True, eq=False)
class Provenance:
    name: str
    #: The training rows and the held-out ones. A saved or updated model has neither.
    rows: Dataset | None = None
    test: Dataset | None = None
    rows_dropped: int = 0
    notes: tuple[str, ...] = ()
    formats: ColumnFormats = field(default_factory=ColumnFormats)
    validations: tuple[Validation, ...] = ()
    #: The call that made the problem: the function, its first arguments as text, its keywords.
    call: tuple[str, tuple[str, ...], dict[str, Any]] | None = None
    #: All the rows that were read, held-out ones too, and digests of files that were added before.
    source: Dataset | None = None
    earlier_batches: tuple[str, ...] = ()

    @cached_property
    def batches(self) -> tuple[str, ...]:
        """A digest of each set of rows that the model has been given."""
        return (*self.earlier_batches, *([self.source.digest()] if self.source else []))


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
