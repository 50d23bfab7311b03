"""Settings that each teach one thing."""

from typing import Any, NamedTuple

from descentlab.playground.settings import SLOTS, Entry, PageSettings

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
