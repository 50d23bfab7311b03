"""The sections of a race's report."""

__lazy_modules__ = ["descentlab.training.paths", "descentlab.views.figures"]

import numpy as np
import pandas as pd

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.evaluation import FACTORS
from descentlab.comparing.halving import FINAL_SEEDS
from descentlab.comparing.replicates import NUDGE, is_expensive_and_random
from descentlab.comparing.scoring import BAND, Scored
from descentlab.comparing.verdict import noise_floor
from descentlab.support.words import counted, listed
from descentlab.training.paths import Trajectory, held_out_figure, path_plots
from descentlab.views.document import USUAL_DIGITS, Plot, Section
from descentlab.views.figures import curves, panels

MAX_PATHS = 6


def leaderboard_section(comparison: Comparison, board: pd.DataFrame) -> Section:
    """Results first, so that a narrow screen shows them; and no column that says nothing."""
    config, steps = comparison.config, board["steps_to_tolerance"]
    ranges = map(_range_text, board["steps_low"], board["steps_high"])
    criterion = config.criterion
    band = [f"{criterion.metric}_{edge}" for edge in BAND]
    arrival = "steps_to_tolerance" if criterion.goal is None else "steps_to_goal"
    first = [arrival, criterion.column] if criterion.counts_steps else [criterion.column]
    names = ["rank", "optimizer", "schedule", *first, "range", *band]
    if config.task.held_out:
        names += [*config.task.held_out.names, f"final_{config.training_metric}"]
    names += ["status", "holds", "ran_as", "gradient_evaluations", "rate_window", "seconds"]
    names += ["learning_rate", "hyperparameters", "seed"]
    shown = board.assign(range=list(ranges)).filter(dict.fromkeys(names)).dropna(axis=1, how="all")
    if criterion.is_held_out:
        shown = shown.rename(columns=dict(zip(band, BAND, strict=True)))
        band = list(BAND)
        if not any(result.has_failed for result in comparison.results):
            shown = shown.drop(columns="status")  # it is the training cost's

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
        drawn = [config.batches_in_words] if config.batch_size else []
        drawn += ["starts"] if config.has_random_start else []
        drawn += ["noise"] if config.task.noiseless else []
        draws = f"on {len(FACTORS)} draws of the {listed(drawn)}"
        if is_expensive_and_random(config):
            draws = f"on one draw of the {listed(drawn)}, its finalists on up to {FINAL_SEEDS} more"
        method += (
            f" It was tuned {draws}, and scored on {counted(comparison.seeds, 'fresh one')}; its "
            "row is the median run, at its seed."
        )
    if criterion.is_held_out:
        method += " The held-out rows also chose each one's settings, so they flatter all a little."
    has_gain = criterion.is_held_out and not comparison.results[0].has_arrived
    meanings = {
        "range": "Range: the fewest and most steps over fresh replicates.",
        band[0]: "Low and high: the 10th and 90th percentiles.",
        "holds": "Holds: still under the tolerance through as many steps again.",
        "rate_window": "Window: the factor between the highest and lowest rates that do at most "
        f"twice as badly{', and lose under a tenth of the gain' if has_gain else ''}.",
        "seconds": "Seconds: one run to its result, without compiling.",
    }
    key = " ".join(meaning for name, meaning in meanings.items() if name in shown)
    spare = ["seconds", *band, "rate_window", "range", "ran_as", "holds"]
    digits = 4 if criterion.is_held_out else USUAL_DIGITS
    return Section("Leaderboard", [method, key], shown, spare=spare, digits=digits)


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
    criterion = config.criterion
    tolerance = winner.run.tolerance if criterion.has_tolerance else None
    named = {"tolerance": tolerance, "goal": criterion.goal, "noise floor": noise_floor(comparison)}
    levels = {name: level for name, level in named.items() if level is not None}
    if comparison.seeds and not winner.has_arrived:
        levels.pop("tolerance", None)
    lines = [_curve(result, has_band=bool(comparison.seeds)) for result in ran]
    scans = [scan for result in ran if (scan := _rate_curve(result))]
    shapes = {
        result.label
        if result.tuned.contestant.schedule.fixed
        else result.schedule: result.tuned.trial.multipliers[:, 0]
        for result in ran[: curves.MAX_NAMED]
    }
    measure, is_early = criterion.words, bool(winner.keys[1] < config.steps / 5)
    band = " Bands hold the middle 80% of the seeds." if comparison.seeds else ""
    scale = (
        " A gap of 0 is the optimum, and 1 is no better than a constant prediction or, where there "
        "is none, the start."
        if criterion.is_gap
        else ""
    )
    race = {
        "gap": Plot(
            f"The leading contestants, each as it was tuned.{band}{scale}",
            lambda: curves.progress(lines, measure, levels, log_steps=is_early),
        ),
        "optimizers": Plot(
            "Every contestant, in a panel for its optimiser. The panels are in order of rank, and "
            "share their scales.",
            lambda: panels.by_optimizer(lines, measure, levels, is_early),
            curves.families_of(lines),
        ),
    }
    if config.task.held_out:
        race["held-out"] = Plot(
            "Each contestant's own run, on the training rows and on the held-out ones.",
            lambda: held_out_figure([r.trajectory for r in ran]),
        )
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
            "rates": Plot(caption, lambda: panels.sensitivity(scans), curves.families_of(scans))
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
    return [r.trajectory for r in best.values()][:MAX_PATHS]


def _curve(result: Scored, has_band: bool) -> curves.Curve:
    (_, steps, final), criterion = result.keys, result.run.criterion
    ending = (
        counted(int(steps), "step")
        if result.has_arrived
        else f"{criterion.sign * final:.{2 if criterion.is_gap else 4}g}"
    )
    return curves.Curve(
        result.label,
        result.optimizer,
        result.schedule,
        result.seeds.steps,
        criterion.sign * result.curve(),
        (result.band("low"), result.band("high")) if has_band else None,
        result.has_failed,
        "diverged" if result.has_failed else ending,
    )


def _rate_curve(result: Scored) -> panels.RateCurve | None:
    if not (scan := result.scan):
        return None
    criterion = result.run.criterion
    measure = "steps" if result.has_arrived else f"final {criterion.words}"
    remark = f": window {scan.window:.3g}×" if np.isfinite(scan.window) else ""
    return panels.RateCurve(
        result.optimizer,
        result.schedule,
        remark,
        scan.rates,
        scan.results * (1 if result.has_arrived else criterion.sign),
        measure,
        0.5 if result.has_arrived else curves.LOWEST_GAP if criterion.is_gap else None,
        result.tuned.rate,
    )
