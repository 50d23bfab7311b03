"""Documents as terminal text. Every string goes in as `Text`, so none is read as markup."""

import io
from dataclasses import replace

from rich import box
from rich.console import Console, JustifyMethod
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from descentlab.support.words import printable
from descentlab.views.document import Document, Section, cells

STATUS_STYLES = {"converged": "green", "diverged": "red", "error": "red", "stalled": "yellow"}
MAX_ROWS = 120


def show(document: Document, console: Console | None = None) -> None:
    console = console or Console(highlight=False)

    def say(text: str, style: str = "") -> None:
        # A pipe gets whole lines, for whatever reads it next.
        console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)

    say(document.title, "bold")
    say(document.headline)
    for section in document.sections:
        if not (section.lines or section.facts or section.code or section.table is not None):
            continue
        console.print()
        if section.title:
            say(section.title, "bold")
        if section.table is not None:
            _print_table(section, console)
        width = max(map(len, section.facts), default=0)
        for name, value in section.facts.items():
            say(f"{name:<{width}}  {value}")
        for line in section.lines:
            say(line)
        if section.code:
            say(section.code, "cyan")


def as_text(document: Document) -> str:
    buffer = io.StringIO()
    show(document, Console(file=buffer, force_terminal=False, force_jupyter=False, width=100))
    return buffer.getvalue().rstrip()


def _print_table(section: Section, console: Console) -> None:
    headings, is_number, rows = cells(section)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, right in zip(headings, is_number, strict=True):
        # Words may wrap; a number is never cut.
        side: JustifyMethod = "right" if right else "left"
        table.add_column(_cell(heading), justify=side, no_wrap=right, overflow="fold")
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(_cell, row))
    needed = Measurement.get(console, console.options.update_width(10_000), table)
    width = console.width
    if (
        console.is_terminal
        and needed.minimum > width
        and section.spare
        and section.table is not None
    ):
        narrower = section.table.drop(columns=section.spare[0], errors="ignore")
        _print_table(replace(section, table=narrower, spare=section.spare[1:]), console)
        return
    console.width = max(width, needed.minimum) if console.is_terminal else needed.maximum
    console.print(table, crop=False)
    console.width = width
    if len(rows) > MAX_ROWS:
        console.print(Text(f"… and {len(rows) - MAX_ROWS:,} more rows.", "dim"))


def _cell(text: str) -> Text:
    return Text(printable(text), STATUS_STYLES.get(text, ""))
