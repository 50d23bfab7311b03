"""Everything that the controls decide, as one unchanging value; and the lessons' presets."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from descentlab.support.defaults import STEPS

SLOTS = 4
MAX_STEPS = 5000


@dataclass(frozen=True)
class Entry:
    """One contestant. With no rate, it gets a cautious one for the problem."""

    optimizer: str
    rate: float | None = None
    hyperparameters: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class PageSettings:
    problem: str
    #: None stands for the problem's own.
    scale: str | None = None
    loss: str | None = None
    #: (x, y) once the user has moved or added a point.
    points: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    pair: tuple[str, str] | None = None
    start: tuple[float, ...] | None = None
    entries: tuple[Entry | None, ...] = (
        Entry("gd"),
        Entry("momentum"),
        Entry("rmsprop"),
        Entry("adam"),
    )
    schedule: str = "constant"
    steps: int = STEPS
    batch_size: int | None = None
    #: The slot that the sentence is about, and the step on show; None is the last.
    focus: int = 0
    step: int | None = None

    def with_entry(self, slot: int, entry: Entry | None) -> "PageSettings":
        entries = tuple(entry if index == slot else old for index, old in enumerate(self.entries))
        return replace(self, entries=entries, focus=slot)

    def on_another_bowl(self, **changes: Any) -> "PageSettings":
        """For a change of problem, under which the old start and rates would mean nothing."""
        entries = tuple(entry and Entry(entry.optimizer) for entry in self.entries)
        own: dict[str, Any] = {
            "scale": None,
            "loss": None,
            "points": None,
            "pair": None,
            "batch_size": None,
        }
        return replace(self, start=None, entries=entries, step=None, **own | changes)


#: Lesson A's first problem, on the synthetic students.
READING = "students: reading score"


class Preset(NamedTuple):
    settings: PageSettings
    #: What to look at, and what to try.
    hint: str


def _preset(hint: str, problem: str, *entries: Entry, **others: Any) -> Preset:
    padded = (*entries, *[None] * (SLOTS - len(entries)))
    return Preset(PageSettings(problem, entries=padded, **others), hint)


PRESETS = {
    "Lesson A's false convergence": _preset(
        "The curve goes flat at once, yet the path has stopped far from the star. Try a "
        "higher rate, then standardising.",
        READING,
        Entry("gd", 0.0001),
        scale="none",
        steps=2000,
    ),
    "Just past the stable rate": _preset(
        "A rate on either side of the limit. Press Play; then click a handle, and nudge "
        "it across with the arrow keys.",
        "ravine",
        Entry("gd", 1.9),
        Entry("gd", 2.06),
        steps=100,
        focus=1,
    ),
    "Momentum in a ravine": _preset(
        "The walls cap the rate, so gd crawls along the floor. Drag the momentum: too "
        "little crawls, too much rings.",
        "ravine",
        Entry("gd", 1.0),
        Entry("momentum", 1.0, {"momentum": 0.75}),
        steps=300,
        focus=1,
    ),
    "What scaling does": _preset(
        "Unscaled, the bowl is a long valley. Set the scaling to standard and it turns "
        "round: after Tune, one step is enough.",
        "six-points",
        Entry("gd", 0.05),
        scale="none",
        steps=300,
    ),
    "The noise floor": _preset(
        "With batches of 8, a high rate is quick but levels off high. Switch the "
        "schedule to cosine to get under both floors.",
        READING,
        Entry("gd", 0.3),
        Entry("gd", 0.02),
        batch_size=8,
    ),
    "An outlier": _preset(
        "Six bad points drag the line down. Drag one further, then switch the loss to "
        "huber or absolute.",
        "outliers",
        Entry("gd", 0.3),
        loss="squared",
        steps=200,
    ),
}
