"""The four linked views."""

from typing import Any

import contourpy
import numpy as np
from bokeh.models import (
    BasicTickFormatter,
    ColumnDataSource,
    LinearColorMapper,
    PlainText,
    PointDrawTool,
    Range1d,
    Span,
)
from bokeh.plotting import figure

from descentlab.playground.settings import SLOTS
from descentlab.playground.state import Frame
from descentlab.support.defaults import TOLERANCE
from descentlab.support.types import Floats
from descentlab.support.words import printable
from descentlab.views.figures.canvas import COLOURS
from descentlab.views.figures.landscape import STAR, levels

GAPS = (1e-16, 1e3)
#: The first steps of a path get a dot each.
DOTTED_STEPS = 60
SHADES = [f"#{shade - 6:02x}{shade - 3:02x}{shade:02x}" for shade in range(255, 205, -2)]


def _source(*names: str) -> ColumnDataSource:
    return ColumnDataSource({name: [] for name in names or ("x", "y")})


def _blank(name: str, **options: Any) -> Any:
    plot: Any = figure(
        name=name,
        title=" ",
        tools="",
        toolbar_location=None,
        sizing_mode="stretch_both",
        min_height=130,
        x_range=Range1d(),
        y_range=Range1d(0.1, 1),
        min_border_right=18,
        min_border_left=66,
        **options,
    )
    plot.title.update(text_font_size="15px", text_color="#1d2530")
    for axis in plot.axis:
        axis.update(
            axis_label_text_font_style="normal",
            axis_label_text_font_size="14px",
            major_label_text_font_size="13px",
            minor_tick_line_color=None,
        )
        if isinstance(axis.formatter, BasicTickFormatter):
            axis.formatter.power_limit_high = 7
    plot.grid.grid_line_color = "#eceff3"
    return plot


def _label(plot: Any, title: str, x: str, y: str) -> None:
    plot.title.text = title
    # Bokeh would read a plain string with dollar signs as TeX.
    plot.xaxis.axis_label, plot.yaxis.axis_label = (
        PlainText(printable(name)[:40]) for name in (x, y)
    )


def _span(axis: Range1d, values: Any, margin: float = 0.0) -> None:
    low, high = float(np.min(values)), float(np.max(values))
    room = margin * (high - low) if high > low else 1.0
    axis.update(start=low - room, end=high + room)


def _within(values: Floats, axis: Range1d) -> Floats:
    """A diverging run leaves the frame, but by no more than a canvas can draw."""
    reach = 20 * (axis.end - axis.start)
    return np.clip(values, axis.start - reach, axis.end + reach)


def _drawable_path(path: Floats, x: Floats, y: Floats) -> Floats:
    """The path until it leaves the frame for good, with any wild step pulled in along its line."""
    centre, half = np.array([x.mean(), y.mean()]), np.array([np.ptp(x), np.ptp(y)]) / 2
    with np.errstate(all="ignore"):
        distance = (np.abs(path - centre) / half).max(axis=1)
        end = np.flatnonzero(distance < 1.5).max(initial=0) + 2
        return np.where(
            distance[:, None] > 50, centre + (path - centre) * 50 / distance[:, None], path
        )[:end]


class Contours:
    def __init__(self) -> None:
        self.plot = plot = _blank("contours")
        plot.grid.visible = False
        self._image, self._lines = _source("image", "x", "y", "dw", "dh"), _source()
        self._start, self._optimum = _source(), _source()
        plot.image(source=self._image, color_mapper=LinearColorMapper(SHADES))
        plot.line(source=self._lines, color="#a5afbc", line_width=0.8)
        self._paths, self._dots = ([_source() for _ in range(SLOTS)] for _ in range(2))
        for slot in reversed(range(SLOTS)):
            plot.line(
                source=self._paths[slot], color=COLOURS[slot], line_width=1.5, name=f"path {slot}"
            )
            self._dots[slot].data["size"] = []
            plot.scatter(
                source=self._dots[slot],
                size="size",
                color=COLOURS[slot],
                line_color="white",
                line_width=0.5,
            )
        plot.scatter(source=self._start, size=10, color="black", name="start")
        plot.scatter(
            source=self._optimum,
            marker="star",
            size=20,
            color=STAR,
            line_color="black",
            fill_alpha=0.85,
            name="optimum",
        )

    def show_surface(self, frame: Frame) -> None:
        surface, plane = frame.surface, frame.surface.plane
        is_slice = len(frame.problem.parameter_names) > 2
        title = "Paths, seen in one plane" if is_slice else "Paths over the cost"
        _label(self.plot, title, *plane.names)
        _span(self.plot.x_range, surface.x)
        _span(self.plot.y_range, surface.y)
        heights = levels(surface.costs)
        shades = np.interp(surface.costs, heights, np.arange(len(heights))).astype(np.float32)
        corner = {
            "x": [surface.x[0]],
            "y": [surface.y[0]],
            "dw": [np.ptp(surface.x)],
            "dh": [np.ptp(surface.y)],
        }
        self._image.data = {"image": [shades], **corner}
        tracer: Any = contourpy.contour_generator(
            surface.x, surface.y, surface.costs, line_type="Separate"
        )
        lines = [
            np.vstack([line, [np.nan] * 2])
            for height in heights[1:-1]
            for line in tracer.lines(height)
        ]
        self._lines.data = _xy(np.vstack([np.zeros((0, 2)), *lines]))
        self._optimum.data = _xy(plane.optima)

    def show_start(self, frame: Frame) -> None:
        self._start.data = _xy(frame.surface.plane.project([frame.start]))

    def show_run(self, frame: Frame, slot: int) -> None:
        path: Floats = np.zeros((0, 2))
        if why := frame.explanations.get(slot):
            whole = frame.surface.plane.project(why.run.path.to_numpy())
            path = _drawable_path(whole, frame.surface.x, frame.surface.y)[: frame.step + 1]
        self._paths[slot].data = _xy(path)
        dots = np.vstack([path[:DOTTED_STEPS], path[-1:]])
        self._dots[slot].data = _xy(dots) | {
            "size": np.where(np.arange(len(dots)) < len(dots) - 1, 5.0, 13.0)
        }


class Gaps:
    def __init__(self) -> None:
        self.plot = plot = _blank("gaps", y_axis_type="log")
        self._runs, self._theory = ([_source() for _ in range(SLOTS)] for _ in range(2))
        for slot in reversed(range(SLOTS)):
            plot.line(source=self._theory[slot], color=COLOURS[slot], line_width=7, alpha=0.2)
            plot.line(
                source=self._runs[slot], color=COLOURS[slot], line_width=2, name=f"gap {slot}"
            )
        self._tolerance = Span(location=TOLERANCE, dimension="width", line_dash="dotted")
        plot.add_layout(self._tolerance)

    def show_surface(self, frame: Frame) -> None:
        self._tolerance.visible = has_gap = frame.problem.task.minimum is not None
        if has_gap:
            has_theory = frame.problem.quadratic(frame.start) is not None
            title = "Gap (a pale band is theory)" if has_theory else "Gap to the optimum"
            _label(self.plot, title, "step", "gap")
            _span(self.plot.y_range, GAPS)
        else:
            _label(self.plot, "Cost (the minimum is unknown)", "step", "|cost|")
            _span(
                self.plot.y_range,
                (abs(frame.problem.cost_at(frame.start[None])[0]) or 1) * np.array([1e-4, 10]),
            )

    def show_run(self, frame: Frame, slot: int) -> None:
        why, low, high = (
            frame.explanations.get(slot),
            self.plot.y_range.start,
            self.plot.y_range.end,
        )
        columns = {} if why is None else why.history
        height = "gap" if self._tolerance.visible else "cost"
        for source, name, last in [
            (self._runs[slot], height, frame.step),
            (self._theory[slot], "predicted_gap", None),
        ]:
            y = np.abs(np.asarray(columns.get(name, []), float))[
                : None if last is None else last + 1
            ]
            source.data = {"x": np.arange(len(y), dtype=float), "y": y.clip(low / 1e3, high * 1e3)}


class ModelPlot:
    """The model over the data; or, for a problem with no data, a coordinate against the step."""

    def __init__(self) -> None:
        self.plot = plot = _blank("model")
        self.points, self._exact, self._predicted = _source(), _source(), _source()
        self._rows = plot.scatter(
            source=self.points,
            color="#55606e",
            line_color=None,
            nonselection_alpha=0.6,
            name="rows",
        )
        self._cloud = plot.scatter(source=self._predicted, size=4, alpha=0.45, line_color=None)
        plot.line(
            source=self._exact, color="black", line_dash="dashed", line_width=1.5, name="exact"
        )
        self._lines = [_source() for _ in range(SLOTS)]
        for slot in reversed(range(SLOTS)):
            plot.line(
                source=self._lines[slot], color=COLOURS[slot], line_width=2.5, name=f"model {slot}"
            )
        self._tool = PointDrawTool(renderers=[self._rows])
        plot.add_tools(self._tool)
        plot.toolbar.active_tap = self._tool

    def show_surface(self, frame: Frame) -> None:
        problem, nothing = frame.problem, _xy(np.zeros((0, 2)))
        self._tool.update(add=frame.has_one_feature, drag=frame.has_one_feature)
        self._exact.data, self._predicted.data = dict(nothing), dict(nothing)
        if frame.settings.points is None:
            self.points.data = (
                {"x": frame.rows[0][:, 0].tolist(), "y": frame.rows[1].tolist()}
                if frame.rows and frame.has_one_feature
                else {"x": [], "y": []}
            )
        if frame.rows is None:
            _label(
                self.plot,
                "One parameter, by step",
                "step",
                frame.surface.plane.names[0],
            )
            _span(self.plot.y_range, frame.surface.x)
            return
        (values, y), target = frame.rows, problem.table_view.target
        if not frame.has_one_feature:
            _label(self.plot, "Actual against predicted", f"predicted {target}", f"actual {target}")
            _span(self.plot.x_range, y, 0.15)
            _span(self.plot.y_range, y, 0.15)
            self._exact.data = {"x": [y.min(), y.max()], "y": [y.min(), y.max()]}
            return
        if frame.settings.points is None:
            _label(
                self.plot,
                "The model over the data",
                problem.table_view.feature,
                target,
            )
            _span(self.plot.x_range, values, 0.15)
            _span(self.plot.y_range, y, 0.25)
            self._rows.glyph.update(
                size=11 if len(y) < 100 else 5, fill_alpha=0.75 if len(y) < 100 else 0.4
            )
        if problem.optimum is not None:
            self._exact.data = self._line(frame, problem.optimum)

    def show_run(self, frame: Frame, slot: int) -> None:
        why, line = frame.explanations.get(slot), _xy(np.zeros((0, 2)))
        if why and frame.rows is None:
            y = frame.surface.plane.project(why.run.path.to_numpy()[: frame.step + 1])[:, 0]
            line = {"x": np.arange(len(y), dtype=float), "y": _within(y, self.plot.y_range)}
            _span(self.plot.x_range, [0, frame.settings.steps])
        elif why and frame.has_one_feature:
            line = self._line(frame, why.run.path.to_numpy()[frame.step])
        elif why and frame.rows and slot == frame.settings.focus:
            predicted = frame.problem.table_view.predict(
                why.run.path.to_numpy()[frame.step], frame.rows[0]
            )
            self._predicted.data = {"x": _within(predicted, self.plot.x_range), "y": frame.rows[1]}
            self._cloud.glyph.fill_color = COLOURS[slot]
        elif not frame.explanations:
            self._predicted.data = dict(line)
        if len(line["x"]) or len(self._lines[slot].data["x"]):
            self._lines[slot].data = line

    def _line(self, frame: Frame, params: Floats) -> dict[str, Any]:
        x = np.linspace(self.plot.x_range.start, self.plot.x_range.end, 80)
        return {
            "x": x,
            "y": _within(frame.problem.table_view.predict(params, x[:, None]), self.plot.y_range),
        }


class Rates:
    def __init__(self) -> None:
        self.plot = plot = _blank("schedule")
        _label(plot, "The schedule", "step", "share of the rate")
        _span(plot.y_range, [0, 1.08])
        self._shares, self._now = _source(), _source()
        plot.line(source=self._shares, color="#1d2530", line_width=2, name="shares")
        plot.scatter(source=self._now, color="#1d2530", size=10)

    def show(self, frame: Frame) -> None:
        if why := frame.explanations.get(frame.settings.focus):
            shares = why.history["learning_rate"].to_numpy() / why.run.learning_rate
            self._shares.data = {"x": np.arange(len(shares), dtype=float), "y": shares}
            self._now.data = {"x": [frame.step], "y": [shares[max(frame.step, 1)]]}


def _xy(points: Floats) -> dict[str, Any]:
    return {"x": points[:, 0].copy(), "y": points[:, 1].copy()}


class Plots:
    def __init__(self) -> None:
        self.contours, self.gaps, self.model, self.rates = Contours(), Gaps(), ModelPlot(), Rates()

    def show(self, frame: Frame, before: Frame | None) -> None:
        """Send the browser only what differs from `before`."""
        if before is None or frame.surface is not before.surface:
            before = None
            for view in (self.contours, self.gaps, self.model):
                view.show_surface(frame)
        if before is None or frame.settings.start != before.settings.start:
            self.contours.show_start(frame)
        if before is None or _timeline(frame) != _timeline(before):
            before = None
            self.rates.show(frame)
            for plot in (self.gaps.plot, self.rates.plot):
                _span(plot.x_range, [0, frame.settings.steps])
        for slot in range(SLOTS):
            is_new = before is None or frame.explanations.get(slot) is not before.explanations.get(
                slot
            )
            if is_new:
                self.contours.show_run(frame, slot)
                self.gaps.show_run(frame, slot)
            if is_new or (before and before.settings.focus != frame.settings.focus == slot):
                self.model.show_run(frame, slot)


def _timeline(frame: Frame) -> tuple[Any, ...]:
    return frame.step, frame.settings.steps, frame.settings.schedule, bool(frame.explanations)
