from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import present, tell


@click.command("update")
@click.argument("model", metavar="MODEL.json")
@click.argument("data")
@click.option("--save", metavar="OTHER.json", help="Write here, and leave MODEL.json as it is.")
@options.reading
@options.as_json
def command(model: str, data: str, save: str | None, as_json: bool, **reading: Any) -> None:
    """Refit a saved model on its old rows and new ones, without the old file."""
    from descentlab import load_model

    fit = load_model(model).update(data, **reading)
    fit.save(save or model)
    present(fit, as_json)
    tell(f"Saved {save or model}")
