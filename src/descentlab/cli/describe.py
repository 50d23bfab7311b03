from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present


@click.command("describe")
@options.data
@options.output
def command(out: str | None, as_json: bool, **data: Any) -> None:
    """Take a first look at a table: its columns, gaps, outliers and conditioning."""
    from descentlab import describe

    check_folder(out)
    present(describe(**keywords.data_keywords(**data)), as_json, out)
