import threading
from typing import Any

import click
from click.core import ParameterSource

from descentlab.cli import keywords, options
from descentlab.cli.output import tell


@click.command("play")
@options.data
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--export", metavar="FILE.html", help="Write it as one file that needs no Python.")
def command(data: str, port: int, no_browser: bool, export: str | None, **flags: Any) -> None:
    """Open a page on which to drag the rate and watch."""
    import webbrowser

    from descentlab.playground.export import export_to
    from descentlab.playground.registry import ProblemRegistry
    from descentlab.playground.server import serve

    context = click.get_current_context()
    is_given = context.get_parameter_source("data") != ParameterSource.DEFAULT
    registry = ProblemRegistry(data if is_given else None, keywords.data_keywords(**flags))
    keywords.keep_programs()
    if export is not None:
        export_to(export, registry, registry.opening, tell)
        tell(f"Wrote {export}")
        return
    context.find_root().close()

    def announce(address: str) -> None:
        click.echo(f"The playground is at {address}")
        tell("Press Ctrl-C to stop it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(registry, port, announce)
