"""What one run did, as numbers; and the model that it ended with."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from descentlab.models.saving import check_saveable
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import Schedule
from descentlab.problems.problem import FittedModel, Problem
from descentlab.problems.task import VALIDATION_COST
from descentlab.support.files import PathLike
from descentlab.support.pickling import PicklesFields
from descentlab.support.types import Floats, PyTree
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import Contestant, hyperparameters_of
from descentlab.training.trials import Trials

#: A cost is at rest if its last tenth moves by less than this share of its fall.
AT_REST = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class RunRecord[Params](PicklesFields):
    config: RunConfig
    optimizer_spec: Optimizer
    schedule_spec: Schedule
    trial: Trials
    outcomes: Outcomes

    @property
    def problem(self) -> Problem:
        return self.config.problem

    @property
    def optimizer(self) -> str:
        return self.optimizer_spec.name

    @property
    def schedule(self) -> str:
        return self.schedule_spec.name

    @property
    def learning_rate(self) -> float:
        return float(self.trial.rates[0])

    @property
    def has_constant_rate(self) -> bool:
        return self.trial.has_constant_rate

    @property
    def rates(self) -> Floats:
        """That of each step."""
        return self.trial.multipliers[:, 0] * self.learning_rate

    @property
    def training_curve(self) -> Floats:
        """The gap at each step or, where the minimum is unknown, the cost."""
        return self.outcomes.metrics[self.config.training_metric][:, 0]

    @property
    def contestant(self) -> Contestant:
        return Contestant(self.optimizer_spec, self.schedule_spec)

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return hyperparameters_of(self.config, self.contestant, self.trial.settings)

    @property
    def params(self) -> Params:
        """The last parameters. A regression's are its intercept, then a weight for each scaled
        feature; `coefficients` has them in the data's own units. A module comes back as one."""
        statistics = self.config.statistics if self.outcomes.error else self.outcomes.statistics
        return cast(Params, self.problem.as_given(self._params, statistics))

    @property
    def _params(self) -> PyTree:
        return self.config.start if self.outcomes.error else self.outcomes.params

    @property
    def status(self) -> str:
        return self.outcomes.status[0]

    @property
    def cost(self) -> float:
        return float(self.outcomes.costs[-1, 0])

    @property
    def gap(self) -> float:
        return float(self.outcomes.gaps[-1, 0])

    @property
    def scores(self) -> dict[str, float]:
        """The last validation cost, and each metric, where there are held-out rows."""
        return {name: float(values[-1, 0]) for name, values in self.outcomes.scores.items()}

    @property
    def validation_cost(self) -> float:
        return self.scores.get(VALIDATION_COST, np.nan)

    @property
    def steps(self) -> int:
        return self.config.steps

    @property
    def steps_to_tolerance(self) -> int | None:
        steps = self.outcomes.steps_to_tolerance[0]
        return None if np.isnan(steps) else int(steps)

    @cached_property
    def history(self) -> pd.DataFrame:
        """Row 0 is the start. Each later row has the rate that was applied to reach it.

        The validation cost and the metrics are missing but at checkpoints.
        """
        outcomes, rates = self.outcomes, np.append(np.nan, self.rates)
        metrics = {name: values[:, 0].copy() for name, values in outcomes.metrics.items()}
        # Pandas's own copying, and its index of the names, would take as long as a short run.
        columns = {"step": outcomes.steps.copy(), **metrics, "learning_rate": rates}
        table = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
        table.columns = _index_of(*columns).view()
        return table

    @cached_property
    def path(self) -> pd.DataFrame | None:
        """The parameters by step; thinned past 5,000 steps, and None past 1,024 parameters."""
        if self.outcomes.path is None:
            return None
        index = pd.Index(self.outcomes.path_steps, name="step")
        return pd.DataFrame(self.outcomes.path, index, self.problem.parameter_names)

    @cached_property
    def fit(self) -> FittedModel:
        """The model that the run ended with."""
        return self.problem.fit_at(self._params, self.cost, self.status)

    @property
    def intercept(self) -> float | pd.Series:
        return self.fit.intercept

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        return self.fit.coefficients

    def predict(self, new: Any) -> Floats:
        return self.fit.predict(new)

    def save(self, path: PathLike) -> None:
        check_saveable(self.problem)
        self.fit.save(path)

    @property
    def has_settled(self) -> bool:
        """Whether it has come to rest, where no minimum is known to say if that is the bottom."""
        if (
            self.problem.task.minimum is not None
            or self.config.is_noisy
            or self.status == "diverged"
        ):
            return False
        costs, path = self.outcomes.costs[:, 0], self.outcomes.path
        is_level = np.ptp(costs[-self.steps // 10 - 2 :]) < AT_REST * (costs[0] - costs[-1])
        # Bouncing between two points of one height is no rest, and nor is a rate that has run out.
        is_still = (
            path is None
            or np.abs(path[-1] - path[-2]).max() <= AT_REST**0.5 * np.abs(path - path[0]).max()
        )
        return bool(
            is_level and is_still and self.trial.multipliers[-self.steps // 10, 0] > AT_REST**0.5
        )


@cache
def _index_of(*names: str) -> pd.Index:
    return pd.Index(names)
