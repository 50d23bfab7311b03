"""A fitted network, or softmax regression, and its report."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from descentlab.data.dataset import Dataset
from descentlab.maths.network import Layers
from descentlab.models.linear.fit_report import (
    SOLVED,
    headline,
    model_drawing,
    scores_table,
    status_notes,
)
from descentlab.models.linear.predictor import Predictor
from descentlab.models.linear.solvers.program import Certificate
from descentlab.models.network.design import NetworkDesign
from descentlab.models.network.model import Network
from descentlab.models.network.records import to_record
from descentlab.models.saving import save
from descentlab.support.files import PathLike
from descentlab.support.types import Floats
from descentlab.support.words import script
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import classes as class_figures

#: A table with a column for each class is printed for up to this many.
MAX_PRINTED_CLASSES = 12


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFit(Predictor):
    problem: NetworkDesign
    _model: Network
    #: As a `Fit`'s.
    status: str
    _revisions: dict[Path, str] = field(default_factory=dict)
    #: The layers that an optimiser moves, which read scaled features. A saved model has none.
    params: Layers | None = None
    certificate: Certificate | None = None

    @property
    def cost(self) -> float:
        return self._model.cost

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
            raise ValueError("A network has no coefficients. Its layers are in .params.")
        return self._model.layers[0]

    def _predicted(self, columns: Floats) -> Floats:
        return self._model.predict(self.problem, columns)

    def _scored(self, rows: Dataset | None) -> tuple[Floats, Floats] | None:
        """(scores, target)"""
        if not (rows and rows.count):
            return None
        parts = [(self._model.scores(self.problem, columns), y) for columns, y in rows.blocks()]
        return np.concatenate([s for s, _ in parts]), np.concatenate([y for _, y in parts])

    @cached_property
    def _training(self) -> tuple[Floats, Floats] | None:
        return self._scored(self.problem.origin.rows and self.problem.dataset)

    @cached_property
    def _held_out(self) -> tuple[Floats, Floats] | None:
        return self._scored(self.problem.origin.test)

    @cached_property
    def scores(self) -> dict[str, float]:
        """On the training rows, as a `Fit`'s. A saved model has none."""
        return self._scores_of(*self._training) if self._training else {}

    @cached_property
    def test(self) -> dict[str, float] | None:
        """The same on the held-out rows, if there are any."""
        if not self._held_out:
            return None
        return {"rows": len(self._held_out[1]), **self._scores_of(*self._held_out)}

    @np.errstate(all="ignore")
    def _scores_of(self, s: Floats, y: Floats) -> dict[str, float]:
        loss, delta = self.problem.settings.loss_fn, self.problem.settings.huber_delta
        own = {name: score(s, y, delta).mean() for name, score in loss.mean_scores.items()}
        own |= {name: score(s, y, delta).sum() for name, score in loss.total_scores.items()}
        if not loss.classifies:
            errors = loss.link.to_mean(s) - y
            mse = (errors**2).mean()
            r2 = 1 - mse / y.var() if y.var() else np.nan
            own |= {"r2": r2, "mse": mse, "rmse": mse**0.5, "mae": np.abs(errors).mean()}
        return {name: float(value) for name, value in own.items()}

    @cached_property
    def _chances(self) -> tuple[Floats, np.ndarray] | None:
        """(each class's probability, the actual class): on the held-out rows, if there are any."""
        if not (self.classes and (scored := self._held_out or self._training)):
            return None
        with np.errstate(all="ignore"):
            chances = np.asarray(self.problem.settings.loss_fn.link.to_mean(scored[0]))
        both = chances if chances.ndim > 1 else np.column_stack([1 - chances, chances])
        return both, scored[1].astype(int)

    def _by_actual_class(self, values: Floats) -> pd.DataFrame:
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

    @property
    def notes(self) -> list[str]:
        return [*self.problem.notes, *status_notes(self.status, self.certificate)]

    def update(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        raise ValueError(
            "Only a linear model with the squared loss can be updated; this one needs all the "
            "rows. Fit it again on the old and new rows together."
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `dl.load_model` and `descentlab predict`."""
        record = to_record(self.problem, self._model, self.status)
        save(path, record, None, self._revisions, is_fresh=self.problem.origin.rows is not None)

    @property
    def _whose(self) -> str:
        return "held-out" if self._held_out else "training"

    def sections(self) -> list[Section]:
        tables, is_narrow = self.tables(), len(self.classes or ()) <= MAX_PRINTED_CLASSES
        titles = {
            "coefficients": "Coefficients of each class",
            "confusion": f"Confusion matrix of the {self._whose} rows, by predicted class",
            "probabilities": "Class probabilities: the mean that the same rows gave to each class",
        }
        scores = scores_table(self.problem, self.scores, self.test) if self.scores else None
        return [
            Section("Scores", table=scores),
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

    def summary(self) -> Document:
        sections = [*self.sections(), Section("Notes", self.notes)]
        return Document(
            f"Fit on {self.problem.name}", headline(self.problem, self.status, self.cost), sections
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"confusion": self.confusion, "probabilities": self.probabilities}
        if not self.problem.hidden:
            terms = [self.intercept.to_frame().T] * self.problem.encoding.intercept
            tables["coefficients"] = pd.concat([*terms, self.coefficients]).rename_axis("term")
        return {
            name: table.rename_axis(columns=None).reset_index(allow_duplicates=True)
            for name, table in tables.items()
            if table is not None
        }

    def fields(self) -> dict[str, Any]:
        problem = self.problem
        fields = {
            "target": problem.target.name,
            "rows_used": problem.n_rows,
            "rows_dropped": problem.origin.rows_dropped,
            "hidden": problem.hidden,
            "cost": self.cost,
            **self.scores,
            "status": self.status,
            "degree": problem.encoding.degree,
            **vars(problem.settings),
        }
        if not problem.hidden:
            fields |= {
                "intercept": self.intercept,
                "coefficients": self.coefficients.to_dict("index"),
            }
        optional = {
            "certificate": self.certificate and self.certificate._asdict(),
            "classes": self.classes,
            "confusion": None if self.confusion is None else self.confusion.to_numpy(),
            "probabilities": None if self.probabilities is None else self.probabilities.to_numpy(),
            "test": self.test,
        }
        return fields | {k: v for k, v in optional.items() if v is not None} | {"notes": self.notes}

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

    def code(self) -> str:
        return (
            script(self.problem.source, "fit = dl.solve(problem)") if self.status in SOLVED else ""
        )
