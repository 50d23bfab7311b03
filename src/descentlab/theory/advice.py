"""A diagnosis in words: the cause, the remedy as it was measured, and what theory can add."""

from typing import Any

import numpy as np
import pandas as pd

from descentlab.problems.task import VALIDATION_COST
from descentlab.support.words import counted, exactly, listed
from descentlab.theory import recurrences
from descentlab.theory.diagnosis import Attempt, Diagnosis, diagnose
from descentlab.theory.minibatch import MinibatchTheory
from descentlab.theory.minima import escape_from, is_at_minimum, is_unbounded
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.remedies import CAUSES, RunSetup
from descentlab.training.run import Advice, Run

#: Under this condition number, the bowl's shape is not what makes a run slow.
WELL_CONDITIONED = 10
#: A validation cost that ends this share above its lowest has overfitted.
OVERFITTED = 0.25
#: Minibatch theory is consulted up to this many parameters, and rows × parameters⁴.
QUICK_PARAMETERS, QUICK_WORK = 32, 2e9

OPENINGS = {
    "rate-too-low": "The rate is too small.",
    "rate-too-high": "The rate is too large.",
    "too-much-momentum": "There is too much momentum.",
    "too-little-momentum": "There is too little momentum.",
    "noise": "The gradients' noise holds it back.",
    "no-decay": "The steps do not shrink as the optimum gets near, so the run bounces around it.",
    "early-decay": "The schedule runs out before the run arrives.",
    "unscaled": "The features are not scaled.",
    "weight-decay": "Weight decay pulls the run away from this cost's optimum.",
    "too-few-steps": "The run stopped too soon.",
}
#: How a changed keyword is said, by its value.
WORDS = {
    "scale": lambda _: "standardised features",
    "optimizer": lambda name: f"the {name} optimiser",
    "learning_rate": lambda rate: f"a rate of {exactly(rate)}",
    "schedule": lambda name: f"the {name} schedule",
    "steps": lambda steps: counted(steps, "step"),
    "batch_size": lambda size: f"batches of {size:,}" if size else "all the rows at each step",
}


def advice(run: Run) -> Advice:
    if run.status in ("converged", "error"):
        return Advice()
    minimum = run.problem.task.minimum
    if mistaken := run.outcomes.below(minimum):
        return Advice(sentences=tuple(mistaken))
    found = diagnose(run)
    original, tried = found.original.setup, _table(found)
    unbounded = run.problem.why_unbounded
    # With no finite optimum a bolder run always ends lower, which mends nothing.
    if unbounded and run.status != "diverged" and not found.has_far_to_go:
        return Advice(sentences=(unbounded,), tried=tried)
    if is_unbounded(found):
        sentence = "The cost can fall without end: it seems to have no minimum."
        return Advice(sentences=(sentence,), tried=tried)
    if overfitting := _overfitting(run, found):
        return Advice(sentences=(overfitting,), tried=tried)
    if not found.helpful:
        return Advice(
            sentences=(_nothing(run, found), *_theory(run, None), *_hidden(original)), tried=tried
        )
    best, *others = found.helpful
    remedy = best.setup.keywords()
    if best.setup.config.problem is not run.problem:
        remedy["problem"] = best.setup.config.problem
    sentences = (
        _opening(run, best),
        *_theory(run, best),
        _result(best, found.original),
        *(_result(other, found.original) for other in others[:1]),
        *([] if best.has_converged or run.status == "diverged" else _hidden(original)),
        *filter(None, [unbounded]),
    )
    return Advice(best.cause, remedy, best.setup.changes_from(original), sentences, tried)


def how_many(steps: float) -> str:
    if not np.isfinite(steps):
        return f"more than {recurrences.MAX_STEPS:.0e} steps"
    if steps >= 1e9:
        return f"about {steps:.2g} steps"
    return f"about {steps / 1e6:.3g} million steps" if steps >= 1e6 else counted(int(steps), "step")


def _changes(setup: RunSetup, original: RunSetup) -> str:
    return listed(
        WORDS[name](value) if name in WORDS else f"{name} at {value}"
        for name, value in setup.changes_from(original).items()
    )


def _opening(run: Run, best: Attempt) -> str:
    config = run.config
    if best.cause == "noise" and config.batch_size:
        return f"The noise of batches of {config.batch_size:,} holds it back."
    if best.cause == "too-much-momentum" and (np.diff(run.training_curve) > 0).any():
        return "There is too much momentum: the run overshoots, and rings."
    if best.setup.optimizer.name != run.optimizer:
        return "Plain steps are too slow here: it needs momentum."
    return OPENINGS[best.cause]


def _result(attempt: Attempt, original: Attempt) -> str:
    config, opening = original.setup.config, f"With {_changes(attempt.setup, original.setup)}, it"
    if attempt.has_converged:
        is_plain = attempt.setup.trial.has_constant_rate  # a schedule depends on the budget
        opening = (
            "Given more steps, it" if attempt.cause == "too-few-steps" and is_plain else opening
        )
        sentence = f"{opening} converges in {counted(int(attempt.steps_to_tolerance), 'step')}"
    else:
        measure = config.training_metric
        digits = _digits(attempt.last, original.last, 4 if measure == "cost" else 2)
        sentence = f"{opening} ends at a {measure} of {attempt.last:.{digits}g}"
    if config.criterion.is_held_out:
        sentence += f", and a validation cost of {attempt.validation_cost:.4g}"
    new, old = attempt.setup.config.task.minimum, config.task.minimum
    if new and old and abs(new - old) > 1e-6 * (abs(old) + (config.task.baseline or 0)):
        sentence += " (a penalty then acts on the scaled weights, so the optimum moves)"
    return f"{sentence}."


def _digits(value: float, other: float, least: int) -> int:
    """Enough to tell the two apart."""
    return next(
        (n for n in range(least, 17) if f"{value:.{n - 1}g}" != f"{other:.{n - 1}g}"), least
    )


def _overfitting(run: Run, found: Diagnosis) -> str:
    """A sentence if the validation cost has risen from its lowest, and no change undid that."""
    if not run.config.criterion.is_held_out or run.status == "diverged":
        return ""
    scores, costs = run.outcomes.scores[VALIDATION_COST][:, 0], run.outcomes.costs[:, 0]
    step = int(np.nanargmin(scores))
    limit = scores[step] + OVERFITTED * abs(scores[step])
    is_mended = any(own.validation_cost <= limit for own in found.helpful[:1])
    if is_mended or not (step and scores[-1] > limit and costs[-1] < costs[step]):
        return ""
    return (
        f"It overfits: after step {step:,} the training cost falls further, while the validation "
        "cost rises. That is no fault of the optimiser's."
    )


def _hidden(setup: RunSetup) -> list[str]:
    if not setup.optimizer.is_users or setup.momentum:
        return []
    return [
        "Any momentum inside your function was not tried: for that, make it a keyword, momentum."
    ]


def _nothing(run: Run, found: Diagnosis) -> str:
    original, attempts = found.original, found.attempts
    if not attempts:
        return "This optimiser has no rate or momentum that could be changed."
    what = listed(dict.fromkeys(CAUSES[attempt.cause] for attempt in attempts), most=9)
    runs = f"{counted(len(attempts), 'run')} tried {what}"
    if is_at_minimum(run, found):
        if (lower := escape_from(run)) is None:
            return f"This looks like a minimum: {runs}, and none ended lower."
        return (
            "It has stopped on a saddle, a hilltop or a plateau: nudged off that, L-BFGS falls to "
            f"a cost of {lower:.{_digits(lower, original.last, 4)}g}. Start elsewhere."
        )
    if found.overfits:
        overfitting = "all that lowered the training cost raised the validation cost"
        return f"Nothing helped: {runs}, and {overfitting}."
    if original.status == "diverged":
        return f"Nothing helped: {runs}, and none was stable."
    return f"Nothing helped much: {runs}."


def _theory(run: Run, best: Attempt | None) -> list[str]:
    """What a quadratic's spectrum says of this very run, where it bears on the cause."""
    quadratic, cause = QuadraticTheory.of(run.config), best and best.cause
    if quadratic is None:
        return []
    method, sentences = method_of(run.optimizer_spec, run.trial.settings), []
    limit = method.largest_stable_rate(quadratic.eigenvalues[0]) if method else np.inf
    if run.status == "diverged" and run.learning_rate >= limit:
        which = "rate" if run.has_constant_rate else "constant rate"
        sentences.append(
            f"The largest stable {which} is {limit:.5g}, and {exactly(run.learning_rate)} is "
            f"{run.learning_rate / limit:,.4g} times that: such a step overshoots in the steepest "
            "direction by more than it corrects."
        )
    elif run.status == "diverged" and method and run.config.batch_size:
        sentences.append(
            f"On all the rows, rates up to {limit:.5g} would be stable; batches of "
            f"{run.config.batch_size:,} need less."
        )
    elif method and (limit := _passed_limit(run, quadratic, method)):
        sentences.append(
            f"With these batches the largest stable rate is {limit:.3g}, so the mean of all "
            "possible runs grows without end."
        )
    is_slow = cause in ("too-few-steps", "too-little-momentum") and run.status == "slow"
    if (is_slow or cause == "unscaled") and quadratic.spectrum.condition_number > WELL_CONDITIONED:
        sentences.append(
            f"The bowl is {quadratic.spectrum.condition_number:,.0f} times steeper one way than "
            "another (the condition number): the steep way caps the rate, and the flat way, "
            f"{quadratic.slow_direction()}, crawls."
        )
    is_predictable = run.has_constant_rate and not run.config.batch_size
    if method and is_predictable and run.status == "slow" and cause != "too-few-steps":
        sentences.append(_pace(quadratic, method, run.learning_rate))
    return sentences


def _passed_limit(run: Run, quadratic: QuadraticTheory, method: recurrences.Method) -> float:
    """The limit in mean square, if the run is past it and that is quick to tell; and else 0."""
    size, count = run.config.batch_size, len(quadratic.eigenvalues)
    is_covered = run.config.sampling == "independent" and run.has_constant_rate
    is_quick = count <= QUICK_PARAMETERS and run.problem.n_rows * count**4 <= QUICK_WORK
    if not (size and is_covered and is_quick and (rows := run.problem.least_squares)):
        return 0.0
    theory = MinibatchTheory(quadratic, rows, method)
    return (
        theory.largest_stable_rate(size)
        if theory.noise_floor(run.learning_rate, size) == np.inf
        else 0.0
    )


def _pace(quadratic: QuadraticTheory, method: recurrences.Method, rate: float) -> str:
    needed, pull = quadratic.steps_needed(rate, method), rate * quadratic.eigenvalues[-1]
    sentence = f"As it is, it would need {how_many(needed)} to reach the tolerance"
    is_ill = quadratic.spectrum.condition_number > WELL_CONDITIONED
    if is_ill and not method.momentum and pull < 0.5:
        most = np.ceil(np.log(0.01) / np.log1p(-pull))
        if most < needed:
            sentence += f", and {how_many(most)} to remove 99% of the error along the flat way"
    return f"{sentence}."


def _table(found: Diagnosis) -> pd.DataFrame:
    original = found.original.setup
    measure = f"final_{original.config.training_metric}"

    def row(attempt: Attempt) -> dict[str, Any]:
        own: dict[str, Any] = {
            "change": _changes(attempt.setup, original) or "none",
            "status": attempt.status,
        }
        own |= {"steps_to_tolerance": attempt.steps_to_tolerance, measure: attempt.last}
        return own | {"validation_cost": attempt.validation_cost}

    table = pd.DataFrame(map(row, [found.original, *found.attempts])).drop_duplicates("change")
    return table.dropna(axis="columns", how="all").reset_index(drop=True)
