"""`solve`: the exact optimum."""

from typing import cast

from descentlab.models.linear.fit import Fit
from descentlab.problems.problem import Problem, checked_problem


def solve(problem: Problem) -> Fit:
    """The exact optimum of a regression.

    >>> fit = dl.solve(dl.load("six-points"))
    >>> round(fit.intercept, 6), fit.coefficients.round(6).to_dict()
    (0.362745, {'x': 10.294118})
    """
    return cast(Fit, checked_problem(problem).solve())
