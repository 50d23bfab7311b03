"""`compare`: tune every contestant alike, and rank them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from descentlab.api.grid import trial_table
from descentlab.api.paths import scene
from descentlab.api.race_report import race_sections, travellers
from descentlab.api.result import Result
from descentlab.problems.problem import Problem
from descentlab.studies.contest import SCORING_SEEDS, Contest, contest
from descentlab.studies.ranking import BAND, Standing
from descentlab.studies.tuning import TRIALS, TUNING_SEEDS
from descentlab.studies.verdict import noise_floor, verdict
from descentlab.support.checks import whole
from descentlab.support.code import call, script
from descentlab.support.files import PathLike, write_atomically
from descentlab.training.conditions import Conditions
from descentlab.training.entrants import optimizers_from, schedules_from
from descentlab.training.optimizers import DEFAULT_OPTIMIZERS, PROXIMAL_OPTIMIZERS
from descentlab.training.schedules import DEFAULT_SCHEDULES
from descentlab.training.snippets import optax_lines
from descentlab.views.document import Document, Section
from descentlab.views.figures.animation import check_gif_path, race_gif

FEWEST_TRIALS = 8


def compare(
    problem: Problem,
    optimizers: Any = None,
    schedules: Any = None,
    steps: int = 1000,
    *,
    tolerance: float = 1e-10,
    batch_size: int | None = None,
    seed: int = 0,
    seeds: int = SCORING_SEEDS,
    start: Any = None,
    trials: int = TRIALS,
) -> "Race":
    """Race each optimiser under each schedule, every one tuned with the same number of trials.

    >>> race = dl.compare(dl.load("students"), ["gd", "momentum"], ["constant"])
    >>> list(race.leaderboard["optimizer"])
    ['momentum', 'gd']

    Args:
        optimizers: names, functions, or a dict from a label to either; or "all". By default, six.
        schedules: the same for schedules. By default, constant and cosine.
        seeds: with minibatches, how many fresh seeds score each tuned contestant.
        trials: how many settings each contestant gets to try.

    The other arguments are as in `train`.
    """
    conditions = Conditions.checked(problem, steps, tolerance, batch_size, seed, start)
    usual = DEFAULT_OPTIMIZERS + PROXIMAL_OPTIMIZERS * bool(problem.task.proximal)
    return Race(
        contest(
            conditions,
            optimizers_from(usual if optimizers is None else optimizers),
            schedules_from(DEFAULT_SCHEDULES if schedules is None else schedules),
            whole("trials", trials, least=FEWEST_TRIALS),
            whole("seeds", seeds),
        )
    )


@dataclass(frozen=True, eq=False, repr=False)
class Race(Result):
    _contest: Contest

    @property
    def problem(self) -> Problem:
        return self._contest.conditions.problem

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A tuned row for each contestant, best first. With minibatches, medians over the seeds."""
        return pd.DataFrame([self._row(standing) for standing in self._contest.standings])

    @cached_property
    def verdict(self) -> str:
        return verdict(self._contest)

    @property
    def noise_floor(self) -> float | None:
        """With minibatches, the gap around which the best constant rate ends up."""
        return noise_floor(self._contest)

    @property
    def notes(self) -> list[str]:
        return [*self._contest.notes, *self.problem.notes]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every setting that was tried, with a column for each hyperparameter."""
        tables = []
        for standing in self._contest.standings:
            tuned, found = standing.tuned, standing.tuned.search
            table = trial_table(
                tuned.optimizer.name, tuned.schedule.name, found.rates, tuned.outcomes
            )
            tables.append(table.assign(is_best=table.index == found.best, **found.settings))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each tuned contestant's gap, or cost, at some of the steps; with minibatches, a band."""
        tables = []
        for standing in self._contest.standings:
            name = "gap" if standing.knows_gap else "cost"
            columns = {
                "optimizer": standing.tuned.optimizer.name,
                "schedule": standing.tuned.schedule.name,
                "step": standing.scored.steps,
                name: standing.curve(),
            }
            if self._contest.seeds:
                columns |= {f"{name}_{edge}": standing.curve(at) for edge, at in BAND.items()}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    @property
    def optax_code(self) -> str:
        """The lines that make the winner in optax."""
        tuned = self._contest.standings[0].tuned
        settings = tuned.best_trial().settings
        return optax_lines(tuned.conditions, tuned.optimizer, tuned.schedule, tuned.rate, settings)

    def animate(self, path: PathLike = "race.gif") -> Path:
        """Write the race as a GIF: the leading optimisers' paths, beside their gaps."""
        file = Path(path).expanduser()
        check_gif_path(file)
        write_atomically(file, self.gif())
        return file

    def gif(self) -> bytes:
        """The animation that `animate` writes."""
        runs, winner = travellers(self._contest), self._contest.standings[0]
        if not runs:
            raise ValueError("Every contestant raised an error, so there is no race to draw.")
        terrain, paths, costs = scene(self._contest.conditions, runs)
        steps = runs[0][-1].path_steps
        heights = [run.gaps[steps, 0] for *_, run in runs] if winner.knows_gap else costs
        tolerance = winner.scored.tolerance if winner.knows_gap else None
        return race_gif(terrain, paths, steps, heights, tolerance)

    def _row(self, standing: Standing) -> dict[str, Any]:
        tuned, middling = standing.tuned, standing.middling
        has_raised = bool(tuned.outcomes.error)
        row = {
            "rank": standing.rank,
            "optimizer": tuned.optimizer.name,
            "schedule": tuned.schedule.name,
            "learning_rate": np.nan if has_raised else tuned.rate,
            "hyperparameters": {} if has_raised else tuned.hyperparameters,
            "trials": len(tuned.search.rates),
            "status": middling.status[0],
            "steps_to_tolerance": middling.steps_to_tolerance[0],
            "gradient_evaluations": float(middling.evaluations[0]),
            "final_gap": standing.curve()[-1] if standing.knows_gap else np.nan,
            "final_cost": np.sort(standing.scored.costs[-1])[len(standing.scored.status) // 2],
        }
        if self._contest.seeds and standing.knows_gap:
            row |= {f"gap_{edge}": standing.curve(at)[-1] for edge, at in BAND.items()}
        return row | {"error": tuned.outcomes.error or None}

    def summary(self) -> Document:
        board, found = self.leaderboard, self._contest
        is_gap = found.standings[0].knows_gap
        hidden = ["trials", "error", "final_cost" if is_gap else "final_gap"]
        steps = board["steps_to_tolerance"]
        hidden += ["steps_to_tolerance"] * bool(steps.isna().all())
        # Gradients earn a column when they are not just the steps.
        is_plain = board["gradient_evaluations"].dropna().eq(steps.fillna(found.conditions.steps))
        hidden += ["gradient_evaluations"] * bool(is_plain[board["status"] != "error"].all())
        method = (
            f"Each contestant had {found.trials:,} trials to tune its rate and hyperparameters."
        )
        if "gradient_evaluations" in hidden:
            method += " Every step took one gradient evaluation."
        if found.seeds:
            method += (
                f" Batches of {found.conditions.batch_size:,}: tuned on {TUNING_SEEDS} seeds, then "
                f"scored on {found.seeds} fresh ones, with the median and the 10–90% band shown."
            )
        sections = [
            Section("Leaderboard", [method], board.drop(columns=hidden)),
            Section("Notes", self.notes),
        ]
        return Document(f"Optimisers on {self.problem.name}", self.verdict, sections)

    def _fields(self) -> dict[str, Any]:
        counts = dict.fromkeys(["steps_to_tolerance", "gradient_evaluations"], "Int64")
        conditions = self._contest.conditions
        return {
            "verdict": self.verdict,
            "leaderboard": self.leaderboard.astype(counts),
            "steps": conditions.steps,
            "tolerance": self._contest.standings[0].scored.tolerance,
            "batch_size": conditions.batch_size,
            "noise_floor": self.noise_floor,
            "seed": conditions.seed,
            "notes": self.notes,
        }

    def _details(self) -> list[Section]:
        return race_sections(self._contest, self.trials, self.optax_code)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"leaderboard": self.leaderboard, "trials": self.trials, "curves": self.curves}

    def _provenance(self) -> dict[str, str]:
        return {"Seed": str(self._contest.conditions.seed)} | super()._provenance()

    def _code(self, verb: str = "compare", problem: str = "") -> str:
        found = self._contest
        line = call(
            verb,
            "problem",
            optimizers=found.optimizers,
            schedules=found.schedules,
            **found.conditions.keywords(),
            trials=found.trials,
            seeds=found.seeds or None,
        )
        return script(problem or self.problem.source, f"race = {line}")
