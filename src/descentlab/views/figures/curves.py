"""Figures of training: gaps against steps and rates, and the schedules."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from descentlab.support.types import Array, Floats
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import COLOURS, DASHES, GREY, Axes, Figure

GAP_LABEL = "gap to the optimum"
LOWEST_GAP = 1e-32
MAX_NAMED = 16


class Curve(NamedTuple):
    label: str
    #: Curves of one family share a colour, and those of one variant a kind of dash.
    family: str
    variant: str
    x: Array
    y: Floats
    band: tuple[Floats, Floats] | None = None
    has_diverged: bool = False


def styles(curves: Sequence[Curve]) -> list[dict[str, Any] | None]:
    """Each curve's colour, dashes and label; None for those past what a legend can tell apart."""
    families = list(dict.fromkeys(curve.family for curve in curves))[: len(COLOURS)]
    variants = sorted(dict.fromkeys(curve.variant for curve in curves), key="constant".__ne__)
    return [
        {
            "color": COLOURS[families.index(curve.family)],
            "linestyle": DASHES[variants.index(curve.variant) % len(DASHES)],
            "label": f"{curve.label} (diverged)" if curve.has_diverged else curve.label,
        }
        if curve.family in families and place < MAX_NAMED
        else None
        for place, curve in enumerate(curves)
    ]


def progress(
    curves: Sequence[Curve], is_gap: bool, levels: Mapping[str, float], log_steps: bool = False
) -> Figure:
    """Gap, or cost, against step. `levels` are named horizontal lines, such as the tolerance."""
    name = GAP_LABEL if is_gap else "cost"
    figure, axes = canvas.single(f"{name.split()[0].title()} against step", "step", name)
    low, high = frame_curves(axes, curves, is_gap, levels)
    handles, unnamed = [], []
    for place, (curve, style) in enumerate(zip(curves, styles(curves), strict=True)):
        y = drawable(curve.y, low, high)
        if style is None:
            unnamed += axes.plot(curve.x, y, color=GREY, linewidth=0.5, alpha=0.4, zorder=1)
            continue
        handles += axes.plot(curve.x, y, linewidth=1.6, zorder=3 - place / 100, **style)
        if curve.band:
            lower, upper = (drawable(edge, low, high) for edge in curve.band)
            axes.fill_between(curve.x, lower, upper, color=style["color"], alpha=0.12, linewidth=0)
    if unnamed:
        unnamed[0].set_label(f"{len(unnamed)} more")
    for (label, level), dashes in zip(levels.items(), (":", "-."), strict=False):
        handles.append(axes.axhline(level, color="#444", linewidth=1, ls=dashes, label=label))
    last = max(curve.x[-1] for curve in curves)
    if log_steps:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(0, float(last))
    canvas.powers_of_ten(axes.xaxis)
    canvas.legend(figure, handles + unnamed[:1])
    return figure


def against_theory(steps: Floats, predicted: Floats, measured: Floats, tolerance: float) -> Figure:
    figure, axes = canvas.single("The run over its prediction", "step", GAP_LABEL)
    has_diverged = not measured[-1] <= measured[0]
    run = Curve("", "", "", steps, measured, has_diverged=has_diverged)
    ends = frame_curves(axes, [run], True, {"tolerance": tolerance})
    wide: dict[str, Any] = {
        "color": COLOURS[4],
        "linewidth": 6,
        "alpha": 0.6,
        "solid_capstyle": "butt",
    }
    handles = axes.plot(
        steps, drawable(predicted, ends[0] / 1e3, ends[1]), label="predicted", **wide
    )
    handles += axes.plot(steps, drawable(measured, *ends), color=COLOURS[0], label="measured")
    handles.append(axes.axhline(tolerance, color="#444", linewidth=1, ls=":", label="tolerance"))
    canvas.legend(figure, handles)
    return figure


def frame_curves(
    axes: Axes, curves: Sequence[Curve], is_gap: bool, levels: Mapping[str, float]
) -> tuple[float, float]:
    """Fit the axis to the runs that did not diverge, so that the others leave the frame."""
    steady = [curve.y for curve in curves if not curve.has_diverged]
    values = np.concatenate([*(steady or [curve.y for curve in curves]), list(levels.values())])
    values = values[np.isfinite(values)]
    starts = [curve.y[0] for curve in curves if np.isfinite(curve.y[0])] or [1.0]
    low, start = values.min(initial=min(starts)), max(starts)
    if is_gap or low > 0:
        low, start = max(low, LOWEST_GAP), max(start, LOWEST_GAP)
        room = 100 if len(steady) < len(curves) else 1.5
        high = min(max(values.max(initial=0), start) * room, start * (1e3 if steady else 1e12))
        axes.set_yscale("log")
        axes.set_ylim(low / 2 if is_gap else low / 1.1, high)
        canvas.powers_of_ten(axes.yaxis)
        if high > 100 * low:
            axes.minorticks_off()
        return low, high * 1e3
    span = (start - low) or 1.0
    axes.set_ylim(low - span / 20, start + span / 2)
    return low, start + 10 * span


def drawable(y: Floats, low: float, high: float) -> Floats:
    return np.where(np.isnan(y), np.nan, np.clip(y, low, high))


def sensitivity(trials: pd.DataFrame, tolerance: float | None) -> Figure:
    """Final gap against rate, a panel an optimiser. Without a tolerance, the final cost."""
    column = "final_cost" if tolerance is None else "final_gap"
    trials = trials[trials["status"] != "error"]
    names = list(dict.fromkeys(trials["optimizer"]))
    schedules = list(dict.fromkeys(trials["schedule"]))
    across = min(max(len(names), 1), 3 if len(names) <= 12 else 4)
    down = max(-(-len(names) // across), 1)
    figure = canvas.blank(2.3 * down + 0.8 if down > 1 else 4)
    values = trials.loc[trials["status"] != "diverged", column].dropna()
    is_log = tolerance is not None or bool((values > 0).all())
    low, high = (values.min(), values.max()) if len(values) else (0.1, 1.0)
    if is_log:
        low = max(min(low, tolerance or low), LOWEST_GAP)
        high = max(high, 10 * low)
    top = high * (high / low) ** 0.08 if is_log else high + 0.08 * (high - low or 1)
    handles = {}
    for place, name in enumerate(names):
        axes = canvas.dress(figure.add_subplot(down, across, place + 1))
        axes.set_title(canvas.literal(name, 24), loc="left", fontsize=10, y=1)
        axes.set(xscale="log", yscale="log" if is_log else "linear")
        for schedule, rows in trials[trials["optimizer"] == name].groupby("schedule", sort=False):
            index = schedules.index(schedule)
            style = {"color": COLOURS[index % len(COLOURS)], "ls": DASHES[index % len(DASHES)]}
            handles[schedule] = _rate_curve(axes, rows, column, (low, top), style)
            handles[schedule].set_label(schedule)
        if tolerance is not None:
            axes.axhline(tolerance, color="#444", linewidth=1, linestyle=":")
        axes.update_datalim([(trials["learning_rate"].iloc[0], low), (1, top)], updatex=False)
        axes.autoscale_view()
        axes.locator_params(axis="x", numticks=5)
        if is_log:
            axes.locator_params(axis="y", numticks=5)
        axes.minorticks_off()
        canvas.powers_of_ten(axes.xaxis, axes.yaxis)
        axes.tick_params(labelsize=9, labelleft=place % across == 0)
    figure.supxlabel("learning rate (× marks a run that diverged)", fontsize=10)
    figure.supylabel(column.replace("_", " "), fontsize=10)
    canvas.legend(figure, list(handles.values()), "schedule")
    return figure


def _rate_curve(
    axes: Axes, rows: pd.DataFrame, column: str, ends: tuple[float, float], style: dict[str, Any]
) -> Any:
    rows = rows.sort_values("learning_rate")
    rates, has_diverged = (
        rows["learning_rate"].to_numpy(),
        (rows["status"] == "diverged").to_numpy(),
    )
    y = np.where(has_diverged, ends[1], rows[column].clip(*ends))
    on_line = rows["on_line"].to_numpy()
    colour = style["color"]
    axes.plot(rates[~on_line], y[~on_line], ".", color=colour, markersize=2.5, alpha=0.25)
    axes.plot(rates[on_line & has_diverged], y[on_line & has_diverged], "x", color=colour, ms=4)
    if "is_best" in rows:
        best = rows["is_best"].to_numpy()
        axes.plot(rates[best], y[best], "o", color=colour, markeredgecolor="white", ms=8, zorder=4)
    return axes.plot(rates[on_line], y[on_line], linewidth=1.5, **style)[0]


def schedules(
    shapes: Mapping[str, Floats], y: str = "share of the peak rate", is_log: bool = False
) -> Figure:
    figure, axes = canvas.single("Schedules", "step", y, height=3.2)
    handles = []
    for index, (name, rates) in enumerate(shapes.items()):
        steps = np.unique(np.linspace(0, len(rates) - 1, 2000).astype(int))
        style = {"color": COLOURS[index % len(COLOURS)], "ls": DASHES[index % len(DASHES)]}
        handles += axes.plot(steps + 1, rates[steps], label=name, **style)
    if is_log:
        axes.set(yscale="log", ylim=(max(map(np.median, shapes.values())) / 30, None))
        axes.set_ylim(top=2 * max(float(rates.max()) for rates in shapes.values()))
    else:
        axes.set_ylim(bottom=0)
    canvas.legend(figure, handles)
    return figure
