"""Making a regression: from arrays, or from a table."""

import os
from pathlib import Path
from typing import Any

from descentlab.data.arrays import from_arrays
from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding
from descentlab.data.opening import TableRequest, open_table
from descentlab.maths.losses import LOSSES
from descentlab.models.linear.model import Model
from descentlab.models.linear.problem import LinearProblem
from descentlab.models.linear.provenance import IN_MEMORY, Provenance
from descentlab.models.linear.records import from_record
from descentlab.models.linear.regression import MAX_ROWS_DRAWN, factor_of
from descentlab.models.linear.settings import Settings
from descentlab.models.linear.targets import with_checked_target, with_default_delta
from descentlab.models.saving import Revisions, restore
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.checks import check_int, check_positive, one_of
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.pickling import field_values

#: What `auto` starts from.
_BEFORE_CHOOSING = {"degree": 1, "ridge": 0.0, "lasso": 0.0}


def on_rows(
    dataset: Dataset,
    made_by: tuple[str, tuple[str, ...], dict[str, Any]],
    *,
    scale: str = "standard",
    intercept: bool = True,
    degree: int | str = 1,
    loss: str = "squared",
    ridge: float | str = 0.0,
    lasso: float | str = 0.0,
    huber_delta: float | None = None,
    test_size: float | None = None,
    seed: int = 0,
) -> LinearProblem:
    given: dict[str, Any] = {"degree": degree, "ridge": ridge, "lasso": lasso}
    automatic = [
        name for name, value in given.items() if isinstance(value, str) and value == "auto"
    ]
    given |= {name: _BEFORE_CHOOSING[name] for name in automatic}
    if intercept not in (True, False):
        raise ValueError(f"{option('intercept')} must be True or False, not {intercept!r}.")
    settings = Settings(scale, loss, given["ridge"], given["lasso"], huber_delta)
    dataset = with_checked_target(dataset, settings)
    seed, source, test = check_int("seed", seed, least=0), dataset, None
    if test_size is not None:
        dataset, test = dataset.split(check_positive("test_size", test_size), seed)
    encoding = Encoding(dataset.variables, check_int("degree", given["degree"]), bool(intercept))
    if encoding.degree > 1:
        encoding = encoding.at_degree(encoding.degree, dataset.sample(MAX_ROWS_DRAWN)[0])
    origin = Provenance(
        dataset.name,
        dataset,
        test,
        dataset.rows_dropped,
        dataset.notes,
        dataset.formats,
        call=made_by,
        source=source,
    )
    problem = LinearProblem(
        origin, dataset.target, encoding, settings, factor_of(dataset, encoding)
    )
    escape, mean = settings.loss_fn.escape, problem.factor.mean
    if escape and not problem.factor.spread[-1] and escape.side(mean[-1:]).any():
        every = (
            "have one class" if settings.loss_fn.classifies else f"have a target of {mean[-1]:g}"
        )
        fix = "" if test is None else " Hold out fewer, or use another seed."
        raise ValueError(f"The training rows all {every}, so there is no finite optimum.{fix}")
    if settings.loss_fn.has_delta and huber_delta is None:
        problem = with_default_delta(problem)
    if not automatic:
        return problem
    from descentlab.models.linear.validation import validated

    return validated(problem, automatic, seed)


def on_arrays(X: Any, y: Any, **options: Any) -> LinearProblem:
    rows = from_arrays(X, y, allows_labels=classifies(options))
    usual = on_rows.__kwdefaults__ or {}
    given = {k: v for k, v in options.items() if type(v) is not type(usual[k]) or v != usual[k]}
    return on_rows(rows, ("regression", ("X", "y"), given), **options)


def on_table(request: TableRequest) -> LinearProblem:
    from descentlab.data.selection import select

    table, target, options = open_table(request, LANDSCAPES)
    dataset = select(table, target, request.features, is_binary=classifies(options))
    source = repr(os.fspath(request.data)) if isinstance(request.data, str | Path) else IN_MEMORY
    given = request.keywords() | {"target": dataset.target.name} | options
    problem = on_rows(dataset, ("load", (source,), given), **options)
    if not problem.factor.spread[-1]:
        raise ValueError(
            f"The target '{dataset.target.name}' is constant in the rows used, so there is nothing "
            f"to predict. Choose another with {option('target', ...)}."
        )
    return problem


def classifies(options: dict[str, Any]) -> bool:
    return LOSSES[one_of("loss", options.get("loss", Settings.loss), LOSSES)].classifies


def restored(path: PathLike) -> tuple[LinearProblem, Model, str, Revisions]:
    """What a `Fit` is made of, from its file."""
    (regression, model, status), revisions = restore(path, from_record)
    return LinearProblem(**field_values(regression)), model, status, revisions
