"""What a loss needs to know of the target before there can be a cost."""

from dataclasses import replace

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Variable
from descentlab.problems.regression import Regression
from descentlab.support.words import listed, quoted

#: At this many standard deviations, Huber's fit is 95% efficient on normal noise.
HUBER_WIDTH = 1.345
#: The median absolute deviation of a standard normal.
NORMAL_DEVIATION = 0.6744897501960817


def as_two_classes(dataset: Dataset) -> Dataset:
    """The same rows with a target of 0 or 1. The positive class is the last in sorted order."""
    name, levels = dataset.target
    values = np.unique(np.concatenate([np.unique(y) for _, y in dataset.blocks()]))
    if not np.isfinite(values).all():
        raise ValueError(f"The target '{name}' has NaN or infinity. Remove or fill those rows.")
    classes = levels or tuple(f"{value:.15g}" for value in values[:1000])
    if len(values) != 2:
        raise ValueError(
            f"The logistic loss needs a target with two values, but '{name}' has {len(values):,}: "
            f"{listed(map(quoted, classes), most=6)}. Group them into two, or use another loss."
        )
    return replace(
        dataset,
        target=Variable(name, classes),
        blocks=lambda: ((X, 1.0 * (y == values[1])) for X, y in dataset.blocks()),
        notes=(*dataset.notes, f"The model gives the probability that '{name}' is '{classes[1]}'."),
    )


def with_default_delta(problem: Regression) -> Regression:
    """Huber's δ, as 1.345 robust standard deviations of the least-squares residuals."""
    plain = problem.with_settings(loss="squared", ridge=0, lasso=0)
    best, mean = plain.best, plain.factor.mean[:-1]
    residuals = np.concatenate(
        [y - (X - mean) @ best.weights - best.level for X, y in plain.blocks()]
    )
    robust = np.median(np.abs(residuals - np.median(residuals))) / NORMAL_DEVIATION
    # Where most rows, or all, are fitted exactly, the residuals give no scale.
    sizes = {
        "robust standard deviations of the residuals": robust,
        "standard deviations of the residuals": residuals.std(),
        "standard deviations of the target": problem.factor.spread[-1],
        "units of the target": 1.0,
    }
    unit = next(unit for unit, size in sizes.items() if size > 1e-9 * problem.factor.spread[-1])
    delta = HUBER_WIDTH * sizes[unit]
    note = f"Huber's δ is {delta:.6g}: {HUBER_WIDTH} {unit}."
    return replace(
        problem,
        settings=replace(problem.settings, huber_delta=delta),
        origin=replace(problem.origin, notes=(*problem.origin.notes, note)),
    )
