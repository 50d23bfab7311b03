"""`solve`: the exact optimum."""

from descentlab.models.linear.fit import Fit
from descentlab.problems.problem import Problem, checked_problem
from descentlab.support.types import OrNetwork


def solve(problem: Problem) -> Fit | OrNetwork:
    """The exact optimum of a linear model, under any loss.

    >>> fit = dl.solve(dl.load("six-points"))
    >>> round(fit.intercept, 6), fit.coefficients.round(6).to_dict()
    (0.362745, {'x': 10.294118})
    """
    return checked_problem(problem).solve()
