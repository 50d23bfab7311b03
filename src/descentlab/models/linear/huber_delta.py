"""Where Huber's loss turns from square to line, unless the user says."""

from dataclasses import replace

import numpy as np

from descentlab.models.common.scaling import typical
from descentlab.models.common.settings import Settings
from descentlab.models.linear.optimum import optimum_of
from descentlab.models.linear.regression import Regression

#: At this many standard deviations, Huber's fit is 95% efficient on normal noise.
HUBER_WIDTH = 1.345
#: The median absolute deviation of a standard normal.
NORMAL_DEVIATION = 0.6744897501960817
#: δ has settled once a round changes it by less than this share.
SETTLED = 1e-4
MAX_ROUNDS = 60
#: δ is at least this share of what the target's own spread would give.
NARROWEST = 1e-9


def with_default_delta[AnyRegression: Regression](problem: AnyRegression) -> AnyRegression:
    """Huber's δ, as 1.345 robust standard deviations of the Huber fit's own residuals.

    Starting from the target's own spread, the fit and δ are found in turn until they agree.
    """
    rows, unit = problem.fitted_rows(), problem.scaling.unit
    _, spread = typical(rows.y)
    widest = HUBER_WIDTH * (spread / NORMAL_DEVIATION or 1.0)
    delta, model, how = widest, None, "robust standard deviations of the linear fit's residuals"
    for _ in range(MAX_ROUNDS):
        model = optimum_of(
            rows, Settings(loss=problem.settings.loss, huber_delta=delta), unit, model
        ).model
        errors = np.abs(model.at(rows.features) - rows.y)
        delta, last = HUBER_WIDTH * float(np.median(errors)) / NORMAL_DEVIATION, delta
        if errors.max() < NARROWEST * widest:
            delta, how = widest, "robust standard deviations of the target, which is fitted exactly"
        elif delta < NARROWEST * widest:
            delta, how = NARROWEST * widest, ""
        elif abs(delta - last) > SETTLED * delta:
            continue
        break
    reason = f"{HUBER_WIDTH} {how}" if how else "next to nothing, as most rows are fitted exactly"
    return replace(
        problem,
        settings=replace(problem.settings, huber_delta=delta),
        origin=replace(
            problem.origin, notes=(*problem.origin.notes, f"Huber's δ is {delta:.6g}: {reason}.")
        ),
    )
