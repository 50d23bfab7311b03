"""`explain`: theory first, then the run, and one drawn over the other."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.words import counted
from descentlab.theory import recurrences
from descentlab.theory.advice import how_many, with_momentum
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.training.config import thinned
from descentlab.training.run import Run
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result

#: Under this gap, rounding decides what a run does.
SMALLEST_PREDICTED_GAP = 1e-12
AGREEMENT = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What theory has no value for is None: it covers gd, momentum and nesterov on a quadratic."""

    run: Run

    @cached_property
    def _quadratic(self) -> QuadraticTheory | None:
        return QuadraticTheory.of(self.run.config)

    @cached_property
    def _method(self) -> Method | None:
        return (
            method_of(self.run.optimizer_spec, self.run.trial.settings) if self._quadratic else None
        )

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def measured_cost(self) -> float:
        return self.run.cost

    @property
    def predicted_cost(self) -> float | None:
        return float(self.history["predicted_cost"].iloc[-1]) if self._is_predictable else None

    @property
    def condition_number(self) -> float | None:
        """Over the directions that matter: those in which the cost is flat are left out."""
        return self._quadratic.spectrum.condition_number if self._quadratic else None

    @property
    def largest_stable_rate(self) -> float | None:
        if not (self._quadratic and self._method):
            return None
        return float(self._method.largest_stable_rate(self._quadratic.eigenvalues[0]))

    @property
    def best_rate(self) -> float | None:
        """For momentum and nesterov, the rate that goes with `best_momentum`."""
        if not (self._quadratic and self._method):
            return None
        if self.run.optimizer_spec.ranges or self._method.momentum:
            return recurrences.best_with_momentum(
                self._quadratic.eigenvalues, self._method.nesterov
            )[0]
        return recurrences.best_rate(self._quadratic.eigenvalues)

    @property
    def best_momentum(self) -> float | None:
        if not (self._quadratic and self._method):
            return None
        return recurrences.best_with_momentum(self._quadratic.eigenvalues, self._method.nesterov)[
            1
        ].momentum

    @property
    def steps_needed(self) -> float | None:
        """To reach the tolerance if the rate were constant; infinite if it is unstable."""
        if not (self._quadratic and self._method):
            return None
        return self._quadratic.steps_needed(self.run.learning_rate, self._method)

    @property
    def slow_direction(self) -> dict[str, float] | None:
        """The parameters that make up most of the flattest direction."""
        return self._quadratic.slow_columns() if self._quadratic else None

    @property
    def _is_predictable(self) -> bool:
        return self._method is not None and self.run.config.batch_size is None

    @cached_property
    def history(self) -> pd.DataFrame:
        """The run's history, with `predicted_cost` and `predicted_gap` where theory gives them."""
        history, quadratic = self.run.history, self._quadratic
        if not (quadratic and self._method and self._is_predictable):
            return history
        excess = quadratic.excess(history["learning_rate"].to_numpy()[1:], self._method)
        with np.errstate(over="ignore"):
            gaps = excess / quadratic.unit
        return history.assign(predicted_cost=quadratic.form.minimum + excess, predicted_gap=gaps)

    @property
    def sentence(self) -> str:
        """What happened, and why."""
        why = self.run.advice
        if self.status == "converged" and self.largest_stable_rate:
            share = self.run.learning_rate / self.largest_stable_rate
            why = [
                f"The rate is {share:.0%} of the largest stable one, "
                f"{self.largest_stable_rate:.5g}."
            ]
        if self.status == "slow" and self._looks_flat:
            why = ["The cost's curve looks flat, but that is not the bottom.", *why]
        run, outcome = self.run, self.run.verdict
        if self.status != "converged" and np.isfinite(run.cost) and np.isfinite(run.gap):
            outcome = f"{run.ending}: the gap is {run.gap:.2g} after {counted(run.steps, 'step')}."
        return " ".join([outcome, *why])

    @property
    def _looks_flat(self) -> bool:
        first, middle, last = self.history["cost"].iloc[[0, self.run.steps // 2, -1]]
        return middle - last < 0.01 * (first - last)

    @property
    def notes(self) -> list[str]:
        return [self.sentence, *self._remarks]

    @cached_property
    def _remarks(self) -> list[str]:
        return [*self._theory_notes(), *self.run.remarks, *self.run.problem.notes]

    def _theory_notes(self) -> list[str]:
        quadratic = self._quadratic
        if not quadratic:
            return ["This cost is no quadratic bowl, so its spectrum cannot predict the run."]
        notes = []
        if quadratic.spectrum.condition_number > 1.01:
            notes.append(f"The slow direction is mostly {quadratic.slow_direction()}.")
        if flat := quadratic.form.flat:
            notes.append(
                f"The problem is singular: the cost is flat in {flat:,} of its "
                "directions. They never "
                "change the cost, so the condition number is taken over the others."
            )
        rate = recurrences.best_rate(quadratic.eigenvalues)
        at_best = (
            f"At its best rate, {rate:.6g}, gd would need "
            f"{how_many(quadratic.steps_needed(rate, Method()))}."
        )
        notes.append(
            f"{at_best} {with_momentum(quadratic, bool(self._method and self._method.nesterov))}"
        )
        if not self._is_predictable:
            return [
                *notes,
                "Theory predicts the curve only for gd, momentum and nesterov on full batches.",
            ]
        return [*notes, self._agreement()]

    def _agreement(self) -> str:
        history, limit = self.history, self.largest_stable_rate
        is_stable = ~(history["learning_rate"] >= limit).cummax()
        is_sure = is_stable & (history["predicted_gap"] > SMALLEST_PREDICTED_GAP)
        errors = (history["gap"] / history["predicted_gap"] - 1).abs()[is_sure]
        sentence = ""
        if len(errors) > 1:
            sentence = (
                f"Theory and run agree to {max(errors.max(), 1e-16):.0e} relative at "
                f"{len(errors):,} steps. "
            )
        if not is_stable.all():
            return (
                f"{sentence}Past the stable rate, rounding errors grow too and can decide: "
                "trust the run."
            )
        if not is_sure.all() or errors.max() > AGREEMENT:
            return f"{sentence}At the smallest gaps rounding decides: there, trust the run."
        return sentence.strip()

    def _facts(self) -> dict[str, Any]:
        names = (
            "condition_number",
            "largest_stable_rate",
            "best_rate",
            "best_momentum",
            "steps_needed",
        )
        return {name: getattr(self, name) for name in (*names, "predicted_cost", "measured_cost")}

    def summary(self) -> Document:
        facts = {"Learning rate": f"{self.run.learning_rate:.6g}"} | {
            name.replace(
                "_", " "
            ).capitalize(): f"{value:,.{12 if 'cost' in name or 'steps' in name else 6}g}"
            for name, value in self._facts().items()
            if value is not None
        }
        title = f"Why: {self.run.optimizer} · {self.run.schedule} on {self.run.problem.name}"
        return Document(
            title, self.sentence, [Section("", facts=facts), Section("Notes", self._remarks)]
        )

    def fields(self) -> dict[str, Any]:
        run = {
            name: getattr(self.run, name) for name in ("learning_rate", "hyperparameters", "gap")
        }
        return (
            self._facts()
            | run
            | {"slow_direction": self.slow_direction, "status": self.status, "notes": self.notes}
        )

    def details(self) -> list[Section]:
        if not self._is_predictable:
            return self.run.details()
        shown = self.history.iloc[thinned(self.run.steps, count=2000)]
        steps, predicted, measured = (
            shown[name].to_numpy() for name in ("step", "predicted_gap", "gap")
        )
        draw = partial(
            curves.against_theory, steps, predicted, measured, self.run.outcomes.tolerance
        )
        plot = Plot("The run, over the curve that the spectrum predicted before it.", draw)
        others = {name: plot for name, plot in self.run.figures().items() if name != "gap"}
        return [Section("Theory and run", plots={"theory": plot, **others})]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"history": self.history}

    def code(self) -> str:
        return self.run.code("explain", "why")
