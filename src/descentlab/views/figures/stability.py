"""Figures of noise and stability: expected curves, batch sizes and sharpness."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.types import Floats
from descentlab.views.figures import canvas, curves
from descentlab.views.figures.canvas import BLUE, COLOURS, GREY, ORANGE, Figure
from descentlab.views.figures.curves import Curve


def expected_curve(
    expected: Curve | None, measured: Sequence[Curve], measure: str, levels: Mapping[str, float]
) -> Figure:
    """Means of real runs with their bands; the first is of the process that `expected` is for."""
    title = "The expected gap, and real runs" if expected else "Real runs on other seeds"
    figure, axes = canvas.single(title, "step", curves.GAP_LABEL if measure == "gap" else measure)
    edges = [own._replace(y=edge) for own in measured for edge in own.band or ()]
    ends = curves.frame_curves(
        axes, [*measured, *edges, *filter(None, [expected])], measure, levels
    )
    handles = []
    for curve, colour in zip(measured, (BLUE, COLOURS[2]), strict=False):
        handles += curves.draw_curve(axes, curve, ends, color=colour, lw=1.6, label=curve.label)
    if expected:
        style = {"color": "black", "lw": 1.3, "ls": (0, (5, 2)), "label": expected.label}
        handles[:0] = curves.draw_curve(axes, expected, ends, **style)
    handles += [
        axes.axhline(at, color=ORANGE, lw=1, ls=":", label=name) for name, at in levels.items()
    ]
    # Runs that diverge leave the frame early, and nothing after that can be seen.
    seen = max(
        own.x[(own.band[0] if own.band else own.y) <= ends[1]].max(initial=0) for own in measured
    )
    axes.set_xlim(0, float(min(2 * seen + 5, measured[0].x[-1])))
    canvas.legend(figure, handles)
    return figure


def batch_sizes(table: pd.DataFrame, critical: int | None, title: str) -> Figure:
    """The steps to a goal, the rows that they read, and the rates, against the batch size."""
    figure, (left, right) = canvas.panels(2, 2, 4.2)
    canvas.remark(figure, title)
    sizes, handles = table["batch_size"].to_numpy(), []
    lines = [
        (left, "steps_to_goal", "steps", BLUE, "-"),
        (left, "rows_read", "rows read", ORANGE, "-"),
        (right, "best_rate", "best rate", COLOURS[2], "-"),
        (right, "largest_stable_rate", "largest stable rate", GREY, "--"),
    ]
    canvas.label_axes(left, "What a batch buys", "batch size", "to reach the goal")
    canvas.label_axes(right, "Its rate", "batch size", "rate")
    for axes, column, label, colour, dashes in lines:
        if column in table and (table[column] > 0).any():
            handles += axes.loglog(
                sizes, table[column], dashes, marker="o", ms=4, color=colour, label=label
            )
    for axes in (left, right):
        axes.set(xscale="log", xlim=(sizes[0] / 1.4, sizes[-1] * 1.4))
        canvas.powers_of_ten(axes.xaxis, axes.yaxis)
        low, high = axes.get_ylim()
        if axes.get_yscale() == "log" and high < 100 * low:  # room for two labelled ticks
            axes.set_ylim((low * high) ** 0.5 / 10, (low * high) ** 0.5 * 10)
        axes.minorticks_off()
        if critical:
            label = f"critical size, {critical:,}"
            marker = axes.axvline(critical, color="#444", lw=1, ls=":", label=label)
    if not handles:
        left.text(0.5, 0.5, "No size reached the goal", ha="center", transform=left.transAxes)
    canvas.legend(figure, handles + ([marker] if critical else []))
    return figure


def sharpness(steps: Floats, values: Floats, thresholds: Floats) -> Figure:
    figure, axes = canvas.single("Sharpness along the run", "step", "top eigenvalue of the Hessian")
    seen = values[np.isfinite(values)]
    seen, known = seen if len(seen) else np.zeros(1), thresholds[np.isfinite(thresholds)]
    # A run that diverges, or a threshold under a decaying rate, may leave the frame.
    top = min(np.abs(seen).max(), 1e6 * abs(seen[0]) or np.inf)
    top = max(top, known.min() if len(known) else 0) or 1.0
    handles = axes.plot(
        steps, values.clip(-1e3 * top, 1e3 * top), ".-", color=BLUE, label="sharpness"
    )
    if len(known):
        style: dict[str, Any] = {"color": ORANGE, "ls": "--", "label": "stability threshold"}
        handles += axes.plot(steps, thresholds.clip(max=1e3 * top), **style)
    if top > 30 * np.median(seen) and (seen > 0).all():
        axes.set(yscale="log", ylim=(seen.min() / 1.5, 1.5 * top))
        canvas.powers_of_ten(axes.yaxis)
    else:
        axes.set_ylim(1.1 * max(seen.min(initial=0), -top), 1.25 * top)
    axes.set_xlim(0, float(steps[-1]))
    canvas.legend(figure, handles)
    return figure
