"""`learn_schedule`: a rate for each step, fitted to one problem."""

from descentlab.problems.problem import Problem
from descentlab.support.defaults import TOLERANCE
from descentlab.support.types import PyTree
from descentlab.theory.learned import LearnedSchedule, learned_schedule
from descentlab.training.config import RunConfig


def learn_schedule(
    problem: Problem, steps: int = 32, *, start: PyTree = None, seed: int = 0
) -> LearnedSchedule:
    """Learn each step's rate for plain gradient descent, by differentiating through the steps.

    >>> problem = dl.load("students")
    >>> learned = dl.learn_schedule(problem, steps=8)
    >>> dl.train(problem, "gd", schedule=learned).gap == learned.final_gap
    True

    The schedule is fitted to this problem and this start. `seed` is for `.resampled`.
    """
    return learned_schedule(RunConfig.checked(problem, steps, TOLERANCE, None, seed, start))
