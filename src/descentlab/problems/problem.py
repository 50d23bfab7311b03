"""What every problem offers to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Array, Floats, Tree


class Data(NamedTuple):
    #: Arrays with one example a row; a minibatch replaces them.
    rows: Tree
    #: Anything else that the cost or the measure reads.
    fixed: Tree = None


class Proximal(NamedTuple):
    """A cost as a smooth part, and a penalty that is better stepped on directly."""

    smooth: Callable[[Tree, Data], Array]
    #: (params, rate, data) → params after the penalty's proximal step
    shrink: Callable[[Tree, Array, Data], Tree]


@dataclass(frozen=True, eq=False)
class Task:
    """A problem as pure functions of (params, data), and what is known of its minimum."""

    cost: Callable[[Tree, Data], Array]
    #: J − J*, where there is a better way to it than subtracting `minimum` from the cost.
    measure: Callable[[Tree, Data], Array] | None
    data: Data
    #: Equal for tasks whose functions are the same. A string also holds between processes.
    identity: Hashable
    #: J*
    minimum: float | None
    #: J_base − J*, the unit of the gap. Without it, the unit is the start's J − J*.
    baseline: float | None = None
    #: J − J* below this cannot be told from zero in float64.
    rounding: float = 0.0
    #: How far `minimum` may be from the true one.
    uncertainty: float = 0.0
    #: About how many multiplications one evaluation of the cost takes.
    work: float = 1.0
    proximal: Proximal | None = None


def flattened(params: Tree) -> Floats:
    """All the parameters in one vector, in the order of `Problem.parameter_names`."""
    import jax

    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(params)])


class Scales(NamedTuple):
    """The two sizes that set a sensible range of learning rates."""

    #: The largest absolute eigenvalue of the Hessian.
    curvature: float
    #: How far the parameter with the furthest to go is from its best value.
    distance: float


class Problem(ABC):
    """Something to minimise. `dl.regression`, `dl.load` and `dl.objective` make one."""

    @property
    @abstractmethod
    def source(self) -> str:
        """The Python expression that makes this problem."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]:
        """What a reader of any result should know about the problem."""

    @property
    @abstractmethod
    def start(self) -> Tree:
        """The parameters that a run begins with unless told otherwise."""

    @property
    @abstractmethod
    def parameter_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def task(self) -> Task: ...

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """How many examples there are to draw minibatches from."""

    @property
    @abstractmethod
    def rows(self) -> Tree:
        """The examples themselves, for minibatches."""

    def current(self) -> "Problem":
        """The same problem, unless a user's code that it runs has been edited since."""
        return self

    @abstractmethod
    def checked_start(self, start: Any) -> Tree:
        """A user's start as float64 in the problem's own shape."""

    @abstractmethod
    def scales(self, start: Tree) -> Scales: ...

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """Its size and conditioning, for a report."""

    @property
    @abstractmethod
    def optimum(self) -> Tree | None:
        """The best parameters, if they are known."""

    @property
    def other_optima(self) -> list[Tree]:
        """Any that are as good as `optimum`, and worth drawing."""
        return []

    @abstractmethod
    def cost_at(self, points: Floats) -> Floats:
        """The cost at each row of flattened parameters."""
