"""`check_gradient` and `assert_gradient`."""

from collections.abc import Callable
from typing import Any

from descentlab.checking.check import checked
from descentlab.checking.result import GradientCheck
from descentlab.support.types import PyTree


def check_gradient(
    fn: Callable[..., Any],
    cost: Callable[..., Any] | None = None,
    *,
    loss: str | None = None,
    columns: bool = False,
    at: PyTree = None,
) -> GradientCheck:
    """Say whether a gradient written by hand is right and, if not, what the mistake is.

    >>> dl.check_gradient(lambda X, y, w: X.T @ (X @ w - y)).mistake
    'not-averaged'

    The `verdict` is "right", "wrong", or "unchecked" with what would settle it.

    Args:
        fn: a gradient, one partial derivative, a step or a whole loop, of such arguments as
            `(X, y, w, b)` or `(X, y, theta, lam)` in any order. It may be a method.
        cost: the function that `fn` is the gradient of, with any arguments.
        loss: "squared", "mse", "logistic" or "softmax". By default, by its name or by what fits.
        columns: expect y, and perhaps w, to be columns. Other shapes are found without it.
        at: an example of `cost`'s arguments, as a tuple if there are several, where their shapes
            cannot be guessed.
    """
    return GradientCheck(*checked(fn, cost, columns, at, loss))


def assert_gradient(
    fn: Callable[..., Any],
    cost: Callable[..., Any] | None = None,
    *,
    loss: str | None = None,
    columns: bool = False,
    at: PyTree = None,
) -> None:
    """`check_gradient` for pytest: raises AssertionError, saying why, unless `fn` is right."""
    __tracebackhide__ = True
    result = check_gradient(fn, cost, loss=loss, columns=columns, at=at)
    if not result.ok:
        raise AssertionError(repr(result))
