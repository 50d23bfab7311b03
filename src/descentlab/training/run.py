"""A run in words: its verdict, its advice and its report."""

__lazy_modules__ = ["descentlab.training.paths", "descentlab.views.figures"]

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from descentlab.problems.task import VALIDATION_COST
from descentlab.support.trees import flattened, name_of
from descentlab.support.words import call, counted, exactly, listed, script
from descentlab.training.config import thinned
from descentlab.training.paths import Trajectory, filled, held_out_figure, path_plots
from descentlab.training.run_record import RunRecord
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result

#: A model with matrices, and more parameters than this, is listed by the array.
MAX_LISTED = 24
#: A validation cost that has been lower by this share is worth a mention.
WORTH_SAYING = 0.02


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
class Run[Params](RunRecord[Params], Result):
    """One run. For a regression it is also a model, with coefficients and `predict`."""

    #: Notes on how the run was set up.
    remarks: tuple[str, ...]
    advisor: Callable[["Run"], Advice]

    def __post_init__(self) -> None:
        if (tolerance := self.outcomes.tolerance) > self.config.tolerance:
            why = "the optimum is known" if self.config.is_double else "float32 tells gaps"
            note = f"The tolerance is {tolerance:.2g}: {why} no more finely."
            object.__setattr__(self, "remarks", tuple(dict.fromkeys([*self.remarks, note])))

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
        name, curve = self.config.training_metric, self.training_curve
        if self.status in ("diverged", "error") or not self.outcomes.is_unstable[0]:
            return ""
        if not (top := int(np.nanargmax(curve))):  # it is growing again, but is under its start
            return ""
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

    def facts(self) -> dict[str, str]:
        """Its settings, as they can be typed in again."""
        facts = {"Learning rate": exactly(self.learning_rate), "Steps": f"{self.steps:,}"}
        facts |= {name: str(value) for name, value in self.hyperparameters.items()}
        return facts | (
            {"Rows a step": self.config.batches_in_words} if self.config.batch_size else {}
        )

    def summary(self) -> Document:
        sections = [Section("", facts=self.facts()), self._parameters_section()]
        if self.problem.has_model and self.status not in ("diverged", "error"):
            sections += self.fit.sections()
        sections.append(Section("Notes", [*self.remarks, *self.problem.notes]))
        headline = " ".join([self.verdict, *self.advice])
        return Document(f"{self.contestant.label} on {self.problem.name}", headline, sections)

    def _parameters_section(self) -> Section:
        title = "Parameters that the optimiser moves"
        arrays = jax.tree.leaves_with_path(self._params)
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
        names = ["optimizer", "schedule", "learning_rate", "hyperparameters", "steps", "status"]
        names += ["cost", "gap", "steps_to_tolerance", "notes"]
        own = model | {name: getattr(self, name) for name in names} | self.remedy_fields()
        own |= {"params": flattened(self._params), "exact_cost": self.problem.task.minimum}
        if self.scores:
            own |= {"validation": self.scores, "validation_cost": self.validation_cost}
        return own

    def details(self) -> list[Section]:
        if self.status == "error":
            return []
        trajectory, rates = Trajectory(self.contestant, self.outcomes), {self.schedule: self.rates}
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
        metric, steps = self.config.training_metric, thinned(self.steps, count=4000)
        heights = filled(self.training_curve)[steps]
        curve = Trajectory(self.contestant, self.outcomes).curve(steps, heights)
        levels = {"tolerance": self.outcomes.tolerance} if metric == "gap" else {}
        return curves.progress([curve], metric, levels)

    def tables(self) -> dict[str, pd.DataFrame]:
        model = self.fit.tables() if self.problem.has_model else {}
        return model | {"history": self.history}

    def code(self, verb: str = "train", name: str = "run", **more: Any) -> str:
        keywords = {"learning_rate": self.learning_rate, "schedule": self.schedule}
        keywords |= self.config.keywords() | self.hyperparameters | more
        line = call(verb, "problem", repr(self.optimizer), **keywords)
        return script(self.problem.source, f"{name} = {line}")
