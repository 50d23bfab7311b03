"""Finding why a run did not converge, by running it again with one thing changed."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from descentlab.problems.task import VALIDATION_COST
from descentlab.theory.remedies import RemedyFamily, RunSetup, families_for
from descentlab.training.outcomes import Outcomes
from descentlab.training.run import Run
from descentlab.training.runner import run_one
from descentlab.training.status import RUN_OUT

#: All the experiments take at most this many times the run, or about this long, compiling apart.
RUNS, SECONDS = 9.5, 0.5
#: A run's level is read over this last share of its steps, since the very last may be a trough.
#: A rate that decays to nothing does its best at the very end, so then it is a fifth of that.
LAST_SHARE = 0.15
#: A change has helped if it divides the level by this much; or under noise, by the second.
HELPS, HELPS_UNDER_NOISE = 1.5, 2.0
#: A plainer cause is named if it gains this share of the decades that the best change gains. More
#: steps cost more, so against them it needs only the second; but up to all of it, as the steps
#: that converge come down to twice the run's.
NEARLY, NEARLY_OF_LONGER = 0.6, 0.4
#: After a divergence, the plainest change that gets under this gap is enough.
MENDED_GAP = 1e-4
#: A family is searched until its positions are this close.
FINEST = 0.3
#: With no known minimum, costs this share of their fall apart are as good as each other.
SETTLED = 1e-9
#: A validation cost is no worse within this share.
VALIDATION_SLACK = 0.01


class Attempt(NamedTuple):
    cause: str
    setup: RunSetup
    status: str
    #: The gap, or the cost where the minimum is unknown: at the start, the end, and near the end.
    first: float
    last: float
    level: float
    #: How much it varies near the end.
    spread: float
    steps_to_tolerance: float
    validation_cost: float
    is_unstable: bool

    @classmethod
    def of(cls, cause: str, setup: RunSetup, outcomes: Outcomes) -> "Attempt":
        config, status = setup.config, outcomes.status[0]
        has_gap = config.task.minimum is not None
        curve = outcomes.metrics[config.training_metric][:, 0]
        share = LAST_SHARE / (5 if setup.schedule.multipliers(config.steps)[-1] <= RUN_OUT else 1)
        late = curve[config.checkpoints[config.checkpoints >= (1 - share) * config.steps]]
        with np.errstate(all="ignore"):
            level = float(
                np.exp(np.log(late + 1e-300).mean()) if (late >= 0).all() else late.mean()
            )
            spread = late.std()
        if has_gap:
            level = 0.0 if status == "converged" else max(level, 1.01 * outcomes.tolerance)
        if status in ("diverged", "error") or np.isnan(level):
            level = np.inf
        validation = outcomes.scores.get(VALIDATION_COST, np.full((1, 1), np.nan))[-1, 0]
        steps, is_unstable = outcomes.steps_to_tolerance[0], bool(outcomes.is_unstable[0])
        return cls(
            cause, setup, status, curve[0], curve[-1], level, spread, steps, validation, is_unstable
        )

    @property
    def has_converged(self) -> bool:
        return self.status == "converged"

    @property
    def sort_key(self) -> tuple[float, float]:
        if self.is_unstable:
            return np.inf, np.inf
        return self.level, np.nan_to_num(self.steps_to_tolerance, nan=np.inf)


@dataclass(eq=False)
class RemedySearch:
    """Along one family: further while that helps, and then between the best and its neighbours."""

    family: RemedyFamily
    found: dict[float, Attempt] = field(default_factory=dict)

    @property
    def best(self) -> Attempt:
        return self.found[self._best_position]

    @property
    def _best_position(self) -> float:
        # Of equals the furthest, since a rate that is far off may change nothing for decades.
        return min(self.found, key=lambda at: (self.found[at].sort_key, -abs(at)))

    def further(self) -> float | None:
        family = self.family
        if untried := [at for at in family.first if at not in self.found]:
            return untried[0]
        best = self._best_position
        step = max(1.0, abs(best) / 2)
        if best == max(self.found) and best < family.high:
            return min(best + step, family.high)
        if best == min(self.found) and best > family.low:
            return max(best - step, family.low)
        return None

    def between(self) -> float | None:
        places, best = sorted(self.found), self._best_position
        index = places.index(best)
        other = max(places[max(index - 1, 0) : index + 2], key=lambda at: abs(at - best))
        finest = 2 * FINEST if self.best.has_converged else FINEST
        return (best + other) / 2 if abs(other - best) > finest else None


@dataclass(frozen=True, eq=False)
class Diagnosis:
    original: Attempt
    attempts: list[Attempt]
    #: The best of each family that helped: first the one that names the cause, then by their gain.
    helpful: list[Attempt]
    #: Whether some change lowered the training cost, but raised the validation cost.
    overfits: bool

    @property
    def has_far_to_go(self) -> bool:
        """Whether its remedy lowers the cost more than twice as far as the run did."""
        first, last = self.original.first, self.original.last
        return any(first - own.last > 2 * (first - last) for own in self.helpful[:1])


class Experiments:
    def __init__(self, run: Run) -> None:
        self._setup, self._tolerance = RunSetup.of(run), run.outcomes.tolerance
        self.original = Attempt.of("", self._setup, run.outcomes)
        self.allowance = self._left = max(RUNS * self._setup.seconds, SECONDS)
        self.attempts: list[Attempt] = []
        self.searches: list[RemedySearch] = []

    def run(self) -> None:
        # A minibatch run need not be measured on all the rows at every step.
        setup = self._setup.configured(detail="checkpoints")
        for family in families_for(setup, self.original.status, self.allowance):
            if self._is_settled(family):
                continue
            search = RemedySearch(family, {0.0: self.original} if family.starts_at_run else {})
            self.searches.append(search)
            while (position := search.further()) is not None and self._try(search, position):
                if search.best.has_converged and self._left < self.allowance / 2:
                    break
        self.searches = [search for search in self.searches if search.found]
        while any(self._refine(search) for search in sorted(self.searches, key=self._urgency)):
            pass

    def _is_settled(self, family: RemedyFamily) -> bool:
        """Whether a plainer change has converged well enough, or the opposite one has helped."""
        best = [search.best for search in self.searches if search.found]
        for own in best:
            most = self.gain(own._replace(steps_to_tolerance=0))
            if own.has_converged and (
                own.cause == "too-few-steps" or self.gain(own) >= NEARLY * most
            ):
                return True
        opposites = [
            {"rate-too-low", "rate-too-high"},
            {"too-much-momentum", "too-little-momentum"},
        ]
        return any(
            {family.cause, own.cause} in opposites and self.helps(own) and not own.has_converged
            for own in best
        )

    def _urgency(self, search: RemedySearch) -> tuple[bool, float]:
        """A family that has not converged may yet, and so come to name the cause."""
        return search.best.has_converged, -self.gain(search.best)

    def _refine(self, search: RemedySearch) -> bool:
        position = search.between()
        return position is not None and self._try(search, position)

    def _try(self, search: RemedySearch, position: float) -> bool:
        if self._left <= 0:
            return False
        setup = search.family.setup_at(position)
        if setup.seconds > self._left:
            return False
        self._left -= setup.seconds
        outcomes = run_one(setup.config, setup.optimizer, setup.trial)
        search.found[position] = attempt = Attempt.of(search.family.cause, setup, outcomes)
        self.attempts.append(attempt)
        return True

    def gain(self, attempt: Attempt) -> float:
        """How many decades closer it ends than the run did, or than the start if that diverged."""
        original = self.original
        if attempt.sort_key[0] == np.inf:
            return -np.inf
        before = original.first if original.level == np.inf else original.level
        if original.setup.config.task.minimum is not None:
            before, after, first = np.log10(
                np.maximum([before, attempt.level, original.first], self._tolerance)
            )
            # Steps to spare count too, or a run that only just fails could be put down to luck.
            spare = np.fmax(1 - attempt.steps_to_tolerance / original.setup.config.steps, 0)
            return float(before - after + spare * (first - after))
        bottom = self._bottom()
        return float(np.log10(max(before - bottom, 1e-300) / (attempt.level - bottom)))

    def _bottom(self) -> float:
        """A stand-in for an unknown minimum: as far under the lowest level as the next is above."""
        original = self.original
        levels = [original.first, original.level, *(own.sort_key[0] for own in self.attempts)]
        lowest, second, *_ = sorted(levels)
        fall = (original.first - lowest) or abs(lowest) or 1.0
        margin = min(second - lowest, 0.01 * fall)
        if original.setup.config.is_noisy and original.level < np.inf:
            margin = max(margin, original.spread / 2)  # any less might be luck
        margin = min(margin, lowest) if lowest > 0 else margin
        return lowest - max(margin, SETTLED * fall, 4 * np.spacing(abs(lowest)))

    def lowers(self, attempt: Attempt) -> bool:
        original = self.original
        gain = self.gain(attempt)
        if original.level == np.inf:
            # From a warm start, any run that stays put has mended a divergence.
            return attempt.has_converged or (gain > -np.inf and not attempt.last >= original.last)
        factor = HELPS_UNDER_NOISE if original.setup.config.is_noisy else HELPS
        return attempt.has_converged or (
            gain >= math.log10(factor) and attempt.last < original.last
        )

    def helps(self, attempt: Attempt) -> bool:
        original = self.original
        limit = original.validation_cost + VALIDATION_SLACK * abs(original.validation_cost)
        overfits = original.setup.config.criterion.is_held_out and attempt.validation_cost > limit
        return attempt is not original and self.lowers(attempt) and not overfits

    def helpful(self) -> list[Attempt]:
        families = [list(filter(self.helps, search.found.values())) for search in self.searches]
        best = [min(own, key=lambda attempt: attempt.sort_key) for own in families if own]
        if not best:
            return []
        needed = max(self._share_to_match(own) * self.gain(own) for own in best)
        ranked = sorted(best, key=lambda attempt: -self.gain(attempt))
        enough = (own for own in best if self.gain(own) >= needed or self._ends_divergence(own))
        cause = next(enough, ranked[0]).cause
        return sorted(ranked, key=lambda attempt: attempt.cause != cause)

    def _ends_divergence(self, attempt: Attempt) -> bool:
        has_gap = self._setup.config.task.minimum is not None
        return has_gap and self.original.status == "diverged" and attempt.level < MENDED_GAP

    def _share_to_match(self, rival: Attempt) -> float:
        if rival.cause != "too-few-steps":
            return NEARLY
        share = 2 * self._setup.config.steps / rival.steps_to_tolerance
        return min(float(np.fmax(share, NEARLY_OF_LONGER)), 1.0)


def diagnose(run: Run) -> Diagnosis:
    experiments = Experiments(run)
    experiments.run()
    helpful, attempts = experiments.helpful(), experiments.attempts
    for index, attempt in enumerate(helpful):
        if attempt.has_converged and not attempt.setup.config.measures_every_step:
            # Between checkpoints it may have left the tolerance, which `train` would see.
            setup = attempt.setup.configured(detail=run.config.detail)
            outcomes = run_one(setup.config, setup.optimizer, setup.trial)
            helpful[index] = Attempt.of(attempt.cause, setup, outcomes)
    overfits = any(experiments.lowers(own) and not experiments.helps(own) for own in attempts)
    return Diagnosis(experiments.original, attempts, helpful, overfits)
