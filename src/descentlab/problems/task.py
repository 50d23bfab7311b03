"""A problem as the loop sees it: pure functions of (params, data)."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from descentlab.support.checks import check_memory
from descentlab.support.types import Array, PyTree


class Data[Rows, Fixed](NamedTuple):
    #: Arrays with one example a row; a minibatch replaces them.
    rows: Rows
    #: Anything else that the cost or the measure reads.
    fixed: Fixed
    #: For a random cost, this step's key, as numbers.
    key: Array | None = None
    #: What a model carries from step to step without its being optimised, such as running means.
    statistics: PyTree = None


class Proximal[Params](NamedTuple):
    """A cost as a smooth part, and a penalty that is better stepped on directly."""

    smooth: Callable[[Params, Data], Array]
    #: (params, rate, data) → params after the penalty's proximal step
    prox: Callable[[Params, Array, Data], Params]


VALIDATION_COST = "validation_cost"


class HeldOut[Params](NamedTuple):
    """Rows that are scored, and never trained on."""

    rows: PyTree
    #: The validation cost, and then each metric.
    names: tuple[str, ...]
    #: (params, data with these rows) → a number for each name
    scores: Callable[[Params, Data], Array]


@dataclass(frozen=True, eq=False)
class Task[Params]:
    """A problem as pure functions of (params, data), and what is known of its minimum."""

    cost: Callable[[Params, Data], Array]
    #: J − J*, where there is a better way to it than subtracting `minimum` from the cost.
    measure: Callable[[Params, Data], Array] | None
    data: Data
    #: Equal for tasks whose functions are the same. A string also holds between processes.
    identity: Hashable
    #: J*
    minimum: float | None
    #: J_base − J*, the unit of the gap. Without it, the unit is the start's J − J*.
    baseline: float | None = None
    #: J − J* below this cannot be told from zero in float64.
    rounding: float = 0.0
    #: It goes as a precision's epsilon to this power.
    rounding_power: int = 1
    #: How far `minimum` may be from the true one.
    uncertainty: float = 0.0
    #: About how many multiplications one evaluation of the cost takes.
    work: float = 1.0
    #: About how many numbers that evaluation holds at once, where that is known.
    size: float | None = None
    #: For a mean over more rows than fit in memory together: how many to measure at a time.
    rows_at_once: int | None = None
    #: The finest that its functions can run in.
    precision: str = "float64"
    proximal: Proximal[Params] | None = None
    #: For a random cost: the same with its noise off, which is what a run reports.
    noiseless: Callable[[Params, Data], Array] | None = None
    #: The statistics that evaluating the cost leaves for the next step.
    carried: Callable[[Params, Data], PyTree] | None = None
    held_out: HeldOut[Params] | None = None

    @property
    def surface(self) -> Callable[[Params, Data], Array]:
        """The cost to draw, and to take curvatures of: with its noise off, unless it has running
        statistics, which as they begin are of no use outside training."""
        return self.cost if self.carried else self.noiseless or self.cost

    @property
    def training_metric(self) -> str:
        """What shows how far a run has got on the training rows."""
        return "cost" if self.minimum is None else "gap"


#: The name of the `vmap` axis along which trials run side by side.
TRIAL_AXIS = "block"


def most_of_any_trial(count: Array) -> Array:
    """For a cost with a shortcut: `lax.cond` runs both branches unless the whole block agrees."""
    from jax import lax

    try:
        return lax.pmax(count.astype(int), TRIAL_AXIS)
    except NameError:  # a single trial has no such axis
        return count


#: A trial holds about this many copies of its parameters: gradients, moments, the next step's.
COPIES = 10


def check_model_size(n_parameters: float, intermediate: float = 0.0) -> None:
    """Refuse a model of which even one trial would not fit in memory."""
    check_memory(
        8 * (COPIES * n_parameters + intermediate),
        f"One run of a model with {n_parameters:,.0f} parameters"
        + (f", whose cost holds {intermediate:,.0f} more numbers," if intermediate else ""),
        "Use a smaller model" + (", or fewer rows at a time." if intermediate else "."),
    )
