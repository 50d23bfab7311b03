"""`plane`: where to draw a problem's paths."""

from collections.abc import Sequence

from descentlab.problems.plane import Plane, plane_of
from descentlab.problems.problem import Problem


def plane(problem: Problem, pair: Sequence[str] | None = None) -> Plane:
    """The plane in which to draw a problem's paths.

    >>> dl.plane(dl.load("six-points")).names
    ('intercept', 'x')

    It is that of the two parameters named by `pair`; or, by default, that of the steepest and the
    flattest directions that a regression with more than two has under the squared loss. For another
    cost it is that of the two parameters that matter most. It passes through the optimum, or the
    start if that is unknown.
    """
    return plane_of(problem, pair)
