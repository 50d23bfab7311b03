"""The figure of a class's mistakes."""

import pandas as pd

from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import GREY, ORANGE, Figure


def mistakes(table: pd.DataFrame) -> Figure:
    figure, axes = canvas.single("Mistakes", "files", "", height=1.3 + 0.3 * len(table))
    handles = []
    for verdict, colour in {"wrong": ORANGE, "unchecked": GREY}.items():
        if len(own := table[table["verdict"] == verdict]):
            handles.append(axes.barh(own.index, own["files"], color=colour, label=verdict))
            axes.bar_label(handles[-1], padding=3, fontsize=9)
    axes.set_yticks(table.index, table["mistake"])
    axes.locator_params("x", integer=True)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    canvas.legend(figure, handles)
    return figure
