"""The controls that all contestants share. Whatever the page sends is checked against our lists."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bokeh.layouts import column, row
from bokeh.models import Select, Slider

from descentlab.maths.losses import LOSSES
from descentlab.models.linear.settings import SCALES
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.settings import MAX_STEPS, PageSettings
from descentlab.playground.slots import Listen
from descentlab.playground.state import Frame
from descentlab.support.defaults import STEPS
from descentlab.support.options import Spelling
from descentlab.support.words import printable

BATCHES = {"all rows": None} | {str(size): size for size in (1, 2, 4, 8, 16, 32, 64, 128, 256)}
PRINCIPAL = "principal"

#: Takes a function from the old settings to the new.
Change = Callable[[Callable[[PageSettings], PageSettings]], None]


#: The controls, by the keywords that they set.
#: Those whose model the page can draw over its table.
OFFERED_LOSSES = [name for name, loss in LOSSES.items() if not loss.has_score_per_class]
TITLES = {
    "loss": "Loss",
    "schedule": "Schedule",
    "batch_size": "Batch size",
    "scale": "Scaling",
    "steps": "Steps",
}


def as_control(otherwise: Spelling | None, keyword: str, value: Any) -> str | None:
    """An option that the page has no control for is spelled as by whatever started the page."""
    if keyword not in TITLES:
        return otherwise(keyword, value) if otherwise else None
    control = f"the {TITLES[keyword]} control"
    return control if value is None or value is ... else f"{value} in {control}"


def select(name: str, title: str, options: Any = ()) -> Select:
    return Select(
        name=name,
        title=title,
        options=list(options),
        sizing_mode="stretch_width",
        min_width=60,
        margin=(2, 5, 2, 5),
    )


class Controls:
    def __init__(self, registry: ProblemRegistry, listen: Listen, change: Change) -> None:
        self._parameters: list[str] = []
        self._problem = select("problem", "Problem", registry.labels)
        self._loss = select("loss", TITLES["loss"], OFFERED_LOSSES)
        self._schedule = select("schedule choice", TITLES["schedule"], registry.schedules)
        self._batch = select("batch", TITLES["batch_size"], BATCHES)
        self._scale = select("scale", TITLES["scale"], SCALES)
        self._steps = Slider(
            name="steps",
            title=TITLES["steps"],
            start=10,
            end=MAX_STEPS,
            step=10,
            value=STEPS,
            sizing_mode="stretch_width",
            margin=(2, 12, 2, 8),
        )
        self._axes = [select("across", "Plane: across"), select("up", "up")]
        self._plane = row(list(self._axes), sizing_mode="stretch_width")
        rows = [
            [self._problem],
            [self._loss, self._scale, self._batch],
            [self._schedule, self._steps],
        ]
        self.layout = column(
            *(row(widgets, sizing_mode="stretch_width") for widgets in rows),
            self._plane,
            sizing_mode="stretch_width",
        )

        def choose(
            widget: Select, allowed: Any, apply: Callable[[PageSettings, str], PageSettings]
        ) -> None:
            listen(
                widget,
                lambda value: change(lambda old: apply(old, value) if value in allowed else old),
            )

        def set_axis(axis: int, value: str) -> None:
            change(lambda old: self._with_axis(old, axis, value))

        choose(
            self._problem, registry.labels, lambda old, label: old.on_another_bowl(problem=label)
        )
        choose(self._loss, OFFERED_LOSSES, lambda old, loss: replace(old, loss=loss))
        choose(self._schedule, registry.schedules, lambda old, name: replace(old, schedule=name))
        choose(self._batch, BATCHES, lambda old, size: replace(old, batch_size=BATCHES[size]))
        choose(self._scale, SCALES, _rescaled)
        listen(
            self._steps,
            lambda n: change(
                lambda old: replace(old, steps=min(max(int(n), 1), MAX_STEPS), step=None)
            ),
        )
        for axis, widget in enumerate(self._axes):
            listen(widget, partial(set_axis, axis))

    def _with_axis(self, old: PageSettings, axis: int, value: str) -> PageSettings:
        names = dict(enumerate(self._parameters))
        name = names.get(int(value)) if value.isdecimal() else None
        if name is None:
            return replace(old, pair=None)
        others = [*(old.pair or ())[1 - axis : 2 - axis], *self._parameters]
        other = next(other for other in others if other != name)
        return replace(old, pair=(other, name) if axis else (name, other))

    def show(self, frame: Frame) -> None:
        settings, problem = frame.settings, frame.problem
        is_table = frame.rows is not None
        self._problem.value, self._schedule.value, self._steps.value = (
            settings.problem,
            settings.schedule,
            settings.steps,
        )
        options = problem.table_view.options if is_table else {}
        self._loss.update(disabled=not is_table, value=options.get("loss", ""))
        self._scale.update(disabled=not is_table, value=options.get("scale", ""))
        self._batch.update(
            disabled=not problem.n_rows, value=str(settings.batch_size or "all rows")
        )
        self._parameters = problem.parameter_names
        self._plane.visible = len(self._parameters) > 2
        named = [(str(index), printable(name)) for index, name in enumerate(self._parameters)]
        for widget, name, usual in zip(
            self._axes, frame.surface.plane.names, ("flattest", "steepest"), strict=True
        ):
            value = (
                str(self._parameters.index(name)) if settings.pair or not is_table else PRINCIPAL
            )
            widget.update(
                options=[(PRINCIPAL, f"{usual} direction"), *named] if is_table else named,
                value=value,
            )


def _rescaled(old: PageSettings, scale: str) -> PageSettings:
    kept = {name: getattr(old, name) for name in ("loss", "points", "pair", "batch_size")}
    return old.on_another_bowl(scale=scale, **kept)
