"""Figures of a suite."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import GREY, Figure
from descentlab.views.figures.curves import Curve, styles
from descentlab.views.figures.labels import literals


def performance(lines: Sequence[Curve]) -> Figure:
    figure, axes = canvas.single(
        "Performance profiles",
        "gradient evaluations, as a multiple of the fewest",
        "share of the problems solved",
    )
    end, handles = 2 * max(line.x[-1] for line in lines), []
    for place, (line, style) in enumerate(zip(lines, styles(lines), strict=True)):
        # Shares tie all the time, so each line is lowered a hair to stay in sight.
        x, y = np.append(line.x, end), np.append(line.y, line.y[-1]) - 0.04 * place / len(lines)
        drawn = axes.step(x, y, where="post", **style or {"color": GREY, "linewidth": 0.5})
        handles += drawn if style else []
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set(xlim=(1, end), ylim=(-0.05, 1.03))
    canvas.legend(figure, handles)
    return figure


def ranks(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.single("Ranks", "", "", height=1.6 + 0.27 * len(table))
    values = table.to_numpy()
    axes.imshow(values, cmap="Blues_r", aspect="auto", vmin=1, vmax=max(len(table), 2))
    for (row, column), rank in np.ndenumerate(values):
        colour = "white" if rank - 1 < (len(table) - 1) / 2.5 else "black"
        axes.text(column, row, str(rank), ha="center", va="center", color=colour, fontsize=9)
    problems = literals(table.columns, 24)
    axes.set_xticks(range(len(problems)), problems, rotation=30, ha="right")
    axes.set_yticks(range(len(table)), literals([" · ".join(key) for key in table.index], 36))
    axes.grid(False)
    return figure
