"""Figures of a classifier: which classes it confuses, and how sure it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.types import Array, Floats, Integers
from descentlab.views.figures import canvas
from descentlab.views.figures.canvas import COLOURS, DASHES, Axes, Figure
from descentlab.views.figures.labels import literals

#: Counts are written in the cells of up to this many classes, and up to this many are named.
MAX_COUNTED, MAX_NAMED = 15, 30


def confusion(counts: pd.DataFrame) -> Figure:
    figure, axes = canvas.single("Confusion matrix", "predicted", "actual", height=5.6)
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    places = np.arange(0, len(counts), -(-len(counts) // MAX_NAMED))
    names = literals(list(counts.index[places]), 18)
    is_long = sum(map(len, names)) > 45
    axes.set_xticks(places, names, fontsize=9, rotation=90 * is_long)
    axes.set_yticks(places, names, fontsize=9)
    axes.grid(False)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        if count and len(counts) <= MAX_COUNTED:
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=8)
    figure.colorbar(image, ax=axes, label="share of the actual class", shrink=0.8)
    return figure


def confidence(chances: Floats, actual: Integers) -> Figure:
    figure, axes = canvas.single(
        "How sure it is", "probability of the predicted class", "rows", 3.4
    )
    is_wrong = chances.argmax(axis=1) != actual
    handles = _histograms(axes, ("right", "wrong"), is_wrong, chances.max(axis=1))
    canvas.legend(figure, handles, "prediction")
    return figure


def probabilities(classes: Sequence[str], y: Floats, predicted: Floats) -> Figure:
    figure, axes = canvas.single(
        "Predictions for each class", f"probability of {classes[1]}", "rows"
    )
    canvas.legend(figure, _histograms(axes, classes, y, predicted), "actual")
    return figure


def _histograms(axes: Axes, names: Sequence[str], groups: Array, chances: Floats) -> list[Any]:
    """One for the rows of group 0, and one for those of group 1."""
    handles = []
    for group, name in enumerate(names):
        counts, edges = np.histogram(chances[groups == group], 20, (0, 1))
        style: dict[str, Any] = {"color": COLOURS[group], "ls": DASHES[group], "label": name}
        handles.append(axes.stairs(counts, edges, lw=2, **style))
    return handles
