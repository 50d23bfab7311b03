"""The command line. Each command parses, calls the API and shows the result.

Commands import the API only when they run, so that `--help` is instant.
"""

import _thread
import gc
import os
import shlex
import sys
import threading
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Any

import click

from descentlab import __version__
from descentlab.cli.output import tell
from descentlab.support.options import spelled_with
from descentlab.support.progress import show_progress
from descentlab.support.user_code import names_a_function

BAD_INPUT, INTERRUPTED = 2, 130

_COMMANDS = (
    "check",
    "compare",
    "describe",
    "explain",
    "fit",
    "grade",
    "learn_schedule",
    "list_names",
    "play",
    "predict",
    "suite",
    "update",
)


@click.group(
    commands=[import_module(f"{__name__}.{name}").command for name in _COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="descentlab")
@click.pass_context
def descentlab(context: click.Context) -> None:
    """An optimiser playground on JAX and optax. Try: descentlab compare"""
    if any(map(names_a_function, context.obj)) and not {"-h", "--help"} & set(context.obj):
        # What a user's code prints is kept out of the result, which a program may be reading.
        context.with_resource(redirect_stdout(sys.stderr))


def as_flag(keyword: str, value: Any) -> str | None:
    """The flag that sets a keyword, with its value as a shell would take it."""
    flags = (flag for command in descentlab.commands.values() for flag in command.params)
    flag = next((f for f in flags if f.name == keyword and isinstance(f, click.Option)), None)
    if flag is None:
        return None
    if value is False and flag.secondary_opts:
        return flag.secondary_opts[0]
    if value is None or value is ... or flag.is_flag:
        return flag.opts[0]
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag.opts[0]} {shlex.quote(str(each))}" for each in values)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with show_progress(), spelled_with(as_flag):
            status = descentlab.main(arguments, "descentlab", standalone_mode=False, obj=arguments)
        return status or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        tell("Stopped.")
        return INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
    except (ValueError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "This machine ran out of memory. Ask for less, or use fewer rows or features."
    tell(f"Error: {message}")
    return BAD_INPUT


def _interrupt_again(lost: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, or in JAX's callback for the collector."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _reopened(stream: Any) -> Any:
    """Buffered, since Python's unbuffered streams say nothing when a full disk takes half a write.
    One that was closed fails on writing."""
    descriptor = stream.fileno() if stream else os.open(os.devnull, os.O_RDONLY)
    # A console that lacks a character still gets the rest of the line.
    options = {"encoding": stream and stream.encoding, "errors": "backslashreplace"}
    return os.fdopen(descriptor, "w", buffering=1, closefd=False, **options)


def main() -> None:
    sys.unraisablehook = _interrupt_again
    sys.stdout, sys.stderr = _reopened(sys.stdout), _reopened(sys.stderr)
    # By default JAX would take three quarters of a GPU's memory, for a few kilobytes of work.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Imports make a million objects that live to the end; looking them over again and again, and
    # once more on the way out, would take a tenth of a short command's time.
    gc.set_threshold(600_000, 50, 100)
    # A thread whose block has ended should soon get to start its next, or a core stands idle.
    sys.setswitchinterval(5e-4)
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        # Results are flushed as they are written. Failing again at exit would change the status.
        with suppress(OSError):
            stream.close()
    gc.freeze()
    sys.exit(status)
