"""Why a run did not converge and what would help, in a few computed sentences."""

import numpy as np

from descentlab.support.words import counted
from descentlab.theory import recurrences
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.training.config import RunConfig
from descentlab.training.run import Run
from descentlab.training.status import RUN_OUT
from descentlab.training.trials import Outcomes

#: Under this condition number, the bowl's shape is not what makes a run slow.
WELL_CONDITIONED = 10


def advice(run: Run) -> list[str]:
    config, optimizer, trial, outcomes = run.config, run.optimizer_spec, run.trial, run.outcomes
    status, rate = outcomes.status[0], float(trial.rates[0])
    if status in ("converged", "error"):
        return []
    if mistaken := outcomes.below(config.problem.task.minimum):
        return mistaken
    quadratic, method = QuadraticTheory.of(config), method_of(optimizer, trial.settings)
    if status == "diverged" and outcomes.costs[-1, 0] < 0 and config.task.minimum is None:
        return ["The cost is falling without end: it seems to have no minimum."]
    if status == "diverged" and optimizer.unit == "free":
        return [
            f"{optimizer.name} sets its own steps, and they failed here: it may need a smooth cost."
        ]
    if status == "diverged":
        sentences = _diverged(config, quadratic, method, rate)
    elif config.criterion.is_held_out:
        return []  # the verdict has what matters, which is not how far the training cost could fall
    elif status == "stalled":
        return [_stalled(config, bool(quadratic and method))]
    elif config.batch_size:
        return [
            f"Batches of {config.batch_size:,} never agree on the optimum, so the gap falls "
            "only as their noise averages out: with more steps, larger batches or a decaying rate."
        ]
    elif config.is_noisy:
        return ["Each gradient is noisy, so the run gets closer only as that averages out."]
    elif quadratic and method:
        sentences = _crawling(quadratic, method, rate)
    else:
        sentences = [_pace(config, outcomes)]
        sentences += [_shape(quadratic)] if quadratic and _is_ill(quadratic) else []
    if status == "slow" and trial.multipliers[-1, 0] <= RUN_OUT:
        sentences.insert(0, "The schedule ran out before the run arrived.")
    scaled = quadratic and quadratic.standardised()
    if (
        quadratic
        and scaled
        and scaled.spectrum.condition_number < quadratic.spectrum.condition_number / 2
    ):
        good, steps = scaled.good_rate()
        sentences.append(
            "With standardised features the condition number is "
            f"{scaled.spectrum.condition_number:,.4g}"
            f", and gd at a rate of {good:.3g} needs {how_many(steps)}."
        )
    return list(filter(None, sentences))


def how_many(steps: float) -> str:
    if not np.isfinite(steps):
        return f"more than {recurrences.MAX_STEPS:.0e} steps"
    if steps >= 1e9:
        return f"about {steps:.2g} steps"
    return f"about {steps / 1e6:.3g} million steps" if steps >= 1e6 else counted(int(steps), "step")


def _is_ill(quadratic: QuadraticTheory) -> bool:
    return quadratic.spectrum.condition_number > WELL_CONDITIONED


def _shape(quadratic: QuadraticTheory) -> str:
    return (
        f"The bowl is {quadratic.spectrum.condition_number:,.0f} times steeper one way than "
        "another (the condition number): the steep way caps the rate, and the flat way, "
        f"{quadratic.slow_direction()}, crawls."
    )


def _diverged(
    config: RunConfig, quadratic: QuadraticTheory | None, method: Method | None, rate: float
) -> list[str]:
    if not (quadratic and method):
        return [f"A rate of {rate:.5g} is too large here: try a tenth of it, or tune it."]
    limit = method.largest_stable_rate(quadratic.eigenvalues[0])
    if rate < limit:
        cause = "noise from the minibatches" if config.batch_size else "momentum's overshoot"
        return [
            f"The rate is under the full-batch limit of {limit:.5g}, so the cause is "
            f"{cause}: lower the rate, or run for longer."
        ]
    suggestion = "" if method.momentum else f" Try {quadratic.good_rate()[0]:.3g}."
    return [
        f"The largest stable rate is {limit:.5g}, and {rate:.5g} is {rate / limit:,.4g} "
        "times that: "
        f"each step overshoots in the steepest direction by more than it corrects.{suggestion}"
    ]


def _stalled(config: RunConfig, is_linear: bool) -> str:
    if config.problem.task.minimum is None:
        return "The cost has stopped falling: this is a minimum, a saddle or an oscillation."
    if config.batch_size:
        cause = (
            f"Batches of {config.batch_size:,} never agree on the optimum, so this is "
            "their noise floor"
        )
    elif is_linear:
        cause = "The rate is at the edge of stability, so the run bounces across the valley"
    else:
        cause = "The steps do not shrink as the optimum gets near, so the run bounces around it"
    return f"{cause}. A lower rate or a decaying schedule, such as cosine, gets closer."


def _crawling(quadratic: QuadraticTheory, method: Method, rate: float) -> list[str]:
    eigenvalues = quadratic.eigenvalues
    needed, limit = quadratic.steps_needed(rate, method), method.largest_stable_rate(eigenvalues[0])
    sentences = [_shape(quadratic)] if _is_ill(quadratic) else []
    if rate < limit:
        sentence = (
            f"At a constant rate of {rate:.4g} it needs {how_many(needed)} to reach the tolerance"
        )
        if _is_ill(quadratic) and not method.momentum and rate * eigenvalues[-1] < 0.5:
            most = np.ceil(np.log(0.01) / np.log1p(-rate * eigenvalues[-1]))
            sentence += f", and {how_many(most)} to remove 99% of the error along the flat way"
        sentences.append(f"{sentence}.")
    good, steps = quadratic.good_rate()
    if not method.momentum and steps < needed / 1.5:
        sentences.append(f"A rate of {good:.3g} would need {how_many(steps)}.")
    elif _is_ill(quadratic):
        sentences.append(with_momentum(quadratic, method.nesterov))
    return sentences


def with_momentum(quadratic: QuadraticTheory, nesterov: bool = False) -> str:
    rate, method = recurrences.best_with_momentum(quadratic.eigenvalues, nesterov)
    steps = how_many(quadratic.steps_needed(rate, method))
    # The narrower the bowl, the nearer the best setting is to the edge, and the more digits matter.
    digits = 3 + int(np.log10(quadratic.spectrum.condition_number) / 2)
    return (
        f"The best momentum, {method.momentum:.{digits}g} at a rate of {rate:.{digits}g}, "
        f"would need {steps}."
    )


def _pace(config: RunConfig, outcomes: Outcomes) -> str:
    """Extrapolated from the second half of the run, where theory has nothing to say."""
    half = config.steps // 2
    earlier, last = outcomes.gaps[[half, -1], 0]
    if not earlier > last > 0:
        return "It is still improving: give it more steps, or tune the rate."
    more = (config.steps - half) * np.log(outcomes.tolerance / last) / np.log(last / earlier)
    steps = how_many(float(f"{config.steps + more:.2g}"))
    return f"At the pace of its second half, it would need {steps} to reach the tolerance."
