"""Paths over the cost of two parameters: its contours, and its surface."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Floats
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import Axes, Figure
from descentlab.views.figures.curves import Curve, styles
from descentlab.views.figures.labels import literals

STAR = "#F0E442"


class LossSurface(NamedTuple):
    names: Sequence[str]
    x: Floats
    y: Floats
    #: (len(y), len(x))
    cost: Floats
    #: A row for each minimum that is known.
    optima: Floats


def levels(cost: Floats, count: int = 14) -> Floats:
    """Heights that crowd near the bottom, so that a narrow valley shows."""
    finite = cost[np.isfinite(cost)]
    return np.unique(np.quantile(finite, np.linspace(0, 1, count + 1) ** 2))


def draw_contours(axes: Axes, loss_surface: LossSurface) -> None:
    heights = levels(loss_surface.cost)
    if len(heights) > 1:
        shades = [f"{shade:.3f}" for shade in np.linspace(1, 0.82, len(heights) - 1)]
        axes.contourf(loss_surface.x, loss_surface.y, loss_surface.cost, heights, colors=shades)
        axes.contour(
            loss_surface.x,
            loss_surface.y,
            loss_surface.cost,
            heights,
            colors="#aab3bf",
            linewidths=0.5,
        )
    axes.grid(False)
    axes.set(xlim=loss_surface.x[[0, -1]], ylim=loss_surface.y[[0, -1]])


def mark_optimum(axes: Axes, loss_surface: LossSurface) -> list[Any]:
    if not len(loss_surface.optima):
        return []
    style = {"markersize": 15, "markerfacecolor": STAR, "color": "black", "zorder": 5}
    return axes.plot(*loss_surface.optima.T, "*", label="optimum", **style)  # type: ignore[arg-type]


def contours(loss_surface: LossSurface, paths: Sequence[Curve]) -> Figure:
    across, up = loss_surface.names
    figure, axes = canvas.single("Paths over the cost's contours", across, up, height=5.4)
    draw_contours(axes, loss_surface)
    handles = []
    for place, (path, style) in enumerate(zip(paths, styles(paths), strict=True)):
        x, y = np.clip([path.x, path.y], -1e100, 1e100)
        line = axes.plot(x, y, marker=".", ms=3, lw=1.2, zorder=3 - place / 100, **style or {})
        handles += line
    handles += axes.plot(paths[0].x[0], paths[0].y[0], "ko", markersize=6, label="start", zorder=5)
    canvas.legend(figure, handles + mark_optimum(axes, loss_surface))
    return figure


def surface(loss_surface: LossSurface, paths: Sequence[Curve], costs: Sequence[Floats]) -> Figure:
    axes: Any
    figure, [axes] = canvas.panels(1, 1, 5.6, projection="3d")
    axes.computed_zorder = False
    axes.set_title("Paths over the cost's surface", loc="left", fontsize=12, fontweight="bold")
    x, y = np.meshgrid(loss_surface.x, loss_surface.y)
    axes.plot_surface(x, y, loss_surface.cost, cmap="Greys", alpha=0.35, rcount=36, ccount=36,
                      edgecolor="#8a939f", linewidth=0.2)  # fmt: skip
    handles = []
    for path, cost, style in zip(paths, costs, styles(paths), strict=True):
        is_inside = (path.x >= x.min()) & (path.x <= x.max())
        is_inside &= (path.y >= y.min()) & (path.y <= y.max())
        points = np.where(is_inside, [path.x, path.y, cost], np.nan)
        handles += axes.plot(*points, marker=".", markersize=3, linewidth=1.4, **style or {})
    names = literals(loss_surface.names, 30)
    axes.set(xlabel=names[0], ylabel=names[1])
    axes.set_zlabel("cost", labelpad=12)
    axes.set(xlim=loss_surface.x[[0, -1]], ylim=loss_surface.y[[0, -1]])
    axes.view_init(elev=32, azim=-58)
    axes.set_box_aspect(None, zoom=0.92)
    canvas.legend(figure, handles)
    return figure
