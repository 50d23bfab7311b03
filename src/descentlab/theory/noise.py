"""What is known of one run's minibatch noise: by theory where it is exact, and by measuring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from descentlab.support.options import option
from descentlab.support.types import Floats
from descentlab.support.words import counted, quoted, significant
from descentlab.theory import batch_sizes
from descentlab.theory.batch_sizes import BatchTradeoff, exact_tradeoff, measured_tradeoff
from descentlab.theory.minibatch import Blame, MinibatchTheory, size_refusal
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.real_runs import RealRuns, real_runs
from descentlab.theory.recurrences import Method
from descentlab.theory.remedies import RunSetup
from descentlab.training.batches import SAMPLINGS
from descentlab.training.config import thinned
from descentlab.training.run import Run
from descentlab.views.document import Plot, Section
from descentlab.views.figures import stability
from descentlab.views.figures.canvas import REMARK
from descentlab.views.figures.curves import Curve

#: With no goal given, batch sizes are compared at this gap; or this share of a first gap under 1.
USUAL_GOAL = 0.01
#: With no minimum, to a cost this share of the way back from the lowest seen to the first.
SHORT_OF_LOWEST = 0.1
#: Rows are looked for if the limit is under this share of that on all the rows.
FAR_UNDER = 0.5
#: A floor under this is the rounding of residuals that are zero.
NO_FLOOR = 1e-25


@dataclass(frozen=True, eq=False)
class Noise:
    """Theory's numbers here are those of independent batches, whatever the run itself drew."""

    run: Run
    quadratic: QuadraticTheory | None
    goal: float | None

    @property
    def _size(self) -> int:
        return self.run.config.batch_size or self.run.problem.n_rows

    @cached_property
    def _method(self) -> Method | None:
        return method_of(self.run.optimizer_spec, self.run.trial.settings)

    @cached_property
    def refusal(self) -> str:
        """Why there is no exact theory, if there is none."""
        run = self.run
        if not (self.quadratic and self._method):
            return "it covers gd, momentum and nesterov on the squared loss"
        return size_refusal(len(self.quadratic.eigenvalues), run.problem.n_rows, run.steps)

    @cached_property
    def theory(self) -> MinibatchTheory | None:
        rows = None if self.refusal else self.run.problem.least_squares
        if not (self.quadratic and rows and self._method):
            return None
        return MinibatchTheory(self.quadratic, rows, self._method)

    @property
    def is_exact(self) -> bool:
        """Whether theory describes this very run."""
        config = self.run.config
        return (config.sampling == "independent" or not config.batch_size) and not self.refusal

    @cached_property
    def expected_gaps(self) -> Floats | None:
        return self.theory.expected_gaps(self.run.rates, self._size) if self.theory else None

    @cached_property
    def limit(self) -> float | None:
        return self.theory.largest_stable_rate(self._size) if self.theory else None

    @cached_property
    def floor(self) -> float | None:
        theory = self.theory if self.run.has_constant_rate else None
        return theory.noise_floor(self.run.learning_rate, self._size) if theory else None

    @cached_property
    def blame(self) -> Blame | None:
        theory, limit = self.theory, self.limit
        if not (theory and limit and limit < FAR_UNDER * theory.full_batch_limit):
            return None
        return theory.blame(limit, self._size)

    @cached_property
    def own_runs(self) -> RealRuns:
        return real_runs(RunSetup.of(self.run), self.run.config.sampling)

    @cached_property
    def runs(self) -> list[RealRuns]:
        """Independent ones first. Both kinds are shown beside theory, which is for one of them."""
        own = self.run.config.sampling
        kinds = ["independent", "shuffle"] if self.theory else [own]
        return [self.own_runs if k == own else real_runs(RunSetup.of(self.run), k) for k in kinds]

    @property
    def measured_floor(self) -> float | None:
        has_floor = self.run.has_constant_rate and self.run.problem.task.minimum is not None
        if self.floor and self.expected_gaps is not None:
            # A slow crawl can look level. Theory's curve tells, since its crawl is the same.
            has_floor &= bool(self.expected_gaps[-1] < 1.1 * self.floor)
        return self.own_runs.floor if has_floor and self.run.status != "diverged" else None

    @property
    def has_exact_tradeoff(self) -> bool:
        is_small = self.quadratic and len(self.quadratic.eigenvalues) <= batch_sizes.MAX_PARAMETERS
        return bool(is_small and self.is_exact)

    @cached_property
    def tradeoff(self) -> BatchTradeoff:
        run, goal = self.run, self._goal() if self.goal is None else self.goal
        if self.has_exact_tradeoff and self.theory:
            return exact_tradeoff(self.theory, run.config.batch_size, run.steps, goal)
        return measured_tradeoff(RunSetup.of(run), goal)

    def _goal(self) -> float:
        run = self.run
        if run.problem.task.minimum is not None:
            usual = USUAL_GOAL * min(run.outcomes.gaps[0, 0], 1)
            return significant(max(usual, run.outcomes.tolerance), 2)
        # With no minimum to go by, most of a fall that the run or its remedy has shown possible.
        first, tried = run.outcomes.costs[0, 0], run.diagnosis.tried
        lowest = np.nanmin(
            [*run.outcomes.costs[:, 0], *([] if tried is None else tried["final_cost"])]
        )
        return significant(lowest + SHORT_OF_LOWEST * (first - lowest), 4)

    def notes(self) -> list[str]:
        config, measured = self.run.config, self.measured_floor
        real = []
        if measured:
            real.append(
                f"On {counted(self.own_runs.curves.shape[1], 'seed')}, runs with "
                f"{config.batches_in_words} level off at a mean gap of {measured:.2g}."
            )
        if not (self.theory and self.limit):
            return [f"Exact theory for minibatches is not offered here: {self.refusal}.", *real]
        floor, full = self.floor, self.theory.full_batch_limit
        opening = f"With independent batches of {self._size:,}"
        if not self.is_exact:
            opening = (
                f"These batches are shuffled, and theory is exact only for "
                f"{option('sampling', 'independent')}. With independent ones"
            )
        sentence = (
            f"{opening}, constant rates are stable in mean square up to {self.limit:.4g}, against "
            f"{full:.4g} on all the rows."
        )
        if floor == np.inf:
            sentence += " This rate is past that, so the expected gap grows without end"
            is_hidden = self.is_exact and self.run.status != "diverged" and not self.run.climb
            sentence += ", through rare runs: this one looks fine." if is_hidden else "."
        elif floor is not None and floor < NO_FLOOR:
            sentence += " The optimum fits every row exactly, so there is no noise floor."
        elif floor is not None:
            sentence += f" At this rate the expected gap would settle at a floor of {floor:.3g}."
        notes = [note for note in (sentence, self._blame_note(), *real) if note]
        if self.is_exact and not self.has_exact_tradeoff:
            most = batch_sizes.MAX_PARAMETERS
            notes.append(f"Past {most} parameters, batch sizes are compared by measuring.")
        return notes

    def _blame_note(self) -> str:
        if not (self.theory and self.blame):
            return ""
        (rows, share, parameter), table = self.blame, self.theory.rows.numbering
        if not len(rows):
            return "The noise that sets that limit comes from many rows alike."
        named = table.named(np.sort(table.numbers()[rows]))
        return (
            f"The limit is set by {named}, with {share:.0%} of "
            f"the noise in the direction that grows first, which is mostly {quoted(parameter)}."
        )

    def tradeoff_sentence(self) -> str:
        tradeoff = self.tradeoff
        goal = f"a {tradeoff.metric} of {tradeoff.goal:g}"
        table = tradeoff.table.set_index("batch_size")
        if tradeoff.critical is None:
            return (
                f"No batch size reaches {goal} within {counted(tradeoff.horizon, 'step')}, at a "
                f"constant rate. Set another with {option('goal', ...)}."
            )
        steps, largest = table["steps_to_goal"], table.index[-1]
        rest = f"no batch of up to {largest:,} rows needs fewer than {steps.min():,.0f}"
        if tradeoff.critical == largest:
            rest = "every smaller batch needs over twice as many"
        return (
            f"The critical batch size is {tradeoff.critical:,}: it reaches {goal} in "
            f"{counted(int(steps[tradeoff.critical]), 'step')}, at a constant rate of "
            f"{table['best_rate'][tradeoff.critical]:g}, and {rest}."
        )

    def tradeoff_section(self) -> Section:
        tradeoff, kind = self.tradeoff, SAMPLINGS[self.run.config.sampling].__name__
        method = (
            "Exact, for independent batches: the steps from which the expected gap stays under it."
            if tradeoff.is_exact
            else f"Measured, with {kind} batches: the steps that {batch_sizes.SEEDS} seeds take to "
            "reach it and, on average, stay there."
        )
        plots = {"batch-sizes": self.tradeoff_plot()}
        return Section(
            "Batch sizes", [self.tradeoff_sentence(), method], tradeoff.table, plots=plots
        )

    def tradeoff_plot(self) -> Plot:
        def draw() -> stability.Figure:
            tradeoff = self.tradeoff
            how = "exact, for independent batches" if tradeoff.is_exact else "measured"
            title = f"To a {tradeoff.metric} of {tradeoff.goal:g}, at a constant rate: {how}"
            return stability.batch_sizes(tradeoff.table, tradeoff.critical, title)

        return Plot("Up to the critical size, larger batches save steps; past it, few.", draw)

    def plot(self) -> Plot:
        caption = "Each band holds the middle 80% of the runs."
        if self.theory:
            caption += " Theory is for independent batches; shuffled ones are another process."
        return Plot(caption, self._draw)

    def _draw(self) -> stability.Figure:
        def line(runs: RealRuns) -> Curve:
            kind, count, mean = SAMPLINGS[runs.sampling].__name__, runs.curves.shape[1], runs.mean
            label = f"{kind} batches{REMARK}mean of {count} runs"
            has_diverged = not mean[-1] <= 1e3 * abs(mean[0])
            return Curve(label, "", "", runs.steps, mean, runs.band, has_diverged)

        measured = [line(runs.thinned()) for runs in self.runs]
        expected, steps = None, thinned(self.run.steps, count=2000)
        if (gaps := self.expected_gaps) is not None:
            label = f"theory{REMARK}for independent batches"
            expected = Curve(label, "", "", steps, gaps[steps], None, not gaps[-1] <= gaps[0])
        levels = (
            {"theory's noise floor": self.floor}
            if self.floor and NO_FLOOR < self.floor < np.inf
            else {}
        )
        return stability.expected_curve(expected, measured, self.run.config.training_metric, levels)
