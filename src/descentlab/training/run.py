"""One run of one optimiser, and its report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, cast

import jax
import numpy as np
import pandas as pd

from descentlab.models.saving import check_saveable
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.schedules import Schedule
from descentlab.problems.containers import name_of
from descentlab.problems.problem import VALIDATION_COST, FittedModel, Problem, flattened
from descentlab.support.checks import check_positive
from descentlab.support.files import PathLike
from descentlab.support.options import option
from descentlab.support.pickling import field_values
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Params, PyTree
from descentlab.support.words import call, counted, exactly, listed, script
from descentlab.training.config import RunConfig, thinned
from descentlab.training.pairing import Contestant, hyperparameters_of
from descentlab.training.paths import filled, held_out_figure, path_plots
from descentlab.training.runner import run_one
from descentlab.training.trials import Outcomes, Trials
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result

#: A model with matrices, and more parameters than this, is listed by the array.
MAX_LISTED = 24
#: A validation cost that has been lower by this share is worth a mention.
WORTH_SAYING = 0.02
#: A cost is at rest if its last tenth moves by less than this share of its fall.
AT_REST = 1e-10


class Advice(NamedTuple):
    """What running it again, with one thing changed at a time, has shown of a run."""

    #: A key of `theory.remedies.CAUSES`; None if nothing is wrong, or nothing helped.
    cause: str | None = None
    #: The keywords of `train` that did better, and those of them that differ from the run's.
    remedy: dict[str, Any] | None = None
    changes: Mapping[str, Any] = {}
    sentences: tuple[str, ...] = ()
    #: A row for each run that was tried.
    tried: pd.DataFrame | None = None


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
    advisor: Callable[["Run"], Advice]

    def __post_init__(self) -> None:
        if (tolerance := self.outcomes.tolerance) > self.config.tolerance:
            note = f"The tolerance is {tolerance:.2g}: the optimum is known no more finely."
            object.__setattr__(self, "remarks", tuple(dict.fromkeys([*self.remarks, note])))

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)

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
        return bool((self.trial.multipliers == 1).all())

    @property
    def hyperparameters(self) -> dict[str, Any]:
        contestant = Contestant(self.optimizer_spec, self.schedule_spec)
        return hyperparameters_of(self.config, contestant, self.trial.settings)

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
        rates = np.append(np.nan, self.trial.multipliers[:, 0] * self.learning_rate)
        outcomes = self.outcomes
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

    @property
    def ending(self) -> str:
        """How a sentence on a run that did not converge opens."""
        if self.has_settled:
            return "Settled"
        return "The run diverged" if self.status == "diverged" else f"Not converged ({self.status})"

    @property
    def verdict(self) -> str:
        """What became of the run, how far it is from the optimum, and how it scores."""
        return " ".join(filter(None, [self._outcome, self.climb, self._scoring]))

    @property
    def climb(self) -> str:
        """A sentence, if it went far above its start and came back."""
        name = self.config.training_metric
        curve = self.outcomes.metrics[name][:, 0]
        if self.status in ("diverged", "error") or not self.outcomes.is_unstable[0]:
            return ""
        top = int(np.nanargmax(curve))
        return f"On the way, the {name} climbed to {curve[top]:.2g}, at step {top:,}."

    @property
    def _scoring(self) -> str:
        if not np.isfinite(self.validation_cost):
            return ""
        costs = self.outcomes.scores[VALIDATION_COST][:, 0]
        others = [f"{name} {value:.4g}" for name, value in list(self.scores.items())[1:]]
        sentence = f"On the held-out rows the cost ends at {costs[-1]:.4g}"
        sentence += f", with {listed(others)}" if others else ""
        lowest = int(np.nanargmin(costs))
        if costs[-1] - costs[lowest] > WORTH_SAYING * abs(costs[lowest]):
            sentence += f"; it was lowest, {costs[lowest]:.4g}, at step {lowest:,}"
        return f"{sentence}."

    @property
    def _outcome(self) -> str:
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
            if self.scores and self.status != "diverged":
                return f"In {steps} the training cost went from {began:.4g} to {self.cost:.4g}."
            return f"{opening}: in {steps} the cost went from {began:.6g} to {self.cost:.12g}."
        return (
            f"{opening}: after {steps} the cost is {self.cost:.12g}, against {minimum:.12g} at the "
            f"optimum, a gap of {self.gap:.3g}."
        )

    @cached_property
    def diagnosis(self) -> Advice:
        """It takes some more runs, so is worked out only when it is first read."""
        return self.advisor(self)

    @property
    def advice(self) -> list[str]:
        """Why the run did not converge, and what helped when it was tried."""
        return list(self.diagnosis.sentences)

    @property
    def cause(self) -> str | None:
        return self.diagnosis.cause

    @property
    def remedy(self) -> dict[str, Any] | None:
        """All the keywords of `train` for a run that was tried and did better. They hold a
        `problem` only if that is another: `dl.train(**{"problem": problem} | run.remedy)`."""
        return self.diagnosis.remedy and dict(self.diagnosis.remedy)

    def remedy_fields(self) -> dict[str, Any]:
        return {"cause": self.cause, "remedy": dict(self.diagnosis.changes) or None}

    def tried_section(self) -> list[Section]:
        tried, line = self.diagnosis.tried, "Each row is this run again, with that change."
        return [] if tried is None else [Section("What was tried", [line], tried)]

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
        facts |= {"Rows a step": self.config.batches_in_words} if self.config.batch_size else {}
        sections = [Section("", facts=facts), self._parameters_section()]
        if self.problem.has_model and self.status not in ("diverged", "error"):
            sections += self.fit.sections()
        sections.append(Section("Notes", [*self.remarks, *self.problem.notes]))
        headline = " ".join([self.verdict, *self.advice])
        return Document(f"{self._label} on {self.problem.name}", headline, sections)

    def _parameters_section(self) -> Section:
        title, arrays = (
            "Parameters that the optimiser moves",
            jax.tree.leaves_with_path(self._params),
        )
        if self.config.n_parameters > MAX_LISTED and any(leaf.ndim > 1 for _, leaf in arrays):
            rows = [
                (
                    name_of(path) or "θ",
                    " × ".join(map(str, leaf.shape)),
                    float(np.abs(leaf).max(initial=0)),
                )
                for path, leaf in arrays
            ]
            return Section(
                title, table=pd.DataFrame(rows, columns=["array", "shape", "largest size"])
            )
        table = pd.DataFrame({"parameter": self.problem.parameter_names})
        table["reached"] = flattened(self._params)
        if self.problem.optimum is not None:
            table["optimum"] = flattened(self.problem.optimum)
        return Section(title, table=table, digits=13)

    def fields(self) -> dict[str, Any]:
        model = self.fit.to_dict() if self.problem.has_model else {}
        names = ("optimizer", "schedule", "learning_rate", "hyperparameters", "steps", "status")
        names_too = ("cost", "gap", "steps_to_tolerance", "notes")
        return (
            model
            | {name: getattr(self, name) for name in (*names, *names_too)}
            | self.remedy_fields()
            | {"params": flattened(self._params), "exact_cost": self.problem.task.minimum}
            | (
                {"validation": self.scores, "validation_cost": self.validation_cost}
                if self.scores
                else {}
            )
        )

    def details(self) -> list[Section]:
        if self.status == "error":
            return []
        trajectory = (self._label, self.optimizer, self.schedule, self.outcomes)
        rates = {self.schedule: self.trial.multipliers[:, 0] * self.learning_rate}
        plots = {
            "gap": Plot("How far the run has got at each step.", self._draw_progress),
            "schedule": Plot("The rate of each step.", lambda: curves.schedules(rates, "rate")),
            **path_plots(self.config, lambda: [trajectory]),
        }
        if self.scores:
            caption = "The cost on the training rows, beside the scores on the held-out ones."
            held_out = {"held-out": Plot(caption, lambda: held_out_figure([trajectory]))}
            plots = held_out | plots if self.outcomes.criterion.is_held_out else plots | held_out
        sections = [Section("The run", plots=plots), *self.tried_section()]
        if self.problem.has_model and np.isfinite(self.cost):
            sections += self.fit.details()
        return sections

    def _draw_progress(self) -> curves.Figure:
        has_gap = self.problem.task.minimum is not None
        metric, steps = self.config.training_metric, thinned(self.steps, count=4000)
        curve = curves.Curve(
            self._label, "", "", steps, filled(self.outcomes.metrics[metric][:, 0])[steps]
        )
        curve = curve._replace(has_diverged=self.status == "diverged")
        return curves.progress(
            [curve], metric, {"tolerance": self.outcomes.tolerance} if has_gap else {}
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        model = self.fit.tables() if self.problem.has_model else {}
        return model | {"history": self.history}

    def code(self, verb: str = "train", name: str = "run", **more: Any) -> str:
        keywords = {"learning_rate": self.learning_rate, "schedule": self.schedule}
        keywords |= self.config.keywords() | self.hyperparameters | more
        line = call(verb, "problem", repr(self.optimizer), **keywords)
        return script(self.problem.source, f"{name} = {line}")


@cache
def _index_of(*names: str) -> pd.Index:
    return pd.Index(names)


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
