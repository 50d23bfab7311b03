"""`explain`: theory first, then the run, and one drawn over the other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.options import option
from descentlab.support.words import counted, exactly
from descentlab.theory.advice import how_many
from descentlab.theory.noise import Noise
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.theory.remedies import Setup
from descentlab.theory.sharpness import sharpness_along, sharpness_notes, stability_of
from descentlab.training.config import thinned
from descentlab.training.run import Run
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves, stability
from descentlab.views.result import Result

#: Under this gap, rounding decides what a run does.
SMALLEST_PREDICTED_GAP = 1e-12
AGREEMENT = 1e-8
FAR_FROM_BOTTOM = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What theory has no value for is None: it covers gd, momentum and nesterov on a quadratic."""

    run: Run
    #: The gap, or the cost, at which batch sizes are compared; None for the usual one.
    goal: float | None = None

    def __post_init__(self) -> None:
        metric = self.run.config.training_metric
        if self.goal is not None and self.goal >= (
            first := self.run.outcomes.metrics[metric][0, 0]
        ):
            raise ValueError(f"{option('goal')} must be under the first {metric}, {first:.4g}.")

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

    @cached_property
    def _noise(self) -> Noise:
        return Noise(self.run, self._quadratic, self.goal)

    @property
    def _has_batches(self) -> bool:
        return bool(self.run.config.batch_size)

    @property
    def _is_expected(self) -> bool:
        """Whether the run is on minibatches, and theory gives its mean."""
        return self._has_batches and self._noise.is_exact

    @property
    def largest_stable_rate(self) -> float | None:
        """For independent batches, in mean square. For shuffled ones, that on all the rows."""
        if not (self._quadratic and self._method):
            return None
        if self._has_batches and self.run.config.sampling == "independent":
            return self._noise.limit
        return float(self._method.largest_stable_rate(self._quadratic.eigenvalues[0]))

    @property
    def noise_floor(self) -> float | None:
        """The gap that the expected curve settles at, under independent batches and a constant
        rate; infinite past the largest stable one."""
        return self._noise.floor if self._is_expected else None

    @property
    def measured_floor(self) -> float | None:
        """The mean gap at which this run and its like on other seeds level off, if they do."""
        return self._noise.measured_floor if self._has_batches else None

    @property
    def rows_to_blame(self) -> list[int] | None:
        """The few rows that put the limit far under the usual: lines of a file, or positions."""
        theory = self._noise.theory if self._is_expected else None
        if theory is None:
            return None
        blame = self._noise.blame
        numbering = theory.rows.numbering
        return (
            sorted((numbering.numbers()[blame.rows] - numbering.offset).tolist()) if blame else []
        )

    @property
    def batch_sizes(self) -> pd.DataFrame | None:
        """Each size's best constant rate and its steps to the goal: exact, or else measured."""
        return self._noise.trade.table if self.run.problem.n_rows > 1 else None

    @property
    def critical_batch_size(self) -> int | None:
        """The smallest of `batch_sizes` that no larger one can halve the steps of."""
        return self._noise.trade.critical if self.run.problem.n_rows > 1 else None

    @cached_property
    def sharpness(self) -> pd.DataFrame:
        """The Hessian's top eigenvalue at some steps, and the method's threshold if it is known."""
        return sharpness_along(self.run)

    def _best(self, family: Method) -> tuple[float, Method]:
        """It is no worse than this run or its remedy, which stand on the same page."""
        assert self._quadratic and self._method
        run, rivals = self.run, []
        for keywords in (Setup.of(run).keywords(), run.remedy):
            if keywords and "problem" not in keywords:
                beta = keywords.get("momentum") or 0.0
                if family.momentum or not beta:
                    rivals.append((keywords["learning_rate"], family._replace(momentum=beta)))
        return self._quadratic.best(family, *rivals)

    @cached_property
    def _best_plain(self) -> tuple[float, Method]:
        return self._best(Method())

    @cached_property
    def _best_with_momentum(self) -> tuple[float, Method]:
        return self._best(Method(0.9, bool(self._method and self._method.nesterov)))

    @property
    def best_rate(self) -> float | None:
        """The constant rate, on all the rows, that needs the fewest steps from this start. For
        momentum and nesterov, the one that goes with `best_momentum`."""
        if not self._method or self._has_batches:
            return None
        has_momentum = self.run.optimizer_spec.ranges or self._method.momentum
        return (self._best_with_momentum if has_momentum else self._best_plain)[0]

    @property
    def best_momentum(self) -> float | None:
        return None if self.best_rate is None else self._best_with_momentum[1].momentum

    @property
    def steps_needed(self) -> float | None:
        """To reach the tolerance; infinite if it never will. A schedule ends with the run, and a
        minibatch's expected curve is followed no further, so there it is None if not reached."""
        if not (self._quadratic and self._method and self._is_predictable):
            return None
        if self.run.has_constant_rate and not self._has_batches:
            return self._quadratic.steps_needed(self.run.learning_rate, self._method)
        above = np.flatnonzero(~(self.history["predicted_gap"] <= self._quadratic.tolerance))
        arrival = above.max(initial=-1) + 1
        # After a climb, rounding may have undone what theory expects.
        is_undone = self.run.climb and arrival != self.run.steps_to_tolerance
        return float(arrival) if arrival <= self.run.steps and not is_undone else None

    @property
    def slow_direction(self) -> dict[str, float] | None:
        """The parameters that make up most of the flattest direction."""
        return self._quadratic.slow_columns() if self._quadratic else None

    @property
    def _is_predictable(self) -> bool:
        return self._method is not None and (self._is_expected or not self._has_batches)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The run's history, with `predicted_cost` and `predicted_gap` where theory gives them.
        For minibatches they are means over all possible runs."""
        history, quadratic = self.run.history, self._quadratic
        if not (quadratic and self._method and self._is_predictable):
            return history
        with np.errstate(over="ignore"):
            if self._has_batches:
                excess = np.asarray(self._noise.expected_gaps) * quadratic.unit
            else:
                excess = quadratic.excess(history["learning_rate"].to_numpy()[1:], self._method)
            gaps = excess / quadratic.unit
        return history.assign(predicted_cost=quadratic.form.minimum + excess, predicted_gap=gaps)

    @property
    def outcome(self) -> str:
        """What happened. Unlike `sentence`, it takes no more runs."""
        run = self.run
        if self.status == "converged":
            return " ".join(filter(None, [run.verdict, self._margin()]))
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
        if over := int((self.run.history["learning_rate"] > limit).sum()):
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
            notes += [self._noise.trade_sentence()] if self._noise.has_exact_trade else []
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
                f"The problem is singular: the cost is flat in {flat:,} of its "
                "directions. They never "
                "change the cost, so the condition number is taken over the others."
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
        run = self.run
        labels = {name: name.replace("_", " ").capitalize() for name in self._facts()}
        if self._is_expected:
            labels["predicted_cost"] = "Expected cost, over all runs"
            labels["largest_stable_rate"] += ", in mean square"
        elif self._has_batches:
            labels["largest_stable_rate"] += ", on all the rows"
        if not self.run.has_constant_rate:
            for name in ("largest_stable_rate", "best_rate"):
                labels[name] = labels[name].replace("rate", "constant rate")
        facts = {"Learning rate": exactly(run.learning_rate)}
        facts |= {name: str(value) for name, value in run.hyperparameters.items()}
        facts |= {"Rows a step": run.config.batches_in_words} if self._has_batches else {}
        for name, value in self._facts().items():
            if value is not None:
                digits = 12 if "cost" in name or "steps" in name else 3 if "floor" in name else 6
                facts[labels[name]] = exactly(value) if "best" in name else f"{value:,.{digits}g}"
        title = f"Why: {run.optimizer} · {run.schedule} on {run.problem.name}"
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
            plots = {"theory": self._noise.plot(), "batch-sizes": self._noise.trade_plot()}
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
        first = dict(list(own.items())[: not plots])
        return first | plots | ({} if self._quadratic else {"sharpness": sharpness}) | own

    def figures(self) -> dict[str, Plot]:
        return {} if self.status == "error" else self._plots()

    def _draw_prediction(self) -> curves.Figure:
        shown = self.history.iloc[thinned(self.run.steps, count=2000)]
        steps, predicted, measured = shown[["step", "predicted_gap", "gap"]].to_numpy().T
        return curves.against_theory(steps, predicted, measured, self.run.outcomes.tolerance)

    def details(self) -> list[Section]:
        plots = self.figures()
        trade = [self._noise.trade_section()] if plots.pop("batch-sizes", None) else []
        return [Section("Theory and run", plots=plots), *trade, *self.run.tried_section()]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"history": self.history} | (
            {} if self._quadratic else {"sharpness": self.sharpness}
        )
        return tables | ({"batch-sizes": self._noise.trade.table} if self._has_batches else {})

    def code(self) -> str:
        return self.run.code("explain", "why", goal=self.goal)
