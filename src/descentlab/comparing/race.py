"""A comparison's result: the leaderboard, the verdict and the report."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.grid import trial_table
from descentlab.comparing.race_report import race_sections, trajectories
from descentlab.comparing.ranking import BAND, RankedResult, over_seeds
from descentlab.comparing.tuning import TUNING_SEEDS
from descentlab.comparing.verdict import noise_floor, verdict
from descentlab.optimizers.snippets import optax_lines
from descentlab.problems.problem import Problem
from descentlab.support.files import PathLike, write_atomically
from descentlab.support.words import call, script
from descentlab.training.paths import scene
from descentlab.views.document import Document, Section
from descentlab.views.figures.animation import check_gif_path, race_gif
from descentlab.views.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Race(Result):
    comparison: Comparison

    @property
    def problem(self) -> Problem:
        return self.comparison.config.problem

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A tuned row for each contestant, best first. With minibatches, medians over the seeds."""
        return pd.DataFrame([self._row(result) for result in self.comparison.results])

    @cached_property
    def verdict(self) -> str:
        return verdict(self.comparison)

    @property
    def noise_floor(self) -> float | None:
        """With minibatches, the gap around which the best constant rate ends up."""
        return noise_floor(self.comparison)

    @property
    def notes(self) -> list[str]:
        return [*self.comparison.notes, *self.problem.notes]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every setting that was tried, with a column for each hyperparameter."""
        tables = []
        for result in self.comparison.results:
            tuned, found = result.tuned, result.tuned.search
            table = trial_table(
                tuned.optimizer.name, tuned.schedule.name, found.rates, tuned.outcomes
            )
            tables.append(table.assign(is_best=table.index == found.best, **found.settings))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each tuned contestant's gap, or cost, at some of the steps; with minibatches, a band."""
        tables = []
        for result in self.comparison.results:
            name = result.scored.criterion.metric
            columns = {
                "optimizer": result.tuned.optimizer.name,
                "schedule": result.tuned.schedule.name,
                "step": result.scored.steps,
                name: result.curve(),
            }
            if self.comparison.seeds:
                columns |= {f"{name}_{edge}": result.curve(at) for edge, at in BAND.items()}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    @property
    def optax_code(self) -> str:
        """The lines that make the winner in optax."""
        tuned = self.comparison.results[0].tuned
        settings = tuned.best_trial().settings
        return optax_lines(tuned.config.spec, tuned.optimizer, tuned.schedule, tuned.rate, settings)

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
        steps = runs[0][-1].path_steps
        heights = [run.curves[steps, 0] for *_, run in runs]
        return race_gif(loss_surface, paths, steps, heights, winner.scored.goal)

    def _row(self, result: RankedResult) -> dict[str, Any]:
        tuned, median_run = result.tuned, result.median_run
        has_raised = bool(tuned.outcomes.error)
        row = {
            "rank": result.rank,
            "optimizer": tuned.optimizer.name,
            "schedule": tuned.schedule.name,
            "learning_rate": np.nan if has_raised else tuned.rate,
            "hyperparameters": {} if has_raised else tuned.hyperparameters,
            "trials": len(tuned.search.rates),
            "status": median_run.status[0],
            "steps_to_tolerance": median_run.steps_to_tolerance[0],
            "gradient_evaluations": float(median_run.evaluations[0]),
            "final_gap": float(over_seeds(result.scored.gaps[-1])),
            "final_cost": float(over_seeds(result.scored.costs[-1])),
        }
        if self.comparison.seeds and result.scored.goal:
            row |= {f"gap_{edge}": result.curve(at)[-1] for edge, at in BAND.items()}
        return row | {"error": tuned.outcomes.error or None}

    def summary(self) -> Document:
        board, found = self.leaderboard, self.comparison
        scored = found.results[0].scored
        hidden = ["trials", "error"]
        hidden += [f"final_{name}" for name in scored.metrics if name != scored.criterion.metric]
        steps = board["steps_to_tolerance"]
        if steps.isna().all():
            hidden.append("steps_to_tolerance")
        # Gradients earn a column when they are not just the steps.
        is_plain = board["gradient_evaluations"].dropna().eq(steps.fillna(found.config.steps))
        method = (
            f"Each contestant had {found.trials:,} trials to tune its rate and hyperparameters."
        )
        if is_plain[board["status"] != "error"].all():
            hidden.append("gradient_evaluations")
            method += " Every step took one gradient evaluation."
        if found.seeds:
            method += (
                f" Batches of {found.config.batch_size:,}: tuned on {TUNING_SEEDS} seeds, then "
                f"scored on {found.seeds} fresh ones, with the median and the 10–90% band shown."
            )
        sections = [
            Section("Leaderboard", [method], board.drop(columns=hidden)),
            Section("Notes", self.notes),
        ]
        return Document(f"Optimisers on {self.problem.name}", self.verdict, sections)

    def fields(self) -> dict[str, Any]:
        counts = dict.fromkeys(["steps_to_tolerance", "gradient_evaluations"], "Int64")
        config = self.comparison.config
        return {
            "verdict": self.verdict,
            "leaderboard": self.leaderboard.astype(counts),
            "steps": config.steps,
            "tolerance": self.comparison.results[0].scored.tolerance,
            "batch_size": config.batch_size,
            "noise_floor": self.noise_floor,
            "seed": config.seed,
            "notes": self.notes,
        }

    def details(self) -> list[Section]:
        return race_sections(self.comparison, self.trials, self.optax_code)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"leaderboard": self.leaderboard, "trials": self.trials, "curves": self.curves}

    def provenance(self) -> dict[str, str]:
        return {"Seed": str(self.comparison.config.seed)} | super().provenance()

    def code(self, verb: str = "compare", problem: str = "") -> str:
        found = self.comparison
        line = call(
            verb,
            "problem",
            optimizers=found.optimizers,
            schedules=found.schedules,
            **found.config.keywords(),
            trials=found.trials,
            seeds=found.seeds or None,
        )
        return script(problem or self.problem.source, f"race = {line}")
