"""One tab: it turns events into settings, has frames worked out, and shows them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.events import Tap
from bokeh.layouts import column, row
from bokeh.models import (
    Button,
    ColumnDataSource,
    CustomJS,
    Div,
    GridBox,
    Slider,
    TextAreaInput,
    Toggle,
)

from descentlab.playground.controls import Controls, as_control, select
from descentlab.playground.plots import Plots
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.script import python_for
from descentlab.playground.settings import PRESETS, SLOTS, Entry, PageSettings
from descentlab.playground.slots import Slot
from descentlab.playground.state import MAX_ROWS_SHOWN, Frame, PageState
from descentlab.support.options import spelled_with
from descentlab.support.parallel import stopped_by
from descentlab.views.figures.canvas import COLOURS

FREE_PLAY = "Free play"
WELCOME = (
    "Drag a rate and watch. Click the contours to move the start; with one feature, drag a "
    "point or click to add one. Or pick a lesson."
)
FRAME_MILLISECONDS = 60
#: While playing, the step grows by this share a frame: slowly at first, where most happens.
PACE = 0.05
#: Advice waits this many seconds, so that a drag in progress starts none.
ADVICE_DELAY = 0.15


def _text(name: str, height: int, **styles: str) -> Div:
    """Of a fixed height, so that new words never move the plots."""
    base = {"font-size": "clamp(14px, 1.05vw, 19px)", "line-height": "1.35", "overflow-y": "auto"}
    return Div(
        name=name,
        render_as_text=True,
        disable_math=True,
        sizing_mode="stretch_width",
        height=height,
        styles=base | {key.replace("_", "-"): value for key, value in styles.items()},
    )


class Page:
    def __init__(self, document: Document, registry: ProblemRegistry) -> None:
        self._document, self._state = document, PageState(registry)
        self._wanted, self._spelling = registry.opening, partial(as_control, registry.spelling)
        self._frame: Frame | None = None
        self._is_working = self._is_showing = self._is_tuning = False
        self._moves_handles = True
        self._ticker: Any = None
        self._stop_advising = threading.Event()

        self._plots, self._controls = Plots(), Controls(registry, self._listen, self._change)
        self._slots = [
            Slot(index, registry.optimizers, self._listen, self._change_entry)
            for index in range(SLOTS)
        ]
        self._lesson = select("lesson", "Lesson", [FREE_PLAY, *PRESETS])
        self._hint = _text("hint", 40, color="#55606e")
        self._sentence = _text("sentence", 112, background="#f3f6f9", padding="6px 12px")
        self._play = Toggle(name="play", label="Play", width=72)
        self._tune = Button(name="tune", label="Tune", button_type="primary", width=84)
        self._reset = Button(name="reset", label="Reset", width=72)
        self._shows_code = Toggle(name="python", label="Python", width=72)
        self._code = TextAreaInput(
            name="code",
            visible=False,
            rows=9,
            max_length=10**6,
            sizing_mode="stretch_width",
            stylesheets=["textarea { font-family: monospace; }"],
        )
        self._scrub = Slider(
            name="step",
            title="Step",
            start=0,
            end=1,
            value=0,
            step=1,
            sizing_mode="stretch_width",
            margin=(0, 14, 0, 14),
        )
        self._hint.text, self._lesson.value = WELCOME, FREE_PLAY
        self._wire()
        document.title = "descentlab playground"
        document.add_root(self._layout())
        self._arrived(self._wanted, self._worked_out(self._wanted, is_tuning=False))

    def _layout(self) -> Any:
        plots = self._plots
        title = Div(
            text="descentlab",
            styles={"font-size": "20px", "font-weight": "700"},
            margin=(6, 5, 0, 5),
        )
        side = column(
            title,
            self._lesson,
            self._controls.layout,
            *(slot.layout for slot in self._slots),
            width=320,
            sizing_mode="stretch_height",
            styles={
                "overflow-y": "auto",
                "overflow-x": "hidden",
                "background": "#f7f8fa",
                "padding": "0 6px",
            },
        )
        views: list[tuple[Any, int, int]] = [
            (plots.contours, 0, 0),
            (plots.gaps, 0, 1),
            (plots.model, 1, 0),
            (plots.rates, 1, 1),
        ]
        grid = GridBox(
            children=[(view.plot, r, c) for view, r, c in views],
            rows=["3fr", "2fr"],
            cols=["1fr", "1fr"],
            sizing_mode="stretch_both",
        )
        transport = row(
            self._play,
            self._scrub,
            self._tune,
            self._reset,
            self._shows_code,
            sizing_mode="stretch_width",
        )
        main = column(
            self._hint,
            grid,
            transport,
            self._code,
            self._sentence,
            sizing_mode="stretch_both",
            margin=(4, 8, 4, 8),
        )
        return row(side, main, sizing_mode="stretch_both")

    def _wire(self) -> None:
        self._listen(self._lesson, self._teach)
        self._listen(
            self._scrub, lambda step: self._change(lambda old: replace(old, step=max(int(step), 0)))
        )
        self._listen(self._play, self._set_playing)
        self._listen(self._shows_code, lambda _: self._show_code())
        self._reset.on_click(self._start_again)
        self._tune.on_click(self._start_tuning)
        self._plots.contours.plot.on_event(Tap, self._move_start)
        # Bokeh sends a dragged point only when it is let go, so a copy is sent as it moves.
        points, copy = self._plots.model.points, ColumnDataSource({"x": [], "y": []})
        send = "copy.data = {x: Array.from(cb_obj.data.x), y: Array.from(cb_obj.data.y)}"
        points.js_on_change(
            "change",
            CustomJS(args={"copy": copy}, code=f"if (cb_obj.selected.indices.length) {send}"),
        )
        self._listen(copy, self._edit_points)
        self._listen(points, self._put_points_down)

    def _listen(self, widget: Any, act: Callable[[Any], None]) -> None:
        name = (
            "active"
            if isinstance(widget, Toggle)
            else "data"
            if isinstance(widget, ColumnDataSource)
            else "value"
        )

        def heard(_name: str, _old: Any, new: Any) -> None:
            if not self._is_showing:
                self._moves_handles |= not isinstance(widget, Slider)
                act(new)

        widget.on_change(name, heard)

    def _change(self, update: Callable[[PageSettings], PageSettings]) -> None:
        self._wanted = update(self._wanted)
        self._work()

    def _change_entry(self, slot: int, update: Callable[[Entry | None], Entry | None]) -> None:
        self._change(lambda old: old.with_entry(slot, update(old.entries[slot])))

    def _teach(self, name: str) -> None:
        preset = PRESETS.get(name)
        self._hint.text = preset.hint if preset else WELCOME
        self._change(lambda old: preset.settings if preset else replace(old))

    def _move_start(self, event: Any) -> None:
        if self._frame and np.isfinite([event.x, event.y]).all():
            start = self._frame.surface.plane.moved(self._frame.start, [event.x, event.y])
            self._change(
                lambda old: replace(old, start=tuple(float(f"{value:.6g}") for value in start))
            )

    def _edit_points(self, data: dict[str, Any]) -> None:
        x, y = np.array([data["x"], data["y"]], float)
        if self._frame and self._frame.has_one_feature and 2 <= len(x) <= 2 * MAX_ROWS_SHOWN:
            y = y.clip(0, 1).round() if self._frame.problem.table_view.is_binary else y
            self._change(lambda old: replace(old, points=(tuple(x.tolist()), tuple(y.tolist()))))

    def _put_points_down(self, data: dict[str, Any]) -> None:
        """Show the points as they are fitted: a class is 0 or 1, and two points must stay."""
        self._edit_points(data)
        if (points := self._wanted.points) and points != (tuple(data["x"]), tuple(data["y"])):
            self._plots.model.points.data = {"x": list(points[0]), "y": list(points[1])}

    def _start_again(self) -> None:
        preset = PRESETS.get(self._lesson.value)
        self._moves_handles = True
        self._change(
            lambda old: preset.settings if preset else old.on_another_bowl(scale=old.scale)
        )

    def _set_playing(self, is_on: bool) -> None:
        self._play.label = "Pause" if is_on else "Play"
        if self._ticker:
            self._document.remove_periodic_callback(self._ticker)
        self._ticker = (
            self._document.add_periodic_callback(self._tick, FRAME_MILLISECONDS) if is_on else None
        )
        if is_on and (self._wanted.step is None or self._wanted.step >= self._wanted.steps):
            self._change(lambda old: replace(old, step=0))

    def _tick(self) -> None:
        step = self._wanted.step
        if step is None or step >= self._wanted.steps:
            self._play.active = False
        elif not self._is_working:
            self._change(lambda old: replace(old, step=step + 1 + int(PACE * step)))

    def _start_tuning(self) -> None:
        self._tune.update(label="Tuning…", disabled=True)
        self._is_tuning = True
        self._work()

    def _work(self) -> None:
        """One frame at a time, off the server's thread. Settings that come meanwhile replace each
        other, so a fast drag builds no queue."""
        if self._is_working:
            return
        self._stop_advising.set()
        settings, is_tuning = self._wanted, self._is_tuning
        self._is_working, self._is_tuning = True, False

        def work() -> None:
            outcome = self._worked_out(settings, is_tuning)
            with suppress(AttributeError):  # the tab has been closed
                self._document.add_next_tick_callback(
                    partial(self._arrived, settings, outcome, is_tuning)
                )

        threading.Thread(target=work, daemon=True).start()

    def _worked_out(self, settings: PageSettings, is_tuning: bool) -> Frame | str:
        try:
            with spelled_with(self._spelling):
                return self._state.frame(self._state.tuned(settings) if is_tuning else settings)
        except (ValueError, OSError, MemoryError) as error:
            return str(error)

    def _arrived(self, asked: PageSettings, outcome: Frame | str, was_tuning: bool = False) -> None:
        self._is_working, is_latest = False, self._wanted is asked
        frame = outcome if isinstance(outcome, Frame) else self._frame
        if was_tuning and isinstance(outcome, Frame) and self._wanted.problem == asked.problem:
            # What the user has changed meanwhile stays as they set it.
            slots = zip(self._wanted.entries, asked.entries, outcome.settings.entries, strict=True)
            entries = tuple(tuned if now == then else now for now, then, tuned in slots)
            self._wanted = replace(self._wanted, entries=entries)
        if frame and is_latest:
            self._wanted = frame.settings
        self._is_showing = True
        self._document.hold("combine")
        try:
            if was_tuning:
                self._tune.update(label="Tune", disabled=False)
            self._moves_handles |= was_tuning or frame is not outcome
            if frame:
                self._show(frame, is_latest)
            if isinstance(outcome, str):
                self._sentence.text = f"That change was not made. {outcome}"
        finally:
            self._document.unhold()
            self._is_showing = False
        if not is_latest or self._is_tuning:
            self._work()
        elif isinstance(outcome, Frame):
            self._advise(outcome)

    def _advise(self, frame: Frame) -> None:
        """Add the cause and the remedy to the sentence, unless something changes meanwhile."""
        stop = self._stop_advising = threading.Event()

        def show(advice: list[str]) -> None:
            if not stop.is_set():
                self._sentence.text = " ".join([frame.sentence, *advice])

        def work() -> None:
            with stopped_by(stop), suppress(AttributeError):  # the tab has been closed
                if not stop.wait(ADVICE_DELAY):
                    self._document.add_next_tick_callback(partial(show, frame.advice()))

        threading.Thread(target=work, daemon=True).start()

    def _show(self, frame: Frame, is_latest: bool) -> None:
        self._plots.show(frame, self._frame)
        # The words stay while only the step changes.
        if not (
            self._frame
            and self._frame.sentence is frame.sentence
            and self._sentence.text.startswith(frame.sentence)
        ):
            self._sentence.text = frame.sentence
        self._frame = frame
        self._sentence.styles = {
            **self._sentence.styles,
            "border-left": f"5px solid {COLOURS[frame.settings.focus]}",
        }
        if is_latest:
            for slot in self._slots:
                slot.show(frame, self._moves_handles)
            if self._moves_handles:
                self._controls.show(frame)
                preset = PRESETS.get(self._lesson.value)
                if preset and preset.settings.problem != frame.settings.problem:
                    self._lesson.value, self._hint.text = FREE_PLAY, WELCOME
            self._scrub.end = frame.settings.steps
            if self._moves_handles or self._ticker or frame.settings.step is None:
                self._scrub.value = frame.step
            self._moves_handles = False
        self._show_code()

    def _show_code(self) -> None:
        self._code.visible = self._shows_code.active
        if self._frame and self._code.visible:
            self._code.value = python_for(self._frame)
