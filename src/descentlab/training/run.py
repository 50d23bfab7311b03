"""One run of one optimiser, and its report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, cast

import numpy as np
import pandas as pd

from descentlab.models.saving import check_saveable
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import Schedule
from descentlab.problems.problem import FittedModel, Problem, flattened
from descentlab.support.checks import check_positive
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Params, PyTree
from descentlab.support.words import call, counted, exactly, script
from descentlab.training.config import RunConfig, thinned
from descentlab.training.pairing import Contestant, hyperparameters_of
from descentlab.training.paths import path_plots
from descentlab.training.runner import run_one
from descentlab.training.trials import Outcomes, Trials
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result, Generic[Params]):
    """One run. For a regression it is also a model, with coefficients and `predict`."""

    config: RunConfig
    optimizer_spec: Optimizer
    schedule_spec: Schedule
    trial: Trials
    outcomes: Outcomes
    #: Notes on how the run was set up.
    remarks: tuple[str, ...]
    advisor: Callable[["Run"], list[str]]

    def __post_init__(self) -> None:
        if (tolerance := self.outcomes.tolerance) > self.config.tolerance:
            note = f"The tolerance is {tolerance:.2g}: the optimum is known no more finely."
            object.__setattr__(self, "remarks", tuple(dict.fromkeys([*self.remarks, note])))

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
    def hyperparameters(self) -> dict[str, Any]:
        contestant = Contestant(self.optimizer_spec, self.schedule_spec)
        return hyperparameters_of(self.config, contestant, self.trial.settings)

    @property
    def params(self) -> Params:
        """The last parameters. A regression's are its intercept, then a weight for each scaled
        feature; `coefficients` has them in the data's own units."""
        return cast(Params, self._params)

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
    def steps(self) -> int:
        return self.config.steps

    @property
    def steps_to_tolerance(self) -> int | None:
        steps = self.outcomes.steps_to_tolerance[0]
        return None if np.isnan(steps) else int(steps)

    @cached_property
    def history(self) -> pd.DataFrame:
        """Row 0 is the start. Each later row has the rate that was applied to reach it."""
        rates = np.append(np.nan, self.trial.multipliers[:, 0] * self.learning_rate)
        outcomes = self.outcomes
        metrics = {name: values[:, 0] for name, values in outcomes.metrics.items()}
        return pd.DataFrame({"step": outcomes.steps, **metrics, "learning_rate": rates})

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
        return self.problem.fit_at(self.params, self.cost, self.status)

    @property
    def intercept(self) -> float:
        return self.fit.intercept

    @property
    def coefficients(self) -> pd.Series:
        return self.fit.coefficients

    def predict(self, new: Any) -> Floats:
        return self.fit.predict(new)

    def save(self, path: PathLike) -> None:
        check_saveable(self.problem)
        self.fit.save(path)

    @property
    def ending(self) -> str:
        """How a sentence on a run that did not converge opens."""
        return "The run diverged" if self.status == "diverged" else f"Not converged ({self.status})"

    @property
    def verdict(self) -> str:
        """What became of the run, and how far it is from the optimum."""
        steps, minimum = counted(self.steps, "step"), self.problem.task.minimum
        if self.status == "error":
            return f"{self.optimizer} raised {self.outcomes.error}"
        if self.steps_to_tolerance is not None:
            return (
                f"Converged: the gap is under {self.outcomes.tolerance:.2g} from step "
                f"{self.steps_to_tolerance:,} on, and ends at {self.gap:.2g}."
            )
        opening = self.ending
        if not np.isfinite(self.cost):
            return f"{opening}: the cost is not finite after {steps}."
        if self.status == "diverged" and self.gap <= self.outcomes.tolerance:
            return f"{opening}: after {steps} the gap is only {self.gap:.3g}, but growing again."
        if minimum is None:
            began = self.outcomes.costs[0, 0]
            return f"{opening}: in {steps} the cost went from {began:.6g} to {self.cost:.12g}."
        return (
            f"{opening}: after {steps} the cost is {self.cost:.12g}, against {minimum:.12g} at the "
            f"optimum, a gap of {self.gap:.3g}."
        )

    @cached_property
    def advice(self) -> list[str]:
        """Why the run did not converge, and what would help."""
        return self.advisor(self)

    @property
    def notes(self) -> list[str]:
        unfinished = [] if self.status == "converged" else [self.verdict]
        return list(dict.fromkeys([*unfinished, *self.advice, *self.remarks, *self.problem.notes]))

    @property
    def _label(self) -> str:
        return f"{self.optimizer} · {self.schedule}"

    def summary(self) -> Document:
        facts = {"Learning rate": exactly(self.learning_rate), "Steps": f"{self.steps:,}"}
        facts |= {name: str(value) for name, value in self.hyperparameters.items()}
        table = pd.DataFrame({"parameter": self.problem.parameter_names})
        table["reached"] = flattened(self._params)
        if self.problem.optimum is not None:
            table["optimum"] = flattened(self.problem.optimum)
        sections = [
            Section("", facts=facts),
            Section("Parameters that the optimiser moves", table=table, digits=13),
        ]
        if self.problem.has_model and self.status not in ("diverged", "error"):
            sections += self.fit.sections()
        sections.append(Section("Notes", [*self.remarks, *self.problem.notes]))
        headline = " ".join([self.verdict, *self.advice])
        return Document(f"{self._label} on {self.problem.name}", headline, sections)

    def fields(self) -> dict[str, Any]:
        model = self.fit.to_dict() if self.problem.has_model else {}
        names = ("optimizer", "schedule", "learning_rate", "hyperparameters", "steps", "status")
        names_too = ("cost", "gap", "steps_to_tolerance", "notes")
        return (
            model
            | {name: getattr(self, name) for name in (*names, *names_too)}
            | {"params": flattened(self._params), "exact_cost": self.problem.task.minimum}
        )

    def details(self) -> list[Section]:
        if self.status == "error":
            return []
        trajectory = (self._label, self.optimizer, self.schedule, self.outcomes)
        rates = {self.schedule: self.trial.multipliers[:, 0] * self.learning_rate}
        plots = {
            "gap": Plot("How far the run is from the optimum at each step.", self._draw_progress),
            "schedule": Plot("The rate of each step.", lambda: curves.schedules(rates, "rate")),
            **path_plots(self.config, lambda: [trajectory]),
        }
        sections = [Section("The run", plots=plots)]
        if self.problem.has_model and np.isfinite(self.cost):
            sections += self.fit.details()
        return sections

    def _draw_progress(self) -> curves.Figure:
        goal = self.outcomes.goal
        shown = self.history.iloc[thinned(self.steps, count=4000)]
        y = shown[self.outcomes.criterion.metric].to_numpy()
        curve = curves.Curve(self._label, "", "", shown["step"].to_numpy(), y)
        curve = curve._replace(has_diverged=self.status == "diverged")
        return curves.progress([curve], goal is not None, {"tolerance": goal} if goal else {})

    def tables(self) -> dict[str, pd.DataFrame]:
        model = self.fit.tables() if self.problem.has_model else {}
        return model | {"history": self.history}

    def code(self, verb: str = "train", name: str = "run") -> str:
        keywords = {"learning_rate": self.learning_rate, "schedule": self.schedule}
        keywords |= self.config.keywords() | self.hyperparameters
        line = call(verb, "problem", repr(self.optimizer), **keywords)
        return script(self.problem.source, f"{name} = {line}")


def run_at(
    config: RunConfig,
    optimizer: Optimizer,
    schedule: Schedule,
    learning_rate: float | None,
    settings: dict[str, Any],
) -> tuple[Trials, Outcomes]:
    """With no rate, the schedule is applied as it is written."""
    # Our own schedules peak at 1, which is also the rate of a rate-free optimiser.
    own = schedule.values(config.steps).max() if learning_rate is None else learning_rate
    rate = np.array([check_positive("learning_rate", own)])
    if learning_rate is None and not schedule.is_absolute:
        settings = optimizer.with_units(settings, config.scales)
    trial = Trials.under(schedule, config.steps, rate, settings)
    with tracking(
        "Training", config.steps + 1, f"To shorten it, lower {option('steps')}."
    ) as advance:
        return trial, run_one(config, optimizer, trial, advance)
