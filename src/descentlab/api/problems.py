"""Making a regression: from arrays, or from a table."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from descentlab.api.tables import as_texts, dataset_from, opened, read_options
from descentlab.data.arrays import from_arrays
from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.problems.origin import Origin
from descentlab.problems.problem import Problem
from descentlab.problems.regression import MOST_ROWS_DRAWN, Regression, factor_of
from descentlab.problems.settings import Settings
from descentlab.problems.targets import as_two_classes, with_default_delta
from descentlab.studies.validation import validated
from descentlab.support.checks import check_keywords, positive, whole
from descentlab.support.user_code import names_a_function
from descentlab.support.words import listed

#: What `auto` starts from.
_BEFORE_CHOOSING = {"degree": 1, "ridge": 0.0, "lasso": 0.0}


def regression(X: Any, y: Any, **options: Any) -> Regression:
    """A linear model of `y` from the columns of `X`.

    >>> dl.solve(dl.regression([1, 2, 3], [12, 14, 16])).intercept
    10.0

    Args:
        scale: "standard" to train on standardised features, or "none".
        intercept: whether the model has one.
        degree: also use powers of the numeric columns up to this; or "auto", to cross-validate.
        loss: "squared", "absolute", "huber", or "logistic" for a target with two values.
        huber_delta: in the target's units. By default, 1.345 robust standard deviations of the
            fit's own residuals.
        lasso: adds lasso·‖w‖₁ on the weights as trained; or "auto".
        ridge: adds ridge/2·‖w‖² on the weights as trained; or "auto".
        test_size: the share of the rows to hold out and score.
        seed: for that split, and for cross-validation.

    An `X` of more than 4 million numbers is not copied. If you change it afterwards, whatever
    needs its rows again raises an error.
    """
    check_keywords(options, on_rows)
    rows = from_arrays(X, y, allows_labels=options.get("loss") == "logistic")
    return on_rows(rows, ("regression", ("X", "y"), options), **options)


def load(
    data: Any = "students",
    target: str | None = None,
    features: Iterable[str] | None = None,
    *,
    missing: Any = (),
    categories: Iterable[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    condition: float | None = None,
    **options: Any,
) -> Any:
    """A linear model on a file or a DataFrame; or a built-in problem; or FILE.py:FUNCTION.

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

    The other options are those of `regression`. Each decision made is a line of `.notes`.
    """
    reading: dict[str, Any] = {"missing": as_texts(missing), "categories": as_texts(categories)}
    reading |= {"decimal": decimal, "sheet": sheet, "header": header, "encoding": encoding}
    check_keywords(options, load, on_rows)
    names = None if features is None else list(as_texts(features))
    if (
        isinstance(data, str)
        and not Path(data).is_file()
        and (data in LANDSCAPES or names_a_function(data))
    ):
        unused: dict[str, Any] = (
            {"target": target, "features": names, "condition": condition} | reading | options
        )
        return _objective(data, unused.pop("seed", 0), [name for name in unused if unused[name]])
    table, target, options = opened(
        data, target, names, options, condition, read_options(**reading)
    )
    dataset = dataset_from(table, target, names, options.get("loss"))
    source = repr(os.fspath(data)) if isinstance(data, str | Path) else "frame"
    given = {"target": dataset.target.name, "features": names, "condition": condition} | {
        k: None if v == () else v for k, v in reading.items()
    }
    problem = on_rows(dataset, ("load", (source,), given | options), **options)
    if not problem.factor.spread[-1]:
        raise ValueError(
            f"The target '{dataset.target.name}' is constant in the rows used, so there is nothing "
            "to predict. Choose another with --target."
        )
    return problem


def _objective(name: str, seed: int, unused: list[str]) -> Problem:
    from descentlab.api import objectives

    if unused:
        raise ValueError(
            f"'{name}' is a function, not a table, so it takes no {listed(unused, 'or')}."
        )
    if name in LANDSCAPES:
        return objectives.built_in(name, whole("seed", seed, least=0))
    return objectives.from_file(name)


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
) -> Regression:
    given: dict[str, Any] = {"degree": degree, "ridge": ridge, "lasso": lasso}
    automatic = [
        name for name, value in given.items() if isinstance(value, str) and value == "auto"
    ]
    given |= {name: _BEFORE_CHOOSING[name] for name in automatic}
    settings = Settings(scale, loss, given["ridge"], given["lasso"], huber_delta)
    if loss == "logistic":
        dataset = as_two_classes(dataset)
    seed, source, test = whole("seed", seed, least=0), dataset, None
    if test_size is not None:
        dataset, test = dataset.split(positive("test_size", test_size), seed)
    encoding = Encoding(dataset.variables, whole("degree", given["degree"]), bool(intercept))
    if encoding.degree > 1:
        encoding = encoding.at_degree(encoding.degree, dataset.sample(MOST_ROWS_DRAWN)[0])
    origin = Origin(
        dataset.name,
        dataset,
        test,
        dataset.rows_dropped,
        dataset.notes,
        dataset.habits,
        call=made_by,
        source=source,
    )
    problem = Regression(origin, dataset.target, encoding, settings, factor_of(dataset, encoding))
    if loss == "logistic" and not problem.factor.spread[-1]:
        raise ValueError(
            "The training rows all have one class. Hold out fewer, or use another seed."
        )
    if loss == "huber" and huber_delta is None:
        problem = with_default_delta(problem)
    return validated(problem, automatic, seed) if automatic else problem
