"""The sections of a race's report."""

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.judge import FACTORS
from descentlab.comparing.replicates import NUDGE
from descentlab.comparing.scoring import Scored
from descentlab.comparing.verdict import noise_floor
from descentlab.support.words import counted
from descentlab.training.paths import Trajectory, path_plots
from descentlab.views.document import Plot, Section
from descentlab.views.figures import curves, panels

MAX_PATHS = 6


def leaderboard_section(comparison: Comparison, board: pd.DataFrame) -> Section:
    """Results first, so that a narrow screen shows them; and no column that says nothing."""
    config, steps = comparison.config, board["steps_to_tolerance"]
    ranges = map(_range_text, board["steps_low"], board["steps_high"])
    final = f"final_{comparison.results[0].run.criterion.metric}"
    names = [
        "rank",
        "optimizer",
        "schedule",
        "steps_to_tolerance",
        final,
        "range",
        "gap_low",
        "gap_high",
    ]
    names += ["status", "holds", "ran_as", "gradient_evaluations", "rate_window", "seconds"]
    names += ["learning_rate", "hyperparameters", "seed"]
    shown = board.assign(range=list(ranges)).filter(names).dropna(axis=1, how="all")

    what = "its rate" if comparison.tune == "rate" else "its rate and hyperparameters"
    method = (
        f"Each contestant had {comparison.trials:,} trials to tune {what}, judged with the rate "
        f"nudged by up to {NUDGE:.0%}."
    )
    # Gradients earn a column when they are not just the steps.
    if (
        board["gradient_evaluations"]
        .eq(steps.fillna(config.steps))[board["status"] != "error"]
        .all()
    ):
        shown = shown.drop(columns="gradient_evaluations", errors="ignore")
        method += " Every step took one gradient evaluation."
    if comparison.seeds:
        drawn = [f"batches of {config.batch_size:,}"] if config.batch_size else []
        drawn += ["starts"] if config.has_random_start else []
        method += (
            f" It was tuned on {len(FACTORS)} draws of the {' and '.join(drawn)}, and scored on "
            f"{counted(comparison.seeds, 'fresh one')}; its row is the median run, at its seed."
        )
    meanings = {
        "range": "Range: the fewest and most steps over fresh replicates.",
        "gap_low": "Low and high: the 10th and 90th percentiles.",
        "holds": "Holds: still under the tolerance through as many steps again.",
        "rate_window": "Window: the factor between the highest and lowest rates that do at most "
        "twice as badly.",
        "seconds": "Seconds: one run to its result, without compiling.",
    }
    key = " ".join(meaning for name, meaning in meanings.items() if name in shown)
    spare = ["seconds", "gap_low", "gap_high", "rate_window", "range", "ran_as", "holds"]
    return Section("Leaderboard", [method, key], shown, spare=spare)


def _range_text(low: float, high: float) -> str | None:
    return (
        None if np.isnan(low) else f"{low:,.0f}–{f'{high:,.0f}' if np.isfinite(high) else 'never'}"
    )


def race_sections(comparison: Comparison) -> list[Section]:
    config, winner = comparison.config, comparison.results[0]
    problem = config.problem
    ran = [result for result in comparison.results if not result.run.error]
    if not ran:
        return [Section("The problem", facts=problem.facts())]
    tolerance = winner.run.goal
    named = {"tolerance": tolerance, "noise floor": noise_floor(comparison)}
    levels = {name: level for name, level in named.items() if level is not None}
    if comparison.seeds and not winner.has_converged:
        levels.pop("tolerance", None)
    lines = [_curve(result, has_band=bool(comparison.seeds)) for result in ran]
    scans = [scan for result in ran if (scan := _rate_curve(result))]
    shapes = {
        result.label
        if result.tuned.contestant.schedule.fixed
        else result.schedule: result.tuned.trial.multipliers[:, 0]
        for result in ran[: curves.MAX_NAMED]
    }
    is_gap, is_early = tolerance is not None, bool(winner.keys[1] < config.steps / 5)
    band = " Bands hold the middle 80% of the seeds." if comparison.seeds else ""
    scale = (
        " A gap of 0 is the optimum, and 1 is no better than a constant prediction or, where there "
        "is none, the start."
    )
    race = {
        "gap": Plot(
            f"The leading contestants, each as it was tuned.{band}{scale if is_gap else ''}",
            lambda: curves.progress(lines, is_gap, levels, log_steps=is_early),
        ),
        "optimizers": Plot(
            "Every contestant, in a panel for its optimiser. The panels are in order of rank, and "
            "share their scales.",
            lambda: panels.by_optimizer(lines, is_gap, levels, is_early),
            panels.families_of(lines),
        ),
    }
    tuning = {
        "schedules": Plot(
            "The share of its rate that each step gets.", lambda: curves.schedules(shapes)
        )
    }
    if scans:
        caption = (
            "The rate alone is varied, around the tuned one, which is the large dot. A wide valley "
            "is a forgiving optimiser. A cross marks a rate that diverged or did not arrive."
        )
        tuning = {
            "rates": Plot(caption, lambda: panels.sensitivity(scans), panels.families_of(scans))
        } | tuning
    return [
        Section("The race", plots=race | path_plots(config, lambda: trajectories(comparison))),
        Section("Sensitivity to the rate", plots=tuning),
        Section("The problem", facts=problem.facts(), plots=problem.plots()),
    ]


def trajectories(comparison: Comparison) -> list[Trajectory]:
    """The best contestant of each of the leading optimisers."""
    best: dict[str, Scored] = {}
    for result in comparison.results:
        if not result.run.error:
            best.setdefault(result.optimizer, result)
    return [(r.label, r.optimizer, r.schedule, r.run) for r in best.values()][:MAX_PATHS]


def _curve(result: Scored, has_band: bool) -> curves.Curve:
    _, steps, final = result.keys
    ending = (
        counted(int(steps), "step")
        if result.has_converged
        else f"{final:.{2 if result.run.goal else 4}g}"
    )
    return curves.Curve(
        result.label,
        result.optimizer,
        result.schedule,
        result.seeds.steps,
        result.curve(),
        (result.band("low"), result.band("high")) if has_band else None,
        result.has_failed,
        "diverged" if result.has_failed else ending,
    )


def _rate_curve(result: Scored) -> panels.RateCurve | None:
    if not (scan := result.scan):
        return None
    measure = "steps" if result.has_converged else f"final {result.run.criterion.metric}"
    remark = f": window {scan.window:.3g}×" if np.isfinite(scan.window) else ""
    return panels.RateCurve(
        result.optimizer,
        result.schedule,
        remark,
        scan.rates,
        scan.results,
        measure,
        result.tuned.rate,
    )
