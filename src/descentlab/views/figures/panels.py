"""Figures with a small panel for each optimiser: its curves, and its results at other rates."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Floats
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import COLOURS, DASHES, GREY, Axes, Figure
from descentlab.views.figures.curves import (
    Curve,
    coinciding,
    draw_curve,
    families_of,
    frame_curves,
    variants_of,
)
from descentlab.views.figures.labels import literal, literals

MAX_LEGEND_LINES = 12


class RateCurve(NamedTuple):
    family: str
    variant: str
    #: What the legend says after the variant.
    remark: str
    rates: Floats
    #: Not finite where there is no result.
    results: Floats
    #: What the results are; and if they belong on a log axis, where a zero is drawn.
    measure: str
    floor: float | None
    chosen: float | None = None


def _styles(curves: Sequence[Curve | RateCurve]) -> dict[str, dict[str, Any]]:
    looks = zip(variants_of(curves), cycle(COLOURS), cycle(DASHES))
    return {variant: {"color": colour, "linestyle": dashes} for variant, colour, dashes in looks}


def _legend_lines(curves: Sequence[Curve | RateCurve]) -> int:
    families = [curve.family for curve in curves]
    return min(max(map(families.count, families)), MAX_LEGEND_LINES)


def by_optimizer(
    curves: Sequence[Curve], measure: str, levels: Mapping[str, float], log_steps: bool
) -> Figure:
    """On common scales. The first curve is the winner's, which is behind every other panel."""
    families, styles = families_of(curves), _styles(curves)
    figure, panels = canvas.tiles(len(families), _legend_lines(curves) + 1)
    for axes, family, title in zip(panels, families, literals(families, 28), strict=True):
        ends = frame_curves(axes, curves, measure, levels)
        own = [c for c in curves if c.family == family]
        under, handles = coinciding(axes, own), []
        for place, curve in enumerate(own):
            same = f", same curve as {own[under[place]].variant}" if place in under else ""
            label = f"{curve.variant}: {curve.result}{same}"
            handles += draw_curve(
                axes, curve, ends, linewidth=1.5, label=label, **styles[curve.variant]
            )
        del handles[MAX_LEGEND_LINES:]
        if family != curves[0].family:
            best = curves[0]._replace(band=None)
            handles += draw_curve(
                axes, best, ends, color=GREY, linewidth=0.8, zorder=1, label=f"best: {best.label}"
            )
        for level in levels.values():
            canvas.level(axes, level)
        if log_steps:
            canvas.log_steps(axes)
        axes.set_xlim(0, float(own[0].x[-1]) * (1.4 if log_steps else 1.06))
        _few_ticks(axes)
        canvas.label_tile(axes, title, "step", literal(measure, 24), handles)
    return figure


def sensitivity(curves: Sequence[RateCurve]) -> Figure:
    """Results against the rate. A cross at the top marks a rate that gave none."""
    families, styles = families_of(curves), _styles(curves)
    figure, panels = canvas.tiles(len(families), _legend_lines(curves))
    for axes, family, title in zip(panels, families, literals(families, 28), strict=True):
        own = [curve for curve in curves if curve.family == family]
        measure, handles = own[0].measure, []
        values = np.concatenate([curve.results for curve in own if curve.measure == measure])
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
        is_log, floor = bool(own[0].floor or values.min() > 0), own[0].floor or -np.inf
        low, high = max(values.min(), floor), max(values.max(), floor)
        top = high * max(high / low, 10) ** 0.12 if is_log else high + 0.12 * (high - low or 1)
        axes.set(xscale="log", yscale="log" if is_log else "linear")
        for curve in own:
            style, label = styles[curve.variant], curve.variant + curve.remark
            has_result = np.isfinite(curve.results) & (curve.measure == measure)
            y = np.where(has_result, np.maximum(curve.results, floor), np.nan)
            handles += axes.plot(
                curve.rates, y, ".", linewidth=1.4, markersize=3, label=label, **style
            )
            failed = curve.rates[~has_result]
            axes.plot(failed, np.full(len(failed), top), "x", color=style["color"], markersize=3.5)
            at = curve.rates == curve.chosen
            axes.plot(
                curve.rates[at], y[at], "o", color=style["color"], mec="white", ms=7, zorder=4
            )
        _few_ticks(axes)
        canvas.label_tile(
            axes, title, "learning rate", literal(measure), handles[:MAX_LEGEND_LINES]
        )
    return figure


def _few_ticks(axes: Axes) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator

    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        if axis.get_scale() == "linear" or (axis.get_scale() == "log" and high < 4 * low):
            axis.set_major_locator(MaxNLocator(4))
            axis.set_major_formatter("{x:g}")
            continue
        if axis.get_scale() == "log":
            axis.set_major_locator(
                LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,), numticks=5)
            )
        canvas.powers_of_ten(axis)
