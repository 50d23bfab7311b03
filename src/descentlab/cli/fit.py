from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import check_folder, present, tell


@click.command("fit")
@options.data
@click.option("--optimizer", metavar="NAME", help="Train with this, and compare with exact.")
@click.option("--schedule", metavar="NAME", help="[default: constant]")
@click.option("--learning-rate", type=float, help="[default: tuned]")
@click.option("--steps", type=int, help="[default: 1000]")
@click.option("--tolerance", type=float, help="The gap that counts as converged.  [default: 1e-10]")
@options.batch_size
@click.option("--test-size", type=float, help="The share of rows to hold out, such as 0.2.")
@click.option("--save", metavar="MODEL.json", help="Keep the model, for predict and update.")
@options.output
def command(save: str | None, out: str | None, as_json: bool, **arguments: Any) -> int:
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
    has_failed = result.status in ("diverged", "error")
    if save is not None and not has_failed:
        result.save(save)
    present(result, as_json, out)
    if save is not None:
        tell(f"The run failed, so {save} was not written." if has_failed else f"Saved {save}")
    return int(has_failed)
