"""`solve`: the exact optimum."""

from typing import cast

from descentlab.models.linear.fit import Fit
from descentlab.models.network.fit import NetworkFit
from descentlab.problems.problem import Problem, checked_problem


def solve(problem: Problem) -> Fit | NetworkFit:
    """The exact optimum of a linear model, under any loss.

    >>> fit = dl.solve(dl.load("six-points"))
    >>> round(fit.intercept, 6), fit.coefficients.round(6).to_dict()
    (0.362745, {'x': 10.294118})
    """
    return cast(Fit | NetworkFit, checked_problem(problem).solve())
