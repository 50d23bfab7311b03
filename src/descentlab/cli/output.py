"""Showing a result, and writing its report."""

import shlex
from typing import Any

import click

from descentlab.support.files import refuse_to_overwrite
from descentlab.support.words import printable


def check_folder(out: str | None) -> None:
    """Refuse an unusable `--out` before the work, not after it."""
    if out is not None:
        refuse_to_overwrite(out, ["report.html"])


def present(result: Any, as_json: bool, out: str | None = None) -> None:
    content = result.to_dict() if as_json else result.summary()
    context = click.get_current_context()
    context.find_root().close()  # gives standard output back, if a user's code had lost it
    if as_json:
        from descentlab.views.exports import as_json as encode

        click.echo(encode(content, indent=2))
    else:
        from descentlab.views.terminal import show

        show(content)
    if out is not None:
        command = shlex.join(["descentlab", *context.obj])
        tell(f"Wrote {result.save_report(out, command)}")


def tell(line: str) -> None:
    """A line for the person, kept out of what a program reads."""
    click.echo(printable(line), err=True)
