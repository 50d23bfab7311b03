"""From settings to the parts of a page, working out again only what a change touches."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

import descentlab as dl
from descentlab.optimizers.ranges import rounded_rates
from descentlab.playground.parts import FramePart, RecentCache, key_of, packed
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.scene import Scene, cautious_rate
from descentlab.playground.settings import FORMULA, Entry, PageSettings
from descentlab.playground.worked import worked_steps
from descentlab.support.parallel import checkpoint
from descentlab.support.trees import flattened
from descentlab.support.types import Floats, Integers
from descentlab.theory.quadratic import method_of
from descentlab.training.paths import filled
from descentlab.training.run import Run


class Resolution(NamedTuple):
    #: The places on a rate's slider, and on a momentum's.
    rates: int
    momenta: int
    #: At about how many steps the model is drawn; and whether a step is worked only at those.
    stops: int
    works_at_stops: bool
    #: Of the fraction of each float in a path, and in a curve.
    path_bits: int
    curve_bits: int


LIVE = Resolution(240, 80, 120, False, 23, 23)


class Playground:
    """One page's own."""

    def __init__(self, registry: ProblemRegistry, resolution: Resolution = LIVE) -> None:
        self.registry, self.resolution = registry, resolution
        # Runs come and go with every move of a slider, and must not push a scene out.
        self.scenes, self.runs = RecentCache(), RecentCache()

    def frame(self, settings: PageSettings) -> "Frame":
        return Frame(self, settings)


@dataclass(frozen=True, eq=False)
class Frame:
    playground: Playground
    settings: PageSettings

    @cached_property
    def _problem_key(self) -> str:
        own = self.settings
        made = own.formula if own.problem == FORMULA else (own.scale, own.loss)
        return key_of(self.playground.registry.token, own.problem, made)

    @cached_property
    def _scene_key(self) -> str:
        return key_of(self._problem_key, self.settings.pair, self.settings.edits)

    @cached_property
    def scene(self) -> Scene:
        own, kept = self.settings, self.playground.scenes
        problem = self.playground.registry.of(own)
        plain = kept.get(
            (problem, own.pair), partial(Scene.of, problem, own.pair, own.problem == FORMULA)
        )
        return kept.get((plain, own.edits), lambda: plain.edited(own)) if own.edits else plain

    @property
    def slots(self) -> list[int]:
        return [slot for slot, entry in enumerate(self.settings.entries) if entry]

    @property
    def focus(self) -> int | None:
        return next((at for at in (self.settings.focus, *self.slots) if at in self.slots), None)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """Those of `train` that every contestant shares. A problem with no rows has no batches."""
        own = self.settings
        keywords: dict[str, Any] = {"steps": own.steps}
        if own.batch_size and own.batch_size < self.scene.problem.n_rows:
            keywords |= {"batch_size": own.batch_size, "sampling": own.sampling}
        return keywords | ({"start": self.scene.start_at(own.start).tolist()} if own.start else {})

    def _space(self, optimizer: str) -> Any:
        problem = (self.scene.unedited or self.scene).problem
        return self.playground.scenes.get(
            (problem, optimizer), lambda: dl.search_space(problem, optimizer)
        )

    def entry(self, slot: int) -> Entry:
        """With its rate."""
        entry = self.settings.entries[slot]
        assert entry
        return replace(entry, rate=entry.rate or cautious_rate(self._space(entry.optimizer)))

    def _run_key(self, entry: Entry) -> str:
        return key_of(self._scene_key, entry, self.settings.schedule, self.keywords)

    def explained(self, entry: Entry) -> Any:
        keywords: dict[str, Any] = (
            self.keywords | entry.settings | {"schedule": self.settings.schedule}
        )
        make = partial(dl.explain, self.scene.problem, entry.optimizer, entry.rate, **keywords)
        return self.playground.runs.get(self._run_key(entry), make)

    def run(self, slot: int) -> Run:
        return self.explained(self.entry(slot)).run

    def parts(self) -> list[dict[str, FramePart]]:
        """In the order that they are sent: the paths, what takes longer, and the advice."""
        scene, own, registry = self.scene, self.settings, self.playground.registry
        first = {
            "scene": FramePart(self._scene_key, lambda: scene.payload(registry.can_remake(own)))
        }
        box = list(own.view or scene.home)
        second = {"grid": FramePart(key_of(self._scene_key, box), partial(scene.grid, box))}
        last = {}
        for slot in self.slots:
            entry = self.entry(slot)
            key = self._run_key(entry)
            first[f"run{slot}"] = FramePart(key, partial(self._path, entry))
            second[f"theory{slot}"] = FramePart(f"{key}t", partial(self._theory, entry))
            kind = scene.table.kind if scene.table else "none"
            if kind == "line" or (kind != "none" and slot == self.focus):
                second[f"model{slot}"] = FramePart(f"{key}m", partial(self._model, entry))
            if slot == self.focus:
                second["worked"] = FramePart(f"{key}w", partial(self._worked, entry))
                last["advice"] = FramePart(f"{key}a", partial(self._advice, entry))
        return [first, second, last]

    def sliders(self, entry: Entry) -> list[dict[str, Any]]:
        """The places that each has. They do not depend on where any of them stands."""
        problem = (self.scene.unedited or self.scene).problem
        space, fine = self._space(entry.optimizer), self.playground.resolution
        low, high, run = space.lowest_rate, space.highest_rate, self.explained(entry).run
        if method_of(run.optimizer_spec, run.trial.settings) and (
            form := problem.quadratic(problem.start)
        ):
            low, high = np.array([2e-3, 8]) / form.spectrum.eigenvalues[0]
        low, high = (low / 100, high * 100) if low == high else (low, high)
        rates = np.unique(rounded_rates(np.geomspace(low, high, fine.rates)))
        spans = [item for item in space.hyperparameters.items() if item[1].spacing == "memory"]
        return [
            {"name": "rate", "value": entry.rate, "places": rates},
            *(
                {
                    "name": name,
                    "value": run.hyperparameters[name],
                    "places": span.across(fine.momenta),
                }
                for name, span in spans[:2]
            ),
        ]

    def _path(self, entry: Entry) -> dict[str, Any]:
        why, scene, fine = self.explained(entry), self.scene, self.playground.resolution
        outcomes = why.run.outcomes
        if outcomes.path is None:
            raise ValueError(why.run.verdict)
        x, y = scene.plane.project(outcomes.path).T
        y = filled(outcomes.costs[:, 0]) if scene.is_curve else y
        # From a point near the middle, so that float32 keeps the digits that tell steps apart.
        origin = np.reshape(scene.home, (2, 2)).mean(axis=1)
        origin = (
            scene.plane.optima[0] * [1, not scene.is_curve] if len(scene.plane.optima) else origin
        )
        curve = filled(why.run.training_curve)
        is_gap = why.run.config.training_metric == "gap"
        shares = None if why.run.has_constant_rate else packed(why.run.trial.multipliers, bits=10)
        return {
            "optimizer": entry.optimizer,
            "origin": origin,
            "x": packed(x - origin[0], bits=fine.path_bits),
            "y": packed(y - origin[1], bits=fine.path_bits),
            "curve": packed(curve, bits=fine.curve_bits if is_gap else 23),
            "shares": shares,
            "status": "settled" if why.run.has_settled else why.status,
            "outcome": why.outcome,
            "sliders": self.sliders(entry),
        }

    def _theory(self, entry: Entry) -> dict[str, Any]:
        why, bits = self.explained(entry), self.playground.resolution.curve_bits
        curve = why.history.get("predicted_gap")
        return {
            "curve": None if curve is None else packed(curve, bits=bits),
            # Shuffled batches have no known limit, and that on all the rows would mislead.
            "limit": None if curve is None else why.largest_stable_rate,
            "isExpected": bool(why.run.config.batch_size),
        }

    def _advice(self, entry: Entry) -> dict[str, Any]:
        return {"text": " ".join(self.explained(entry).run.advice)}

    def _stops(self, count: int) -> Integers:
        """Closer near the start, as playback is."""
        spread = np.geomspace(8, self.settings.steps + 8, count) - 8
        return np.unique(spread.round().astype(int))

    def _predicted(self, params: Floats) -> Floats:
        problem, table = self.scene.problem, self.scene.table
        assert table
        checkpoint()
        if not np.isfinite(params).all():
            return np.full(len(table.read_at), np.nan)
        with np.errstate(all="ignore"):
            values = self._predict(problem.checked_start(params), table.read_at)
        if table.kind != "regions":
            return values if values.ndim == 1 else values[:, -1]
        # The likeliest class, and in the last five bits, how far ahead of the next it is.
        chances = np.nan_to_num(
            values if values.ndim == 2 else np.column_stack([1 - values, values])
        )
        second, best = np.sort(chances)[:, -2:].T
        return chances.argmax(axis=1) % 8 * 32 + np.ceil((best - second).clip(0, 1) * 31)

    @cached_property
    def _predict(self) -> Any:
        return self.scene.problem.table_view.predict

    def _model(self, entry: Entry) -> dict[str, Any]:
        """The model at some steps, and at the optimum."""
        fine, table, problem = self.playground.resolution, self.scene.table, self.scene.problem
        assert table
        stops = self._stops(fine.stops if table.kind == "line" else fine.stops // 2)
        values = np.array(
            [self._predicted(at) for at in self.explained(entry).run.outcomes.path[stops]]
        )
        has_best = table.kind == "line" and problem.optimum is not None
        return {
            "steps": packed(stops),
            "values": packed(np.nan_to_num(values), "u1")
            if table.kind == "regions"
            else packed(values, bits=fine.path_bits),
            "best": packed(self._predicted(flattened(problem.optimum))) if has_best else None,
        }

    def _worked(self, entry: Entry) -> dict[str, Any]:
        fine = self.playground.resolution
        steps = (
            self._stops(fine.stops)[1:]
            if fine.works_at_stops
            else np.arange(1, self.settings.steps + 1)
        )
        return worked_steps(self.explained(entry).run, steps) or {}

    def tuned(self) -> tuple[PageSettings, list[str]]:
        """Each contestant at its best setting; and those that were better as they stood."""
        own, entries = self.settings, list(self.settings.entries)
        names = sorted({self.entry(slot).optimizer for slot in self.slots})
        if not names:
            return own, []
        rank_by = self.run(self.slots[0]).config.training_metric
        race = dl.compare(self.scene.problem, names, own.schedule, rank_by=rank_by, **self.keywords)
        kept = []
        for slot in self.slots:
            old = self.entry(slot)
            found = [race.run(old.optimizer, own.schedule)]
            if self.explained(old).best_rate and own.schedule == "constant":
                found.append(dl.explain(self.scene.problem, old.optimizer, **self.keywords).run)
            # The race ranks over many seeds and nudges, and the page shows one run.
            rivals = [
                old,
                *(Entry(old.optimizer, r.learning_rate, r.hyperparameters) for r in found),
            ]
            best = min(rivals, key=lambda entry: _sort_key(self.explained(entry).run))
            entries[slot] = entries[slot] if best is old else best
            kept += [old.optimizer] if best is old else []
        return replace(own, entries=tuple(entries)), kept


def _sort_key(run: Run) -> tuple[bool, float, float]:
    last = run.training_curve[-1]
    steps = np.inf if run.steps_to_tolerance is None else run.steps_to_tolerance
    return run.status in ("diverged", "error"), steps, np.nan_to_num(last, nan=np.inf)
