"""`explain`: theory first, then the run, and one drawn over the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.words import counted, exactly
from descentlab.theory.advice import how_many
from descentlab.theory.prediction import Prediction
from descentlab.theory.sharpness import sharpness_notes, stability_of
from descentlab.training.config import thinned
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves, stability
from descentlab.views.result import Result

#: Under this gap, rounding decides what a run does.
SMALLEST_PREDICTED_GAP = 1e-12
AGREEMENT = 1e-8
FAR_FROM_BOTTOM = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Prediction, Result):
    """The numbers of `Prediction`, with the words and the figures that are made from them."""

    @property
    def outcome(self) -> str:
        """What happened. Unlike `sentence`, it takes no more runs."""
        run = self.run
        if self.status == "converged":
            return " ".join(filter(None, [run.verdict, self._trough(), self._margin()]))
        if not (np.isfinite(run.cost) and np.isfinite(run.gap)):
            return run.verdict
        parts = [
            f"{run.ending}: the gap is {run.gap:.2g} after {counted(run.steps, 'step')}.",
            run.climb,
        ]
        if (
            self.status == "slow"
            and self.run.has_constant_rate
            and not self._has_batches
            and self._looks_flat
        ):
            parts.append("The cost's curve looks flat, but that is not the bottom.")
        return " ".join(filter(None, parts))

    @property
    def sentence(self) -> str:
        """What happened, and why."""
        return " ".join([self.outcome, *self.run.advice])

    def _trough(self) -> str:
        """A sentence, if a run that ends under the tolerance would leave it again."""
        needed = self.steps_needed
        if self._has_batches or not needed or not self.run.steps < needed < np.inf:
            return ""
        return f"But it ends in a trough: to stay under for good, it needs {how_many(needed)}."

    def _margin(self) -> str:
        """How a converged run's rates stand to the limit."""
        limit = self.largest_stable_rate
        if not limit or not self._is_predictable:
            return ""
        percent = 100 * self.run.learning_rate / limit
        share = f"{percent:.0f}%" if percent >= 1 else f"{percent:.1g}%"
        if self.run.has_constant_rate:
            return f"The rate is {share} of the largest stable one, {limit:.5g}."
        sentence = f"The schedule peaks at {share} of the largest stable constant rate, {limit:.5g}"
        if over := int((self.run.rates > limit).sum()):
            sentence += (
                f"; it is past that for {counted(over, 'step')}, and the rest make up for them"
            )
        return f"{sentence}."

    @property
    def _looks_flat(self) -> bool:
        first, middle, last = self.history["cost"].iloc[[0, self.run.steps // 2, -1]]
        return middle - last < 0.01 * (first - last) and self.run.gap > FAR_FROM_BOTTOM

    @property
    def notes(self) -> list[str]:
        return [self.sentence, *self._remarks]

    @property
    def _remarks(self) -> list[str]:
        notes = self._theory_notes()
        if self._has_batches:
            notes += self._noise.notes()
            notes += [self._noise.tradeoff_sentence()] if self._noise.has_exact_tradeoff else []
        return [*notes, *self.run.remarks, *self.run.problem.notes]

    def _theory_notes(self) -> list[str]:
        quadratic = self._quadratic
        if not quadratic:
            note = "This cost is no quadratic bowl, so its spectrum cannot predict the run."
            return [
                note,
                *(sharpness_notes(self.run, self.sharpness) if stability_of(self.run) else []),
            ]
        notes = []
        if quadratic.spectrum.condition_number > 1.01:
            notes.append(f"The slow direction is mostly {quadratic.slow_direction()}.")
        if flat := quadratic.form.flat:
            notes.append(
                f"The problem is singular: the cost is flat in {flat:,} of its directions. They "
                "never change the cost, so the condition number is taken over the others."
            )
        if self._has_batches:
            return notes
        if not self._method:
            return [*notes, "Theory predicts the curve only for gd, momentum and nesterov."]
        plain, (rate, method) = self._best_plain, self._best_with_momentum
        notes.append(
            f"From this start, gd at its best constant rate, {exactly(plain[0])}, would need "
            f"{how_many(quadratic.steps_needed(*plain))}. The best momentum, "
            f"{exactly(method.momentum)} at a rate of {exactly(rate)}, would need "
            f"{how_many(quadratic.steps_needed(rate, method))}."
        )
        return list(filter(None, [*notes, self._agreement()]))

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
        names = ["condition_number", "largest_stable_rate", "best_rate", "best_momentum"]
        names += [
            "steps_needed",
            "noise_floor",
            "measured_floor",
            "predicted_cost",
            "measured_cost",
        ]
        return {name: getattr(self, name) for name in names}

    def summary(self) -> Document:
        run, values = self.run, self._facts()
        labels = {name: name.replace("_", " ").capitalize() for name in values}
        if not run.has_constant_rate:
            labels["largest_stable_rate"] = "Largest stable constant rate"
            labels["best_rate"] = "Best constant rate"
        if self._is_expected:
            labels["predicted_cost"] = "Expected cost, over all runs"
            labels["largest_stable_rate"] += ", in mean square"
        elif self._has_batches:
            labels["largest_stable_rate"] += ", on all the rows"
        facts = run.facts()
        for name, value in values.items():
            if value is not None:
                digits = 12 if "cost" in name or "steps" in name else 3 if "floor" in name else 6
                facts[labels[name]] = exactly(value) if "best" in name else f"{value:,.{digits}g}"
        title = f"Why: {run.contestant.label} on {run.problem.name}"
        return Document(
            title, self.sentence, [Section("", facts=facts), Section("Notes", self._remarks)]
        )

    def fields(self) -> dict[str, Any]:
        run = {
            name: getattr(self.run, name) for name in ("learning_rate", "hyperparameters", "gap")
        }
        names = ["slow_direction", "status", "notes"]
        names += (
            ["rows_to_blame", "critical_batch_size", "batch_sizes"] if self._has_batches else []
        )
        names += [] if self._quadratic else ["sharpness"]
        own = {name: getattr(self, name) for name in names}
        return self._facts() | run | self.run.remedy_fields() | own

    def _plots(self) -> dict[str, Plot]:
        """They are worked out only when they are drawn."""
        plots = {}
        if self._has_batches:
            plots = {"theory": self._noise.plot(), "batch-sizes": self._noise.tradeoff_plot()}
        elif self._is_predictable:
            caption = "The run, over the curve that the spectrum predicted before it."
            plots = {"theory": Plot(caption, self._draw_prediction)}
        caption = "Where it passes the threshold, a step overshoots by more than it corrects."
        if not stability_of(self.run):
            caption = "No stability threshold is known for this optimiser, or under noise."
        own = self.run.figures()
        if self._is_predictable and not self._has_batches:
            own.pop("gap")
        sharpness = Plot(caption, lambda: stability.sharpness(*self.sharpness.to_numpy().T))
        first = {} if plots else dict(list(own.items())[:1])
        return first | plots | ({} if self._quadratic else {"sharpness": sharpness}) | own

    def figures(self) -> dict[str, Plot]:
        return {} if self.status == "error" else self._plots()

    def _draw_prediction(self) -> curves.Figure:
        shown = self.history.iloc[thinned(self.run.steps, count=2000)]
        steps, predicted, measured = shown[["step", "predicted_gap", "gap"]].to_numpy().T
        return curves.against_theory(steps, predicted, measured, self.run.outcomes.tolerance)

    def details(self) -> list[Section]:
        plots = self.figures()
        tradeoff = [self._noise.tradeoff_section()] if plots.pop("batch-sizes", None) else []
        return [Section("Theory and run", plots=plots), *tradeoff, *self.run.tried_section()]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"history": self.history} | (
            {} if self._quadratic else {"sharpness": self.sharpness}
        )
        return tables | ({"batch-sizes": self._noise.tradeoff.table} if self._has_batches else {})

    def code(self) -> str:
        return self.run.code("explain", "why", goal=self.goal)
