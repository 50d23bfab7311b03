"""What a loss needs to know of the target before there can be a cost."""

from dataclasses import replace

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Variable
from descentlab.maths.losses import MAX_CLASSES
from descentlab.models.common.scaling import typical
from descentlab.models.common.settings import Settings
from descentlab.models.linear.optimum import optimum_of
from descentlab.models.linear.regression import AnyRegression
from descentlab.support.options import option
from descentlab.support.words import listed, quoted

#: At this many standard deviations, Huber's fit is 95% efficient on normal noise.
HUBER_WIDTH = 1.345
#: The median absolute deviation of a standard normal.
NORMAL_DEVIATION = 0.6744897501960817
#: δ has settled once a round changes it by less than this share.
SETTLED = 1e-4
MAX_ROUNDS = 60
#: δ is at least this share of what the target's own spread would give.
NARROWEST = 1e-9
#: Up to this many classes are taken for classes however few the rows are.
FEW_CLASSES = 5


def with_checked_target(dataset: Dataset, settings: Settings) -> Dataset:
    loss = settings.loss_fn
    if loss.classifies:
        return _as_classes(dataset, settings)
    if loss.domain:
        y = np.concatenate([y for _, y in dataset.blocks()])
        if (is_outside := ~loss.domain.holds(y) & ~np.isnan(y)).any():
            place = dataset.numbering.named(dataset.numbering.numbers()[is_outside][:1])
            raise ValueError(
                f"The {settings.loss} loss needs a target that is {loss.domain.words}, but "
                f"'{dataset.target.name}' is {y[is_outside][0]:g} on {place}. Correct it, or use "
                "another loss."
            )
    return dataset


def _as_classes(dataset: Dataset, settings: Settings) -> Dataset:
    """The same rows with their classes numbered in sorted order. Of two, the last is positive."""
    (name, levels), loss = dataset.target, settings.loss_fn
    values = np.unique(np.concatenate([np.unique(y) for _, y in dataset.blocks()]))
    if not np.isfinite(values).all():
        raise ValueError(f"The target '{name}' has NaN or infinity. Remove or fill those rows.")
    classes = levels or tuple(f"{value:.15g}" for value in values[: MAX_CLASSES + 1])
    found = f"'{name}' has {len(values):,}: {listed(map(quoted, classes), most=6)}"
    if not loss.has_score_per_class and len(values) != 2:
        raise ValueError(
            f"The {settings.loss} loss needs a target with two values, but {found}. Group them "
            f"into two, or use another loss, such as {option('loss', 'softmax')}."
        )
    # Measurements would make a class of nearly every row.
    if not 2 <= len(values) <= min(MAX_CLASSES, max(dataset.count // 2, FEW_CLASSES)):
        raise ValueError(
            f"The {settings.loss} loss needs from 2 to {MAX_CLASSES:,} classes, with two rows each "
            f"on average, but in {dataset.count:,} rows {found}. Choose another target or loss."
        )
    note = f"The model gives the probability that '{name}' is '{classes[1]}'."
    if loss.has_score_per_class:
        note = (
            f"The model gives the probability of each of the {len(classes):,} classes of '{name}'."
        )
    return replace(
        dataset,
        target=Variable(name, classes),
        blocks=lambda: ((X, 1.0 * values.searchsorted(y)) for X, y in dataset.blocks()),
        notes=(*dataset.notes, note),
    )


def with_default_delta(problem: AnyRegression) -> AnyRegression:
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
