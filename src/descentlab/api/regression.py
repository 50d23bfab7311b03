"""`regression`: a model on arrays."""

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from descentlab.models.building import on_arrays
from descentlab.models.linear.problem import LinearProblem
from descentlab.support.checks import suggests_keywords
from descentlab.support.types import OrNetwork


@suggests_keywords
def regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    scale: str = "standard",
    intercept: bool = True,
    degree: int | Literal["auto"] = 1,
    loss: str = "squared",
    hidden: int | Sequence[int] | None = None,
    huber_delta: float | None = None,
    ridge: float | Literal["auto"] = 0.0,
    lasso: float | Literal["auto"] = 0.0,
    test_size: float | None = None,
    seed: int = 0,
) -> LinearProblem | OrNetwork:
    """A model of `y` from the columns of `X`: a linear one, or a network.

    >>> dl.solve(dl.regression([1, 2, 3], [12, 14, 16])).intercept
    10.0

    Args:
        scale: "standard" to train on standardised features, or "none".
        intercept: whether the model has one.
        degree: also use powers of the numeric columns up to this; or "auto", to cross-validate.
        loss: "squared", "absolute", "huber", "logistic" for two classes, "softmax" for any number
            of them, or "poisson" for counts.
        hidden: the width of each hidden layer, for a network.
        huber_delta: in the target's units. By default, 1.345 robust standard deviations of the
            fit's own residuals.
        lasso: adds lasso·‖w‖₁, for the weights w of the scaled features; or "auto".
        ridge: adds ridge/2·‖w‖², for the same weights; or "auto".
        test_size: the share of the rows to hold out and score. A network holds out 0.2, unless
            this is 0.
        seed: for that split, and for cross-validation.

    An `X` of more than 4 million numbers is not copied. If you change it afterwards, whatever
    needs its rows again raises an error.
    """
    return on_arrays(**locals())
