from pathlib import Path
from typing import Any

import click

from descentlab.cli import options
from descentlab.cli.output import check_folder, present
from descentlab.support.defaults import SCORING_SEEDS


@click.command("compare")
@options.data
@options.contestants
@options.steps
@options.tolerance
@options.batch_size
@click.option(
    "--seeds", default=SCORING_SEEDS, show_default=True, help="Fresh seeds that score minibatches."
)
@options.trials
@click.option(
    "--animate",
    metavar="[FILE.gif]",
    is_flag=False,
    flag_value="",
    help="Write the race as an animation.  [default: race.gif, in --out if given]",
)
@options.output
def command(
    optimizers: tuple[str, ...],
    schedules: tuple[str, ...],
    steps: int,
    tolerance: float,
    batch_size: int | None,
    seeds: int,
    trials: int,
    animate: str | None,
    out: str | None,
    as_json: bool,
    **data: Any,
) -> None:
    """Tune optimisers alike, and rank them.

    DATA is a table, a built-in problem or FILE.py:FUNCTION; by default, the synthetic students.
    """
    check_folder(out)
    gif = None if animate is None else Path(animate or Path(out or ".", "race.gif"))
    if gif:
        from descentlab.views.figures.animation import check_gif_path

        check_gif_path(gif)
    problem = options.problem_from(**data)
    options.keep_programs()
    from descentlab import compare

    race = compare(
        problem,
        options.resolve_all(optimizers),
        options.resolve_all(schedules),
        steps,
        tolerance=tolerance,
        batch_size=batch_size,
        seed=data["seed"],
        seeds=seeds,
        trials=trials,
    )
    present(race, as_json, out, gif)
