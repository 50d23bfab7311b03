"""`objective`: a problem from any JAX function."""

import warnings
from collections.abc import Callable, Mapping

import jax

from descentlab.problems.loading import from_function, is_being_loaded
from descentlab.problems.objective import Objective
from descentlab.support.types import PyTree, Scalar


def objective[Params](
    cost: Callable[..., Scalar],
    start: Params | Callable[[jax.Array], Params],
    minimum: float | None = None,
    data: PyTree = None,
    validation: PyTree = None,
    metrics: Mapping[str, Callable[..., Scalar]] | None = None,
) -> Objective[Params]:
    """A problem from a pure JAX function: `cost(params)`, or `cost(params, data)`.

    >>> bowl = dl.objective(lambda p: (p["w"] - 3) ** 2, start={"w": 0.0}, minimum=0)
    >>> float(dl.train(bowl, "gd", learning_rate=0.5, steps=1).params["w"])
    3.0

    Args:
        cost: if it has a parameter `key`, that gets a fresh `jax.random` key at each step.
        start: any pytree of floats, or an Equinox or Flax NNX module. Results come back in the same
            form. Or a function from a `jax.random` key to one: each `seed` then has its own start,
            and a race draws many.
        minimum: the lowest cost, if it is known. Without it there is no gap: runs are ranked by
            their final cost, or validation cost, and none is called converged.
        data: a pytree of arrays with one example a row, from which minibatches are drawn.
        validation: held-out rows, shaped like `data`. They are scored at checkpoints, with dropout
            off.
        metrics: more to read on those rows: a name for each function of (params, data).
    """
    problem = from_function(cost, start, minimum, data, validation, metrics)
    if not is_being_loaded.get():
        for note in problem.notes:
            warnings.warn(note, stacklevel=2)
    return problem
