from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import check_folder, present


@click.command("suite")
@click.option(
    "--problem",
    "problems",
    metavar="DATA",
    multiple=True,
    help="In place of the ten built-in ones; repeatable.",
)
@options.contestants
@options.steps
@options.tolerance
@options.trials
@options.seed
@options.output
def command(
    problems: tuple[str, ...],
    optimizers: tuple[str, ...],
    schedules: tuple[str, ...],
    out: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Tune every contestant on every problem: who wins where?

    Is your optimiser any good? descentlab suite --optimizer FILE.py:FUNCTION
    """
    from descentlab import suite

    check_folder(out)
    options.keep_programs()
    entered = options.resolve_all(optimizers), options.resolve_all(schedules)
    present(suite(problems or None, entered[0], entered[1], **settings), as_json, out)
