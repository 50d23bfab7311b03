"""Where a model's rows came from, and what was decided on the way."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from descentlab.data.dataset import ColumnFormats, Dataset
from descentlab.support.types import Floats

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
