import click

from descentlab.cli import options
from descentlab.cli.output import present


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """Show the optimisers, schedules and built-in problems."""
    from descentlab.optimizers.catalogue import Catalogue

    present(Catalogue(), as_json)
