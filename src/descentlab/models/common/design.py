"""A table made ready for a model: its rows, their encoding and scaling, and the choice of cost."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding, Variable
from descentlab.maths.losses import RowFunction
from descentlab.models.common.provenance import Provenance
from descentlab.models.common.rows import Rows
from descentlab.models.common.scaling import Scaling
from descentlab.models.common.settings import Settings
from descentlab.models.solvers.factor import Factor, factorise
from descentlab.problems.problem import TableView
from descentlab.problems.task import VALIDATION_COST
from descentlab.support.pickling import PicklesFields
from descentlab.support.types import Floats, Integers
from descentlab.support.words import call, counted

MAX_ROWS_DRAWN = 5000
#: Besides its score, a row's loss costs about this many multiplications.
LOSS_WORK = 10


#: Beyond these sizes, the squares of a target's errors leave float64.
SMALLEST_TARGET, LARGEST_TARGET = 1e-130, 1e150


def factor_of(dataset: Dataset, encoding: Encoding) -> Factor:
    if encoding.has_sparse and dataset.count > encoding.width + 2:
        from descentlab.models.solvers.indicators import factorise_with_indicators

        def blocks() -> Iterator[tuple[Integers, Floats, Floats]]:
            for values, y in dataset.pieces(encoding.rows_at_once):
                yield encoding.sparse_ones(values), encoding.expand(values, True), y

        factor = factorise_with_indicators(blocks, encoding.is_sparse, dataset.count)
    else:
        factor = factorise(lambda: dataset.encoded(encoding), dataset.count)
    if not (np.isfinite(factor.magnitude).all() and factor.magnitude[-1] < LARGEST_TARGET):
        raise dataset.not_finite(encoding)
    if 0 < factor.magnitude[-1] < SMALLEST_TARGET:
        raise ValueError(
            f"The values of '{dataset.target.name}', about {factor.magnitude[-1]:.0e}, are too "
            "small to square in float64. Use smaller units."
        )
    return factor


@dataclass(frozen=True, eq=False, repr=False)
class Design(PicklesFields):
    origin: Provenance
    target: Variable
    encoding: Encoding
    settings: Settings
    factor: Factor

    def described_as(self, kind: str) -> str:
        return (
            f"<{kind} on {self.name!r}: {self.target.name!r} from "
            f"{counted(self.encoding.width, 'feature')}, {counted(self.n_rows, 'row')}, "
            f"{self.settings.loss} loss>"
        )

    @np.errstate(over="ignore", invalid="ignore")
    def predicted(self, scores: Floats) -> Floats:
        """The means, or the probabilities, that a model's scores stand for."""
        return np.asarray(self.settings.loss_fn.link.to_mean(scores))

    @property
    def name(self) -> str:
        return self.origin.name

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return (*self.origin.notes, *self.encoding.notes(), *filter(None, self.model_notes()))

    def model_notes(self) -> list[str]:
        return []

    @property
    def source(self) -> str:
        if self.origin.call is None:
            return "...  # the rows of a saved model"
        function, arguments, keywords = self.origin.call
        return call(function, *arguments, **keywords)

    @property
    def terms(self) -> list[str]:
        """The name of each column of `rows`."""
        return [*(["intercept"] if self.encoding.intercept else []), *self.encoding.names]

    @property
    def n_rows(self) -> int:
        return self.factor.count

    @property
    def dataset(self) -> Dataset:
        if self.origin.rows is None:
            raise ValueError(
                "A saved or updated model no longer has its rows. Load the data again."
            )
        if self.origin.rows.is_borrowed:
            self._check_unchanged(self.origin.rows)
        return self.origin.rows

    def _check_unchanged(self, rows: Dataset) -> None:
        """The rows must still have the factor's sums, and its products with the target."""
        factor, mean = self.factor, self.factor.mean[-1]
        sums = sum(
            np.column_stack([(sides := np.array([np.ones(len(y)), y - mean])) @ X, sides @ y])
            for X, y in rows.encoded(self.encoding)
        )
        expected = [factor.mean, factor.centred[:, -1] @ factor.centred / factor.count]
        sizes = np.outer([1, factor.magnitude[-1]], factor.magnitude)
        if not (np.abs(sums / factor.count - np.array(expected)) <= 1e-10 * sizes).all():
            raise ValueError("X or y has changed since this problem was made. Make it again.")

    def features_of_one_row(self) -> list[str]:
        """The levels, as column=level, that only one row has."""
        counts, names = iter(self.factor.mean * self.n_rows), []
        for (name, levels), terms in zip(self.encoding.variables, self.encoding.terms, strict=True):
            own = {term: next(counts) for term in terms}
            own.setdefault(0, self.n_rows - sum(own.values()))
            names += [f"{name}={levels[t]}" for t, n in own.items() if levels and abs(n - 1) < 0.5]
        return names

    def sample(self, most: int = MAX_ROWS_DRAWN) -> tuple[Floats, Floats]:
        """Up to about `most` training rows for drawing, as (columns in their own units, target)."""
        return self.dataset.sample(most)

    def viewed_with(self, predict: Callable[[Any, Floats], Floats], **more: Any) -> TableView:
        encoding, target = self.encoding, self.target
        is_numeric = not any(variable.levels for variable in encoding.variables)
        features = tuple(variable.name for variable in encoding.variables) if is_numeric else None
        options = vars(self.settings) | {"degree": encoding.degree, "intercept": encoding.intercept}
        classes = tuple(target.levels or ())
        return TableView(features, target.name, classes, self.sample, predict, options | more)

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """(features in their own units, target), a block of rows at a time."""
        return self.dataset.encoded(self.encoding)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.factor, self.settings.scale, self.encoding.intercept)

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        features, y = self.dataset.in_memory(self.encoding)
        return self.scaling.columns(features), y

    def fitted_rows(self) -> Rows:
        if self.settings.loss_fn.is_quadratic:
            return Rows(self.factor, self.encoding.intercept, np.zeros((0, 0)), np.zeros(0))
        return Rows(self.factor, self.encoding.intercept, *self.dataset.in_memory(self.encoding))

    def with_settings(self, **changes: Any) -> Self:
        """The same rows with another scale or penalty."""
        return replace(self, settings=replace(self.settings, **changes))

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.target, self.encoding, self.settings)).encode())
        if self.origin.rows is None:
            digest.update(np.vstack([self.factor.mean, self.factor.centred]).tobytes())
        for rows in filter(None, (self.origin.rows and self.dataset, self.origin.test)):
            digest.update(str(rows.count).encode())
            for values, y in rows.blocks():
                digest.update(np.column_stack([values, y]).tobytes())
        return digest.hexdigest()

    def standardised(self) -> Self | None:
        if self.settings.scale == "standard":
            return None
        made_by = self.origin.call
        made_by = made_by and (*made_by[:2], made_by[2] | {"scale": "standard"})
        return replace(
            self.with_settings(scale="standard"), origin=replace(self.origin, call=made_by)
        )

    @property
    def held_out(self) -> Dataset | None:
        return self.origin.test if self.origin.test and self.origin.test.count else None

    @cached_property
    def held_out_rows(self) -> tuple[Floats, Floats] | None:
        """As `rows` are: scaled as the training rows decided."""
        if not self.held_out:
            return None
        features, y = self.held_out.in_memory(self.encoding)
        if not (np.isfinite(features).all() and np.isfinite(y).all()):
            raise self.held_out.not_finite(self.encoding)
        return self.scaling.columns(features), y

    @property
    def metrics(self) -> dict[str, RowFunction]:
        """What is read on the held-out rows during training, each as a mean over them."""
        loss = self.settings.loss_fn
        own = {name: score for name, score in loss.mean_scores.items() if score is not loss.value}
        return {VALIDATION_COST: loss.value, **own}
