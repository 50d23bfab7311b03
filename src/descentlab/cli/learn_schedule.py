from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present


@click.command("learn-schedule")
@options.data
@click.option("--steps", default=32, show_default=True, help="How many rates to learn.")
@options.output
def command(steps: int, out: str | None, as_json: bool, **data: Any) -> None:
    """Learn each step's rate for gradient descent on one problem."""
    from descentlab import learn_schedule

    check_folder(out)
    problem = keywords.problem_from(**data)
    keywords.keep_programs()
    present(learn_schedule(problem, steps, seed=data["seed"]), as_json, out)
