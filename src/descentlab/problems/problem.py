"""What every problem offers to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from descentlab.problems.task import Task
from descentlab.support.files import PathLike
from descentlab.support.types import Floats, PyTree

if TYPE_CHECKING:
    import pandas as pd

    from descentlab.data.dataset import Numbering
    from descentlab.support.scripts import Script
    from descentlab.views.document import Plot, Section


class Scales(NamedTuple):
    """The two sizes that set a sensible range of learning rates."""

    #: The largest absolute eigenvalue of the Hessian.
    curvature: float
    #: How far the parameter with the furthest to go is from its best value.
    distance: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    #: The Hessian's eigenvalues, largest first. Directions in which the cost is flat are left out.
    eigenvalues: Floats
    #: Their eigenvectors, as rows.
    directions: Floats

    @property
    def condition_number(self) -> float:
        with np.errstate(all="ignore"):
            return (
                float(self.eigenvalues[0] / self.eigenvalues[-1])
                if len(self.eigenvalues)
                else np.nan
            )

    @classmethod
    def of(cls, root: Floats, rank: int, ridge: Floats, error: Floats) -> "Spectrum":
        """That of rootᵀroot + diag(ridge), where `root` has this rank.

        With a ridge on wide data, all the directions that the rows miss curve alike, so only one is
        kept: the one along which `error`, the start's distance from the optimum, lies.
        """
        if not ridge.any():
            _, singular, directions = np.linalg.svd(root, full_matrices=False)
            return cls(singular[:rank] ** 2, directions[:rank])
        basis = np.linalg.qr(np.column_stack([root.T, ridge == 0, error]))[0]
        if basis.shape[0] == basis.shape[1]:
            basis = np.eye(len(ridge))
        stacked = np.vstack([root @ basis, np.sqrt(ridge)[:, None] * basis])
        _, singular, directions = np.linalg.svd(stacked, full_matrices=False)
        return cls(singular**2, directions @ basis.T)


class Quadratic(NamedTuple):
    """A cost that is minimum + (θ − optimum)ᵀH(θ − optimum)/2, whose runs theory can predict."""

    spectrum: Spectrum
    optimum: Floats
    minimum: float
    #: In how many directions the cost is flat. The spectrum leaves them out.
    flat: int


class LeastSquares(NamedTuple):
    """The rows of a cost that is mean((Xθ − y)²)/2, and perhaps a ridge."""

    X: Floats
    y: Floats
    numbering: "Numbering"


class TableView[Params](NamedTuple):
    """What it takes to draw a model over its table, and to make it again on edited points."""

    #: The columns that it predicts from, if all of them are numbers.
    features: tuple[str, ...] | None
    target: str
    #: If the target is a class: their names, in the order of their numbers.
    classes: tuple[str, ...]
    #: (about how many rows) → (their columns in their own units, their target)
    sample: Callable[[int], tuple[Floats, Floats]]
    #: (params, such columns) → predictions; for more than two classes, a probability for each
    predict: Callable[[Params, Floats], Floats]
    #: The keywords of `dl.regression` that give this model.
    options: dict[str, Any]


class FittedModel(Protocol):
    """What a run's parameters are, on a problem that has a model."""

    @property
    def intercept(self) -> "float | pd.Series": ...
    @property
    def coefficients(self) -> "pd.Series | pd.DataFrame": ...
    def __getattr__(self, name: str) -> Any:
        """Its scores, and whatever else its kind of model has."""

    def predict(self, new: Any) -> Floats: ...
    def save(self, path: PathLike) -> None: ...
    def to_dict(self) -> dict[str, Any]: ...
    def tables(self) -> "dict[str, pd.DataFrame]": ...
    def sections(self) -> "list[Section]": ...
    def details(self) -> "list[Section]": ...


class Problem[Params](ABC):
    """Something to minimise. `dl.regression`, `dl.load` and `dl.objective` make one.

    The abstract members are what the loop needs. The rest are offers, which a problem may make.
    """

    #: Whether `fit_at` makes a model of its parameters.
    has_model: ClassVar[bool] = False

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest that changes when the data or the cost does, and not between processes.

        A cost that calls back into Python could do anything, so it never has the same one twice.
        """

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
    def start(self) -> Params:
        """The parameters that a run begins with unless told otherwise."""

    @property
    @abstractmethod
    def parameter_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def task(self) -> Task[Params]: ...

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """How many examples there are to draw minibatches from."""

    @property
    @abstractmethod
    def rows(self) -> PyTree:
        """The examples themselves, for minibatches."""

    @property
    def float32_task(self) -> Task[Params]:
        """The same, without any shortcut that needs the digits of float64."""
        return self.task

    @property
    def has_random_start(self) -> bool:
        return False

    def start_at(self, seed: int) -> Params:
        """The start of a run with this seed."""
        return self.start

    def statistics_in(self, start: Any) -> PyTree:
        """Those of a start as a user gave it."""
        return None

    def statistics_at(self, seed: int, given: PyTree = None) -> PyTree:
        """Those that a run with this seed begins with: the given ones, or the problem's own."""
        return None

    def as_given(self, params: Params, statistics: PyTree) -> Any:
        """Trained parameters in the form that the user gave the start in."""
        return params

    @property
    def usual_training(self) -> dict[str, Any]:
        """For a model with no exact answer, the keywords of `train` that fit it."""
        return {}

    def current(self) -> "Problem[Params]":
        """The same problem, unless a user's code that it runs has been edited since."""
        return self

    @abstractmethod
    def checked_start(self, start: Any) -> Params:
        """A user's start as float64 in the problem's own shape."""

    @abstractmethod
    def scales(self, start: Params) -> Scales: ...

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """Its size and conditioning, for a report."""

    @property
    @abstractmethod
    def optimum(self) -> Params | None:
        """The best parameters, if they are known."""

    @property
    def why_unbounded(self) -> str:
        """If it is known to have no finite optimum: why, and what to do."""
        return ""

    @property
    def other_optima(self) -> list[Params]:
        """Any that are as good as `optimum`, and worth drawing."""
        return []

    @abstractmethod
    def cost_at(self, points: Floats) -> Floats:
        """The cost at each row of flattened parameters."""

    def write_cost(self, script: "Script") -> None:
        """Define `data` and `cost(params, data)`; with a lasso, `smooth` and `prox` too; and with
        held-out rows, `validation` and `scores(params, validation)`, which gives a dict.

        Where there is a key or statistics, each of those functions gets (rows, key, statistics),
        and so do `noiseless` and `carried`, if the task has them.
        """
        script.add(
            script.definition("problem", self),
            "data, task = problem.rows, problem.task",
            "cost = lambda params, rows: task.cost(params, task.data._replace(rows=rows))",
        )

    def solve(self) -> FittedModel:
        """The model at the exact optimum."""
        raise ValueError(
            f"Only a regression can be solved exactly, and '{self.name}' is a function. Minimise "
            "it with an optimiser."
        )

    def fit_at(self, params: Params, cost: float, status: str) -> FittedModel:
        """The model that a run ended with."""
        raise AttributeError("Only a run on a table is a model. See .params.")

    def plots(self) -> "dict[str, Plot]":
        """Pictures of the problem itself, for a report."""
        return {}

    @property
    def surrogate(self) -> Task[Params] | None:
        """A far cheaper task with the same optimum and Hessian, to search for settings on."""
        return None

    @property
    def table_view(self) -> TableView[Params] | None:
        return None

    @property
    def spectrum(self) -> Spectrum | None:
        """The steep and the flat directions, where they are about the same everywhere."""
        return None

    def quadratic(self, start: Params) -> Quadratic | None:
        """The cost as a quadratic form, if it is one, for a run from `start`."""
        return None

    @property
    def least_squares(self) -> LeastSquares | None:
        """For a problem that has a quadratic form, the rows that make it."""
        return None

    def standardised(self) -> "Problem[Params] | None":
        """The same on standardised features, if it has features and they are not already."""
        return None

    def resampled(self, seed: int) -> "Problem[Params]":
        """The same on rows drawn with replacement from its own."""
        raise ValueError(f"The rows of '{self.name}' cannot be resampled.")


def checked_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise ValueError(
            f"Expected a problem, not {type(problem).__name__}. Make one with "
            "dl.regression(X, y), dl.load(path) or dl.objective(cost, start)."
        )
    return problem
