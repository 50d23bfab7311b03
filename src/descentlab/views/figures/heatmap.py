"""A sweep as a heat map: a cell for each pair of settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.words import significant
from descentlab.views.document import text_of
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import Axes, Figure
from descentlab.views.figures.labels import literal, literals

#: The inches across and down that a number needs, in a cell or at a tick.
NUMBER_SIZE = (0.58, 0.2)


def heatmap(panels: Mapping[str, pd.DataFrame], of: int, x: str, y: str, measure: str) -> Figure:
    """Each panel's table has a row for each cell. Those that converged show their steps, in blue;
    the others `measure`, in orange; and those that failed, a cross. There were `of` in all."""
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, LogNorm, Normalize

    whole = pd.concat(panels.values())
    rest = whole[whole["status"].isin(["slow", "stalled"])]
    scales: dict[str, Any] = {}
    for column, values, colours in [
        (
            "steps_to_tolerance",
            whole["steps_to_tolerance"].dropna().clip(lower=1),
            colormaps["Blues"](np.linspace(1, 0.4)),
        ),
        (measure, rest[measure].dropna(), colormaps["Oranges"](np.linspace(0.5, 0.08))),
    ]:
        if len(values):
            low, high = values.min(), values.max()
            norm = LogNorm(low, max(high, 1.5 * low)) if low > 0 else Normalize(low, high)
            scales[column] = ScalarMappable(norm, ListedColormap(colours))

    across = 1 if len(panels) == 1 or whole[x].nunique() > 7 else 2
    height = 1.2 + 0.32 * min(max(own[y].nunique() for own in panels.values()), 14)
    figure, all_axes = canvas.panels(
        len(panels), across, max(height * -(-len(panels) // across), 3.6)
    )
    for axes, title, table in zip(
        all_axes, literals(list(panels), 80 // across), panels.values(), strict=True
    ):
        _draw(axes, table, x, y, scales)
        axes.set_title(title, loc="left", fontsize=11 - across, fontweight="bold")
    if of > len(panels):
        canvas.remark(figure, f"The first {len(panels)} of {of:,} panels")
    for column, scale in scales.items():
        bar = figure.colorbar(
            scale,
            ax=all_axes,
            label=column.replace("_", " "),
            shrink=min(3.2 / figure.get_figheight(), 1),
            anchor=(0, 1),
            fraction=0.04,
        )
        ticks = scale.norm.inverse(np.linspace(0.02, 0.98, 4))
        digits = 4 if column == "final_cost" else 2
        bar.set_ticks(
            ticks, labels=[f"{significant(tick, digits):,g}" for tick in ticks], fontsize=8
        )
        bar.minorticks_off()
    return figure


def _draw(axes: Axes, table: pd.DataFrame, x: str, y: str, scales: dict[str, Any]) -> None:
    (columns, xs), (rows, ys) = (
        pd.factorize(table[name], sort=table[name].dtype.kind in "fiu", use_na_sentinel=False)
        for name in (x, y)
    )
    image = np.ones((len(ys), len(xs), 4))
    room = np.maximum(0.9 * np.array(axes.bbox.size) / axes.figure.dpi // NUMBER_SIZE, 1).astype(
        int
    )
    is_labelled = len(xs) <= room[0] and len(ys) <= room[1]
    for row, column, cell in zip(rows, columns, table.to_dict("records"), strict=True):
        name = next((name for name in scales if np.isfinite(cell[name])), None)
        if name is None or cell["status"] in ("diverged", "error"):
            axes.text(column, row, "×", ha="center", va="center", color="#55606e", fontsize=9)
            continue
        is_steps = name == "steps_to_tolerance"
        image[row, column] = scales[name].to_rgba(max(cell[name], 1) if is_steps else cell[name])
        if is_labelled:
            text = (
                f"{cell[name]:,.0f}"
                if is_steps
                else f"{cell[name]:.{2 if name == 'final_gap' else 3}g}"
            )
            colour = "white" if image[row, column, :3].mean() < 0.5 else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=7.5)
    axes.imshow(image, aspect="auto", origin="lower", interpolation="nearest")
    for axis, values, name, most in zip(
        (axes.xaxis, axes.yaxis), (xs, ys), (x, y), room, strict=True
    ):
        every = -(-len(values) // most) if values.dtype.kind in "fiu" else 1
        texts = [text_of(value, digits=4) for value in values]
        axis.set_ticks(range(0, len(values), every), literals(texts, 28)[::every], fontsize=9)
        axis.set_label_text(literal(name.replace("_", " ")))
    # The colour bars, and the other axis's labels, will take about a third of the width.
    labels = axes.get_xticklabels()
    longest = max(len(label.get_text()) for label in labels)
    if len(labels) * (longest + 1) > 0.7 * canvas.letters_across(axes):
        for label in labels:
            label.set(rotation=30, ha="right", rotation_mode="anchor")
