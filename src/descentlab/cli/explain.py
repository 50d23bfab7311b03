from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present


@click.command("explain")
@options.data
@options.training
@click.option(
    "--goal",
    type=float,
    help="The gap that batch sizes are compared on the way to.  [default: 0.01]",
)
@options.output
def command(goal: float | None, out: str | None, as_json: bool, **arguments: Any) -> None:
    """Predict a run from theory, make it, and say why it diverges or crawls."""
    from descentlab import explain

    check_folder(out)
    training = keywords.take_training(arguments)
    problem = keywords.problem_from(**arguments)
    training = keywords.training_for(problem, training)
    keywords.keep_programs()
    present(explain(problem, seed=arguments["seed"], goal=goal, **training), as_json, out)
