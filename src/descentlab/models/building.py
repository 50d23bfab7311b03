"""Making a model's problem from arrays or from a table, and a fitted model from its file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descentlab.data.arrays import from_arrays
from descentlab.data.dataset import Dataset
from descentlab.data.opening import TableRequest, open_table
from descentlab.models.common.provenance import IN_MEMORY
from descentlab.models.common.settings import loss_in
from descentlab.models.linear.building import on_rows
from descentlab.models.linear.problem import LinearProblem
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.checks import check_int
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.pickling import field_values

if TYPE_CHECKING:
    from descentlab.models.linear.fit import Fit
    from descentlab.models.network.fit import NetworkFit
    from descentlab.models.network.problem import NetworkProblem

#: A network holds out this share of the rows unless it is told otherwise.
USUAL_TEST_SIZE = 0.2


def on_arrays(X: Any, y: Any, **options: Any) -> "LinearProblem | NetworkProblem":
    rows = from_arrays(X, y, allows_labels=loss_in(options).classifies)
    usual = (on_rows.__kwdefaults__ or {}) | {"hidden": None}
    given = {k: v for k, v in options.items() if type(v) is not type(usual[k]) or v != usual[k]}
    return _problem_on(rows, ("regression", ("X", "y"), given), **options)


def on_table(request: TableRequest) -> "LinearProblem | NetworkProblem":
    from descentlab.data.selection import select

    table, target, options = open_table(request, LANDSCAPES)
    dataset = select(table, target, request.features, loss_in(options).most_classes)
    source = repr(os.fspath(request.data)) if isinstance(request.data, str | Path) else IN_MEMORY
    given = request.keywords() | {"target": dataset.target.name} | options
    problem = _problem_on(dataset, ("load", (source,), given), **options)
    if not problem.factor.spread[-1]:
        raise ValueError(
            f"The target '{dataset.target.name}' is constant in the rows used, so there is nothing "
            f"to predict. Choose another with {option('target', ...)}."
        )
    return problem


def _problem_on(
    dataset: Dataset,
    made_by: tuple[str, tuple[str, ...], dict[str, Any]],
    hidden: Any = None,
    **options: Any,
) -> "LinearProblem | NetworkProblem":
    is_several = isinstance(hidden, Iterable) and not isinstance(hidden, str)
    widths = [
        check_int("hidden", own)
        for own in (hidden if is_several else [] if hidden is None else [hidden])
    ]
    if not (widths or loss_in(options).has_score_per_class):
        return on_rows(dataset, made_by, **options)
    from descentlab.models.network.problem import NetworkProblem

    if "hidden" in made_by[2]:
        made_by[2]["hidden"] = widths
    for name, value in options.items():
        if isinstance(value, str) and value == "auto":
            raise ValueError(
                f"{option(name, value)} is not offered for softmax or a network. Give a number."
            )
    if widths and options.get("intercept") is False:
        raise ValueError(
            f"A network's layers have biases, so {option('intercept', False)} does not apply."
        )
    if widths and options.get("test_size") is None:
        options["test_size"] = USUAL_TEST_SIZE
    return NetworkProblem(
        **field_values(on_rows(dataset, made_by, **options)), hidden=tuple(widths)
    )


def restored(path: PathLike) -> "Fit | NetworkFit":
    from descentlab.models.linear import records as linear
    from descentlab.models.linear.fit import Fit
    from descentlab.models.saving import restore

    def decoded(record: dict[str, Any], private: Any) -> tuple[Any, ...]:
        if "layers" not in record:
            regression, model, status = linear.from_record(record, private)
            return Fit, LinearProblem(**field_values(regression)), model, status
        from descentlab.models.network.fit import NetworkFit
        from descentlab.models.network.problem import NetworkProblem
        from descentlab.models.network.records import from_record

        design, network, status = from_record(record)
        return NetworkFit, NetworkProblem(**field_values(design)), network, status

    (kind, *parts), revisions = restore(path, decoded)
    return kind(*parts, revisions)
