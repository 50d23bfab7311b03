"""The look that all figures share."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from descentlab.views.figures.labels import legible, literal, literals

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure
    from PIL.Image import Image

type Figure = matplotlib.figure.Figure
type Axes = matplotlib.axes.Axes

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
#: In a legend's label, what follows this goes on a second line.
REMARK = "\x1f"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


#: A panel of a grid, in inches, and how many stand side by side.
TILE_WIDTH, TILES_ACROSS = 3.0, 3

_target: ContextVar[Any] = ContextVar("the user's axes", default=None)


@contextmanager
def drawing_in(axes: "Axes | None") -> Iterator[None]:
    """Within this block, figures are drawn in the user's own axes."""
    if axes is not None and not hasattr(axes, "inset_axes"):
        raise ValueError(f"ax must be one matplotlib Axes, not {type(axes).__name__}.")
    token = _target.set(axes)
    try:
        yield
    finally:
        _target.reset(token)


def blank(height: float = 4.6, layout: Any = "constrained", width: float = WIDTH) -> Figure:
    from descentlab.views.figures.notebook import NotebookFigure

    return NotebookFigure(figsize=(width, height), dpi=DPI, layout=layout)


def single(title: str, x: str, y: str, height: float = 4.6) -> tuple[Figure, Axes]:
    figure, [axes] = panels(1, 1, height)
    return figure, label_axes(axes, title, x, y)


def panels(count: int, across: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """A grid of axes: in a new figure of this height, or within the user's axes."""
    down, own = -(-count // across), _target.get()
    if own is None:
        figure = blank(height)
        return figure, [figure.add_subplot(down, across, n + 1, **options) for n in range(count)]
    figure = own.get_figure(root=True)
    if count == 1 and options.get("projection", "rectilinear") == own.name:
        return figure, [own]
    own.set_axis_off()
    boxes = _boxes(count, across, (0.2, 0.22, 0.76, 0.62) if count > 1 else (0, 0, 1, 1))
    return figure, [own.inset_axes(box, **options) for box in boxes]


def tiles(count: int, legend_lines: int, width: float = 0.76) -> tuple[Figure, list[Axes]]:
    """Panels that each make sense alone, with room for a legend under each."""
    across = min(count, TILES_ACROSS)
    if _target.get() is not None:
        return panels(count, across, 0)
    below = 0.6 + 0.17 * legend_lines
    height = below + 2.1
    figure = blank(height * -(-count // across), None, TILE_WIDTH * across)
    box = (0.2, below / height, width, 1.75 / height)
    return figure, [figure.add_axes(own) for own in _boxes(count, across, box)]


def _boxes(
    count: int, across: int, box: tuple[float, ...]
) -> list[tuple[float, float, float, float]]:
    """(left, bottom, width, height) in a whole grid, from the same within one cell."""
    down = -(-count // across)
    return [
        (
            (n % across + box[0]) / across,
            (down - 1 - n // across + box[1]) / down,
            box[2] / across,
            box[3] / down,
        )
        for n in range(count)
    ]


def label_tile(axes: Axes, title: str, x: str, y: str, handles: Sequence[Any] = ()) -> None:
    label_axes(axes)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold", y=1)
    axes.set_xlabel(x, fontsize=9, labelpad=2)
    axes.set_ylabel(y, fontsize=9, labelpad=1)
    axes.tick_params(labelsize=8, pad=2)
    axes.minorticks_off()
    if handles:
        place: dict[str, Any] = (
            {} if _target.get() else {"loc": "upper left", "bbox_to_anchor": (-0.24, -0.24)}
        )
        labels = literals([handle.get_label() for handle in handles], letters_across(axes) + 13)
        axes.legend(
            handles,
            labels,
            frameon=False,
            fontsize=6 if _target.get() else 8,
            labelspacing=0.35,
            **place,
        )


def cut_into_tiles(image: "Image", count: int) -> "list[Image]":
    across, down = image.size
    return [
        image.crop((x * across, (1 - y - height) * down, (x + width) * across, (1 - y) * down))
        for x, y, width, height in _boxes(count, min(count, TILES_ACROSS), (0, 0, 1, 1))
    ]


def label_axes(axes: Axes, title: str = "", x: str = "", y: str = "") -> Axes:
    axes.set_title(literal(title, 80), loc="left", fontsize=12, fontweight="bold", y=1)
    x, y = literals([x, y], 52)
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    if title and axes.get_yscale() == "linear":  # an offset would be written over it
        axes.ticklabel_format(axis="y", scilimits=(-7, 10), useOffset=False)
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


def log_steps(axes: Axes) -> None:
    """A log axis of steps that still has step 0."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    powers_of_ten(axes.xaxis)


def level(axes: Axes, height: float, label: str = "", dashes: str = ":") -> Any:
    return axes.axhline(height, color="#444", linewidth=1, linestyle=dashes, label=label)


def legend(figure: Figure, handles: Sequence[Any], title: str | None = None) -> None:
    """Beside the axes, so that it hides nothing; or inside, if they are the user's."""
    # Matplotlib passes over labels that begin with an underscore, unless they are given like this.
    lines = [handle.get_label().split(REMARK) for handle in handles]
    names = literals([name for name, *_ in lines], 36)
    labels = [
        "\n".join([name, *map(literal, own[1:])]) for name, own in zip(names, lines, strict=True)
    ]
    if own := _target.get():
        own.legend(handles, labels, fontsize=8, title=title)
    else:
        figure.legend(
            handles, labels, loc="outside right upper", frameon=False, fontsize=9, title=title
        )


def letters_across(axes: Axes) -> int:
    """About how many small letters fit along it."""
    return max(int(13 * axes.bbox.width / axes.figure.dpi), 8)


def remark(figure: Figure, text: str) -> None:
    """Above what has just been drawn."""
    if own := _target.get():
        own.set_title(f"{text}\n{own.get_title('left')}", loc="left", fontsize=10, y=1)
    else:
        figure.suptitle(text, x=0.01, ha="left", fontsize=10)


def rendered(figure: Figure) -> "Image":
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    screen = FigureCanvasAgg(legible(figure))
    if layout := figure.get_layout_engine():
        # Left to `savefig`, laying it out would take a whole drawing of its own.
        layout.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(io.BytesIO(), format="rgba", dpi=DPI, bbox_inches=figure.bbox_inches)
    return pixels_of(screen)


def pixels_of(screen: Any) -> "Image":
    from PIL.Image import fromarray

    return fromarray(np.array(screen.buffer_rgba()))
