"""Documents as HTML: a self-contained report with its figures and tables, or a notebook cell."""

import base64
from collections.abc import Mapping
from functools import cache

import jinja2
import pandas as pd

from descentlab.support.words import printable
from descentlab.views.document import Document, cells
from descentlab.views.exports import as_csv
from descentlab.views.figures.canvas import cut_into_tiles, png

REPORT = "report.html"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("descentlab.views"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals["cells"] = cells
    return environment


def notebook_html(document: Document) -> str:
    return printable(_templates().get_template("body.html").render(document=document, images={}))


def report_files(
    document: Document, tables: Mapping[str, pd.DataFrame], others: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The content of each file of a report, by name."""
    plots = {name: plot for section in document.sections for name, plot in section.plots.items()}
    figures = {name: png(plot.draw()) for name, plot in plots.items()}
    images = {
        name: [
            base64.b64encode(part).decode()
            for part in (
                cut_into_tiles(content, len(plots[name].tiles)) if plots[name].tiles else [content]
            )
        ]
        for name, content in figures.items()
    }
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()}
    files |= {f"{name}.png": content for name, content in figures.items()} | dict(others)
    template = _templates().get_template("report.html")
    page = template.render(document=document, images=images, files=list(files))
    return files | {REPORT: page.encode(errors="replace")}
