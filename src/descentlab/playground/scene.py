"""What is drawn of a problem before any run: its plane, its contours and its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import descentlab as dl
from descentlab.optimizers.optimizer import SearchSpace
from descentlab.playground.parts import packed
from descentlab.playground.registry import as_in_file, class_values, remade
from descentlab.playground.settings import PageSettings
from descentlab.problems.plane import Plane
from descentlab.problems.problem import Problem, TableView
from descentlab.support.trees import flattened
from descentlab.support.types import Floats, Integers
from descentlab.support.words import printable, quoted, significant
from descentlab.views.figures.landscape import levels

MAX_ROWS_DRAWN = 1000
#: The points along a model's line, and each way across its decision regions.
LINE_POINTS, REGION_POINTS = 80, 56
BANDS = 16
#: Where the minimum is unknown, these show where the paths will go.
SCOUTS = ("momentum", "adam")
#: A formula shows at least this much, since a path may see only one of its wells.
FORMULA_CORNERS = np.array([[-2.0, -2.0], [2.0, 2.0]])


@dataclass(frozen=True, eq=False)
class DrawnTable:
    """The rows that are drawn, and where the model is read to draw it over them."""

    view: TableView
    n_rows: int

    @property
    def kind(self) -> str:
        count, classes = len(self.view.features or ()), len(self.view.classes)
        if count == 2 and classes:
            return "regions"
        return "none" if classes > 2 else "line" if count == 1 else "cloud"

    @cached_property
    def _all(self) -> tuple[Floats, Floats]:
        return self.view.sample(self.n_rows if self.kind == "line" else MAX_ROWS_DRAWN)

    @property
    def drawn(self) -> Integers:
        """Their places among all the rows, if they can be moved."""
        count = len(self._all[1])
        return np.arange(0, count, -(-count // MAX_ROWS_DRAWN) if self.kind == "line" else 1)

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        return self._all[0][self.drawn], self._all[1][self.drawn]

    @cached_property
    def box(self) -> list[float]:
        columns, y = self.points
        sides: Any = {"line": (columns[:, 0], y), "regions": columns.T}.get(self.kind, (y, y))
        return [
            end
            for side in sides
            for end in _widened(side, 0.06 if self.kind == "regions" else 0.18)
        ]

    @cached_property
    def read_at(self) -> Floats:
        left, right, bottom, top = self.box
        if self.kind == "line":
            return np.linspace(left, right, LINE_POINTS)[:, None]
        if self.kind != "regions":
            return self.points[0]
        middles = (np.arange(REGION_POINTS) + 0.5) / REGION_POINTS
        grid = np.meshgrid(left + (right - left) * middles, top - (top - bottom) * middles)
        return np.stack(grid, axis=-1).reshape(-1, 2)

    def edited(self, edits: tuple[tuple[int, float, float], ...]) -> Problem:
        if self.kind != "line":
            raise ValueError("Points can be moved only where there is one feature.")
        x = self._all[0][:, 0].copy()
        y = as_in_file(self.view, self._all[1]).copy()
        drawn = self.drawn
        for at, *point in edits:
            if at < len(drawn):
                x[drawn[at]], y[drawn[at]] = point
            else:
                x, y = np.append(x, point[0]), np.append(y, point[1])
        if self.view.classes and not np.isin(y, class_values(self.view)).all():
            raise ValueError("A point that was moved is in neither class. Reset puts it back.")
        return remade(self.view, x[:, None], y, self.view.options)

    def payload(self) -> dict[str, Any]:
        view, (columns, y) = self.view, self.points
        if self.kind == "none":
            return {"kind": "none"}
        names = {
            "line": [*(view.features or ()), view.target],
            "regions": view.features or (),
            "cloud": [f"predicted {view.target}", f"actual {view.target}"],
        }[self.kind]
        return {
            "kind": self.kind,
            "box": self.box,
            "names": list(map(printable, names)),
            "columns": [] if self.kind == "cloud" else [packed(own, "f8") for own in columns.T],
            "target": packed(y, "f8"),
            "classes": list(map(printable, view.classes)),
            "classValues": list(class_values(view)),
        }


def _widened(values: Floats, margin: float) -> list[float]:
    low, high = float(values.min()), float(values.max())
    room = margin * (high - low) or max(abs(low), 1.0)
    return [low - room, high + room]


@dataclass(frozen=True, eq=False)
class Scene:
    problem: Any
    table: DrawnTable | None
    #: The same before any point was moved, whose frame it keeps.
    unedited: "Scene | None"
    pair: tuple[int, ...] | None
    is_formula: bool = False

    @classmethod
    def of(cls, problem: Problem, pair: tuple[int, ...] | None, is_formula: bool) -> "Scene":
        table = DrawnTable(view, problem.n_rows) if (view := problem.table_view) else None
        return cls(problem, table, None, pair, is_formula)

    def edited(self, settings: PageSettings) -> "Scene":
        if not self.table:
            raise ValueError("This problem has no points to move.")
        return Scene(self.table.edited(settings.edits), self.table, self, self.pair)

    @cached_property
    def plane(self) -> Plane:
        names = self.problem.parameter_names
        if self.pair and not all(0 <= at < len(names) for at in self.pair):
            raise ValueError("Its plane is not one that this page offers.")
        return dl.plane(self.problem, [names[at] for at in self.pair] if self.pair else None)

    @property
    def is_curve(self) -> bool:
        """With one parameter, the cost itself is drawn upwards."""
        return len(self.problem.parameter_names) == 1

    def start_at(self, place: tuple[float, ...] | None) -> Floats:
        start = flattened(self.problem.start)
        return start if place is None else self.plane.moved(start, place)

    @cached_property
    def home(self) -> list[float]:
        """The part of the plane on show until the user zooms. It stays put as the sliders move."""
        if self.unedited:
            box = np.reshape(self.unedited.home, (2, 2))
            for side, optima in zip(box[: 2 - self.is_curve], self.plane.optima.T, strict=False):
                margin = np.ptp(side) / 12
                if ((optima < side[0] + margin / 2) | (optima > side[1] - margin / 2)).any():
                    side[:] = (
                        min(side[0], optima.min() - 3 * margin),
                        max(side[1], optima.max() + 3 * margin),
                    )
            return box.ravel().tolist()
        x, y = self.plane.frame(self.start_at(None), self._scouted())
        if self.is_curve:
            costs = self.plane.costs(x, y[:1])
            y = np.array(_widened(costs[np.isfinite(costs)], 0.08))
        return [float(end) for side in (x, y) for end in side[[0, -1]]]

    def _scouted(self) -> list[Floats]:
        problem, paths = self.problem, [FORMULA_CORNERS] if self.is_formula else []
        for name in SCOUTS if problem.optimum is None else ():
            run = dl.train(problem, name, cautious_rate(dl.search_space(problem, name)))
            if run.status != "diverged" and run.path is not None:
                paths.append(run.path.to_numpy())
        return paths

    def grid(self, box: Any, lines: int | None = None) -> dict[str, Any]:
        """The cost over a box, and a line beyond it each way, for the page to interpolate."""
        lines = lines or self.plane.lines
        x, y = (
            low + (high - low) * np.arange(-1, lines + 1) / (lines - 1)
            for low, high in np.reshape(box, (2, 2))
        )
        with np.errstate(all="ignore"):
            costs = self.plane.costs(x, y[:1] if self.is_curve else y)
        heights: Any = levels(costs, BANDS)[1:-1] if np.isfinite(costs).any() else []
        return {"box": list(box), "lines": lines, "costs": packed(costs, "f8"), "levels": heights}

    def payload(self, can_remake: bool) -> dict[str, Any]:
        problem, plane, view = self.problem, self.plane, self.table and self.table.view
        names, optima = list(map(printable, plane.names)), plane.optima
        if self.is_curve:
            names[1], optima[:, 1] = "cost", problem.task.minimum
        return {
            "isCurve": self.is_curve,
            "names": names,
            "home": self.home,
            "optima": optima,
            "origin": plane.project(self.start_at(None)),
            "parameters": list(map(printable, problem.parameter_names)),
            "measure": problem.task.training_metric,
            "rows": problem.n_rows,
            "options": {n: view.options[n] for n in ("loss", "scale")} if view else {},
            "canRemake": can_remake,
            "table": self.table.payload() if self.table else {"kind": "none"},
            "holds": self.holds,
            "notes": list(map(printable, self._notes())),
        }

    @property
    def holds(self) -> str:
        """What whoever exports the page must know."""
        if not self.table or self.table.kind == "none":
            return "The page holds the cost's contours and the runs, and no rows of data."
        count = len(self.table.points[1]) + self.problem.n_rows - self.table.n_rows
        return f"The page holds the {count:,} rows that are drawn. Whoever gets it can read them."

    def _notes(self) -> list[str]:
        problem, notes = self.problem, []
        if table := self.table:
            view, drawn = table.view, len(table.points[1])
            notes.append(f"The model predicts {quoted(view.target)}.")
            if len(view.classes) == 2:
                notes.append(f"The positive class is {quoted(view.classes[1])}.")
            if view.options["scale"] == "standard":
                notes.append("The parameters are those for standardised features.")
            if drawn < table.n_rows and table.kind != "none":
                notes.append(f"{drawn:,} of the {table.n_rows:,} rows are drawn; all are fitted.")
        if len(problem.parameter_names) > 2:
            through = "start" if problem.optimum is None else "optimum"
            notes.append(
                f"The contours are a slice through the {through}, and the paths are shadows on it."
            )
        return list(dict.fromkeys([*notes, *(self.unedited or self).problem.notes, *problem.notes]))


def cautious_rate(space: SearchSpace) -> float:
    return significant(space.cautious_rate, 2)
