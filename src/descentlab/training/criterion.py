"""What runs are ranked by."""

import re
from typing import Any, NamedTuple

import numpy as np

from descentlab.problems.task import VALIDATION_COST, Task
from descentlab.support.checks import is_number, one_of
from descentlab.support.options import option

#: The names of metrics for which higher is better, unless the user says otherwise.
RISING = re.compile(r"accuracy|precision|recall|(?<![a-z])(acc|auc|auroc|f1|r2|iou)(?![a-z])", re.I)

FALLING = re.compile(r"err|loss|cost|inacc|neg|minus", re.I)


class Criterion(NamedTuple):
    """The steps that a metric takes to its target, if it has one, and then its last value.

    The target is the user's goal; or for the gap, the tolerance, which a run must also stay under.
    """

    metric: str
    maximize: bool = False
    goal: float | None = None

    @classmethod
    def checked(cls, task: Task, rank_by: Any, maximize: Any, goal: Any) -> "Criterion":
        names = [
            *(() if task.minimum is None else ["gap"]),
            *(task.held_out.names if task.held_out else ()),
            "cost",
        ]
        metric = names[0] if rank_by is None else rank_by
        lacking = {"gap": "a known minimum", VALIDATION_COST: "held-out rows"}
        if isinstance(metric, str) and metric in lacking.keys() - names:
            raise ValueError(
                f"{option('rank_by', metric)} needs {lacking[metric]}, and this problem has none."
            )
        one_of(option("rank_by"), metric, names)
        if maximize not in (None, True, False):
            raise ValueError(f"{option('maximize')} must be True or False, not {maximize!r}.")
        if maximize and metric in ("gap", "cost", VALIDATION_COST):
            raise ValueError(
                f"A lower {metric} is better, so {option('maximize')} is only for a metric: name "
                f"one with {option('rank_by', ...)}."
            )
        if goal is not None and not (is_number(goal) and np.isfinite(float(goal))):
            raise ValueError(f"{option('goal')} must be a finite number, not {goal!r}.")
        if goal is not None and metric == "gap" and goal <= 0:
            raise ValueError(f"A {option('goal')} for the gap must be over 0, not {goal!r}.")
        is_rising = (
            RISING.search(metric) and not FALLING.search(metric) if maximize is None else maximize
        )
        return cls(metric, bool(is_rising), None if goal is None else float(goal))

    def keywords(self) -> dict[str, Any]:
        maximize = self.maximize if self.is_metric else None
        return {"rank_by": self.metric, "maximize": maximize, "goal": self.goal}

    @property
    def is_gap(self) -> bool:
        return self.metric == "gap"

    @property
    def is_held_out(self) -> bool:
        return self.metric not in ("gap", "cost")

    @property
    def is_metric(self) -> bool:
        """One of those that may be better higher."""
        return self.is_held_out and self.metric != VALIDATION_COST

    @property
    def has_tolerance(self) -> bool:
        return self.is_gap and self.goal is None

    @property
    def counts_steps(self) -> bool:
        return self.is_gap or self.goal is not None

    @property
    def sign(self) -> float:
        """Times this, lower is better."""
        return -1.0 if self.maximize else 1.0

    @property
    def column(self) -> str:
        """That of a table of results which holds the metric's last value."""
        return self.metric if self.is_held_out else f"final_{self.metric}"

    @property
    def words(self) -> str:
        return "validation cost" if self.metric == VALIDATION_COST else self.metric
