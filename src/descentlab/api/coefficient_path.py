"""`coefficient_path`: the weights at each strength of a penalty."""

from descentlab.models.linear.penalty_path import CoefficientPath, penalty_path
from descentlab.problems.problem import Problem


def coefficient_path(problem: Problem, penalty: str = "lasso") -> CoefficientPath:
    """The scaled features' exact weights, from next to no "lasso" or "ridge" up to a large one.

    >>> path = dl.coefficient_path(dl.load("sparse"))
    >>> int((path.weights.iloc[-1].abs() > 1e-12).sum())
    0
    """
    return penalty_path(problem, penalty)
