"""`search_space`: where an optimiser's good settings are likely to be on a problem."""

from dataclasses import dataclass
from typing import Any

from descentlab.problems.problem import Problem
from descentlab.training.entrants import as_optimizer
from descentlab.training.ranges import Range


@dataclass(frozen=True)
class SearchSpace:
    #: The rates that tuning looks at first, and a cautious one among them.
    lowest_rate: float
    highest_rate: float
    cautious_rate: float
    #: The hyperparameters that `compare` tunes, each with its `low`, `high` and `default`.
    hyperparameters: dict[str, Range]


def search_space(problem: Problem, optimizer: Any) -> SearchSpace:
    """The ranges in which `compare` starts its search.

    >>> list(dl.search_space(dl.load("six-points"), "adam").hyperparameters)
    ['b1', 'b2']
    """
    chosen, scales = as_optimizer(optimizer), problem.scales(problem.start)
    low, high = chosen.rate_range(scales)
    cautious = high - 1.5 if chosen.unit == "curvature" else (low + high) / 2
    ranges = {name: span.fitted(scales) for name, span in chosen.ranges.items()}
    return SearchSpace(float(10.0**low), float(10.0**high), float(10.0**cautious), ranges)
