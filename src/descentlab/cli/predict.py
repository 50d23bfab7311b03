import sys
from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import tell
from descentlab.support.words import printable


@click.command("predict")
@click.argument("model", metavar="MODEL.json")
@click.argument("data")
@options.reading
def command(model: str, data: str, **reading: Any) -> None:
    """Print DATA as CSV, with a saved model's prediction for each row."""
    from descentlab import load_model

    predictions = load_model(model).predictions(data, **reading)
    for lines in predictions.csv():
        click.echo(printable(lines.decode()) if sys.stdout.isatty() else lines, nl=False)
    for note in predictions.notes:
        tell(note)
