"""`schedule`: a schedule with some settings fixed, and others to tune."""

from typing import Any

from descentlab.optimizers.resolve import ScheduleLike, as_schedule
from descentlab.optimizers.schedules import Schedule
from descentlab.optimizers.settings import with_ranges


def schedule(schedule: ScheduleLike, /, **settings: Any) -> Schedule:
    """A schedule on your terms. It goes wherever a name does.

    >>> quick = dl.schedule("warmup-cosine", warmup=0.02)
    >>> run = dl.train(dl.load("six-points"), "gd", 0.5, 100, quick)
    >>> int(run.history["learning_rate"].idxmax())
    3

    Args:
        schedule: a name from `descentlab list`, which also has each one's settings. Or your own
            `f(count, **settings)`; or a function that makes a schedule, as optax's do.
        settings: a pair of numbers is a range to tune over, and anything else is fixed. Lengths
            such as `warmup` are shares of the steps.
    """
    return with_ranges(as_schedule(schedule), settings)
