"""Which optimisers go with which schedules."""

from descentlab.support.words import listed
from descentlab.training.optimizer import Optimizer
from descentlab.training.schedules import SCHEDULES, Schedule


def pairings(
    optimizers: list[Optimizer], schedules: list[Schedule]
) -> tuple[list[tuple[Optimizer, Schedule]], list[str]]:
    """The pairs that make sense, schedule by schedule, and a line on each optimiser left out."""
    varying = [s for s in schedules if s.shape is not SCHEDULES["constant"].shape]
    pairs = [
        (optimizer, schedule)
        for schedule in schedules
        for optimizer in optimizers
        if not (optimizer.no_schedule and schedule in varying)
    ]
    notes = [
        f"{optimizer.name} is left out under {listed(schedule.name for schedule in varying)}: "
        f"{optimizer.no_schedule}."
        for optimizer in optimizers
        if optimizer.no_schedule and varying
    ]
    if not pairs:
        raise ValueError(f"{' '.join(notes)} Use the constant schedule.")
    return pairs, notes
