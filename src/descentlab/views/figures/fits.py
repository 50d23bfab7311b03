"""Figures of a fitted model over its data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from descentlab.support.types import Floats
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import BLUE, GREY, ORANGE, Axes, Figure


def scatter(axes: Axes, x: Floats, y: Floats, label: str = "rows") -> list[Any]:
    size, alpha = (7, 0.9) if len(x) < 60 else (4, 0.45) if len(x) < 1500 else (2.5, 0.3)
    return axes.plot(x, y, "o", color=BLUE, ms=size, alpha=alpha, markeredgewidth=0, label=label)


def line_over_data(
    names: tuple[str, str], x: Floats, y: Floats, grid: Floats, lines: Mapping[str, Floats]
) -> Figure:
    figure, axes = canvas.single("The model over the data", *names)
    handles = scatter(axes, x, y)
    for (label, line), colour, dashes in zip(
        lines.items(), (ORANGE, "k"), ("-", "--"), strict=False
    ):
        handles += axes.plot(grid, line.clip(-1e100, 1e100), color=colour, ls=dashes, label=label)
    # A diverged line leaves the frame.
    margin = 0.15 * (np.ptp(y) or 1)
    axes.set_ylim(y.min() - margin, y.max() + margin)
    canvas.legend(figure, handles)
    return figure


def actual_against_predicted(target: str, actual: Floats, predicted: Floats) -> Figure:
    figure, axes = canvas.single(
        "Actual against predicted", f"predicted {target}", f"actual {target}"
    )
    handles = scatter(axes, predicted.clip(-1e100, 1e100), actual)
    ends = [actual.min(), actual.max()]
    handles += axes.plot(ends, ends, color=GREY, linestyle="--", label="a perfect prediction")
    canvas.legend(figure, handles)
    return figure
