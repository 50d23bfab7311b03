"""A race as a GIF: the paths over the contours, beside the gaps."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from descentlab.support.types import Floats, Integers
from descentlab.views.figures import canvas
from descentlab.views.figures.curves import GAP_LABEL, Curve, drawable, frame_curves, styles
from descentlab.views.figures.labels import legible
from descentlab.views.figures.landscape import STAR, LossSurface, draw_contours, mark_optimum

FRAMES = 60
MILLISECONDS, LAST_MILLISECONDS = 90, 2000
SIGNATURE = b"Drawn by descentlab"


def check_gif_path(path: Path) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"An animation is a GIF, so its name must end in .gif, not '{path}'.")
    if path.exists() and SIGNATURE not in path.read_bytes():
        raise ValueError(f"{path} exists, and descentlab did not draw it. Choose another name.")


def race_gif(
    loss_surface: LossSurface,
    paths: Sequence[Curve],
    steps: Integers,
    heights: Sequence[Floats],
    tolerance: float | None,
) -> bytes:
    """`heights` are each path's gaps at `steps`; or its costs, where there is no tolerance."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure = canvas.blank(3.9)
    figure.set_dpi(100)
    left = canvas.label_axes(figure.add_subplot(1, 2, 1), "", *loss_surface.names)
    right = canvas.label_axes(
        figure.add_subplot(1, 2, 2), "", "step", GAP_LABEL if tolerance else "cost"
    )
    draw_contours(left, loss_surface)
    left.plot(paths[0].x[0], paths[0].y[0], "ko", markersize=5)
    star = mark_optimum(left, loss_surface)
    if tolerance:
        heights = [np.maximum(gaps, tolerance / 100) for gaps in heights]
        canvas.level(right, tolerance)
    lines = [path._replace(x=steps, y=y) for path, y in zip(paths, heights, strict=True)]
    ends = frame_curves(right, lines, "cost" if tolerance is None else "gap", {})
    # The film ends soon after the last contestant arrives.
    arrivals = [np.flatnonzero(~(y <= (tolerance or -np.inf))).max(initial=0) for y in heights]
    end = min(int(1.15 * max(arrivals)) + 2, len(steps) - 1)
    canvas.log_steps(right)
    right.set_xlim(0, steps[end])
    moving = []
    for path, line, style in zip(paths, lines, styles(paths), strict=True):
        tracks: list[tuple[Any, ...]] = [
            (left, *np.clip([path.x, path.y], -1e9, 1e9)),
            (right, steps, drawable(line.y, *ends)),
        ]
        for axes, x, y in tracks:
            [artist] = axes.plot(
                [], [], marker="o", markevery=[-1], ms=6, lw=1.4, animated=True, **style or {}
            )
            moving.append((artist, x, y))
    canvas.legend(figure, [artist for artist, _, _ in moving[::2]] + star)
    clock = left.text(0.03, 0.94, "", transform=left.transAxes, fontweight="bold", animated=True)

    screen = FigureCanvasAgg(figure)
    legible(figure)
    screen.draw()
    background, images = screen.copy_from_bbox(figure.bbox), []
    for index in np.unique(np.geomspace(1, end + 1, FRAMES).round().astype(int) - 1):
        screen.restore_region(background)
        clock.set_text(f"step {steps[index]:,}")
        for artist, x, y in reversed(moving):
            artist.set_data(x[: index + 1], y[: index + 1])
            figure.draw_artist(artist)
        figure.draw_artist(clock)
        images.append(canvas.pixels_of(screen).convert("RGB"))
    # With one palette for all, only what moves is stored for each frame.
    swatches = images[-1].copy()
    swatches.paste(STAR, (0, 0, 60, 60))  # or it would be too rare to get a colour of its own
    palette = swatches.quantize(255)
    first, *others = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    buffer, durations = io.BytesIO(), [MILLISECONDS] * len(others) + [LAST_MILLISECONDS]
    first.save(
        buffer,
        "GIF",
        save_all=True,
        append_images=others,
        duration=durations,
        loop=0,
        comment=SIGNATURE,
    )
    return buffer.getvalue()
