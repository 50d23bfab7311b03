from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import present

STATUSES = {"right": 0, "wrong": 1, "unchecked": 2}


@click.command("check")
@click.argument("function", metavar="[FILE:FUNCTION]", required=False)
@click.option("--cost", metavar="FILE:FUNCTION", help="Check against this cost of your own.")
@options.checking
@options.as_json
def command(
    function: str | None, cost: str | None, loss: str | None, columns: bool, as_json: bool
) -> int:
    """Check a gradient, a step or a loop that you wrote, and name its mistake.

    FILE is a script or a notebook, and FUNCTION may be CLASS.METHOD. With none, check descentlab's
    own. The exit status is 0 if it is right, 1 if it is wrong, and 2 if it could not be checked.
    """
    result: Any
    if function is not None:
        from descentlab.api.check_gradient import check_gradient
        from descentlab.checking.sources import function_at

        own_cost = None if cost is None else function_at(cost)
        result = check_gradient(function_at(function), own_cost, loss=loss, columns=columns)
    elif cost or loss:
        raise click.UsageError("Name the gradient to check: descentlab check FILE.py:FUNCTION")
    else:
        from descentlab.checking.derivations import SelfCheck

        result = SelfCheck.run()
    present(result, as_json)
    return STATUSES[result.verdict]
