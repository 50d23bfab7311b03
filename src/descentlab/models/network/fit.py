"""A fitted network, or softmax regression, and its report."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from descentlab.maths.network import Layers
from descentlab.models.common.fit import NOT_UPDATABLE, BaseFit
from descentlab.models.common.report import SOLVED, model_drawing, scores_table
from descentlab.models.network.design import NetworkDesign
from descentlab.models.network.model import Network
from descentlab.models.network.records import to_record
from descentlab.models.saving import save
from descentlab.models.solvers.program import Certificate
from descentlab.support.files import PathLike
from descentlab.support.types import Floats, Integers
from descentlab.views.document import Plot, Section
from descentlab.views.figures import classes as class_figures

#: A table with a column for each class is printed for up to this many.
MAX_PRINTED_CLASSES = 12


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFit(BaseFit):
    problem: NetworkDesign
    _model: Network
    #: The layers that an optimiser moves, which read scaled features. A saved model has none.
    params: Layers | None = None

    @property
    def certificate(self) -> Certificate | None:
        found = self.problem.solution if self.status in SOLVED else None
        return found and found.certificate

    @property
    def classes(self) -> tuple[str, ...] | None:
        """In the order of the probabilities."""
        return self.problem.target.levels

    @property
    def coefficients(self) -> pd.DataFrame:
        """Those of softmax regression, in the data's own units: a column for each class."""
        return pd.DataFrame(self._only_layer["w"], self.problem.encoding.names, self.classes)

    @property
    def intercept(self) -> pd.Series:
        layer = self._only_layer
        return pd.Series(
            layer.get("b", 0) - self._model.centre @ layer["w"], self.classes, name="intercept"
        )

    @property
    def _only_layer(self) -> dict[str, Any]:
        if self.problem.hidden:
            raise AttributeError("A network has no coefficients. Its layers are .params.")
        return self._model.layers[0]

    def _scores_at(self, columns: Floats) -> Floats:
        return self._model.scores(self.problem, columns)

    @cached_property
    def _chances(self) -> tuple[Floats, np.ndarray] | None:
        """(each class's probability, the actual class): on the held-out rows, if there are any."""
        if not (self.classes and self.problem.origin.rows):
            return None
        blocks = (self.problem.held_out or self.problem.dataset).blocks()
        parts = [(self._predicted(columns), y) for columns, y in blocks]
        chances, actual = map(np.concatenate, zip(*parts, strict=True))
        both = chances if chances.ndim > 1 else np.column_stack([1 - chances, chances])
        return both, actual.astype(int)

    def _by_actual_class(self, values: Floats | Integers) -> pd.DataFrame:
        assert self._chances and self.classes
        sums = np.zeros((len(self.classes),) * 2, values.dtype)
        np.add.at(sums, self._chances[1], values)
        return pd.DataFrame(
            sums, pd.Index(self.classes, name="actual"), pd.Index(self.classes, name="predicted")
        )

    @cached_property
    def confusion(self) -> pd.DataFrame | None:
        """How many rows of each actual class got each prediction: the held-out ones, if any."""
        if not self._chances:
            return None
        chances = self._chances[0]
        return self._by_actual_class(
            1 * (chances.argmax(axis=1)[:, None] == range(chances.shape[1]))
        )

    @cached_property
    def probabilities(self) -> pd.DataFrame | None:
        """On the same rows, the mean probability that each actual class gave to each class."""
        if not self._chances or self.confusion is None:
            return None
        return self._by_actual_class(self._chances[0]).div(self.confusion.sum(axis=1), axis=0)

    def update(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        raise ValueError(NOT_UPDATABLE)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `dl.load_model` and `descentlab predict`."""
        record = to_record(self.problem, self._model, self.status)
        save(path, record, None, self._revisions, is_fresh=self.problem.origin.rows is not None)

    @property
    def _whose(self) -> str:
        return "held-out" if self.test else "training"

    def sections(self) -> list[Section]:
        tables, is_narrow = self.tables(), len(self.classes or ()) <= MAX_PRINTED_CLASSES
        titles = {
            "coefficients": "Coefficients of each class",
            "confusion": f"Confusion matrix of the {self._whose} rows, by predicted class",
            "probabilities": "Class probabilities: the mean that the same rows gave to each class",
        }
        return [
            Section("Scores", table=scores_table(self.problem, self.scores, self.test)),
            *(
                Section(
                    title,
                    table=tables[name].round(3) if name == "probabilities" else tables[name],
                    digits=4,
                    keeps_headings=True,
                )
                for name, title in titles.items()
                if name in tables and is_narrow
            ),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"confusion": self.confusion, "probabilities": self.probabilities}
        if not self.problem.hidden:
            terms = [self.intercept.to_frame().T] if self.problem.encoding.intercept else []
            tables["coefficients"] = pd.concat([*terms, self.coefficients]).rename_axis("term")
        return {
            name: table.rename_axis(columns=None).reset_index(allow_duplicates=True)
            for name, table in tables.items()
            if table is not None
        }

    def fields(self) -> dict[str, Any]:
        fields = super().fields() | {"hidden": self.problem.hidden}
        if not self.problem.hidden:
            fields["intercept"] = self.intercept
            fields["coefficients"] = self.coefficients.to_dict("index")
        tables = {"confusion": self.confusion, "probabilities": self.probabilities}
        return fields | {name: own.to_numpy() for name, own in tables.items() if own is not None}

    def details(self) -> list[Section]:
        if self._chances and self.confusion is not None:
            plots = {
                "confusion": Plot(
                    f"The {self._whose} rows. Darker is a larger share of the actual class.",
                    partial(class_figures.confusion, self.confusion),
                ),
                "probabilities": Plot(
                    "The probability that each of those rows gave to its likeliest class.",
                    partial(class_figures.confidence, *self._chances),
                ),
            }
            return [Section("The model", plots=plots)]
        if self.problem.origin.rows is None:
            return []
        draw = partial(model_drawing, self.problem, self._predicted, {"this run": self._predicted})
        return [Section("The model", plots={"fit": Plot("The model and the training rows.", draw)})]
