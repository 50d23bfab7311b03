"""The sections of a race's report."""

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.ranking import BAND, RankedResult
from descentlab.comparing.verdict import noise_floor
from descentlab.support.parallel import in_parallel
from descentlab.training.paths import Trajectory, path_plots
from descentlab.training.runner import run_one
from descentlab.views.document import Plot, Section
from descentlab.views.figures import curves

MAX_PATHS = 6


def race_sections(comparison: Comparison, trials: pd.DataFrame, optax_code: str) -> list[Section]:
    config, winner = comparison.config, comparison.results[0]
    problem = config.problem
    ran = [result for result in comparison.results if not result.tuned.outcomes.error]
    if not ran:
        return [Section("The problem", facts=problem.facts())]
    tolerance = winner.scored.goal
    named = {"tolerance": tolerance, "noise floor": noise_floor(comparison)}
    levels = {name: level for name, level in named.items() if level is not None}
    if comparison.seeds and not winner.has_converged:
        levels.pop("tolerance", None)
    lines = [_curve(result, has_band=bool(comparison.seeds)) for result in ran]
    on_line = np.concatenate([result.tuned.search.along_rate for result in comparison.results])
    shapes = {s.tuned.schedule.name: s.tuned.schedule.multipliers(config.steps) for s in ran}
    is_early = winner.keys[1] < config.steps / 5

    progress = Plot(
        "Each contestant at its best setting. A gap of 0 is the optimum, and 1 is no better than "
        "a constant prediction or, where there is none, the start.",
        lambda: curves.progress(lines, tolerance is not None, levels, log_steps=is_early),
    )
    sensitivity = Plot(
        "Lines vary the rate alone, at the best hyperparameters; faint dots are the other trials, "
        "and the large dot is the best. A wide valley is an optimiser that is easy to tune.",
        lambda: curves.sensitivity(trials.assign(on_line=on_line), tolerance),
    )
    schedules = Plot("The share of its rate that each step gets.", lambda: curves.schedules(shapes))
    paths = path_plots(config, lambda: trajectories(comparison))
    sections = [
        Section("The race", plots={"gap": progress, **paths}),
        Section("Sensitivity to the rate", plots={"rates": sensitivity, "schedules": schedules}),
        Section("The problem", facts=problem.facts(), plots=problem.plots()),
    ]
    if not winner.has_failed:
        caveat = "The rate suits this problem as it was trained: in float64, with the same scaling."
        title = f"{winner.label} in optax"
        sections.append(Section(title, [caveat], code=optax_code))
    return sections


def trajectories(comparison: Comparison) -> list[Trajectory]:
    """The best contestant of each of the leading optimisers, run again alone for its path."""
    best: dict[str, RankedResult] = {}
    for result in comparison.results:
        if not result.tuned.outcomes.error:
            best.setdefault(result.tuned.optimizer.name, result)

    def trajectory_of(result: RankedResult) -> Trajectory:
        tuned = result.tuned
        run = run_one(tuned.config, tuned.optimizer, tuned.best_trial())
        return result.label, tuned.optimizer.name, tuned.schedule.name, run

    return in_parallel(trajectory_of, list(best.values())[:MAX_PATHS])


def _curve(result: RankedResult, has_band: bool) -> curves.Curve:
    return curves.Curve(
        result.label,
        result.tuned.optimizer.name,
        result.tuned.schedule.name,
        result.scored.steps,
        result.curve(),
        (result.curve(BAND["low"]), result.curve(BAND["high"])) if has_band else None,
        result.has_failed,
    )
