from pathlib import Path
from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present


@click.command("compare")
@options.data
@options.race
@click.option(
    "--rank-by",
    metavar="NAME",
    help="gap, validation_cost, cost or a metric.  [default: the first that there is]",
)
@click.option("--maximize/--minimize", default=None, help="Which way that metric is better.")
@click.option("--goal", type=float, help="Rank by the steps that it takes to reach this value.")
@click.option(
    "--animate",
    metavar="[FILE.gif]",
    is_flag=False,
    flag_value="",
    help="Write the race as an animation.  [default: race.gif, in --out if given]",
)
@options.output
def command(
    settings: dict[str, Any], animate: str | None, out: str | None, as_json: bool, **arguments: Any
) -> None:
    """Tune optimisers alike, and rank them.

    DATA is a table, a built-in problem or FILE.py:FUNCTION; by default, the synthetic students.
    """
    check_folder(out)
    gif = None if animate is None else Path(animate or Path(out or ".", "race.gif"))
    if gif:
        from descentlab.views.figures.animation import check_gif_path

        check_gif_path(gif)
    race = keywords.take_race(arguments)
    race |= {name: arguments.pop(name) for name in ("rank_by", "maximize", "goal")}
    problem = keywords.problem_from(**arguments)
    keywords.keep_programs()
    from descentlab import compare
    from descentlab.comparing.comparison import usual_optimizers

    race = keywords.with_settings(race, settings, usual_optimizers(problem))
    present(compare(problem, **race), as_json, out, gif)
