"""The look that all figures share."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from descentlab.support.words import printable

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

Figure: TypeAlias = "matplotlib.figure.Figure"
Axes: TypeAlias = "matplotlib.axes.Axes"

#: Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. Their
#: yellow is too faint for a line, so a wine red takes its place.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
BLUE, ORANGE = COLOURS[:2]
GREY = "#8a939f"
DASHES: tuple[Any, ...] = (
    "-", "--", ":", "-.", (0, (7, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (2, 2)), (0, (9, 2, 1, 2)),
    (0, (1, 3)), (0, (5, 4)),
)  # fmt: skip
WIDTH = 9.0
DPI = 120
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def blank(height: float = 4.6) -> Figure:
    from descentlab.views.figures.sheet import NotebookFigure

    return NotebookFigure(figsize=(WIDTH, height), dpi=DPI, layout="constrained")


def single(title: str, x: str, y: str, height: float = 4.6) -> tuple[Figure, Axes]:
    figure = blank(height)
    return figure, dress(figure.add_subplot(), title, x, y)


def dress(axes: Axes, title: str = "", x: str = "", y: str = "") -> Axes:
    axes.set_title(literal(title, 80), loc="left", fontsize=12, fontweight="bold", y=1)
    axes.set(xlabel=literal(x), ylabel=literal(y, 44), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ee", linewidth=0.7)
    return axes


def powers_of_ten(*axes: Any) -> None:
    """Label log axes in plain text: typesetting 10ⁿ as a formula is most of a figure's time."""

    def label(value: float, _position: int) -> str:
        power = round(math.log10(value)) if value > 0 else 0
        return f"{value:,g}" if abs(power) < 4 else f"10{str(power).translate(_RAISED)}"

    for axis in axes:
        if axis.get_scale() != "linear":
            axis.set_major_formatter(label)


def legend(figure: Figure, handles: Sequence[Any], title: str | None = None) -> None:
    """Beside the axes, so that it hides nothing."""
    # Matplotlib passes over labels that begin with an underscore, unless they are given like this.
    labels = [literal(handle.get_label(), 36) for handle in handles]
    figure.legend(
        handles, labels, loc="outside right upper", frameon=False, fontsize=9, title=title
    )


def literal(text: object, most: int = 60) -> str:
    """A user's text on one line, with no dollar sign left to be read as the start of a formula."""
    line = " ".join(printable(text).split())
    return (line if len(line) <= most else f"{line[: most - 1]}…").replace("$", r"\$")


@contextmanager
def quietly() -> Iterator[None]:
    """A name in a script that the font lacks is drawn as boxes; the report has it as text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with quietly():
        figure.savefig(
            buffer, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3}
        )
    return buffer.getvalue()
