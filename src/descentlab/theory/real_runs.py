"""A minibatch run again on other seeds, for theory to be drawn over or to stand in for it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from descentlab.support.parallel import in_parallel
from descentlab.support.progress import tracking
from descentlab.support.types import Floats, Integers
from descentlab.theory.remedies import RunSetup
from descentlab.training.runner import run_one

#: As many runs as take about so many seconds, within these counts.
SECONDS, MIN_RUNS, MAX_RUNS = 1.0, 5, 100


class RealRuns(NamedTuple):
    sampling: str
    steps: Integers
    #: (steps, runs): gaps, or costs where the minimum is unknown.
    curves: Floats

    def thinned(self) -> "RealRuns":
        """For drawing. Steps at even distances might all be the ends of epochs."""
        places = np.linspace(0, len(self.steps) - 1, 300)
        places[1:-1] += np.random.default_rng(0).uniform(-0.5, 0.5, 298) * places[1]
        kept = np.unique(np.append(places, np.arange(min(len(self.steps), 20))).round().astype(int))
        return self._replace(steps=self.steps[kept], curves=self.curves[kept])

    @property
    def mean(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.curves.mean(axis=1)

    @property
    def band(self) -> tuple[Floats, Floats]:
        """The 10th and the 90th percentile."""
        low, high = np.percentile(
            np.nan_to_num(self.curves, nan=1e300).clip(max=1e300), [10, 90], axis=1
        )
        return low, high

    @property
    def floor(self) -> float | None:
        """The mean over the last quarter of the steps, if it is level with the quarter before."""
        share = self.steps / self.steps[-1]
        parts = self.curves[(share > 0.5) & (share <= 0.75)], self.curves[share > 0.75]
        if not all(part.size and (np.abs(part) < 1e100).all() for part in parts):
            return None
        before, last = (part.mean(axis=0) for part in parts)
        error = (last - before).std() / np.sqrt(len(last) - 1)
        is_level = abs((last - before).mean()) <= 3 * error
        return float(last.mean()) if is_level and error < 0.3 * abs(last.mean()) else None


def real_runs(setup: RunSetup, sampling: str) -> RealRuns:
    """Each is measured at every step: a shuffled run's gap rises and falls with its epochs."""
    setup = setup.configured(sampling=sampling)
    config, trial = setup.config, setup.trial
    count = int(np.clip(SECONDS / setup.seconds, MIN_RUNS, MAX_RUNS))
    steps = np.arange(config.steps + 1) if config.detail == "steps" else config.checkpoints

    def curve(seed: int) -> Floats:
        own = replace(config, seed=config.seed + seed)
        return run_one(own, setup.optimizer, trial, advance).metrics[config.training_metric][steps]

    with tracking("Repeating the run", count * config.steps) as advance:
        return RealRuns(sampling, steps, np.hstack(in_parallel(curve, range(count))))
