"""The controls of one contestant: its optimiser, its rate, and its momentum or betas."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import Select, Slider

from descentlab.optimizers.ranges import Range, rounded
from descentlab.playground.settings import Entry
from descentlab.playground.state import Frame
from descentlab.support.words import exactly
from descentlab.views.figures.canvas import COLOURS

OFF = "none"
BETAS = 2

# The track turns to a warning colour at the largest stable rate, with a tick on the spot.
_TRACK = """
.noUi-base { border-radius: 4px; background: linear-gradient(to right, transparent var(--limit),
  #1d2530 var(--limit), #1d2530 calc(var(--limit) + 3px), #f3b8a0 calc(var(--limit) + 3px)); }
.noUi-connect { background: transparent !important; }
.noUi-handle { background: var(--colour) !important; box-shadow: none !important; }
"""

#: (widget, what to do with its new value)
Listen = Callable[[Any, Callable[[Any], None]], None]
#: (slot, a function from its old entry to the new)
ChangeEntry = Callable[[int, Callable[[Entry | None], Entry | None]], None]


def _slider(name: str) -> Slider:
    """It always runs from 0 to 1: if its ends moved, the browser could echo a clamped value."""
    return Slider(
        name=name,
        start=0,
        end=1,
        value=0,
        step=0.0005,
        show_value=False,
        stylesheets=[_TRACK],
        sizing_mode="stretch_width",
        margin=(0, 8, 0, 8),
    )


class Slot:
    def __init__(
        self, index: int, optimizers: list[str], listen: Listen, change: ChangeEntry
    ) -> None:
        self._index = index
        #: What the sliders' positions stand for.
        self._rates = Range(0.1, 1, 1, "log")
        self._spans: list[tuple[str, Range]] = []
        self._choice = Select(
            name=f"optimizer {index}", options=[OFF, *optimizers], width=128, margin=(0, 8, 2, 8)
        )
        self._rate = _slider(f"rate {index}")
        self._betas = [_slider(f"beta {index} {place}") for place in range(BETAS)]
        self._beta_row = row(list(self._betas), sizing_mode="stretch_width")
        colour = COLOURS[index]
        self.layout = column(
            self._choice,
            self._rate,
            self._beta_row,
            sizing_mode="stretch_width",
            margin=(4, 0, 4, 5),
            styles={"border-left": f"5px solid {colour}", "--colour": colour, "--limit": "200%"},
        )

        def slid(apply: Callable[[Entry, Any], Entry], position: float) -> None:
            change(index, lambda old: old and apply(old, np.clip(position, 0, 1)))

        listen(
            self._choice,
            lambda name: change(index, lambda _: Entry(name) if name in optimizers else None),
        )
        listen(self._rate, partial(slid, self._with_rate))
        for place, slider in enumerate(self._betas):
            listen(slider, partial(slid, partial(self._with_beta, place)))

    def _with_rate(self, old: Entry, position: Any) -> Entry:
        return replace(old, rate=float(f"{self._rates.value(position):.4g}"))

    def _with_beta(self, place: int, old: Entry, position: Any) -> Entry:
        if place >= len(self._spans):
            return old
        name, span = self._spans[place]
        beta = rounded(float(span.value(position)))
        return replace(old, hyperparameters=old.hyperparameters | {name: beta})

    def show(self, frame: Frame, moves_handles: bool) -> None:
        """Handles are left alone while the user may be holding one."""
        why = frame.explanations.get(self._index)
        self._rate.visible = why is not None
        if why is None:
            self._choice.value, self._beta_row.visible = OFF, False
            return
        run, limit = why.run, why.largest_stable_rate
        if moves_handles:
            self._place_handles(run, frame.spaces[self._index], limit)
        stable = "" if limit is None else f" (stable below {limit:.4g})"
        self._rate.title = f"rate {run.learning_rate:.4g}{stable}"
        self._rate.styles = {
            "--limit": f"{2 if limit is None else self._rates.position(limit):.2%}"
        }
        for slider, (name, _) in zip(self._betas, self._spans, strict=False):
            slider.title = f"{name} {exactly(rounded(run.hyperparameters[name]))}"

    def _place_handles(self, run: Any, space: Any, limit: float | None) -> None:
        rate = run.learning_rate
        low, high = (
            (space.lowest_rate, space.highest_rate) if limit is None else (limit / 1e3, 3 * limit)
        )
        room = 100 if low == high else 1
        self._rates = Range(min(low / room, rate), max(high * room, rate), rate, "log")
        self._spans = [
            item for item in space.hyperparameters.items() if item[1].spacing == "memory"
        ]
        self._choice.value, self._rate.value = run.optimizer, self._rates.position(rate)
        self._beta_row.visible = bool(self._spans)
        for place, slider in enumerate(self._betas):
            slider.visible = place < len(self._spans)
            if slider.visible:
                name, span = self._spans[place]
                slider.value = min(span.position(run.hyperparameters[name]), 1)
