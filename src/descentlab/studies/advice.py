"""Why a run did not converge and what would help, in a few computed sentences."""

import numpy as np

from descentlab.maths import theory
from descentlab.maths.theory import Method
from descentlab.studies.forecast import Forecast, method_of
from descentlab.support.words import counted
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer
from descentlab.training.status import RUN_OUT
from descentlab.training.trials import Outcomes, Trials

#: Under this condition number, the bowl's shape is not what makes a run slow.
WELL_CONDITIONED = 10


def advice(
    conditions: Conditions, optimizer: Optimizer, trial: Trials, outcomes: Outcomes
) -> list[str]:
    status, rate = outcomes.status[0], float(trial.rates[0])
    if status in ("converged", "error"):
        return []
    if mistaken := outcomes.below(conditions.problem.task.minimum):
        return mistaken
    forecast, method = Forecast.of(conditions), method_of(optimizer, trial.settings)
    if status == "diverged" and outcomes.costs[-1, 0] < 0 and np.isnan(outcomes.gaps[0, 0]):
        return ["The cost is falling without end: it seems to have no minimum."]
    if status == "diverged" and optimizer.unit == "free":
        return [
            f"{optimizer.name} sets its own steps, and they failed here: it may need a smooth cost."
        ]
    if status == "diverged":
        sentences = _diverged(conditions, forecast, method, rate)
    elif status == "stalled":
        return [_stalled(conditions, bool(forecast and method))]
    elif conditions.batch_size:
        return [
            f"Batches of {conditions.batch_size:,} never agree on the optimum, so the gap falls "
            "only as their noise averages out: with more steps, larger batches or a decaying rate."
        ]
    elif forecast and method:
        sentences = _crawling(forecast, method, rate)
    else:
        sentences = [_pace(conditions, outcomes)]
        sentences += [_shape(forecast)] if forecast and _is_ill(forecast) else []
    if status == "slow" and trial.multipliers[-1, 0] <= RUN_OUT:
        sentences.insert(0, "The schedule ran out before the run arrived.")
    scaled = forecast and forecast.standardised()
    if (
        forecast
        and scaled
        and scaled.spectrum.condition_number < forecast.spectrum.condition_number / 2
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
        return f"more than {theory.MOST_STEPS:.0e} steps"
    if steps >= 1e9:
        return f"about {steps:.2g} steps"
    return f"about {steps / 1e6:.3g} million steps" if steps >= 1e6 else counted(int(steps), "step")


def _is_ill(forecast: Forecast) -> bool:
    return forecast.spectrum.condition_number > WELL_CONDITIONED


def _shape(forecast: Forecast) -> str:
    return (
        f"The bowl is {forecast.spectrum.condition_number:,.0f} times steeper one way than another "
        f"(the condition number): the steep way caps the rate, and the flat way, "
        f"{forecast.slow_direction()}, crawls."
    )


def _diverged(
    conditions: Conditions, forecast: Forecast | None, method: Method | None, rate: float
) -> list[str]:
    if not (forecast and method):
        return [f"A rate of {rate:.5g} is too large here: try a tenth of it, or tune it."]
    limit = method.largest_stable_rate(forecast.curvatures[0])
    if rate < limit:
        cause = "noise from the minibatches" if conditions.batch_size else "momentum's overshoot"
        return [
            f"The rate is under the full-batch limit of {limit:.5g}, so the cause is "
            f"{cause}: lower the rate, or run for longer."
        ]
    suggestion = "" if method.momentum else f" Try {forecast.good_rate()[0]:.3g}."
    return [
        f"The largest stable rate is {limit:.5g}, and {rate:.5g} is {rate / limit:,.4g} "
        "times that: "
        f"each step overshoots in the steepest direction by more than it corrects.{suggestion}"
    ]


def _stalled(conditions: Conditions, is_linear: bool) -> str:
    if conditions.problem.task.minimum is None:
        return "The cost has stopped falling: this is a minimum, a saddle or an oscillation."
    if conditions.batch_size:
        cause = (
            f"Batches of {conditions.batch_size:,} never agree on the optimum, so this is "
            "their noise floor"
        )
    elif is_linear:
        cause = "The rate is at the edge of stability, so the run bounces across the valley"
    else:
        cause = "The steps do not shrink as the optimum gets near, so the run bounces around it"
    return f"{cause}. A lower rate or a decaying schedule, such as cosine, gets closer."


def _crawling(forecast: Forecast, method: Method, rate: float) -> list[str]:
    curvatures = forecast.curvatures
    needed, limit = forecast.steps_needed(rate, method), method.largest_stable_rate(curvatures[0])
    sentences = [_shape(forecast)] if _is_ill(forecast) else []
    if rate < limit:
        sentence = (
            f"At a constant rate of {rate:.4g} it needs {how_many(needed)} to reach the tolerance"
        )
        if _is_ill(forecast) and not method.momentum and rate * curvatures[-1] < 0.5:
            most = np.ceil(np.log(0.01) / np.log1p(-rate * curvatures[-1]))
            sentence += f", and {how_many(most)} to remove 99% of the error along the flat way"
        sentences.append(f"{sentence}.")
    good, steps = forecast.good_rate()
    if not method.momentum and steps < needed / 1.5:
        sentences.append(f"A rate of {good:.3g} would need {how_many(steps)}.")
    elif _is_ill(forecast):
        sentences.append(with_momentum(forecast, method.nesterov))
    return sentences


def with_momentum(forecast: Forecast, nesterov: bool = False) -> str:
    rate, method = theory.best_with_momentum(forecast.curvatures, nesterov)
    steps = how_many(forecast.steps_needed(rate, method))
    # The narrower the bowl, the nearer the best setting is to the edge, and the more digits matter.
    digits = 3 + int(np.log10(forecast.spectrum.condition_number) / 2)
    return (
        f"The best momentum, {method.momentum:.{digits}g} at a rate of {rate:.{digits}g}, "
        f"would need {steps}."
    )


def _pace(conditions: Conditions, outcomes: Outcomes) -> str:
    """Extrapolated from the second half of the run, where theory has nothing to say."""
    half = conditions.steps // 2
    earlier, last = outcomes.gaps[[half, -1], 0]
    if not earlier > last > 0:
        return "It is still improving: give it more steps, or tune the rate."
    more = (conditions.steps - half) * np.log(outcomes.tolerance / last) / np.log(last / earlier)
    steps = how_many(float(f"{conditions.steps + more:.2g}"))
    return f"At the pace of its second half, it would need {steps} to reach the tolerance."
