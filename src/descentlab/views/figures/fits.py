"""Figures of a fitted model over its data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from descentlab.support.types import Floats, Integers
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import BLUE, COLOURS, DASHES, GREY, ORANGE, Axes, Figure
from descentlab.views.figures.labels import literals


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


def validation(
    setting: str,
    values: Floats,
    training: Floats,
    held_out: Floats,
    error: Floats,
    chosen: float,
    measure: str,
) -> Figure:
    figure, axes = canvas.single("Training against validation error", setting, measure)
    handles = axes.plot(values, training, "--o", color=BLUE, markersize=4, label="training")
    handles += axes.plot(values, held_out, "-s", color=ORANGE, markersize=4, label="validation")
    axes.fill_between(values, held_out - error, held_out + error, color=ORANGE, alpha=0.15, lw=0)
    handles.append(
        axes.axvline(chosen, color="black", linestyle=":", label=f"chosen: {chosen:.3g}")
    )
    if setting == "degree":
        axes.set_xticks(values)
    else:
        axes.set_xscale("log")
    low = max(min(training.min(), held_out.min()), 1e-12 * held_out.max(), 1e-300)
    if held_out.max() > 10 * low:
        axes.set(yscale="log", ylim=(low / 1.5, 1.5 * min(held_out.max(), 1e3 * training.max())))
    canvas.legend(figure, handles)
    return figure


def distributions(columns: Mapping[str, tuple[Integers, Floats]]) -> Figure:
    """From each column's counts, and the edges of their bins."""
    across = min(len(columns), 4)
    down = -(-len(columns) // across)
    figure, panels = canvas.panels(len(columns), across, 1.9 * down + 0.4)
    names = literals(list(columns), canvas.letters_across(panels[0]) + 4)
    for place, (axes, (counts, edges)) in enumerate(zip(panels, columns.values(), strict=True)):
        canvas.label_axes(axes, y="" if place % across else "rows")
        axes.stairs(counts, edges, fill=True, color=BLUE)
        axes.set_xlabel(names[place], fontsize=9)
        axes.locator_params(nbins=4)
        axes.tick_params(labelsize=8)
    return figure


def coefficient_path(
    penalty: str, values: Floats, weights: Floats, names: Sequence[str], chosen: float | None
) -> Figure:
    figure, axes = canvas.single(f"The {penalty} path", penalty, "weight of the scaled feature")
    handles = []
    for place, index in enumerate(np.argsort(-np.abs(weights).max(axis=0))):
        if place < len(COLOURS):
            style = {"color": COLOURS[place], "ls": DASHES[place // 4], "label": names[index]}
            handles += axes.plot(values, weights[:, index], **style)
        elif place < 200:
            axes.plot(values, weights[:, index], color=GREY, linewidth=0.6, zorder=1)
    if chosen:
        handles.append(axes.axvline(chosen, color="black", ls=":", label=f"this fit: {chosen:.3g}"))
    axes.set_xscale("log")
    canvas.legend(figure, handles)
    return figure
