"""A sweep's result: a row for each trial, and its figures."""

__lazy_modules__ = [
    "descentlab.views.figures",
    "descentlab.views.figures.canvas",
    "descentlab.views.figures.heatmap",
]

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from descentlab.support.words import counted, exactly
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.views.document import Document, Plot, Section
from descentlab.views.figures import curves, panels
from descentlab.views.figures.canvas import Figure
from descentlab.views.figures.heatmap import heatmap
from descentlab.views.result import Result

CONTESTANT = ["optimizer", "schedule"]
MAX_HEATMAPS = 24


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Result):
    #: A row for each trial, with a column for each setting that was given as a list.
    table: pd.DataFrame
    _config: RunConfig
    #: The outcomes of the table's rows, in parts that may each keep other steps.
    _parts: tuple[Outcomes, ...]
    _remarks: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*self._remarks, *self._config.problem.notes]

    @cached_property
    def best(self) -> pd.DataFrame:
        """The best trial of each optimiser under each schedule, best first."""
        return self._best_first.drop_duplicates(CONTESTANT)

    @cached_property
    def _best_first(self) -> pd.DataFrame:
        return self.table.iloc[
            np.lexsort(np.hstack([part.sort_key() for part in self._parts])[::-1])
        ]

    @property
    def _crossed(self) -> list[str]:
        return list(self.table.loc[:, "learning_rate":"status"])[1:-1]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every trial's figures at some of the steps. `trial` is its row in `table`."""
        lengths = [len(part.steps) for part in self._parts for _ in part.status]
        return pd.DataFrame(
            {
                "trial": np.repeat(self.table.index, lengths),
                "step": np.concatenate(
                    [np.tile(part.steps, len(part.status)) for part in self._parts]
                ),
                **{
                    name: np.concatenate([part.metrics[name].T.ravel() for part in self._parts])
                    for name in ("gap", "cost", *self._parts[0].scores)
                },
            }
        )

    def summary(self) -> Document:
        counts = ", ".join(
            f"{n:,} {status}" for status, n in self.table["status"].value_counts().items()
        )
        trials, steps = counted(len(self.table), "trial"), counted(self._config.steps, "step")
        sections = [
            Section(
                "The best that was tried", table=self.best, exact=["learning_rate", *self._crossed]
            ),
            Section("Notes", self.notes),
        ]
        return Document(
            f"Sweep on {self._config.problem.name}", f"{trials} of {steps}: {counts}.", sections
        )

    def fields(self) -> dict[str, Any]:
        return {"table": self.table, "notes": self.notes}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"trials": self.table}

    def details(self) -> list[Section]:
        is_few, scans = len(self.table) <= len(curves.COLOURS), self._rate_curves()
        plots = {
            "rates": Plot(
                "Where each rate ends up. A cross marks a run that diverged.",
                lambda: panels.sensitivity(scans),
                curves.families_of(scans),
            ),
            "gap": Plot(
                "Each trial at each step." if is_few else "The best trials at each step.",
                lambda: self._draw_progress(self.table if is_few else self.best, is_few),
            ),
            "heatmap": self._heatmap(),
        }
        return [Section("Figures", plots=plots)]

    def _variant(self, row: Any) -> str:
        given = _settings(row, self._crossed)
        is_plain = given and self.table["schedule"].nunique() == 1
        return ", ".join(given if is_plain else [row["schedule"], *given])

    def _rate_curves(self) -> list[panels.RateCurve]:
        criterion, scans = self._config.criterion, []
        keys = self.table[[*CONTESTANT, *self._crossed]].map(repr)
        for _, rows in self.table.groupby([keys[name] for name in keys], sort=False):
            rows = rows.sort_values("learning_rate")
            results = rows[criterion.column].where(rows["status"] != "diverged").to_numpy()
            first, rates = rows.iloc[0], rows["learning_rate"].to_numpy()
            scans.append(
                panels.RateCurve(
                    first["optimizer"],
                    self._variant(first),
                    "",
                    rates,
                    results,
                    f"final {criterion.words}",
                    curves.LOWEST_GAP if criterion.is_gap else None,
                )
            )
        return scans

    def _draw_progress(self, shown: pd.DataFrame, is_few: bool) -> Figure:
        outcomes, lines = self._parts[0], []
        for index, row in shown.iterrows():
            own = self.curves[self.curves["trial"] == index]
            label = f"{row['optimizer']} · {self._variant(row)} at {row['learning_rate']:.3g}"
            x, y = own["step"].to_numpy(), own[outcomes.criterion.metric].to_numpy()
            family = label if is_few else row["optimizer"]
            has_diverged = row["status"] == "diverged"
            lines.append(
                curves.Curve(label, family, row["schedule"], x, y, has_diverged=has_diverged)
            )
        levels = {"tolerance": outcomes.tolerance} if outcomes.criterion.is_gap else {}
        return curves.progress(lines, outcomes.criterion.words, levels)

    def _heatmap(self) -> Plot:
        varied = [
            name
            for name in ["learning_rate", *self._crossed]
            if self.table[name].map(repr).nunique() > 1
        ]
        x, y, *others = [*varied, "contestant"] if varied else ["learning_rate", "contestant"]
        others = others[:-1]

        def draw() -> Figure:
            table = self.table.assign(contestant=lambda t: t["optimizer"] + " · " + t["schedule"])
            table = table.assign(
                **{name: table[name].map(str) for name in (x, y) if table[name].dtype == object}
            )
            # Contestants share a panel if it has an axis to spare, and they share their rates.
            is_shared = (
                y == "contestant"
                and table.groupby(x, dropna=False).size().min() == table[y].nunique()
            )
            titles = [
                ", ".join([row["contestant"], *_settings(row, others)])
                for _, row in table.iterrows()
            ]
            own = (
                {"": table}
                if is_shared
                else dict(list(table.groupby(np.array(titles), sort=False)))
            )
            return heatmap(
                dict(islice(own.items(), MAX_HEATMAPS)),
                len(own),
                x,
                y,
                self._config.criterion.column,
            )

        return Plot(
            "Blue runs converged, orange ones did not, and a cross diverged. Darker is better.",
            draw,
        )


def _settings(row: Any, names: list[str]) -> list[str]:
    """As name=value, leaving out those that the row's contestant does not take."""
    values = {name: row[name] for name in names if row[name] == row[name]}
    return [f"{name}={exactly(v) if isinstance(v, float) else v}" for name, v in values.items()]
