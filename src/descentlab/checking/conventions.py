"""The tables of calling conventions: how the parameters are packed, and what arrays come as."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from descentlab.checking import names
from descentlab.checking.formulas import Form
from descentlab.checking.models import Coding, CourseModel
from descentlab.checking.probes import CLASSES, Probe, probes
from descentlab.checking.subject import Slot, Subject
from descentlab.checking.syntax import code_of, dictionary_keys
from descentlab.support.types import Array
from descentlab.support.words import listed

#: What a setting such as Huber's δ is given, and one at zero is moved to.
NUDGE = 0.7
#: The features in the two shapes of probe, for code that takes any number.
SEVERAL = (4, 6)


class Packing(NamedTuple):
    words: str
    #: Whether X has a column of ones, and whether that and the intercept come last.
    has_ones: bool = False
    is_last: bool = False
    #: Whether the weights and the intercept are two values; and what holds them, if anything.
    is_pair: bool = False
    container: type | None = None
    has_intercept: bool = True


APART = Packing("", is_pair=True)
ONES = Packing("the parameters, intercept first", has_ones=True)
ONES_LAST = Packing("the parameters, intercept last", has_ones=True, is_last=True)
BARE = [
    Packing("the parameters, intercept first"),
    Packing("the parameters, intercept last", is_last=True),
    Packing("(w, b)", is_pair=True, container=tuple),
    Packing("a dict of w and b", is_pair=True, container=dict),
]
SLOPE = Packing("a slope, with no intercept", has_intercept=False)


class Shapes(NamedTuple):
    packing: Packing
    #: The number of features in the two shapes of probe.
    features: tuple[int, int]
    #: One feature as a vector x, with a number for its weight.
    is_flat: bool = False

    @property
    def amount(self) -> str:
        if self.features[0] != self.features[1]:
            return "several features"
        return ("one feature", "two features", "three features", "four features")[
            self.features[0] - 1
        ]


def tiers(roles: set[str]) -> list[list[Shapes]]:
    """The most features first: a function is held to the first tier that it takes."""
    packings = [APART] if "w" in roles else [ONES, ONES_LAST, *BARE]
    packings += [] if roles & {"w", "theta"} else [APART]
    flat = [Shapes(own, (1, 1), True) for own in packings if not own.has_ones]
    slope = [[Shapes(SLOPE, (1, 1), True)]] if "theta" in roles else []
    if "points" in roles:
        return [flat, *slope]
    several, four, three, two, one = (
        [Shapes(own, features) for own in packings]
        for features in [SEVERAL, *((n, n) for n in (4, 3, 2, 1))]
    )
    return [several, four, three, two, flat, one, *slope]


def _frame(values: Array) -> Any:
    import pandas as pd

    return pd.DataFrame(values) if values.ndim == 2 else pd.Series(values)


def _listed(values: Array) -> Any:
    return values.tolist()


Orientation = Literal["flat", "column", "row"]


class Style(NamedTuple):
    words: str
    weights: Orientation = "flat"
    y: Orientation = "flat"
    #: What the data, and the parameters, are turned into.
    data: Callable[[Array], Any] | None = None
    parameters: Callable[[Array], Any] | None = None
    #: Whether X has a column for each example.
    is_transposed: bool = False

    @property
    def is_pandas(self) -> bool:
        return self.data is _frame


FLAT = Style("")
COLUMN_Y = Style("y is a column, and the weights are flat", y="column")
COLUMNS = Style("y and the weights are columns", "column", "column")
STYLES = [
    FLAT,
    COLUMN_Y,
    COLUMNS,
    Style("the weights are a row", "row"),
    Style("y is a column, and the weights are a row", "row", "column"),
    Style("all are np.matrix, with the weights a row", "row", "column", np.matrix, np.matrix),
    Style("all are np.matrix, with the weights a column", "column", "column", np.matrix, np.matrix),
    Style("the data are np.matrix, and the weights are flat", "flat", "column", np.matrix),
    Style("all are lists", data=_listed, parameters=_listed),
    Style("the data are pandas objects", data=_frame),
    Style("the data are DataFrames, and the weights a column", "column", "column", _frame),
    Style("each example is a column, as are the weights", "column", "row", is_transposed=True),
    Style("each example is a column, and the weights a row", "row", "row", is_transposed=True),
    Style("each example is a column", is_transposed=True),
]


def _oriented(vector: Array, orientation: Orientation) -> Array:
    if vector.ndim == 2:  # with classes
        return vector.T if orientation == "row" else vector
    return {"flat": vector, "column": vector[:, None], "row": vector[None]}[orientation]


def takes(layout: Shapes, style: Style, model: CourseModel) -> bool:
    """Whether the three make sense together."""
    if layout.features[0] == layout.features[1] > 1 and style not in (FLAT, COLUMN_Y, COLUMNS):
        return False  # too rare to be worth the time
    if model.has_classes:
        return not layout.is_flat
    return not (layout.is_flat and style.is_transposed)


@dataclass(frozen=True, eq=False)
class Convention:
    subject: Subject
    roles: dict[Slot, str]
    layout: Shapes
    style: Style
    model: CourseModel
    coding: Coding

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """The first slot of each role."""
        return {role: slot for slot, role in reversed(self.roles.items())}

    @property
    def form(self) -> Form:
        return "loop" if "steps" in self.slots else "step" if "rate" in self.slots else "gradient"

    @property
    def penalty(self) -> Slot | None:
        return self.slots.get("penalty") or self.slots.get("inverse")

    @property
    def probes(self) -> list[Probe]:
        return probes(self.model, self.layout.features, self.layout.packing.has_intercept)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Those of w and b, for parameters that come in a dict."""
        own = {
            names.held_by(key, {}): key for key in reversed(dictionary_keys(self.subject.function))
        }
        return {role: own.get(role, role) for role in "wb"}

    def shaped(self, theta: Array) -> dict[str, Array]:
        """θ as the function has it: whole, and as w and b. It may be traced, for a cost's sake."""
        packing, style = self.layout.packing, self.style
        whole = theta[np.arange(1, len(theta) + 1) % len(theta)] if packing.is_last else theta
        w, b = theta[packing.has_intercept :], theta[0]
        w = w[0] if self.layout.is_flat else _oriented(w, style.weights)
        if b.ndim and style.is_transposed:
            b = _oriented(b, "flat" if style.y == "flat" else "column")
        elif b.ndim and style.weights == "column":
            b = b[None]
        return {
            "theta": _oriented(whole, style.weights) if packing.has_intercept else w,
            "w": w,
            "b": b,
        }

    def arguments(self, probe: Probe, index: int = 0) -> dict[Slot, Any]:
        return {slot: self._value(role, probe, index) for slot, role in self.roles.items()}

    def _value(self, role: str, probe: Probe, index: int) -> Any:
        packing, style = self.layout.packing, self.style
        if role in ("w", "b", "theta"):
            own = {
                name: style.parameters(value) if style.parameters and value.ndim else value
                for name, value in self.shaped(probe.theta).items()
            }
            if role == "theta" and packing.container is dict:
                return {key: own[name] for name, key in self.keys.items()}
            return (own["w"], own["b"]) if role == "theta" and packing.container else own[role]
        if role in ("X", "y", "points", "prediction"):
            return (style.data or _same)(self._data(role, probe))
        if role in names.HELPERS:
            return self._helper(role)
        width = probe.n_features + packing.has_ones
        return {
            "rows": len(probe.y),
            "width": width,
            "columns": len(probe.y) if style.is_transposed else width,
            "switch": True,
            "classes": CLASSES,
            "penalty": probe.penalty,
            "inverse": 1 / (probe.penalty or 1e-100),
            "rate": probe.rate,
            "steps": probe.steps,
            "index": index,
            "setting": NUDGE,
        }[role]

    def _data(self, role: str, probe: Probe) -> Array:
        packing, style, y = self.layout.packing, self.style, probe.y
        y = 2 * y - 1 if self.coding == "signs" else y
        if role == "points":
            return probe.X[:, -1:] * np.array([[1, 0]]) + y[:, None] * np.array([[0, 1]])
        if role == "prediction":
            return _oriented(self.model.predictions(probe.scores), style.y)
        if role == "y":
            return _oriented(
                np.eye(CLASSES)[y.astype(int)] if self.coding == "one-hot" else y, style.y
            )
        if self.layout.is_flat:
            return _oriented(probe.X[:, -1], style.y)
        X = probe.X if packing.has_ones else probe.X[:, 1:]
        X = X[:, np.arange(1, X.shape[1] + 1) % X.shape[1]] if packing is ONES_LAST else X
        return X.T if style.is_transposed else X

    def _helper(self, role: str) -> Any:
        """The function beside it that an argument such as gradient_function stands for."""
        own = code_of(self.subject.function)
        found = [
            value
            for name, value in self.subject.namespace.items()
            if callable(value)
            and re.search(names.HELPERS[role], name, re.I)
            and (code := code_of(value))
            and own
            and code is not own
            and getattr(value, "__globals__", None) is self.subject.namespace
        ]
        return found[-1] if found else None

    def components(self, probe: Probe) -> list[str]:
        """A name for each number of θ, in our order."""
        packing = self.layout.packing
        w, b, theta = (str(self.slots.get(role, role)) for role in ("w", "b", "theta"))
        places = np.arange(len(probe.theta))
        if packing.is_pair:
            rows = [(b, []), *((w, [] if self.layout.is_flat else [at]) for at in places[:-1])]
        else:
            rows = [(theta, [at]) for at in np.roll(places, int(packing.is_last))]
        classes = [[own] for own in range(CLASSES)] if self.model.has_classes else [[]]
        turn = -1 if self.style.weights == "row" else 1
        return [
            name + (f"[{', '.join(map(str, (at + own)[::turn]))}]" if at + own else "")
            for name, at in rows
            for own in classes
        ]

    def assumed(self, output: str = "") -> str:
        layout, packing = self.layout, self.layout.packing
        ones = f" {'before' if packing.is_last else 'after'} a column of ones"
        meanings = {
            "X": layout.amount + ones * packing.has_ones,
            "y": {"signs": "the target, −1 or 1", "one-hot": "the classes, one-hot"}.get(
                self.coding, "the target"
            ),
            "w": "the slope" if layout.is_flat else "the weights",
            "b": "the intercept",
            "theta": packing.words,
            "points": "rows of (x, y)",
            "prediction": "the predictions",
            "rows": "the number of rows",
            "width": "the number of columns",
            "columns": "the data's shape[1], as the file has it",
            "switch": "True",
            "classes": "the number of classes",
            "penalty": "the penalty λ",
            "inverse": "1/λ",
            "rate": "the rate",
            "steps": "the number of steps",
            "index": "which derivative",
            "setting": f"a setting of {NUDGE:g}",
        }
        each = [
            f"{slot} is {meanings.get(role) or getattr(self._helper(role), '__name__', None)}"
            for slot, role in self.roles.items()
        ]
        clauses = filter(None, [listed(each, most=12), self.style.words, output])
        return f"Assumed that {'; '.join(clauses)}."


def _same(value: Any) -> Any:
    return value
