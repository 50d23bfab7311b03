"""`check_gradient` and `assert_gradient`."""

from collections.abc import Callable
from typing import Any

from descentlab.checking.result import GradientCheck, checked_gradient
from descentlab.support.types import PyTree


def check_gradient(
    fn: Callable[..., Any],
    cost: Callable[..., Any] | None = None,
    *,
    columns: bool = False,
    at: PyTree = None,
) -> GradientCheck:
    """Say whether a gradient written by hand is right and, if not, what the mistake is.

    >>> dl.check_gradient(lambda X, y, w: X.T @ (X @ w - y)).mistake
    'not-averaged'

    Args:
        fn: `f(x, y, w, b) -> (dw, db)`, the same for a matrix X, or `f(X, y, w) -> grad` for an X
            with a column of ones; the arguments may come in any order.
        cost: the function that `fn` is the gradient of, with any arguments. By default, J.
        columns: pass y and w as column vectors, not flat.
        at: an example of `cost`'s arguments, as a tuple if there are several, where their shapes
            cannot be guessed.
    """
    return checked_gradient(fn, cost, columns, at)


def assert_gradient(
    fn: Callable[..., Any],
    cost: Callable[..., Any] | None = None,
    *,
    columns: bool = False,
    at: PyTree = None,
) -> None:
    """`check_gradient` for pytest: raises AssertionError, with the finding, if `fn` is wrong."""
    __tracebackhide__ = True
    result = check_gradient(fn, cost, columns=columns, at=at)
    if not result.ok:
        raise AssertionError(repr(result))
