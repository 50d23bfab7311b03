"""`load`: a problem from a table, a built-in name or a Python file."""

from collections.abc import Iterable, Sequence
from typing import Literal

from descentlab.data.opening import TableRequest
from descentlab.models.building import on_table
from descentlab.problems.landscapes import is_function
from descentlab.problems.problem import Problem
from descentlab.support.checks import suggests_keywords
from descentlab.support.types import Marks, TableLike


@suggests_keywords
def load(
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
) -> Problem:
    """A model of a file or a DataFrame; or a built-in problem; or FILE.py:FUNCTION.

    >>> dl.load("students", "math score", ["reading score", "lunch"]).parameter_names
    ['intercept', 'reading score', 'lunch=standard']

    Args:
        target: the column to predict. By default, the last.
        features: the columns to predict from. By default, every usable one.
        missing: more marks for a missing value, such as -200.
        categories: columns to read as categories, even if they hold numbers.
        decimal: "." or ",", for a file that leaves it in doubt.
        sheet: the sheet of a workbook.
        header: whether the first row holds names, for a file that leaves it in doubt.
        encoding: that of a text file, such as "cp1251". By default it is detected.
        condition: the condition number of the built-in "quadratic" or "ravine".

    The other keywords are those of `regression`; None stands for its default, or for a built-in
    problem's own. Each decision made is a line of `.notes`.
    """
    request = TableRequest.of(**locals())
    if not is_function(data):
        return on_table(request)
    from descentlab.problems.loading import from_name  # only a function needs JAX

    return from_name(str(data), request.keywords())
