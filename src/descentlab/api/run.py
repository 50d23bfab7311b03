"""`train`: one run of one optimiser."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from descentlab.api.fit import Fit
from descentlab.api.paths import path_plots
from descentlab.api.result import Result
from descentlab.problems.model_files import check_saveable
from descentlab.problems.problem import Problem, flattened
from descentlab.problems.regression import Regression
from descentlab.studies.advice import advice
from descentlab.studies.tuning import TRIALS, confirmed, tune, tuning_seeds
from descentlab.support.checks import positive
from descentlab.support.code import call, script
from descentlab.support.files import PathLike
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Tree
from descentlab.support.words import counted
from descentlab.training.conditions import Conditions, thinned
from descentlab.training.entrants import as_optimizer, as_schedule, checked_settings, listed_rates
from descentlab.training.optimizer import Optimizer
from descentlab.training.pairing import pairings
from descentlab.training.runner import run_one
from descentlab.training.schedules import Schedule
from descentlab.training.trials import Outcomes, Trials
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves

DEFAULT_STEPS = 1000


def train(
    problem: Problem,
    optimizer: Any = "gd",
    learning_rate: float | None = None,
    steps: int | None = None,
    schedule: Any = "constant",
    *,
    tolerance: float = 1e-10,
    batch_size: int | None = None,
    seed: int = 0,
    start: Any = None,
    **hyperparameters: Any,
) -> "Run":
    """Run one optimiser, and measure every step against the optimum.

    >>> run = dl.train(dl.load("six-points"), "momentum", learning_rate=0.5, momentum=0.2)
    >>> run.status
    'converged'

    Args:
        optimizer: a name from `descentlab list`, or `learning_rate -> optax optimiser`.
        learning_rate: the schedule's peak. Left out, it is tuned; but a schedule of your own is
            applied as written.
        steps: 1,000 by default, or as many as a learned schedule or a list of rates has.
        schedule: a name, an optax schedule, a list of rates, or the result of `learn_schedule`.
        tolerance: the gap under which a run has converged.
        batch_size: rows a step, shuffled each epoch by `seed`. By default, all of them.
        start: the first parameters, as trained. By default, the problem's own.
        hyperparameters: by their optax names, such as `momentum=0.8`.
    """
    if steps is None:
        is_listed = not (isinstance(schedule, str | Schedule) or callable(schedule))
        steps = len(listed_rates(schedule)) if is_listed else DEFAULT_STEPS
    conditions = Conditions.checked(problem, steps, tolerance, batch_size, seed, start)
    [(chosen, shape)], notes = pairings(
        conditions, [as_optimizer(optimizer)], [as_schedule(schedule)], hyperparameters
    )
    settings = checked_settings(chosen, hyperparameters)
    if learning_rate is None and not shape.is_absolute and chosen.unit != "free":
        runs = TRIALS * len(tuning_seeds(conditions))
        with tracking("Tuning the rate", runs * (conditions.steps + 1)) as advance:
            tuned = tune(conditions, chosen, shape, advance, fixed=settings)
        conditions, (trial, outcomes) = tuned.conditions, confirmed(tuned)
        notes += (
            [] if outcomes.error else [f"The rate was tuned, in {TRIALS} trials.", *tuned.notes]
        )
    else:
        # Our own schedules peak at 1, which is also the rate of a rate-free optimiser.
        own = shape.values(conditions.steps).max() if learning_rate is None else learning_rate
        rate = np.array([positive("learning_rate", own)])
        if learning_rate is None and not shape.is_absolute:
            settings = chosen.with_units(settings, conditions.scales)
        trial = Trials.under(shape.multipliers(conditions.steps), rate, settings)
        with tracking("Training", conditions.steps + 1) as advance:
            outcomes = run_one(conditions, chosen, trial, advance)
    if outcomes.tolerance > conditions.tolerance:
        notes.append(
            f"The tolerance is {outcomes.tolerance:.2g}: the optimum is known no more finely."
        )
    return Run(conditions, chosen, shape, trial, outcomes, tuple(dict.fromkeys(notes)))


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """One run. For a regression it is also a model, with coefficients and `predict`."""

    _conditions: Conditions
    _optimizer: Optimizer
    _schedule: Schedule
    _trial: Trials
    _outcomes: Outcomes
    _remarks: tuple[str, ...]

    @property
    def problem(self) -> Problem:
        return self._conditions.problem

    @property
    def optimizer(self) -> str:
        return self._optimizer.name

    @property
    def schedule(self) -> str:
        return self._schedule.name

    @property
    def learning_rate(self) -> float:
        return float(self._trial.rates[0])

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return self._optimizer.own_settings(self._trial.settings)

    @property
    def params(self) -> Tree:
        """The last parameters, as trained. A regression's intercept comes first."""
        return self._conditions.start if self._outcomes.error else self._outcomes.params

    @property
    def status(self) -> str:
        return self._outcomes.status[0]

    @property
    def cost(self) -> float:
        return float(self._outcomes.costs[-1, 0])

    @property
    def gap(self) -> float:
        return float(self._outcomes.gaps[-1, 0])

    @property
    def steps(self) -> int:
        return self._conditions.steps

    @property
    def steps_to_tolerance(self) -> int | None:
        steps = self._outcomes.steps_to_tolerance[0]
        return None if np.isnan(steps) else int(steps)

    @cached_property
    def history(self) -> pd.DataFrame:
        """Row 0 is the start. Each later row has the rate that was applied to reach it."""
        rates = np.append(np.nan, self._trial.multipliers[:, 0] * self.learning_rate)
        outcomes = self._outcomes
        columns = {"step": outcomes.steps, "cost": outcomes.costs[:, 0], "gap": outcomes.gaps[:, 0]}
        return pd.DataFrame(columns | {"learning_rate": rates})

    @cached_property
    def path(self) -> pd.DataFrame | None:
        """The parameters by step; thinned past 5,000 steps, and None past 1,024 parameters."""
        if self._outcomes.path is None:
            return None
        index = pd.Index(self._outcomes.path_steps, name="step")
        return pd.DataFrame(self._outcomes.path, index, self.problem.parameter_names)

    @cached_property
    def fit(self) -> Fit:
        """The model that the run ended with."""
        if not isinstance(self.problem, Regression):
            raise AttributeError("Only a run on a regression is a model. See .params.")
        return Fit(self.problem, self.problem.model(self.params, self.cost), self.status)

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
    def verdict(self) -> str:
        """What became of the run, and how far it is from the optimum."""
        steps, minimum = counted(self.steps, "step"), self.problem.task.minimum
        if self.status == "error":
            return f"{self.optimizer} raised {self._outcomes.error}"
        if self.steps_to_tolerance is not None:
            return (
                f"Converged: the gap is under {self._outcomes.tolerance:.2g} from step "
                f"{self.steps_to_tolerance:,} on, and ends at {self.gap:.2g}."
            )
        opening = (
            "The run diverged" if self.status == "diverged" else f"Not converged ({self.status})"
        )
        if not np.isfinite(self.cost):
            return f"{opening}: the cost is not finite after {steps}."
        if minimum is None:
            began = self._outcomes.costs[0, 0]
            return f"{opening}: in {steps} the cost went from {began:.6g} to {self.cost:.12g}."
        return (
            f"{opening}: after {steps} the cost is {self.cost:.12g}, against {minimum:.12g} at the "
            f"optimum, a gap of {self.gap:.3g}."
        )

    @cached_property
    def advice(self) -> list[str]:
        """Why the run did not converge, and what would help."""
        return advice(self._conditions, self._optimizer, self._trial, self._outcomes)

    @property
    def notes(self) -> list[str]:
        unfinished = [] if self.status == "converged" else [self.verdict]
        return list(dict.fromkeys([*unfinished, *self.advice, *self._remarks, *self.problem.notes]))

    @property
    def _label(self) -> str:
        return f"{self.optimizer} · {self.schedule}"

    def summary(self) -> Document:
        facts = {"Learning rate": f"{self.learning_rate:.6g}", "Steps": f"{self.steps:,}"}
        facts |= {name: str(value) for name, value in self.hyperparameters.items()}
        table = pd.DataFrame({"parameter": self.problem.parameter_names})
        table["reached"] = flattened(self.params)
        if self.problem.optimum is not None:
            table["optimum"] = flattened(self.problem.optimum)
        sections = [Section("", facts=facts), Section("As trained", table=table, digits=13)]
        if isinstance(self.problem, Regression) and self.status not in ("diverged", "error"):
            sections += self.fit.summary().sections[:-1]
        sections.append(Section("Notes", [*self._remarks, *self.problem.notes]))
        headline = " ".join([self.verdict, *self.advice])
        return Document(f"{self._label} on {self.problem.name}", headline, sections)

    def _fields(self) -> dict[str, Any]:
        model = self.fit.to_dict() if isinstance(self.problem, Regression) else {}
        names = ("optimizer", "schedule", "learning_rate", "hyperparameters", "steps", "status")
        names_too = ("cost", "gap", "steps_to_tolerance", "notes")
        return (
            model
            | {name: getattr(self, name) for name in (*names, *names_too)}
            | {"params": flattened(self.params), "exact_cost": self.problem.task.minimum}
        )

    def _details(self) -> list[Section]:
        if self.status == "error":
            return []
        traveller = (self._label, self.optimizer, self.schedule, self._outcomes)
        rates = {self.schedule: self._trial.multipliers[:, 0] * self.learning_rate}
        plots = {
            "gap": Plot("How far the run is from the optimum at each step.", self._draw_progress),
            "schedule": Plot("The rate of each step.", lambda: curves.schedules(rates, "rate")),
            **path_plots(self._conditions, lambda: [traveller]),
        }
        sections = [Section("The run", plots=plots)]
        if isinstance(self.problem, Regression) and np.isfinite(self.cost):
            sections += self.fit._details()
        return sections

    def _draw_progress(self) -> curves.Figure:
        is_gap = self.problem.task.minimum is not None
        shown = self.history.iloc[thinned(self.steps, count=4000)]
        y = shown["gap" if is_gap else "cost"].to_numpy()
        curve = curves.Curve(self._label, "", "", shown["step"].to_numpy(), y)
        curve = curve._replace(has_diverged=self.status == "diverged")
        return curves.progress(
            [curve], is_gap, {"tolerance": self._outcomes.tolerance} if is_gap else {}
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        model = self.fit._tables() if isinstance(self.problem, Regression) else {}
        return model | {"history": self.history}

    def _code(self) -> str:
        keywords = {"learning_rate": self.learning_rate, "schedule": self.schedule}
        keywords |= self._conditions.keywords() | self.hyperparameters
        return script(
            self.problem.source,
            f"run = {call('train', 'problem', repr(self.optimizer), **keywords)}",
        )
