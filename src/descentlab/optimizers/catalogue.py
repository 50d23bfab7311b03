"""The names that descentlab knows."""

from typing import Any

import pandas as pd

from descentlab.data.samples import SAMPLES
from descentlab.maths.losses import LOSSES
from descentlab.optimizers.schedules import DEFAULT_SCHEDULES, SCHEDULES
from descentlab.optimizers.table import DEFAULT_OPTIMIZERS, OPTIMIZERS
from descentlab.problems.landscapes import LANDSCAPES
from descentlab.support.words import listed
from descentlab.views.document import Document, Section, text_of
from descentlab.views.result import Result


class Catalogue(Result):
    def fields(self) -> dict[str, Any]:
        summaries: dict[str, dict[str, Any]] = {
            "optimizers": {
                name: f"{entry.summary} It {entry.note}." if entry.note else entry.summary
                for name, entry in OPTIMIZERS.items()
            },
            "schedules": {
                name: f"{entry.summary} Settings: {text_of(entry.defaults)}."
                if entry.defaults
                else entry.summary
                for name, entry in SCHEDULES.items()
            },
            "losses": {name: loss.summary for name, loss in LOSSES.items()},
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
        sections = [Section(kind.title(), table=table) for kind, table in self.fields().items()]
        return Document("What descentlab knows", headline, sections)
