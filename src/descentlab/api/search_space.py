"""`search_space`: where an optimiser's good settings are likely to be on a problem."""

from descentlab.optimizers.optimizer import SearchSpace
from descentlab.optimizers.resolve import OptimizerLike, as_optimizer
from descentlab.problems.problem import Problem, checked_problem


def search_space(problem: Problem, optimizer: OptimizerLike) -> SearchSpace:
    """The ranges in which `compare` starts its search.

    >>> list(dl.search_space(dl.load("six-points"), "adam").hyperparameters)
    ['b1', 'b2']
    """
    return SearchSpace.of(as_optimizer(optimizer), checked_problem(problem).scales(problem.start))
