"""The controls of one contestant: its optimiser, its rate, and its momentum or betas."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import CustomJSTickFormatter, Select, Slider

from descentlab.playground.settings import Entry
from descentlab.playground.stage import Frame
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


def _slider(name: str, shown: str) -> Slider:
    formatter = CustomJSTickFormatter(code=f"return {shown}")
    return Slider(
        name=name,
        start=0,
        end=1,
        value=0,
        step=0.001,
        format=formatter,
        stylesheets=[_TRACK],
        sizing_mode="stretch_width",
        margin=(0, 8, 0, 8),
    )


class Slot:
    def __init__(
        self,
        index: int,
        optimizers: list[str],
        listen: Listen,
        change: Callable[[int, Callable[[Any], Entry | None]], None],
    ) -> None:
        self._index, self._beta_names = index, list[str]()
        self._choice = Select(
            name=f"optimizer {index}", options=[OFF, *optimizers], width=128, margin=(0, 8, 2, 8)
        )
        # The sliders hold log₁₀ of the rate, and −log₁₀(1 − β).
        self._rate = _slider(f"rate {index}", "String(Number((10 ** tick).toPrecision(4)))")
        self._betas = [
            _slider(
                f"beta {index} {n}", "(1 - 10 ** -tick).toFixed(Math.max(2, Math.ceil(tick) + 1))"
            )
            for n in range(BETAS)
        ]
        self._beta_row = row(list(self._betas), sizing_mode="stretch_width")
        self.layout = column(
            self._choice,
            self._rate,
            self._beta_row,
            sizing_mode="stretch_width",
            margin=(4, 0, 4, 5),
            styles={
                "border-left": (f"5px solid {COLOURS[index]}"),
                "--colour": COLOURS[index],
                "--limit": "200%",
            },
        )

        def set_beta(place: int, nines: float) -> None:
            change(index, lambda old: self._with_beta(old, place, nines))

        listen(
            self._choice,
            lambda name: change(index, lambda _: Entry(name) if name in optimizers else None),
        )
        listen(
            self._rate,
            lambda power: change(
                index,
                lambda old: (
                    old and replace(old, rate=float(f"{10 ** np.clip(power, -300, 300):.4g}"))
                ),
            ),
        )
        for place, slider in enumerate(self._betas):
            listen(
                slider,
                partial(set_beta, place),
            )

    def _with_beta(self, old: Entry | None, place: int, nines: float) -> Entry | None:
        if old is None or place >= len(self._beta_names):
            return old
        beta = round(1 - 10 ** -float(np.clip(nines, 0, 7)), 3 + int(nines))
        return replace(old, hyperparameters=old.hyperparameters | {self._beta_names[place]: beta})

    def show(self, frame: Frame, moves_handles: bool) -> None:
        """Handles are left alone while the user may be holding one."""
        entry, why = frame.settings.entries[self._index], frame.explanations.get(self._index)
        self._rate.visible = why is not None
        if entry is None or why is None:
            self._choice.value, self._beta_row.visible = OFF, False
            return
        space, limit = frame.spaces[self._index], why.largest_stable_rate
        if moves_handles:
            self._choice.value, power = entry.optimizer, np.log10(why.run.learning_rate)
            low, high = np.log10([space.lowest_rate, space.highest_rate])
            if limit is not None:
                low, high = np.log10([limit / 1e3, limit * 3])
            margin = 2 * (low == high)
            self._rate.update(
                start=min(low - margin, power), end=max(high + margin, power), value=power
            )
            betas = {
                name: span
                for name, span in space.hyperparameters.items()
                if span.spacing == "memory"
            }
            self._beta_names, self._beta_row.visible = list(betas)[:BETAS], bool(betas)
            for place, slider in enumerate(self._betas):
                slider.visible = place < len(betas)
                if slider.visible:
                    name = self._beta_names[place]
                    ends = betas[name].low, betas[name].high, why.run.hyperparameters[name]
                    low, high, nines = -np.log10(1 - np.array(ends)) + 0.0
                    slider.update(title=name, start=low, end=max(high, nines), value=nines)
        self._rate.title = "rate" if limit is None else f"rate (stable below {limit:.4g})"
        start, end = self._rate.start, self._rate.end
        mark = 2.0 if limit is None else (np.log10(limit) - start) / (end - start)
        self._rate.styles = {"--limit": f"{mark:.2%}"}
