"""The names that descentlab knows."""

from typing import Any

import pandas as pd

from descentlab.api.result import Result
from descentlab.data.samples import SAMPLES
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.words import listed
from descentlab.training.optimizers import DEFAULT_OPTIMIZERS, OPTIMIZERS
from descentlab.training.schedules import DEFAULT_SCHEDULES, SCHEDULES
from descentlab.views.document import Document, Section


class Catalogue(Result):
    def _fields(self) -> dict[str, Any]:
        summaries: dict[str, dict[str, Any]] = {
            "optimizers": {
                name: f"{entry.summary} It {entry.note}." if entry.note else entry.summary
                for name, entry in OPTIMIZERS.items()
            },
            "schedules": {name: entry.summary for name, entry in SCHEDULES.items()},
            "problems": {name: sample.make.__doc__ for name, sample in SAMPLES.items()}
            | {name: entry.cost.__doc__ for name, entry in LANDSCAPES.items()},
        }
        return {
            kind: pd.DataFrame(entries.items(), columns=["name", "summary"])
            for kind, entries in summaries.items()
        }

    def summary(self) -> Document:
        headline = (
            f"By default, compare races {listed(DEFAULT_OPTIMIZERS)}, under "
            f"{listed(DEFAULT_SCHEDULES)}."
        )
        sections = [Section(kind.title(), table=table) for kind, table in self._fields().items()]
        return Document("What descentlab knows", headline, sections)
