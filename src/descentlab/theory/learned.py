"""`learn_schedule`: a rate for each step, fitted to one problem."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from descentlab.optimizers.resolve import as_optimizer, as_schedule
from descentlab.optimizers.schedules import SCHEDULES
from descentlab.support.progress import tracking
from descentlab.support.types import Floats
from descentlab.support.words import call, exactly, script, significant
from descentlab.theory import learning
from descentlab.theory.advice import advice
from descentlab.theory.quadratic import QuadraticTheory
from descentlab.training.config import RunConfig
from descentlab.training.run import Run
from descentlab.training.runner import run_at
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves
from descentlab.views.result import Result

RESAMPLES = 20
#: Tables with more numbers than this are resampled only a quarter as often.
LARGE = 2e6
BOUND = "conjugate gradients"


def _rates(run: Run) -> Floats:
    return run.schedule_spec.values(run.steps).copy()


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSchedule(Result):
    """Pass it to `train` as `schedule=`, which then takes its number of steps too."""

    _quadratic: QuadraticTheory
    _runs: dict[str, Run]
    _config: RunConfig

    __name__ = "learned"

    @property
    def learning_rates(self) -> Floats:
        return _rates(self._runs["learned"])

    @property
    def final_gap(self) -> float:
        """That of a real run with these rates."""
        return self._runs["learned"].gap

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The gap at each step: a column for this schedule, each rival, and conjugate gradients."""
        quadratic = self._quadratic
        bound = learning.conjugate_gradients(
            quadratic.eigenvalues, quadratic.errors, self._config.steps
        )[0]
        gaps = {name: run.history["gap"] for name, run in self._runs.items()}
        return pd.DataFrame(gaps | {BOUND: bound / quadratic.unit}).rename_axis("step")

    @cached_property
    def resampled(self) -> pd.DataFrame:
        """Each schedule's final gap on rows drawn with replacement: a row for each draw."""
        problem, rows = self._quadratic.problem, []
        count = RESAMPLES // (4 if problem.n_rows * len(problem.start) > LARGE else 1)
        with tracking("Resampling", count) as advance:
            for draw in range(count):
                other = replace(self._config, problem=problem.resampled(self._config.seed + draw))
                rows.append(
                    {name: _descend(other, _rates(run)).gap for name, run in self._runs.items()}
                )
                advance(1)
        return pd.DataFrame(rows).fillna(np.inf)

    @property
    def table(self) -> pd.DataFrame:
        again = self.resampled
        columns = {
            "final_gap": self.curves.iloc[-1],
            "resampled, median": again.median(),
            "resampled, worst": again.max(),
        }
        return pd.DataFrame(columns).loc[self.curves.columns].reset_index(names="schedule")

    @property
    def notes(self) -> list[str]:
        again = self.resampled
        wins = int((again["learned"] < again["best constant"]).sum())
        return [
            "The schedule is fitted to this problem: to its spectrum and its start. On "
            f"{len(again)} resamples of the rows its median gap is "
            f"{again['learned'].median():.2g}, and it beats the best constant rate on {wins}.",
            "No schedule can beat conjugate gradients, except by rounding once both "
            "are near 1e-30.",
            *self._quadratic.problem.notes,
        ]

    def summary(self) -> Document:
        gaps = self.curves.iloc[-1]
        headline = (
            f"In {self._config.steps:,} steps the learned rates reach a gap of "
            f"{self.final_gap:.2g}, against {gaps['best constant']:.2g} for the best constant "
            f"rate and {gaps[BOUND]:.2g} for {BOUND}."
        )
        rates = Section("The rates", [", ".join(map(exactly, self.learning_rates))])
        sections = [Section("", table=self.table, digits=2), rates, Section("Notes", self.notes)]
        return Document(
            f"A learned schedule for {self._quadratic.problem.name}", headline, sections
        )

    def fields(self) -> dict[str, Any]:
        own = {"learning_rates": self.learning_rates, "final_gap": self.final_gap}
        return own | {"comparison": self.table, "notes": self.notes}

    def details(self) -> list[Section]:
        steps = self.curves.index.to_numpy()
        lines = [
            curves.Curve(name, name, name, steps, gaps.to_numpy())
            for name, gaps in self.curves.items()
        ]
        rates = {name: _rates(run) for name, run in self._runs.items()}
        plots = {
            "gap": Plot(
                "Only the last step counts: on the way, long steps raise the gap.",
                lambda: curves.progress(lines, "gap", {}),
            ),
            "schedules": Plot(
                "Long steps for the flat directions, with short ones between to calm the steep.",
                lambda: curves.schedules(rates, "rate", is_log=True),
            ),
        }
        return [Section("Figures", plots=plots)]

    def tables(self) -> dict[str, pd.DataFrame]:
        rates = pd.DataFrame({"step": self.curves.index[1:], "learning_rate": self.learning_rates})
        return {"schedule": rates, "curves": self.curves.reset_index(), "resampled": self.resampled}

    def code(self) -> str:
        given = self._config.keywords()
        line = call(
            "learn_schedule",
            "problem",
            **{name: given[name] for name in ("steps", "start", "seed")},
        )
        return script(self._quadratic.problem.source, f"learned = {line}")


def _descend(config: RunConfig, rates: Floats) -> Run:
    gd, schedule = as_optimizer("gd"), as_schedule(rates)
    return Run(config, gd, schedule, *run_at(config, gd, schedule, None, {}), (), advice)


def learned_schedule(config: RunConfig) -> LearnedSchedule:
    quadratic, steps = QuadraticTheory.of(config), config.steps
    if quadratic is None:
        raise ValueError(
            "A schedule can be learned only for the squared loss, with no lasso penalty."
        )
    if steps > learning.MAX_STEPS:
        raise ValueError(f"At most {learning.MAX_STEPS:,} steps can be learned, not {steps:,}.")

    run = partial(_descend, config)

    runs = {
        "Chebyshev": run(
            learning.stably_ordered(learning.chebyshev_rates(quadratic.eigenvalues, steps))
        )
    }
    for name in ("cosine", "constant"):
        shape = SCHEDULES[name].multipliers(steps)
        runs[f"best {name}"] = run(learning.best_peak(quadratic, shape) * shape)
    # Real runs decide, since they feel the rounding that the spectrum does not.
    tried = [*map(run, learning.candidates(quadratic, steps)), *runs.values()]
    best = min(tried, key=lambda candidate: np.nan_to_num(candidate.gap, nan=np.inf))
    # Long steps undo each other, so a schedule may need many digits. What is printed is what ran.
    for digits in range(4, 18):
        typed = run(np.array([significant(rate, digits) for rate in _rates(best)]))
        if typed.gap <= 1.001 * best.gap:
            break
    return LearnedSchedule(quadratic, {"learned": typed, **runs}, config)
