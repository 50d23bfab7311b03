"""A figure for each assumption of least squares."""

from collections.abc import Callable

import numpy as np

from descentlab.support.types import Floats, Integers
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import BLUE, GREY, ORANGE, Axes, Figure
from descentlab.views.figures.fits import scatter
from descentlab.views.figures.labels import literal

HEIGHT = 3.4


def against_fitted(fitted: Floats, residual: Floats) -> Figure:
    figure, axes = canvas.single(
        "Linearity: the trend should stay at zero", "prediction", "residual", HEIGHT
    )
    axes.axhline(0, color=GREY, linestyle="--")
    canvas.legend(figure, _with_trend(axes, fitted, residual))
    return figure


def against_previous(previous: Floats, residual: Floats) -> Figure:
    title = "Independence: the trend should be level"
    figure, axes = canvas.single(title, "residual of the row before", "residual", HEIGHT)
    has_previous = ~np.isnan(previous)
    canvas.legend(figure, _with_trend(axes, previous[has_previous], residual[has_previous]))
    return figure


def spread(fitted: Floats, residual: Floats) -> Figure:
    title = "Equal variance: the trend should be level"
    figure, axes = canvas.single(title, "prediction", "size of the residual", HEIGHT)
    canvas.legend(figure, _with_trend(axes, fitted, np.abs(residual)))
    return figure


def against_normal(residual: Floats) -> Figure:
    from scipy.special import ndtri

    title = "Normal residuals: the points should follow the line"
    figure, axes = canvas.single(title, "normal quantile", "residual", HEIGHT)
    quantiles = ndtri((np.arange(len(residual)) + 0.5) / len(residual))
    handles = scatter(axes, quantiles, np.sort(residual))
    ends = quantiles[[0, -1]]
    line = residual.mean() + residual.std() * ends
    canvas.legend(figure, handles + axes.plot(ends, line, color=ORANGE, label="normal"))
    return figure


def influence(
    rows: Integers,
    distances: Floats,
    threshold: float,
    counted_in: str,
    label: Callable[[int], str],
) -> Figure:
    from matplotlib.ticker import MaxNLocator

    title = "Influential rows: none should stand far above the rest"
    figure, axes = canvas.single(title, counted_in, "Cook's distance", HEIGHT)
    # One that is too large to compute is drawn above all the others.
    distances = distances.clip(max=10 * distances[np.isfinite(distances)].max(initial=threshold))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.xaxis.set_major_formatter(
        lambda at, _: literal(label(int(at)), 12) if rows[0] <= at <= rows[-1] else ""
    )
    axes.vlines(rows, 0, distances, color=BLUE, linewidth=2 if len(rows) < 100 else 0.7)
    for index in np.argsort(distances)[-3:]:
        axes.annotate(
            f" {literal(label(rows[index]), 20)}", (rows[index], distances[index]), fontsize=9
        )
    if distances.max() > threshold / 3:
        canvas.legend(
            figure, [axes.axhline(threshold, color=ORANGE, ls="--", label="worth a look")]
        )
    axes.set_ylim(0, 1.12 * axes.get_ylim()[1])
    return figure


def _with_trend(axes: Axes, x: Floats, y: Floats) -> list:
    groups = np.array_split(np.argsort(x), int(np.clip(len(x) // 8, 2, 12)))
    trend = np.array([(x[group].mean(), y[group].mean()) for group in groups])
    return scatter(axes, x, y) + axes.plot(*trend.T, "-s", color=ORANGE, ms=4, label="local mean")
