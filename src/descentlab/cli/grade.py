from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import check_folder, present
from descentlab.support.defaults import GRADING_MEGABYTES, GRADING_SECONDS


@click.command("grade")
@click.argument("folder")
@click.option("--function", default="gradient", show_default=True, help="Its name in each file.")
@click.option("--cost", metavar="NAME", help="Each file's own cost, or FILE:FUNCTION for all.")
@options.checking
@click.option(
    "--seconds", type=float, default=GRADING_SECONDS, show_default=True, help="For a file."
)
@click.option(
    "--megabytes", type=float, default=GRADING_MEGABYTES, show_default=True, help="Likewise."
)
@options.output
def command(out: str | None, as_json: bool, **arguments: Any) -> None:
    """Check a function in every script and notebook under FOLDER.

    --out writes grades.csv, feedback.txt and a report. Each file runs in a process of its own, but
    that is no sandbox: it can do whatever you can.
    """
    from descentlab import grade

    check_folder(out, "grades.csv", "feedback.txt")
    present(grade(**arguments), as_json, out)
