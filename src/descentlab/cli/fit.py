from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import check_folder, present


@click.command("fit")
@options.data
@click.option("--optimizer", metavar="NAME", help="Train with this, and compare with exact.")
@click.option("--schedule", metavar="NAME", help="[default: constant]")
@click.option("--learning-rate", type=float, help="[default: tuned]")
@click.option("--steps", type=int, help="[default: 1000]")
@click.option("--tolerance", type=float, help="The gap that counts as converged.  [default: 1e-10]")
@options.batch_size
@options.output
def command(out: str | None, as_json: bool, **arguments: Any) -> int:
    """Fit a linear model: exactly, or with an optimiser.

    Any training option without --optimizer means gd. The exit status is 1 if the run diverged.
    """
    import descentlab as dl

    names = ("optimizer", "schedule", "learning_rate", "steps", "tolerance", "batch_size")
    training = {name: value for name in names if (value := arguments.pop(name)) is not None}
    check_folder(out)
    problem = options.problem_from(**arguments)
    result: Any
    if training:
        options.keep_programs()
        for name in {"optimizer", "schedule"} & set(training):
            training[name] = options.entrant(training[name])
        result = dl.train(problem, seed=arguments["seed"], **training)
    else:
        result = dl.solve(problem)
    present(result, as_json, out)
    return int(result.status in ("diverged", "error"))
