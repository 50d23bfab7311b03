"""`optimizer`: an optimiser with some settings fixed, and others to tune."""

from typing import Any

from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import OptimizerLike, as_optimizer
from descentlab.optimizers.settings import with_ranges


def optimizer(optimizer: OptimizerLike, /, **settings: Any) -> Optimizer:
    """An optimiser on your terms. It goes wherever a name does.

    >>> adamw = dl.optimizer("adamw", b2=0.999, weight_decay=(1e-5, 0.1))
    >>> race = dl.compare(dl.load("six-points"), adamw, "cosine", trials=32)
    >>> race.best.hyperparameters["b2"]
    0.999

    Args:
        optimizer: a name from `descentlab list`, or your own function.
        settings: by their optax names, `learning_rate` too. A pair of numbers is a range to tune
            over, and anything else is fixed. A pair of integers gives integers, unless the
            setting's default is a float.
    """
    return with_ranges(as_optimizer(optimizer), settings)
