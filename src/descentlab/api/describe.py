"""`describe`: a first look at a table."""

from collections.abc import Iterable, Sequence
from typing import Literal

from descentlab.data.opening import TableRequest
from descentlab.models.linear.description import Description, description_of
from descentlab.support.checks import suggests_keywords
from descentlab.support.types import Marks, TableLike


@suggests_keywords
def describe(
    data: TableLike = "students",
    target: str | None = None,
    features: Iterable[str] | None = None,
    *,
    missing: Marks = (),
    categories: Iterable[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    condition: float | None = None,
    scale: str | None = None,
    intercept: bool | None = None,
    degree: int | Literal["auto"] | None = None,
    loss: str | None = None,
    hidden: int | Sequence[int] | None = None,
    huber_delta: float | None = None,
    ridge: float | Literal["auto"] | None = None,
    lasso: float | Literal["auto"] | None = None,
    test_size: float | None = None,
    seed: int | None = None,
) -> Description:
    """What a table holds, and how hard a fit on it would be. The arguments are those of `load`.

    >>> int(dl.describe("students").columns["missing"].sum())
    0

    Whatever would stop a fit, such as a stray word among numbers, is a note here, not an error.
    """
    return description_of(TableRequest.of(**locals()))
