"""The changes that might mend a run. Each cause has one family of them, from slight to drastic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from descentlab.optimizers.optimizer import Optimizer, SearchSpace
from descentlab.optimizers.ranges import rounded
from descentlab.optimizers.schedules import SCHEDULES, Schedule
from descentlab.optimizers.settings import UNITS
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.support.defaults import STEPS
from descentlab.support.words import significant
from descentlab.theory.quadratic import QuadraticTheory, method_of
from descentlab.theory.recurrences import Method
from descentlab.training.config import RunConfig
from descentlab.training.pairing import Contestant, hyperparameters_of, pairings
from descentlab.training.run import Run
from descentlab.training.trials import Trials

#: Each cause, and the change that shows it.
CAUSES = {
    "rate-too-low": "a higher rate",
    "rate-too-high": "a lower rate",
    "too-much-momentum": "less momentum",
    "too-little-momentum": "more momentum",
    "noise": "less noise",
    "no-decay": "a decaying rate",
    "early-decay": "a constant rate",
    "unscaled": "standardising",
    "weight-decay": "no weight decay",
    "too-few-steps": "more steps",
}
#: A longer run is first tried at this many times the steps; a very short one, at the default.
MORE_STEPS = 5
#: Where all the rows would take too long, batches grow this many times.
LARGER_BATCHES = 4
#: Rates are tried up to this many decades away.
MAX_DECADES = 40
#: The steps in which L-BFGS is to find that a cost levels off.
SEARCH_STEPS = 100


@dataclass(frozen=True, eq=False)
class RunSetup:
    """All that makes one run."""

    config: RunConfig
    optimizer: Optimizer
    schedule: Schedule
    rate: float
    settings: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> "RunSetup":
        settings = run.trial.settings_of(0)
        return cls(run.config, run.optimizer_spec, run.schedule_spec, run.learning_rate, settings)

    def configured(self, **changes: Any) -> "RunSetup":
        return replace(self, config=replace(self.config, **changes))

    def at_rate(self, rate: float, digits: int = 2) -> "RunSetup":
        return replace(self, rate=significant(rate, digits))

    @property
    def trial(self) -> Trials:
        return Trials.under(self.schedule, self.config.steps, np.array([self.rate]), self.settings)

    @property
    def momentum(self) -> str | None:
        """The name of the setting that is its momentum."""
        spans = {**self.optimizer.ranges, **self.optimizer.asked}
        named = [name for name, span in spans.items() if span.is_momentum]
        named += [name for name in ("momentum", "b1", "beta") if name in self.settings]
        return next((name for name in named if _is_share(self.settings.get(name))), None)

    @property
    def seconds(self) -> float:
        """A high guess. A clock would make the advice depend on how busy the machine is."""
        config, optimizer = self.config, self.optimizer
        work = config.work_per_step(is_in_full=config.detail == "steps")
        step = (8e-6 if config.is_noisy else 4e-6) + 1.6e-9 * work + 1e-7 * config.n_parameters**0.9
        searches = optimizer.recipe and "value_fn" in optimizer.recipe.extras
        is_unknown = optimizer.is_users or optimizer.base in ("muon", "galore")
        compiling = 1.0 if optimizer.at_values else 0.0
        return (
            1.5e-3 + compiling + config.steps * step * (8 if searches else 2 if is_unknown else 1)
        )

    def keywords(self) -> dict[str, Any]:
        """Those of `train`, but for the problem."""
        config, optimizer, schedule = self.config, self.optimizer, self.schedule
        return {
            "optimizer": optimizer.base or optimizer,
            "learning_rate": self.rate,
            "schedule": schedule.base or schedule,
            "steps": config.steps,
            "tolerance": config.tolerance,
            "batch_size": config.batch_size,
            "sampling": config.sampling,
            "seed": config.seed,
            "start": config.given_start
            if config.given_statistics is None
            else config.problem.as_given(config.given_start, config.given_statistics),
            "precision": config.precision,
            **hyperparameters_of(config, Contestant(optimizer, schedule), self.settings),
        }

    def changes_from(self, other: "RunSetup") -> dict[str, Any]:
        """As plain values, with `scale` for a standardised problem."""
        # The keywords leave out a setting at its preset, to which a change may have led.
        own, old = (each.keywords() | each.settings for each in (self, other))
        changes = {} if self.config.problem is other.config.problem else {"scale": "standard"}
        return changes | {
            name: value
            for name, value in own.items()
            if isinstance(value, str | int | float | tuple | None)
            and name != "start"
            and value != old.get(name)
        }


def _is_share(value: Any) -> bool:
    return isinstance(value, float) and 0 <= value < 1


class RemedyFamily(NamedTuple):
    cause: str
    #: position → the run there. Positions are about a decade apart.
    setup_at: Callable[[float], RunSetup]
    #: Those to try first. The search goes on between `low` and `high`.
    first: tuple[float, ...] = (1.0,)
    low: float = 1.0
    high: float = 1.0
    #: Whether position 0 is the run itself.
    starts_at_run: bool = False


def _from_the_run(cause: str, setup_at: Callable[[float], RunSetup], high: float) -> RemedyFamily:
    return RemedyFamily(cause, setup_at, (min(1.0, high),), 0.0, high, starts_at_run=True)


def families_for(setup: RunSetup, status: str, allowance: float) -> Iterator[RemedyFamily]:
    """The plainest causes first. `allowance` is the seconds that all the runs may take."""
    config, schedule = setup.config, setup.schedule
    shares = schedule.multipliers(config.steps)
    takes_schedule, decays = not setup.optimizer.no_schedule, shares[-1] < shares.max() / 2
    cosine = replace(setup, schedule=SCHEDULES["cosine"])
    decay = [cosine] if takes_schedule and not decays else []
    higher, lower = (_rates(setup, sign) for sign in (1, -1))
    if status == "diverged":
        yield from [*lower, *_momenta(setup, -1)]
        yield from _standardised(setup)
        return
    if isinstance(weight_decay := setup.settings.get("weight_decay"), float) and weight_decay:
        yield _only("weight-decay", replace(setup, settings=setup.settings | {"weight_decay": 0.0}))
    if takes_schedule and decays:
        yield _only("early-decay", replace(setup, schedule=SCHEDULES["constant"]))
    yield from higher if status == "slow" else []
    if config.is_noisy:
        quieter = [*decay, *_more_rows(setup, allowance)]
        yield from (_only("noise", each) for each in quieter)
    yield from [*lower, *_momenta(setup, -1), *(higher if status != "slow" else [])]
    yield from _standardised(setup)
    yield from (_only("no-decay", each) for each in decay if not config.is_noisy)
    yield from [*_momenta(setup, 1), *_longer(setup, allowance), *_with_momentum(setup)]


def _only(cause: str, setup: RunSetup) -> RemedyFamily:
    return RemedyFamily(cause, lambda _: setup)


def _rates(setup: RunSetup, sign: int) -> list[RemedyFamily]:
    if setup.optimizer.unit == "free" and setup.rate == 1:
        return []
    family = _from_the_run(
        "rate-too-low" if sign > 0 else "rate-too-high",
        lambda decades: setup.at_rate(setup.rate * 10.0 ** (sign * decades)),
        MAX_DECADES,
    )
    quadratic = QuadraticTheory.of(setup.config)
    method = method_of(setup.optimizer, setup.settings)
    if quadratic and method:
        # Theory knows about where to look, however far that is.
        limit = method.largest_stable_rate(quadratic.eigenvalues[0])
        share = (
            0.5 if method.momentum else min(1 / (1 + 1 / quadratic.spectrum.condition_number), 0.95)
        )
        if 0 < (decades := sign * np.log10(share * limit / setup.rate)) < MAX_DECADES:
            family = family._replace(first=(float(decades),))
    return [family]


def _momenta(setup: RunSetup, sign: int) -> list[RemedyFamily]:
    """A position is how many decades the momentum's memory, 1/(1 − β), is longer or shorter."""
    if not (name := setup.momentum):
        return []
    beta, span = setup.settings[name], setup.optimizer.ranges.get(name)
    end = 0.9999 if sign > 0 else span.low if span else 0.0

    def setup_at(decades: float) -> RunSetup:
        value = max(rounded(round(1 - (1 - beta) * 10.0 ** (-sign * decades), 9)), min(end, beta))
        return replace(
            setup, settings=setup.settings | {name: round(value, 2) if value < 0.9 else value}
        )

    reach = float(sign * np.log10((1 - beta) / (1 - end)))
    cause = "too-little-momentum" if sign > 0 else "too-much-momentum"
    return [_from_the_run(cause, setup_at, reach)] if reach > 0.01 else []


def _with_momentum(setup: RunSetup) -> list[RemedyFamily]:
    method = method_of(setup.optimizer, setup.settings)
    if not method or setup.momentum:
        return []
    heavy = replace(setup, optimizer=OPTIMIZERS["momentum"], settings={"momentum": 0.0})
    return _momenta(heavy, 1)


def _more_rows(setup: RunSetup, allowance: float) -> list[RunSetup]:
    if not (size := setup.config.batch_size):
        return []
    larger = [LARGER_BATCHES * size] if LARGER_BATCHES * size < setup.config.problem.n_rows else []
    choices = [setup.configured(batch_size=own) for own in [None, *larger]]
    return [own for own in choices if own.seconds <= 0.4 * allowance][:1]


def _longer(setup: RunSetup, allowance: float) -> list[RemedyFamily]:
    if setup.schedule.length:
        if not setup.trial.has_constant_rate:
            return []
        setup = replace(setup, schedule=SCHEDULES["constant"])
    steps = setup.config.steps
    first = max(MORE_STEPS * steps, STEPS)
    if setup.configured(steps=first).seconds > 0.4 * allowance:
        first = 3 * steps
    return [_only("too-few-steps", setup.configured(steps=first))]


def searching(setup: RunSetup) -> RunSetup:
    """L-BFGS from the same start: its line search goes as far as the cost keeps falling."""
    config = replace(setup.config, steps=SEARCH_STEPS, batch_size=None)
    [(optimizer, schedule)], _ = pairings(config, [OPTIMIZERS["lbfgs"]], [SCHEDULES["constant"]])
    return RunSetup(config, optimizer, schedule, 1.0, optimizer.defaults)


def _standardised(setup: RunSetup) -> Iterator[RemedyFamily]:
    """The old rate may mean nothing there, so a position is the decades from a cautious one."""
    if (problem := setup.config.problem.standardised()) is None:
        return

    @cache
    def cautious() -> RunSetup:
        config = replace(setup.config, problem=problem, given_start=None, given_statistics=None)
        [(optimizer, _)], _ = pairings(config, [setup.optimizer], [setup.schedule])
        own = setup.optimizer.own_settings(setup.settings)
        settings = {**optimizer.presets, **{name: own[name] for name in own if name != UNITS}}
        optimizer = replace(optimizer, rates=None)
        rate = SearchSpace.of(optimizer, config.scales).cautious_rate
        if optimizer.unit == "curvature":
            rate = Method().largest_stable_rate(config.scales.curvature) / 2
        return RunSetup(config, optimizer, setup.schedule, rate, settings)

    def setup_at(decades: float) -> RunSetup:
        return cautious().at_rate(cautious().rate * 10.0**decades)

    reach = 0 if setup.optimizer.unit == "free" else 6
    yield RemedyFamily("unscaled", setup_at, (0.0,), -reach, reach)
