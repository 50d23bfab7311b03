"""All that the controls decide, as one value; and the check of one that a page or a link sends."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from descentlab.maths.losses import LOSSES
from descentlab.models.common.scaling import SCALES
from descentlab.optimizers.schedules import SCHEDULES
from descentlab.optimizers.settings import OFF_ZERO, UNITS
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.support.defaults import STEPS
from descentlab.training.batches import SAMPLINGS

SLOTS, MAX_STEPS, MAX_EDITS = 4, 5000, 200
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
#: No number of a page's is larger than this.
LARGEST = 1e30
FORMULA = "a formula in x and y"


@dataclass(frozen=True)
class Entry:
    """One contestant. With no rate, it gets a cautious one for whatever the problem is."""

    optimizer: str
    rate: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PageSettings:
    problem: str
    formula: str = "(x^2 + y - 11)^2 + sin(3*y)"
    #: None stands for the problem's own.
    scale: str | None = None
    loss: str | None = None
    #: (which drawn row, x, y as the file has it). A number past the last row adds one.
    edits: tuple[tuple[int, float, float], ...] = ()
    #: The two parameters of the plane; the start in it; and the part on show, as x, x, y, y.
    pair: tuple[int, ...] | None = None
    start: tuple[float, ...] | None = None
    view: tuple[float, ...] | None = None
    entries: tuple[Entry | None, ...] = tuple(map(Entry, ("gd", "momentum", "rmsprop", "adam")))
    schedule: str = "constant"
    steps: int = STEPS
    batch_size: int | None = None
    #: That which has an expected curve to draw.
    sampling: str = "independent"
    #: The slot that the words are about, and the step on show; None is the last.
    focus: int = 0
    step: int | None = None
    lesson: str | None = None

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))


def _refusal(name: str) -> ValueError:
    return ValueError(f"Its {name.replace('_', ' ')} is not one that this page offers.")


def _choice(name: str, value: Any, offered: Collection[Any]) -> Any:
    if not any(type(value) is type(own) and value == own for own in offered):
        raise _refusal(name)
    return value


def _number(
    name: str, value: Any, low: float = -LARGEST, high: float = LARGEST, kind: type = float
) -> Any:
    if type(value) not in (int, kind) or not low <= value <= high:
        raise _refusal(name)
    return kind(value)


def _list(name: str, value: Any, *lengths: int) -> list[Any]:
    if not isinstance(value, list) or len(value) not in lengths:
        raise _refusal(name)
    return value


def _entry(given: Any) -> Entry:
    if not (isinstance(given, dict) and isinstance(settings := given.get("settings", {}), dict)):
        raise _refusal("optimiser")
    name, rate = _choice("optimiser", given.get("optimizer"), OPTIMIZERS), given.get("rate")
    checked = {
        # Each optimiser checks its own ranges. The last two are what tuning may add.
        _choice("setting", key, [*OPTIMIZERS[name].ranges, OFF_ZERO, UNITS]): (
            tuple(_number(key, own, 0) for own in _list(key, value, 2))
            if key == UNITS
            else _number("setting", value, 0)
        )
        for key, value in settings.items()
    }
    return Entry(name, None if rate is None else _number("rate", rate, 1 / LARGEST), checked)


def checked_settings(given: Any, problems: Collection[str]) -> PageSettings:
    """Only names that were offered, numbers within their ranges, and a formula's text."""
    if not isinstance(given, dict) or set(given) != {own.name for own in fields(PageSettings)}:
        raise _refusal("list of settings")
    choices: dict[str, Collection[Any]] = {
        "problem": problems,
        "scale": [None, *SCALES],
        "loss": [None, *LOSSES],
        "schedule": SCHEDULES,
        "batch_size": [None, *BATCH_SIZES],
        "sampling": SAMPLINGS,
        "focus": range(SLOTS),
        "lesson": [None, *LESSONS],
    }
    own = {name: _choice(name, given[name], offered) for name, offered in choices.items()}
    for name, length, kind in [("pair", 2, int), ("start", 2, float), ("view", 4, float)]:
        values = [] if given[name] is None else _list(name, given[name], length)
        own[name] = tuple(_number(name, value, kind=kind) for value in values) or None
    if (view := own["view"]) and not (view[0] < view[1] and view[2] < view[3]):
        raise _refusal("view")
    if not isinstance(given["formula"], str):
        raise _refusal("formula")
    edits = [
        _list("point", e, 3) for e in _list("list of points", given["edits"], *range(MAX_EDITS + 1))
    ]
    return PageSettings(
        formula=given["formula"],
        edits=tuple(
            (_number("point", at, 0, 1e4, int), _number("point", x), _number("point", y))
            for at, x, y in edits
        ),
        entries=tuple(
            None if e is None else _entry(e) for e in _list("optimiser", given["entries"], SLOTS)
        ),
        steps=_number("number of steps", given["steps"], 1, MAX_STEPS, int),
        step=None if given["step"] is None else _number("step", given["step"], 0, MAX_STEPS, int),
        **own,
    )


#: Lesson A's first problem, on the synthetic students.
READING = "students: reading score"
TWO_CLASSES = "logistic: two features"


class Lesson(NamedTuple):
    settings: PageSettings
    #: What to look at, and what to try.
    hint: str


def _lesson(hint: str, problem: str, *entries: Entry, **others: Any) -> Lesson:
    padded = (*entries, *[None] * (SLOTS - len(entries)))
    return Lesson(PageSettings(problem, entries=padded, **others), hint)


LESSONS = {
    "Lesson A's false convergence": _lesson(
        "The curve goes flat at once, yet the path has stopped far from the star. Try a "
        "higher rate, then standardising.",
        READING,
        Entry("gd", 0.0001),
        scale="none",
        steps=2000,
    ),
    "Just past the stable rate": _lesson(
        "A rate on either side of the limit. Press Play; then click a handle, and nudge "
        "it across with the arrow keys.",
        "ravine",
        Entry("gd", 1.9),
        Entry("gd", 2.06),
        steps=100,
        focus=1,
    ),
    "Momentum in a ravine": _lesson(
        "The walls cap the rate, so gd crawls along the floor. Drag the momentum: too "
        "little crawls, too much rings.",
        "ravine",
        Entry("gd", 1.0),
        Entry("momentum", 1.0, {"momentum": 0.75}),
        steps=300,
        focus=1,
    ),
    "What scaling does": _lesson(
        "Unscaled, the bowl is a long valley. Set the scaling to standard and it turns "
        "round: after Tune, one step is enough.",
        "six-points",
        Entry("gd", 0.05),
        scale="none",
        steps=300,
    ),
    "The noise floor": _lesson(
        "With batches of 8, a high rate is quick but levels off high. Switch the "
        "schedule to cosine to get under both floors.",
        READING,
        Entry("gd", 0.3),
        Entry("gd", 0.02),
        batch_size=8,
    ),
    "An outlier": _lesson(
        "Six bad points drag the line down. Drag one further, then switch the loss to "
        "huber or absolute.",
        "outliers",
        Entry("gd", 0.3),
        loss="squared",
        steps=200,
    ),
}
