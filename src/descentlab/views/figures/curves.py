"""Figures of training: gaps against steps and rates, and the schedules."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Array, Floats
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import COLOURS, DASHES, Axes, Figure
from descentlab.views.figures.labels import literal

GAP_LABEL = "gap to the optimum"
LOWEST_GAP = 1e-32
MAX_NAMED = 14
#: Curves coincide within this share of the frame's height, at all but this share of the steps.
HAIR, MOSTLY = 0.02, 0.05
#: A gap is drawn down to this share of the tolerance: under that, it earns nothing.
UNDER_TOLERANCE = 1e-4


class Curve(NamedTuple):
    label: str
    #: Curves of one family share a colour, and those of one variant a kind of dash.
    family: str
    variant: str
    x: Array
    y: Floats
    band: tuple[Floats, Floats] | None = None
    has_diverged: bool = False
    #: How it ended, in a few words.
    result: str = ""


def families_of(curves: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(curve.family for curve in curves))


def variants_of(curves: Iterable[Any]) -> list[str]:
    """A constant rate is first, so that it always gets the solid line."""
    return sorted(dict.fromkeys(curve.variant for curve in curves), key="constant".__ne__)


def styles(curves: Sequence[Curve]) -> list[dict[str, Any] | None]:
    """Each curve's colour, dashes and label; None for those past what a legend can tell apart."""
    families, variants = families_of(curves)[: len(COLOURS)], variants_of(curves)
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
    curves: Sequence[Curve], measure: str, levels: Mapping[str, float], log_steps: bool = False
) -> Figure:
    """The gap, the cost or a score, against the step. `levels` are named horizontal lines."""
    title = f"{measure[:1].upper()}{measure[1:]} against step"
    figure, axes = canvas.single(title, "step", GAP_LABEL if measure == "gap" else measure)
    low, high = frame_curves(axes, curves, measure, levels)
    drawn = [(c, style) for c, style in zip(curves, styles(curves), strict=True) if style]
    under, handles = coinciding(axes, [curve for curve, _ in drawn]), []
    for place, (curve, style) in enumerate(drawn):
        if place in under:
            style["label"] += f"{canvas.REMARK}same curve as {drawn[under[place]][0].label}"
        handles += draw_curve(
            axes, curve, (low, high), linewidth=1.6, zorder=3 - place / 100, **style
        )
    for (label, level), dashes in zip(levels.items(), (":", "-."), strict=False):
        handles.append(canvas.level(axes, level, label, dashes))
    last = max(curve.x[-1] for curve in curves)
    if log_steps:
        canvas.log_steps(axes)
    axes.set_xlim(0, float(last))
    canvas.legend(
        figure, handles, None if len(drawn) == len(curves) else f"{len(drawn)} of {len(curves)}"
    )
    return figure


def draw_curve(axes: Axes, curve: Curve, ends: tuple[float, float], **style: Any) -> list[Any]:
    if curve.band:
        lower, upper = (drawable(edge, *ends) for edge in curve.band)
        axes.fill_between(curve.x, lower, upper, color=style["color"], alpha=0.12, linewidth=0)
    return axes.plot(curve.x, drawable(curve.y, *ends), **style)


def coinciding(axes: Axes, curves: Sequence[Curve]) -> dict[int, int]:
    """For each curve that an earlier one hides, the position of that one."""
    scale: Any = np.log if axes.get_yscale() == "log" else np.asarray
    low, high = axes.get_ylim()
    heights = [
        np.nan_to_num(scale(drawable(curve.y, low, high)), nan=scale(high)) for curve in curves
    ]
    hair, under = HAIR * (scale(high) - scale(low)), dict[int, int]()
    for later, earlier in combinations(reversed(range(len(curves))), 2):
        if np.array_equal(curves[later].x, curves[earlier].x):
            is_seen = np.maximum(heights[later], heights[earlier]) > scale(low)
            apart = (np.abs(heights[later] - heights[earlier]) > hair)[is_seen]
            if apart.sum() <= MOSTLY * len(apart):
                under[later] = earlier
    return under


def against_theory(steps: Floats, predicted: Floats, measured: Floats, tolerance: float) -> Figure:
    figure, axes = canvas.single("The run over its prediction", "step", GAP_LABEL)
    has_diverged = not measured[-1] <= measured[0]
    run = Curve("", "", "", steps, measured, has_diverged=has_diverged)
    ends = frame_curves(axes, [run], "gap", {"tolerance": tolerance})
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
    handles.append(canvas.level(axes, tolerance, "tolerance"))
    canvas.legend(figure, handles)
    return figure


def frame_curves(
    axes: Axes, curves: Sequence[Curve], measure: str, levels: Mapping[str, float]
) -> tuple[float, float]:
    """Fit the axis to the runs that did not diverge, so that the others leave the frame."""
    steady = [curve.y for curve in curves if not curve.has_diverged]
    values = np.concatenate([*(steady or [curve.y for curve in curves]), list(levels.values())])
    values = values[np.isfinite(values)]
    is_gap = measure == "gap"
    if measure not in ("gap", "cost") and len(values):
        return _frame_scores(axes, curves, values, list(levels.values()))
    starts = [curve.y[0] for curve in curves if np.isfinite(curve.y[0])] or [1.0]
    low, start = values.min(initial=min(starts)), max(starts)
    if is_gap or low > 0:
        low, start = max(low, LOWEST_GAP), max(start, LOWEST_GAP)
        floor = UNDER_TOLERANCE * min(levels.get("tolerance", 0), start) if len(curves) > 1 else 0
        room = 100 if len(steady) < len(curves) else 1.5
        high = min(
            min(max(values.max(initial=0), start), 1e300) * room, start * (1e3 if steady else 1e12)
        )
        axes.set_yscale("log")
        axes.set_ylim(max(low, floor) / 2 if is_gap else low / 1.1, high)
        canvas.powers_of_ten(axes.yaxis)
        if high > 100 * low:
            axes.minorticks_off()
        return low, high * 1e3
    span = (start - low) or 1.0
    axes.set_ylim(low - span / 20, start + span / 2)
    return low, start + 10 * span


def _frame_scores(
    axes: Axes, curves: Sequence[Curve], values: Floats, levels: list[float]
) -> tuple[float, float]:
    """Scores are close at the end and far off at the start, so the end gets most of the frame."""
    late = [own.y[own.x >= own.x[-1] / 20] for own in curves if not own.has_diverged and len(own.x)]
    shown = np.concatenate([*late, levels]) if late else values
    shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else values
    room = 0.6 * np.ptp(shown)
    low, high = max(shown.min() - room, values.min()), min(shown.max() + room, values.max())
    if high > 20 * low > 0:
        axes.set(yscale="log", ylim=(low / 1.2, high * 1.2))
        canvas.powers_of_ten(axes.yaxis)
        return low / 1e3, high * 1e3
    span = (high - low) or abs(high) or 1.0
    axes.set_ylim(low - span / 20, high + span / 20)
    return low - 10 * span, high + 10 * span


def side_by_side(panels: Mapping[str, Sequence[Curve]], costs: int) -> Figure:
    """The same runs in each panel. The first `costs` panels share their scale."""
    across = min(len(panels), 3)
    figure, grid = canvas.panels(len(panels), across, 3.4 * -(-len(panels) // across) + 0.4)
    together = [curve for own in list(panels.values())[:costs] for curve in own]
    for place, (axes, (name, curves)) in enumerate(zip(grid, panels.items(), strict=True)):
        canvas.label_axes(axes, x="step").set_title(
            literal(name, 24), loc="left", fontsize=10, fontweight="bold"
        )
        ends = frame_curves(axes, together if place < costs else curves, "score", {})
        handles = [
            line
            for curve, style in zip(curves, styles(curves), strict=True)
            if style
            for line in draw_curve(axes, curve, ends, linewidth=1.3, **style)
        ]
        axes.tick_params(labelsize=8)
        axes.locator_params("x", nbins=3)
    if len(handles) > 1:
        canvas.legend(figure, handles)
    return figure


def drawable(y: Floats, low: float, high: float) -> Floats:
    return np.where(np.isnan(y), np.nan, np.clip(y, low, high))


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
