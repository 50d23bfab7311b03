"""One contestant's part of a race, and its result as plain values that can be kept or sent."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from descentlab.comparing.rate_scan import RateScan
from descentlab.comparing.scoring import Scored, score
from descentlab.comparing.tuning import Tuned, planned_seconds, tune
from descentlab.support.pickling import field_values
from descentlab.support.progress import Advance, share_of
from descentlab.training.config import RunConfig
from descentlab.training.outcomes import Outcomes
from descentlab.training.pairing import Contestant
from descentlab.training.trials import Trials

#: Numbers, text and NumPy arrays, in lists and dicts.
Record = dict[str, Any]
RUNS = ("seeds", "run", "nudged")


@dataclass(frozen=True, eq=False)
class TuningJob:
    """All that a contestant's result depends on. Its rivals are no part of that."""

    config: RunConfig
    contestant: Contestant
    trials: int
    seeds: int
    #: Whether the optimiser's usual settings are tuned, besides its rate.
    is_all: bool

    @property
    def planned_seconds(self) -> float:
        return planned_seconds(self.config, self.trials)

    def run(self, advance: Advance) -> Scored:
        with share_of(advance, self.planned_seconds) as own:
            tuned = tune(self.config, self.contestant, own, self.trials, self.is_all)
            return score(tuned, self.seeds, own)

    def record_of(self, result: Scored) -> Record:
        """Without what the user gave, such as a mask, which may be code."""
        tuned, (optimizer, schedule) = result.tuned, self.contestant
        return {
            "rate": tuned.rate,
            "settings": {
                name: None if name in optimizer.fixed else value
                for name, value in tuned.trial.settings.items()
            },
            "schedule": {name: tuned.contestant.schedule.fixed[name] for name in schedule.asked},
            "off_zero": tuned.config.off_zero,
            "tried": tuned.tried,
            "notes": tuned.notes,
            "runs": [_plain(getattr(result, name)) for name in RUNS],
            "scan": result.scan and list(result.scan),
            "facts": {
                name: getattr(result, name) for name in ("seed", "holds", "ran_as", "seconds")
            },
        }

    def result_of(self, record: Record) -> Scored:
        optimizer, schedule = self.contestant
        config = replace(self.config, off_zero=record["off_zero"])
        schedule = schedule.at(record["schedule"])
        settings = {
            name: optimizer.fixed.get(name, tuple(value) if isinstance(value, list) else value)
            for name, value in record["settings"].items()
        }
        trial = Trials.under(schedule, config.steps, np.array([record["rate"]]), settings)
        contestant = Contestant(optimizer, schedule)
        return Scored(
            Tuned(config, contestant, trial, None, record["tried"], record["notes"]),
            **dict(zip(RUNS, map(self._outcomes, record["runs"]), strict=True)),
            scan=record["scan"] and RateScan(*record["scan"]),
            **record["facts"],
        )

    def _outcomes(self, record: Record | None) -> Any:
        if record is None:
            return None
        own: Record = dict(record, criterion=self.config.criterion)
        if leaves := own.pop("leaves"):
            own["params"], own["statistics"] = self.config.unflattened(leaves)
        return Outcomes(**own)


def _plain(outcomes: Outcomes | None) -> Record | None:
    if outcomes is None:
        return None
    own = field_values(outcomes)
    del own["criterion"]
    own["leaves"] = jax.tree.leaves((own.pop("params"), own.pop("statistics")))
    return own
