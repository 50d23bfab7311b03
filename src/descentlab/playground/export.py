"""The page as one file, with a run worked out beforehand for each place of its sliders."""

import base64
import gzip
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from descentlab.playground.frames import Frame, Playground, Resolution
from descentlab.playground.page import MARK, html, offer_of
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.settings import Entry, PageSettings
from descentlab.support.files import PathLike, write_atomically
from descentlab.support.parallel import checkpoint
from descentlab.support.progress import tracking
from descentlab.theory.remedies import RunSetup
from descentlab.views.exports import as_json

MAX_BYTES = 9_500_000
#: The finest that fits is used, and that takes about so many seconds at most.
CHOICES = [
    Resolution(rates, momenta, 45, True, 13, 7)
    for rates, momenta in [(28, 5), (18, 4), (12, 3), (7, 2), (3, 2)]
]
MAX_SECONDS = 120
#: A run and its advice take about as long as this many runs.
RUNS_EACH = 12
#: The contours are also worked out this many times as far, for zooming out.
WIDER = 4


def export_to(
    path: PathLike, registry: ProblemRegistry, settings: PageSettings, say: Callable[[str], None]
) -> None:
    """`say` first gets the sentence on the rows that it will hold."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder '{target.parent}' to write {target.name} in.")
    if target.exists() and not (target.is_file() and target.read_bytes().startswith(MARK.encode())):
        raise ValueError(f"{path} exists, and is no exported page. Choose another name.")
    say(Playground(registry).frame(settings).scene.holds)
    write_atomically(path, exported(registry, settings).encode())


def _sliders(frame: Frame, slot: int) -> dict[str, list[float]]:
    """The rate's places and the first momentum's, with where they stand among them."""
    found = frame.sliders(frame.entry(slot))[:2]
    return {own["name"]: sorted({*map(float, own["places"]), own["value"]}) for own in found}


def _variants(frame: Frame, slot: int) -> list[tuple[tuple[float, ...], Entry]]:
    entry, places = frame.entry(slot), _sliders(frame, slot)
    return [
        (
            values,
            replace(
                entry,
                rate=values[0],
                settings=entry.settings | dict(zip([*places][1:], values[1:], strict=True)),
            ),
        )
        for values in product(*places.values())
    ]


def _content(frame: Frame) -> dict[str, Any]:
    settings, scene = frame.settings, frame.scene
    parts: dict[str, Any] = {}
    runs: dict[int, list[Any]] = {slot: [] for slot in frame.slots}
    variants = [(slot, *own) for slot in frame.slots for own in _variants(frame, slot)]
    sliders = {slot: _sliders(frame, slot) for slot in frame.slots}
    with tracking("Exporting", len(variants)) as advance:
        for slot, values, entry in variants:
            entries = tuple(entry if at == slot else None for at in range(len(settings.entries)))
            own = frame.playground.frame(replace(settings, entries=entries, focus=slot))
            keys = {}
            for name, (key, make) in (item for stage in own.parts() for item in stage.items()):
                checkpoint()
                keys[name], parts[key] = key, parts.get(key) or make()
            parts[keys[f"run{slot}"]]["sliders"] = [
                {"name": name, "value": value, "places": places}
                for (name, places), value in zip(sliders[slot].items(), values, strict=True)
            ]
            runs[slot].append({"values": values, "keys": keys})
            advance(1)
    box = np.reshape(settings.view or scene.home, (2, 2))
    middle = box.mean(axis=1, keepdims=True)
    wide = scene.grid((middle + WIDER * (box - middle)).ravel().tolist(), 2 * scene.plane.lines)
    # Each setting is written out, so that the page can tell which run it has.
    settled = [
        replace(
            frame.entry(slot),
            settings=entry.settings
            | {own["name"]: own["value"] for own in frame.sliders(frame.entry(slot))[1:2]},
        )
        if entry
        else None
        for slot, entry in enumerate(settings.entries)
    ]
    opening = replace(settings, entries=tuple(settled), focus=frame.focus or 0).to_json()
    offer = offer_of(frame.playground.registry, settings) | {"opening": opening, "current": opening}
    offer |= {"problem": [settings.problem], "isExport": True, "wideGrid": wide}
    return {"offer": offer, "runs": runs, "parts": parts}


def exported(registry: ProblemRegistry, settings: PageSettings) -> str:
    for resolution in CHOICES:
        frame = Playground(registry, resolution).frame(settings)
        if not frame.slots:
            raise ValueError("There is no run to export. Choose an optimiser.")
        seconds = sum(
            len(_variants(frame, at)) * RUNS_EACH * RunSetup.of(frame.run(at)).seconds
            for at in frame.slots
        )
        if resolution is not CHOICES[-1] and (seconds > MAX_SECONDS or _size(frame) > MAX_BYTES):
            continue
        page = html("exported", data=_zipped(_content(frame)))
        if len(page.encode()) <= MAX_BYTES:
            return page
    raise ValueError(
        f"The page would be over {MAX_BYTES / 1e6:g} MB. Use fewer steps or optimisers."
    )


def _zipped(content: Any) -> str:
    return base64.b64encode(gzip.compress(as_json(content).encode(), 6, mtime=0)).decode()


def _size(frame: Frame) -> float:
    """A guess, from the runs where the sliders stand."""
    total = 0
    for slot in frame.slots:
        first, second, _ = frame.playground.frame(replace(frame.settings, focus=slot)).parts()
        own = [
            part.make()
            for name, part in (first | second).items()
            if name[-1] == str(slot) or name == "worked"
        ]
        total += len(_variants(frame, slot)) * len(_zipped(own))
    return total
