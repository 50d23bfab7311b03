from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import present
from descentlab.support.user_code import load_function


@click.command("check")
@click.argument("function", metavar="[FILE.py:FUNCTION]", required=False)
@click.option("--cost", metavar="FILE.py:FUNCTION", help="Check against this.  [default: J]")
@click.option("--columns", is_flag=True, help="Pass y and w as column vectors, not flat.")
@options.as_json
def command(function: str | None, cost: str | None, columns: bool, as_json: bool) -> int:
    """Check a gradient that you wrote, and name its mistake.

    With no function, check descentlab's own. The exit status is 1 if a gradient is wrong.
    """
    from descentlab.api.check_gradient import check_gradient
    from descentlab.checking.result import SelfCheck

    result: Any
    if function is not None:
        own_cost = None if cost is None else load_function(cost)
        result = check_gradient(load_function(function), own_cost, columns=columns)
    elif cost is None:
        result = SelfCheck.run()
    else:
        raise click.UsageError(
            "--cost needs a gradient to check: descentlab check FILE.py:FUNCTION"
        )
    present(result, as_json)
    return int(not result.ok)
