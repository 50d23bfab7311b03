"""A suite's result: who wins where, and performance profiles (Dolan and Moré)."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison, run_comparisons
from descentlab.comparing.race import Race
from descentlab.comparing.ranking import TIE
from descentlab.comparing.scoring import Scored
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.resolve import optimizers_from
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS
from descentlab.problems.problem import Problem
from descentlab.support.words import counted, listed
from descentlab.training.config import RunConfig
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves, profiles
from descentlab.views.result import Result

DEFAULT_PROBLEMS = (
    "quadratic", "correlated", "outliers", "sparse", "logistic",
    "rosenbrock", "beale", "himmelblau", "saddle", "network",
    "matrix-regression", "factorization", "deep-linear", "noisy-quadratic", "spirals", "zipf",
)  # fmt: skip


#: Where nobody converges, the goal is to get this close to the best result, as a share of the
#: way from the start.
NEARLY_BEST = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Suite(Result):
    #: Each problem's race, by its label.
    races: dict[str, Race]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every leaderboard. `ratio` is gradient evaluations to the goal, over the fewest."""
        boards = []
        for label, race in self.races.items():
            effort = np.array(efforts(race.comparison))
            ratio = effort / effort.min() if np.isfinite(effort.min()) else effort
            board = race.leaderboard.assign(ratio=ratio)
            board.insert(0, "problem", label)
            boards.append(board)
        return pd.concat(boards, ignore_index=True)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each contestant, best first by the area under its performance profile."""
        table, rows = self.table, []
        ratios = table["ratio"].to_numpy()
        unsolved = 2 * ratios[np.isfinite(ratios)].max(initial=1)
        for (optimizer, schedule), own in table.groupby(["optimizer", "schedule"], sort=False):
            rows.append(
                {
                    "optimizer": optimizer,
                    "schedule": schedule,
                    "wins": int(_is_win(own).sum()),
                    "solved": int(np.isfinite(own["ratio"]).sum()),
                    "within_2x": int((own["ratio"] <= 2).sum()),
                    "typical_ratio": float(
                        np.exp(np.log(own["ratio"].clip(upper=unsolved)).mean())
                    ),
                }
            )
        return pd.DataFrame(rows).sort_values("typical_ratio", kind="stable", ignore_index=True)

    @cached_property
    def winners(self) -> pd.DataFrame:
        """Who wins where."""
        rows = []
        for label, board in self.table.groupby("problem", sort=False):
            won, best = board[_is_win(board)], board.iloc[0]
            steps = best["steps_to_tolerance"]
            criterion = self.races[str(label)].comparison.config.criterion
            result = f"{criterion.words} {best[criterion.column]:.{2 if criterion.is_gap else 4}g}"
            rows.append(
                {
                    "problem": label,
                    "winner": listed(won["optimizer"] + " · " + won["schedule"], most=3)
                    or "nobody",
                    "result": result if np.isnan(steps) else counted(int(steps), "step"),
                }
            )
        return pd.DataFrame(rows)

    @property
    def ranks(self) -> pd.DataFrame:
        """Each contestant's rank on each problem."""
        ranks = self.table.pivot(index=["optimizer", "schedule"], columns="problem", values="rank")
        return ranks.loc[
            pd.MultiIndex.from_frame(self.overall[["optimizer", "schedule"]]), list(self.races)
        ]

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """For each contestant, the share of the problems that it solves within each ratio."""
        ratios = np.unique(np.append(self.table["ratio"], 1))
        ratios = ratios[np.isfinite(ratios)]
        own = self.table.groupby(["optimizer", "schedule"])["ratio"]
        return pd.concat(
            [
                pd.DataFrame(
                    {
                        "optimizer": optimizer,
                        "schedule": schedule,
                        "ratio": ratios,
                        "share": (
                            own.get_group((optimizer, schedule)).to_numpy() <= ratios[:, None]
                        ).mean(axis=1),
                    }
                )
                for optimizer, schedule in self.ranks.index
            ],
            ignore_index=True,
        )

    @property
    def verdict(self) -> str:
        comparison, overall = next(iter(self.races.values())).comparison, self.overall
        yours = {optimizer.name for optimizer in comparison.optimizers if optimizer.is_users}
        labels = overall["optimizer"] + " · " + overall["schedule"]
        ratios = overall["typical_ratio"]
        is_top = ratios <= TIE * ratios[0]
        sentences = []
        if is_top.sum() > 1:
            sentences.append(f"{listed(labels[is_top], most=4)} tie for best overall.")
        for row in overall.drop_duplicates("optimizer").itertuples():
            if row.Index == 0 or row.optimizer in yours:
                place = f"comes {(ratios < row.typical_ratio).sum() + 1} of {len(overall)}"
                if is_top[row.Index]:
                    place = "is best overall" if is_top.sum() == 1 else "is among them"
                sentences.append(
                    f"{labels[row.Index]} {place}: of {counted(len(self.races), 'problem')} it "
                    f"wins {row.wins}, solves {row.solved}, and is within 2× of the quickest on "
                    f"{row.within_2x}."
                )
        return " ".join([*sentences, f"The budget is {counted(comparison.config.steps, 'step')}."])

    @property
    def notes(self) -> list[str]:
        method = (
            "To solve a problem is to reach the tolerance or, where nobody does, to get within "
            f"{NEARLY_BEST:.1%} of the winners' results. Ratios are of gradient evaluations; "
            "the typical one is their geometric mean, with an unsolved problem counted as twice "
            "the worst."
        )
        count = sum(len(race.cached) for race in self.races.values())
        cached = [f"{count} of the {len(self.table)} rows came from the cache."] if count else []
        where = defaultdict(list)
        for label, race in self.races.items():
            for note in race.comparison.notes:
                where[note].append(label)
        own = [
            note if len(labels) == len(self.races) else f"On {listed(labels, most=4)}: {note}"
            for note, labels in where.items()
        ]
        return [method, *cached, *own]

    def summary(self) -> Document:
        sections = [
            Section("Who wins where", table=self.winners),
            Section("Overall", table=self.overall, digits=3),
            Section("Notes", self.notes),
        ]
        return Document("The suite", self.verdict, sections)

    def fields(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **self.tables(), "notes": self.notes}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("winners", "overall", "table", "profiles")}

    def details(self) -> list[Section]:
        lines = [
            curves.Curve(
                " · ".join(key), key[0], key[1], own["ratio"].to_numpy(), own["share"].to_numpy()
            )
            for key, own in self.profiles.groupby(["optimizer", "schedule"], sort=False)
        ]
        plots = {
            "profiles": Plot(
                "Higher is better: at the left is speed, and at the right reliability.",
                lambda: profiles.performance(lines),
            ),
            "ranks": Plot(
                "Each contestant's rank on each problem.", lambda: profiles.ranks(self.ranks)
            ),
        }
        return [Section("Performance profiles", plots=plots)]

    def code(self) -> str:
        race = next(iter(self.races.values()))
        problems = ", ".join(
            f"{label!r}: {own.problem.source}" for label, own in self.races.items()
        )
        return race.code("suite", f"{{{problems}}}")


def _is_win(board: pd.DataFrame) -> pd.Series:
    return (board["rank"] == 1) & ~board["status"].isin(["diverged", "error"])


def efforts(comparison: Comparison) -> list[float]:
    """Each contestant's gradient evaluations to reach the goal; infinite if it never does."""
    best = comparison.results[0]
    if best.has_arrived:
        return [
            max(float(s.run.evaluations[0]), 1) if s.has_arrived else np.inf
            for s in comparison.results
        ]
    first = best.curve()[0]
    last = max(result.curve()[-1] for result in comparison.results if result.rank == 1)
    return [_effort(result, last + NEARLY_BEST * (first - last)) for result in comparison.results]


def _effort(result: Scored, goal: float) -> float:
    above = np.flatnonzero(~(result.curve() <= goal))
    steps = result.seeds.steps
    reached = above[-1] + 1 if len(above) else 0
    if result.has_failed or reached == len(steps):
        return np.inf
    return max(float(steps[reached] * result.run.evaluations[0] / steps[-1]), 1)


def labelled_problems(problems: Any, load: Callable[[str], Problem]) -> dict[str, Problem]:
    problems = DEFAULT_PROBLEMS if problems is None else problems
    if isinstance(problems, str | Path | Problem):
        problems = [problems]
    pairs = problems.items() if isinstance(problems, Mapping) else [(None, p) for p in problems]
    named: dict[str, Problem] = {}
    paths = [Path(entry) for _, entry in pairs if isinstance(entry, str | Path)]
    for label, entry in pairs:
        problem = entry if isinstance(entry, Problem) else load(entry)
        name = str(
            label or (_short(Path(entry), paths) if isinstance(entry, str | Path) else problem.name)
        )
        named[f"{name} {len(named) + 1}" if name in named else name] = problem
    if not named:
        raise ValueError("Give at least one problem, or leave them out for the built-in ones.")
    return named


def _short(path: Path, among: list[Path]) -> str:
    """As much of the end of a path as tells it from the others."""
    for count in range(1, len(path.parts)):
        if sum(other.parts[-count:] == path.parts[-count:] for other in set(among)) == 1:
            return str(Path(*path.parts[-count:]))
    return str(path)


def with_rivals(optimizers: Any) -> list[Optimizer]:
    """If all are the user's own, the usual ones join them, and Muon."""
    entered = optimizers_from(DEFAULT_OPTIMIZERS if optimizers is None else optimizers)
    is_alone = all(optimizer.is_users for optimizer in entered)
    return optimizers_from([*entered, *DEFAULT_OPTIMIZERS, "muon"]) if is_alone else entered


def run_suite(configs: dict[str, RunConfig], optimizers: Any, *others: Any) -> Suite:
    """The other arguments are those of `run_comparisons`."""
    comparisons = run_comparisons(list(configs.values()), with_rivals(optimizers), *others)
    return Suite(dict(zip(configs, map(Race, comparisons), strict=True)))
