from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present, tell, tell_saved


@click.command("fit")
@options.data
@options.training
@click.option("--save", metavar="MODEL.json", help="Keep the model, for predict and update.")
@options.output
def command(save: str | None, out: str | None, as_json: bool, **arguments: Any) -> int:
    """Fit a model: exactly, or with an optimiser.

    A network is trained in batches of 64, by default with adam under cosine. For a linear model,
    any training option without --optimizer means gd. The exit status is 1 if the run diverged.
    """
    import descentlab as dl
    from descentlab.models.saving import check_replaceable, check_saveable

    training = keywords.take_training(arguments)
    check_folder(out)
    if save is not None:
        check_replaceable(save)
    problem = keywords.problem_from(**arguments)
    if save is not None:
        check_saveable(problem)
    result: Any
    if training := keywords.training_for(problem, training):
        keywords.keep_programs()
        result = dl.train(problem, seed=arguments["seed"], **training)
    else:
        result = dl.solve(problem)
    has_failed = result.status in ("diverged", "error")
    if save is not None and not has_failed:
        result.save(save)
    present(result, as_json, out)
    if save is not None and has_failed:
        tell(f"The run failed, so {save} was not written.")
    elif save is not None:
        tell_saved(save, problem)
    return int(has_failed)
