"""A comparison's result: the leaderboard, the verdict and the report."""

__lazy_modules__ = [
    "descentlab.optimizers.snippets",
    "descentlab.theory.advice",
    "descentlab.training.paths",
    "descentlab.training.run",
    "descentlab.training.script",
    "descentlab.views.figures.animation",
]

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.race_report import leaderboard_section, race_sections, trajectories
from descentlab.comparing.scoring import BAND, Scored
from descentlab.comparing.speedup import baseline_of, speedup
from descentlab.comparing.verdict import noise_floor, verdict
from descentlab.optimizers.snippets import expression_of, optax_lines
from descentlab.problems.problem import Problem
from descentlab.support.checks import one_of
from descentlab.support.files import PathLike, write_atomically
from descentlab.support.words import call, script
from descentlab.theory.advice import advice
from descentlab.training.criterion import Criterion
from descentlab.training.paths import filled, scene
from descentlab.training.run import Run
from descentlab.training.script import script_for
from descentlab.views.document import Document, Section
from descentlab.views.figures.animation import check_gif_path, race_gif
from descentlab.views.result import Result

SCRIPT = "winner.py"


@dataclass(frozen=True, eq=False, repr=False)
class Race(Result):
    comparison: Comparison

    @property
    def problem(self) -> Problem:
        return self.comparison.config.problem

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A tuned row for each contestant, best first. Where runs are random, the median one's."""
        rows = [self._row(result) for result in self.comparison.results]
        # None says "does not apply", which pandas would turn into NaN.
        optional = {
            name: pd.Series([row[name] for row in rows], dtype=object)
            for name in ("holds", "ran_as")
        }
        return pd.DataFrame(rows).assign(**optional)

    @property
    def best(self) -> Run:
        """The winner's run, with its parameters."""
        return self._run_of(self.comparison.results[0])

    def run(self, optimizer: str, schedule: str | None = None) -> Run:
        """The run of one row of the leaderboard. With no schedule, that optimiser's best."""
        results = self.comparison.results
        one_of("optimizer", optimizer, dict.fromkeys(result.optimizer for result in results))
        own = {result.schedule: result for result in results if result.optimizer == optimizer}
        return self._run_of(own[one_of("schedule", schedule or next(iter(own)), own)])

    def _run_of(self, result: Scored) -> Run:
        tuned = result.tuned
        remarks = ("Its settings were tuned in a race.", *result.notes)
        return Run(result.config, *tuned.contestant, tuned.trial, result.run, remarks, advice)

    @cached_property
    def verdict(self) -> str:
        return verdict(self.comparison)

    @property
    def noise_floor(self) -> float | None:
        """With minibatches, the gap around which the best constant rate ends up."""
        return noise_floor(self.comparison)

    @property
    def notes(self) -> list[str]:
        count = len(self.cached)
        read = f"{count} of the {len(self.comparison.results)} came from the cache."
        return [*self.comparison.notes, *([read] if count else []), *self.problem.notes]

    @property
    def cached(self) -> list[str]:
        """The contestants that did not run, since the cache had them."""
        return self.comparison.cached

    @cached_property
    def speedups(self) -> pd.DataFrame | None:
        """Adam's steps over each contestant's, to the target or else to the worse of their two
        last levels: the median over the seeds, and its 95% interval. None if Adam did not race."""
        results = self.comparison.results
        if not (adam := baseline_of(results)):
            return None
        rows = [
            (own.optimizer, own.schedule, *(speedup(own, adam) or [np.nan] * 3)[:3])
            for own in results
        ]
        return pd.DataFrame(rows, columns=["optimizer", "schedule", "speedup", "low", "high"])

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every setting that was tried, with its figures. One that was only `screened` has none:
        it was cut short, or ran only at a nudged rate or on a surrogate."""
        tables = [
            pd.DataFrame({"optimizer": r.optimizer, "schedule": r.schedule} | r.tuned.tried)
            for r in self.comparison.results
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """What each tuned contestant is ranked by, at some steps; over seeds, with a band."""
        tables = []
        for result in self.comparison.results:
            name = result.run.criterion.metric
            columns = {
                "optimizer": result.optimizer,
                "schedule": result.schedule,
                "step": result.seeds.steps,
                name: result.run.criterion.sign * result.curve(),
            }
            if self.comparison.seeds:
                columns |= {f"{name}_{edge}": result.band(edge) for edge in BAND}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    @property
    def optax_code(self) -> str:
        """The lines that make the winner in optax."""
        result = self.comparison.results[0]
        tuned = result.tuned
        lines = optax_lines(result.config.spec, *tuned.contestant, tuned.rate, tuned.trial.settings)
        moved = (
            f"\n# Start any all-zero parameters at ±{result.config.off_zero!r}, as `script` does."
        )
        return lines + (moved if result.config.off_zero else "")

    @property
    def script(self) -> str:
        """A whole program in plain optax that repeats the winner's run.

        Data that came from memory, and not from a file, is written into it.
        """
        return script_for(self.best).text

    def animate(self, path: PathLike = "race.gif") -> Path:
        """Write the race as a GIF: the leading optimisers' paths, beside their gaps."""
        file = Path(path).expanduser()
        check_gif_path(file)
        write_atomically(file, self.gif())
        return file

    def gif(self) -> bytes:
        """The animation that `animate` writes."""
        runs, winner = trajectories(self.comparison), self.comparison.results[0]
        if not runs:
            raise ValueError("Every contestant raised an error, so there is no race to draw.")
        loss_surface, paths, _ = scene(self.comparison.config, runs)
        steps, metric = runs[0].run.path_steps, self.comparison.config.training_metric
        heights = [filled(own.run.metrics[metric][:, 0])[steps] for own in runs]
        tolerance = winner.run.tolerance if metric == "gap" else None
        return race_gif(loss_surface, paths, steps, heights, tolerance)

    def _row(self, result: Scored) -> dict[str, Any]:
        tuned, run = result.tuned, result.run
        steps, criterion = result.replicate_keys[1], run.criterion
        ever_arrives = np.isfinite(steps).any()
        row = {
            "rank": result.rank,
            "optimizer": result.optimizer,
            "schedule": result.schedule,
            "learning_rate": np.nan if run.error else tuned.rate,
            "hyperparameters": {} if run.error else result.hyperparameters,
            "trials": len(tuned.tried["is_best"]),
            "status": run.status[0],
            "steps_to_tolerance": run.steps_to_tolerance[0],
            "gradient_evaluations": float(run.evaluations[0]),
            "final_gap": float(run.gaps[-1, 0]),
            "final_cost": float(run.costs[-1, 0]),
        }
        row |= {name: float(own[0]) for name, own in run.figures().items() if name not in row}
        if self.comparison.seeds and (criterion.is_gap or criterion.is_held_out):
            row |= {f"{criterion.metric}_{edge}": result.band(edge)[-1] for edge in BAND}
        row |= {
            "error": run.error or None,
            "steps_low": steps.min() if ever_arrives else np.nan,
            "steps_high": steps.max() if ever_arrives else np.nan,
            "holds": result.holds,
            "rate_window": result.scan.window if result.scan else np.nan,
            "seconds": result.seconds,
            "ran_as": result.ran_as,
        }
        return row | ({"seed": result.config.seed} if self.comparison.seeds else {})

    def summary(self) -> Document:
        sections = [
            leaderboard_section(self.comparison, self.leaderboard),
            Section("Notes", self.notes),
        ]
        return Document(f"Optimisers on {self.problem.name}", self.verdict, sections)

    def fields(self) -> dict[str, Any]:
        counts = ["steps_to_tolerance", "gradient_evaluations", "steps_low", "steps_high"]
        config, board = self.comparison.config, self.leaderboard
        counts += ["steps_to_goal"] if "steps_to_goal" in board else []
        return {
            "verdict": self.verdict,
            "leaderboard": board.assign(**board[counts].replace(np.inf, np.nan).astype("Int64")),
            "speedups": self.speedups,
            "rank_by": config.criterion.metric,
            "goal": config.criterion.goal,
            "precision": config.precision,
            "steps": config.steps,
            "tolerance": self.comparison.results[0].run.tolerance,
            "batch_size": config.batch_size,
            "sampling": config.sampling if config.batch_size else None,
            "noise_floor": self.noise_floor,
            "seed": config.seed,
            "notes": self.notes,
        }

    def details(self) -> list[Section]:
        return race_sections(self.comparison)

    def closing(self) -> tuple[list[Section], dict[str, bytes]]:
        winner = self.comparison.results[0]
        if winner.has_failed:
            return [], {}
        title, whole = f"{winner.label} in optax", script_for(self.best)
        if whole.holds_data:  # a report is for handing on
            rest = "`race.script` is a whole program that repeats its run, with your data in it."
            return [Section(title, [rest], code=self.optax_code)], {}
        line = (
            f"This program, {SCRIPT}, repeats its row. Run it from the folder where the race "
            "was run."
        )
        return [Section(title, [line], code=whole.text)], {SCRIPT: whole.text.encode()}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"leaderboard": self.leaderboard, "trials": self.trials, "curves": self.curves}

    def provenance(self) -> dict[str, str]:
        return {"Seed": str(self.comparison.config.seed)} | super().provenance()

    def code(self, verb: str = "compare", problem: str = "") -> str:
        found, criterion = self.comparison, self.comparison.config.criterion
        usual = Criterion.checked(found.config.task, None, None, None)
        line = call(
            verb,
            "problem",
            optimizers=list(map(expression_of, found.optimizers)),
            schedules=list(map(expression_of, found.schedules)),
            **found.config.keywords(),
            trials=found.trials,
            seeds=found.seeds or None,
            tune=None if found.tune == "all" else found.tune,
            **({} if criterion == usual else criterion.keywords()),
        )
        return script(problem or self.problem.source, f"race = {line}")
