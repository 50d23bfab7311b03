"""One page's requests, over whatever carries messages. A newer one cancels the one in hand."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from descentlab.playground.export import exported
from descentlab.playground.frames import Frame, Playground
from descentlab.playground.page import offer_of
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.script import python_for
from descentlab.playground.settings import PageSettings, checked_settings
from descentlab.support.options import Spelling, spelled_with
from descentlab.support.parallel import checkpoint, stopped_by
from descentlab.support.user_code import describe_error
from descentlab.views.exports import as_json

#: Advice waits this many seconds, so that a drag in progress starts none.
ADVICE_DELAY = 0.15
#: The controls, by the keywords that they set.
CONTROLS = {
    "loss": "Loss",
    "schedule": "Schedule",
    "batch_size": "Batch size",
    "scale": "Scaling",
    "steps": "Steps",
}


def as_control(otherwise: Spelling | None, keyword: str, value: Any) -> str | None:
    """An option that the page has no control for is spelled as by whatever started the page."""
    if keyword not in CONTROLS:
        return otherwise(keyword, value) if otherwise else None
    control = f"the {CONTROLS[keyword]} control"
    return control if value is None or value is ... else f"{value} in {control}"


class Session:
    def __init__(self, registry: ProblemRegistry, send: Callable[[str], None]) -> None:
        """`send` is called from another thread, with each message as JSON."""
        self._registry, self._send, self._playground = registry, send, Playground(registry)
        #: The last that could be drawn.
        self.settings: PageSettings = registry.opening
        self._stop, self._turn = threading.Event(), threading.Lock()

    def receive(self, request: Any) -> None:
        if not isinstance(request, dict):
            return
        if request.get("type") == "hello":
            self._send(as_json({"type": "hello", "offer": offer_of(self._registry, self.settings)}))
            return
        self._stop.set()
        self._stop = threading.Event()
        threading.Thread(target=self._answer, args=(request, self._stop), daemon=True).start()

    def close(self, seconds: float = 0) -> None:
        """Cancel what is in hand, and wait so long for it to notice."""
        self._stop.set()
        if self._turn.acquire(timeout=seconds):
            self._turn.release()

    def current(self) -> Frame:
        """With its runs made."""
        with self._turn:
            frame = self._playground.frame(self.settings)
            for slot in frame.slots:
                frame.run(slot)
            return frame

    def _answer(self, request: dict[str, Any], stop: threading.Event) -> None:
        def send(kind: str, **content: Any) -> None:
            checkpoint()
            self._send(as_json({"type": kind, "id": request.get("id"), **content}))

        with (
            self._turn,
            stopped_by(stop),
            spelled_with(partial(as_control, self._registry.spelling)),
        ):
            checkpoint()
            try:
                settings = checked_settings(request.get("settings"), self._registry.labels)
                frame = self._playground.frame(settings)
                if request.get("type") == "tune":
                    tuned, kept = frame.tuned()
                    send("tuned", entries=tuned.to_json()["entries"], kept=kept)
                elif request.get("type") == "export":
                    send("file", html=exported(self._registry, settings))
                else:
                    self._show(frame, list(request.get("have") or ()), send, stop)
            except CancelledError:
                raise
            except (ValueError, OSError, MemoryError) as error:
                send("error", message=str(error), position=getattr(error, "position", None))
            except Exception as error:  # the page must hear of it, or it would wait for ever
                logging.getLogger("descentlab").exception("The playground failed.")
                send("error", message=describe_error(error))

    def _show(
        self, frame: Frame, have: list[Any], send: Callable[..., None], stop: threading.Event
    ) -> None:
        first, second, last = stages = frame.parts()

        def made(stage: dict[str, Any]) -> dict[str, Any]:
            return {key: make() for key, make in stage.values() if key not in have}

        keys = {name: part.key for stage in stages for name, part in stage.items()}
        send("frame", keys=keys, parts=made(first), focus=frame.focus, python=python_for(frame))
        self.settings = frame.settings
        send("parts", parts=made(second))
        if not stop.wait(ADVICE_DELAY):
            send("advice", parts=made(last))
