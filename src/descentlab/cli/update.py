from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import present, tell, tell_saved


@click.command("update")
@click.argument("model", metavar="MODEL.json")
@click.argument("data")
@click.option("--save", metavar="OTHER.json", help="Write here, and leave MODEL.json as it is.")
@click.option("--again", is_flag=True, help="Add rows that the model has been given before.")
@options.reading
@options.as_json
def command(model: str, data: str, save: str | None, as_json: bool, **keywords: Any) -> None:
    """Refit a saved model on its old rows and new ones, without the old file.

    The exit status is 0 if, and only if, the model was saved.
    """
    from descentlab import load_model
    from descentlab.models.saving import locked

    if save is None:
        load_model(model)  # so that a file that is no model is reported as such, and is not locked
    # Another update of the same model waits here, and then adds its rows to these.
    with locked(save or model):
        fit = load_model(model).update(data, **keywords)
        fit.save(save or model)
    try:
        present(fit, as_json)
    except (OSError, SystemExit, KeyboardInterrupt):  # rich exits on a closed pipe
        tell("The result could not be printed in full.")
    tell_saved(save or model, fit.problem)
