"""Documents as HTML: a self-contained report with its figures and tables, or a notebook cell."""

import base64
import io
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from descentlab.support.parallel import streamed
from descentlab.support.words import printable
from descentlab.views.document import Document, cells
from descentlab.views.exports import as_csv
from descentlab.views.figures.canvas import DPI, cut_into_tiles, rendered

if TYPE_CHECKING:
    from PIL.Image import Image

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
    # Each is compressed on another core while the next is drawn.
    drawn = ((rendered(plot.draw()), len(plot.tiles)) for plot in plots.values())
    figures = dict(zip(plots, streamed(_encoded, drawn), strict=True))
    images = {name: shown for name, (_, shown) in figures.items()}
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()}
    files |= {f"{name}.png": content for name, (content, _) in figures.items()} | dict(others)
    template = _templates().get_template("report.html")
    page = template.render(document=document, images=images, files=list(files))
    return files | {REPORT: page.encode(errors="replace")}


def _encoded(drawn: "tuple[Image, int]") -> tuple[bytes, list[str]]:
    """Its file, and what the page shows of it: the same, or each of so many tiles."""
    image, tiles = drawn
    whole = _png(image)
    parts = map(_png, cut_into_tiles(image, tiles)) if tiles else [whole]
    return whole, [base64.b64encode(part).decode() for part in parts]


def _png(image: "Image") -> bytes:
    image.save(buffer := io.BytesIO(), "png", compress_level=3, dpi=(DPI, DPI))
    return buffer.getvalue()
