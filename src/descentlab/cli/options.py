"""Options that several commands share."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import click

from descentlab.support.checks import is_number
from descentlab.support.defaults import SCORING_SEEDS, STEPS, TOLERANCE, TRIALS
from descentlab.support.options import Between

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

table = _together(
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
    click.option(
        "--no-intercept",
        "intercept",
        flag_value=False,
        default=None,
        help="Fit a model through the origin.",
    ),
    _tunable("--degree", "Use powers of the numeric columns up to this.  [default: 1]"),
    click.option(
        "--loss",
        metavar="NAME",
        help="A loss from `descentlab list`, such as huber.  [default: squared]",
    ),
    click.option(
        "--hidden",
        metavar="WIDTH",
        type=int,
        multiple=True,
        help="Make it a network, with a hidden layer this wide; repeatable.",
    ),
    click.option("--huber-delta", type=float, help="Where Huber's loss turns from square to line."),
    _tunable("--ridge", "Add ridge/2·‖w‖² to the cost."),
    _tunable("--lasso", "Add lasso·‖w‖₁ to the cost."),
    click.option(
        "--test-size",
        type=float,
        help="The share of rows to hold out.  [default: 0.2 for a network, else 0]",
    ),
    click.option("--condition", type=float, help="That of the built-in quadratic or ravine."),
    seed,
)
data = _together(click.argument("data", default="students"), table)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
output = _together(
    click.option("--out", metavar="DIR", help="Write report.html, the figures and the tables."),
    as_json,
)
checking = _together(
    click.option(
        "--loss",
        metavar="NAME",
        help="squared, mse, logistic or softmax.  [default: what its name says, or what fits]",
    ),
    click.option("--columns", is_flag=True, help="Expect y, and perhaps w, to be columns."),
)
steps = click.option("--steps", default=STEPS, show_default=True, help="The budget of each run.")
trials = click.option("--trials", default=TRIALS, show_default=True, help="Settings tried by each.")
tolerance = click.option(
    "--tolerance", default=TOLERANCE, show_default=True, help="The gap that counts as converged."
)
batch_size = _together(
    click.option("--batch-size", type=int, help="Rows a step.  [default: all of them]"),
    click.option(
        "--sampling",
        metavar="shuffle|independent",
        help="Every row once an epoch, or drawn afresh at each step.  [default: shuffle]",
    ),
)
precision = click.option("--precision", metavar="float64|float32", help="[default: float64]")


def _value(text: str) -> Any:
    """A number, a tuple, None, or a yes or no; anything else is text."""
    for parse in (ast.literal_eval, float, lambda word: click.BOOL.convert(word, None, None)):
        with suppress(ValueError, SyntaxError, click.BadParameter):
            return parse(text)
    return None if text.lower() == "none" else text


def _settings(_context: Any, _flag: Any, given: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise click.BadParameter(f"'{text}' is not NAME=VALUE or NAME=LOW..HIGH.")
        ends = tuple(_value(end.strip()) for end in value.split(".."))
        if len(ends) > 1 and not (len(ends) == 2 and all(map(is_number, ends))):
            raise click.BadParameter(f"'{value}' is not a range of two numbers, such as 0.5..0.99.")
        settings[name.replace("-", "_")] = Between(*ends) if len(ends) > 1 else ends[0]
    return settings


settings = click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_settings,
    help="Fix a setting of each optimiser or schedule that has it, as b2=0.999; or tune it over a "
    "range, as weight_decay=1e-5..0.1. Repeatable.",
)

training = _together(
    click.option(
        "--optimizer", metavar="NAME", help="A name from `descentlab list`, or FILE.py:FUNCTION."
    ),
    click.option("--schedule", metavar="NAME", help="[default: constant]"),
    click.option("--learning-rate", type=float, help="[default: the best that can be found]"),
    click.option(
        "--momentum", type=float, help="For the optimisers that have one.  [default: 0.9]"
    ),
    settings,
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
    precision,
)

race = _together(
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
    settings,
    click.option(
        "--tune",
        metavar="all|rate",
        default="all",
        show_default=True,
        help="With rate, other settings stay at their defaults.",
    ),
    steps,
    tolerance,
    batch_size,
    click.option(
        "--seeds",
        default=SCORING_SEEDS,
        show_default=True,
        help="Fresh seeds that score random runs.",
    ),
    trials,
    precision,
    click.option(
        "--cache", metavar="DIR", help="Keep finished contestants here, and run only new ones."
    ),
)
