"""What a loss needs of the target before there can be a cost."""

from dataclasses import replace

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Variable
from descentlab.maths.losses import MAX_CLASSES
from descentlab.models.common.settings import Settings
from descentlab.support.options import option
from descentlab.support.words import listed, quoted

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
