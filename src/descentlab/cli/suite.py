from pathlib import Path
from typing import Any

import click

from descentlab.cli import keywords, options
from descentlab.cli.output import check_folder, present


@click.command("suite")
@click.option(
    "--problem",
    "problems",
    metavar="DATA",
    multiple=True,
    help="In place of the 16 built-in ones; repeatable.",
)
@options.table
@options.race
@options.output
def command(
    problems: tuple[str, ...],
    settings: dict[str, Any],
    out: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Tune every contestant on every problem: who wins where?

    Is your optimiser any good? descentlab suite --optimizer FILE.py:FUNCTION

    The options for data, such as --target, apply to each file among the problems; or, if there is
    none, to each built-in table.
    """
    import descentlab as dl
    from descentlab.comparing.suite import labelled_problems, with_rivals
    from descentlab.problems.landscapes import is_function

    check_folder(out)
    keywords.keep_programs()
    race, for_data = keywords.take_race(arguments), keywords.data_keywords(**arguments)
    files = [name for name in problems if Path(name).expanduser().is_file()]

    def load(name: str) -> Any:
        is_meant = name in files if files else not is_function(name)
        return dl.load(name, **(for_data if is_meant else {"seed": for_data["seed"]}))

    if settings:
        race = keywords.with_settings(
            race | {"optimizers": with_rivals(race["optimizers"])}, settings, ()
        )
    present(dl.suite(labelled_problems(problems or None, load), **race), as_json, out)
