"""The sections of a race's report."""

import numpy as np
import pandas as pd

from descentlab.api.fit_report import model_figure
from descentlab.api.paths import Traveller, path_plots
from descentlab.problems.regression import Regression
from descentlab.studies.contest import Contest
from descentlab.studies.ranking import BAND, Standing
from descentlab.studies.verdict import noise_floor
from descentlab.support.parallel import in_parallel
from descentlab.training.runner import run_one
from descentlab.views.document import Plot, Section
from descentlab.views.figures import curves

MOST_PATHS = 6


def race_sections(contest: Contest, trials: pd.DataFrame, optax_code: str) -> list[Section]:
    conditions, winner = contest.conditions, contest.standings[0]
    problem = conditions.problem
    ran = [standing for standing in contest.standings if not standing.tuned.outcomes.error]
    if not ran:
        return [Section("The problem", facts=problem.facts())]
    tolerance = winner.scored.tolerance if winner.knows_gap else None
    named = {"tolerance": tolerance, "noise floor": noise_floor(contest)}
    levels = {name: level for name, level in named.items() if level is not None}
    if contest.seeds and not winner.has_converged:
        levels.pop("tolerance", None)
    lines = [_curve(standing, has_band=bool(contest.seeds)) for standing in ran]
    on_line = np.concatenate([standing.tuned.search.along_rate for standing in contest.standings])
    shapes = {s.tuned.schedule.name: s.tuned.schedule.multipliers(conditions.steps) for s in ran}
    is_early = winner.keys[1] < conditions.steps / 5

    progress = Plot(
        "Each contestant at its best setting. A gap of 0 is the optimum, and 1 is no better than "
        "a constant prediction or, where there is none, the start.",
        lambda: curves.progress(lines, winner.knows_gap, levels, log_steps=is_early),
    )
    sensitivity = Plot(
        "Lines vary the rate alone, at the best hyperparameters; faint dots are the other trials, "
        "and the large dot is the best. A wide valley is an optimiser that is easy to tune.",
        lambda: curves.sensitivity(trials.assign(on_line=on_line), tolerance),
    )
    schedules = Plot("The share of its rate that each step gets.", lambda: curves.schedules(shapes))
    paths = path_plots(conditions, lambda: travellers(contest))
    sections = [
        Section("The race", plots={"gap": progress, **paths}),
        Section("Sensitivity to the rate", plots={"rates": sensitivity, "schedules": schedules}),
        Section("The problem", facts=problem.facts(), plots=_model_plot(contest)),
    ]
    if not winner.has_failed:
        caveat = "The rate suits this problem as it was trained: in float64, with the same scaling."
        title = f"{winner.label} in optax"
        sections.append(Section(title, [caveat], code=optax_code))
    return sections


def travellers(contest: Contest) -> list[Traveller]:
    """The best contestant of each of the leading optimisers, run again alone for its path."""
    best: dict[str, Standing] = {}
    for standing in contest.standings:
        if not standing.tuned.outcomes.error:
            best.setdefault(standing.tuned.optimizer.name, standing)

    def travel(standing: Standing) -> Traveller:
        tuned = standing.tuned
        run = run_one(tuned.conditions, tuned.optimizer, tuned.best_trial())
        return standing.label, tuned.optimizer.name, tuned.schedule.name, run

    return in_parallel(travel, list(best.values())[:MOST_PATHS])


def _curve(standing: Standing, has_band: bool) -> curves.Curve:
    return curves.Curve(
        standing.label,
        standing.tuned.optimizer.name,
        standing.tuned.schedule.name,
        standing.scored.steps,
        standing.curve(),
        (standing.curve(BAND["low"]), standing.curve(BAND["high"])) if has_band else None,
        standing.has_failed,
    )


def _model_plot(contest: Contest) -> dict[str, Plot]:
    problem = contest.conditions.problem
    if not isinstance(problem, Regression) or problem.optimum is None:
        return {}
    return {
        "fit": Plot(
            "The optimum that every contestant is heading for.",
            lambda: model_figure(problem, problem.best),
        )
    }
