"""Everything that the controls decide, as one value that never changes."""

from dataclasses import dataclass, field, replace
from typing import Any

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
