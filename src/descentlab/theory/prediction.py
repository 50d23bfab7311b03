"""What theory and further runs say of one run, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from descentlab.support.options import option
from descentlab.support.pickling import PicklesFields
from descentlab.theory.noise import Noise
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.theory.remedies import RunSetup
from descentlab.theory.sharpness import sharpness_along
from descentlab.training.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(PicklesFields):
    """What theory has no value for is None: it covers gd, momentum and nesterov on a quadratic."""

    run: Run
    #: The gap, or the cost, at which batch sizes are compared; None for the usual one.
    goal: float | None = None

    def __post_init__(self) -> None:
        metric, first = self.run.config.training_metric, self.run.training_curve[0]
        if self.goal is not None and self.goal >= first:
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
        return self._noise.tradeoff.table if self.run.problem.n_rows > 1 else None

    @property
    def critical_batch_size(self) -> int | None:
        """The smallest of `batch_sizes` that no larger one can halve the steps of."""
        return self._noise.tradeoff.critical if self.run.problem.n_rows > 1 else None

    @cached_property
    def sharpness(self) -> pd.DataFrame:
        """The Hessian's top eigenvalue at some steps, and the method's threshold if it is known."""
        return sharpness_along(self.run)

    def _best(self, family: Method) -> tuple[float, Method]:
        """It is no worse than this run or its remedy, which stand on the same page."""
        assert self._quadratic and self._method
        run, rivals = self.run, []
        for keywords in (RunSetup.of(run).keywords(), run.remedy):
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
        has_climbed = self.run.climb or self.status == "diverged"
        is_undone = has_climbed and arrival != self.run.steps_to_tolerance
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
                excess = quadratic.excess(self.run.rates, self._method)
            gaps = excess / quadratic.unit
        return history.assign(predicted_cost=quadratic.form.minimum + excess, predicted_gap=gaps)
