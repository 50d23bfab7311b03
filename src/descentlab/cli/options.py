"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from descentlab.support.defaults import STEPS, TOLERANCE, TRIALS
from descentlab.support.user_code import load_function, names_a_function

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda built, add: add(built), reversed(decorators), command)


seed = click.option("--seed", default=0, show_default=True, help="For everything random.")


def _number_or_auto(text: str) -> float | str:
    try:
        return text if text == "auto" else int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"'{text}' is neither a number nor auto.") from None


def _tunable(flag: str, what: str) -> Decorator:
    return click.option(flag, metavar="N|auto", type=_number_or_auto, help=what)


reading = _together(
    click.option(
        "--missing",
        metavar="TOKEN",
        multiple=True,
        help="Another mark for a missing value; repeatable.",
    ),
    click.option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves doubt."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row holds names.  [default: as it looks]",
    ),
    click.option("--encoding", metavar="NAME", help="Such as cp1251 or gbk.  [default: detected]"),
)

data = _together(
    click.argument("data", default="students"),
    click.option("--target", metavar="COLUMN", help="What to predict.  [default: the last column]"),
    click.option(
        "--feature",
        "features",
        metavar="COLUMN",
        multiple=True,
        help="A column to predict from; repeatable.  [default: every usable column]",
    ),
    click.option(
        "--category",
        "categories",
        metavar="COLUMN",
        multiple=True,
        help="Read this column as categories, even if it holds numbers; repeatable.",
    ),
    reading,
    click.option("--scale", metavar="standard|none", help="[default: standard]"),
    click.option("--no-intercept", is_flag=True, help="Fit a model through the origin."),
    _tunable("--degree", "Use powers of the numeric columns up to this.  [default: 1]"),
    click.option(
        "--loss",
        metavar="NAME",
        help="A loss from `descentlab list`, such as huber.  [default: squared]",
    ),
    click.option("--huber-delta", type=float, help="Where Huber's loss turns from square to line."),
    _tunable("--ridge", "Add ridge/2·‖w‖² to the cost."),
    _tunable("--lasso", "Add lasso·‖w‖₁ to the cost."),
    click.option("--condition", type=float, help="That of the built-in quadratic or ravine."),
    seed,
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
output = _together(
    click.option("--out", metavar="DIR", help="Write report.html, the figures and the tables."),
    as_json,
)
steps = click.option("--steps", default=STEPS, show_default=True, help="The budget of each run.")
trials = click.option("--trials", default=TRIALS, show_default=True, help="Settings tried by each.")
tolerance = click.option(
    "--tolerance", default=TOLERANCE, show_default=True, help="The gap that counts as converged."
)
batch_size = click.option("--batch-size", type=int, help="Rows a step.  [default: all of them]")

training = _together(
    click.option(
        "--optimizer", metavar="NAME", help="A name from `descentlab list`, or FILE.py:FUNCTION."
    ),
    click.option("--schedule", metavar="NAME", help="[default: constant]"),
    click.option("--learning-rate", type=float, help="[default: the best that can be found]"),
    click.option(
        "--momentum", type=float, help="For the optimisers that have one.  [default: 0.9]"
    ),
    click.option(
        "--units",
        type=(float, float),
        metavar="P G",
        help="Run the optimiser with parameters and gradients in these units, as a tuned run says.",
    ),
    click.option("--steps", type=int, help=f"[default: {STEPS}]"),
    click.option(
        "--tolerance", type=float, help=f"The gap that counts as converged.  [default: {TOLERANCE}]"
    ),
    batch_size,
)

contestants = _together(
    click.option(
        "--optimizer",
        "optimizers",
        metavar="NAME",
        multiple=True,
        help="A name from `descentlab list`, FILE.py:FUNCTION, or all; repeatable.",
    ),
    click.option(
        "--schedule", "schedules", metavar="NAME", multiple=True, help="The same for schedules."
    ),
)


def data_keywords(features: tuple[str, ...], no_intercept: bool, **flags: Any) -> dict[str, Any]:
    """The flags that were given with DATA, as the keywords of `dl.load`."""
    flags |= {"features": list(features) or None, "intercept": False if no_intercept else None}
    return {name: value for name, value in flags.items() if value not in (None, ())}


def problem_from(**flags: Any) -> Any:
    from descentlab import load

    return load(**data_keywords(**flags))


def resolved(name: str) -> Any:
    """A name, or the function that FILE.py:FUNCTION names."""
    return load_function(name) if names_a_function(name) else name


def take_training(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the `training` options from `arguments`, and return those given, as `dl.train`'s."""
    names = (
        "optimizer",
        "schedule",
        "learning_rate",
        "momentum",
        "units",
        "steps",
        "tolerance",
        "batch_size",
    )
    given = {name: value for name in names if (value := arguments.pop(name)) is not None}
    return given | {name: resolved(given[name]) for name in names[:2] if name in given}


def resolve_all(names: tuple[str, ...]) -> list[Any] | None:
    return [
        {name.rpartition(":")[2]: resolved(name)} if names_a_function(name) else name
        for name in dict.fromkeys(names)
    ] or None


def keep_programs() -> None:
    """Only the command line keeps compiled programs on disk: a library should leave no files."""
    from descentlab.training import disk_cache

    disk_cache.enable()
