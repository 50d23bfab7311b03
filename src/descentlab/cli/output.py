"""Showing a result, and writing its files."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from descentlab.support.files import refuse_to_overwrite
from descentlab.support.words import listed, printable, quoted


def check_folder(out: str | None, *others: str) -> None:
    """Refuse an unusable `--out` before the work, not after it."""
    if out is not None:
        refuse_to_overwrite(out, ["report.html", *others])


def present(result: Any, as_json: bool, out: str | None = None, gif: Path | None = None) -> None:
    """Files come first, so that a closed pipe cannot cost them; and the result is shown even if
    they cannot be written."""
    context, written = click.get_current_context(), []
    content = result.to_dict() if as_json else result.summary()
    try:
        is_in_report = gif and out is not None and gif.parent.resolve() == Path(out).resolve()
        if out is not None:
            files = {gif.name: result.gif()} if gif and is_in_report else {}
            written.append(result.save_report(out, shlex.join(["descentlab", *context.obj]), files))
        if gif is not None:
            written.append(gif if is_in_report else result.animate(gif))
    finally:
        context.find_root().close()  # gives standard output back, if a user's code had lost it
        if as_json:
            from descentlab.views.exports import as_json as encode

            click.echo(encode(content, indent=2))
        else:
            from descentlab.views.terminal import show

            show(content)
    for path in written:
        tell(f"Wrote {path}")


def tell(line: str) -> None:
    """A line for the person, kept out of what a program reads."""
    with suppress(OSError):  # with nowhere to say it, the exit status must still be right
        click.echo(printable(line), err=True)


def tell_saved(path: str, problem: Any) -> None:
    from descentlab.models.saving import private_path

    private = private_path(path)
    beside = f" Beside it, {private.name} is only for update: keep it private."
    tell(f"Saved {path}.{beside if private.exists() else ''}")
    if alone := problem.features_of_one_row():
        tell(
            f"Only one row has {listed(map(quoted, alone))}. Whoever has the model, and knows "
            "that row's features, can predict its target exactly."
        )
