"""Whole processes on the command line."""

from harness import Job, process

IMPORT = 'python -c "import jax, optax, pandas"'


def bare_import():
    return process(["-c", "import jax, optax, pandas"], repeats=5)


def command(*arguments, repeats=5, read=None):
    """The time of a command that has been run before."""
    process(["-m", "descentlab", *arguments])
    return process(["-m", "descentlab", *arguments], repeats, read)


JOBS = [
    Job("descentlab --help", lambda: command("--help"), IMPORT, bare_import, 1 / 0.3),
    Job("descentlab compare, again", lambda: command("compare"), IMPORT, bare_import, 1 / 1.5),
]
