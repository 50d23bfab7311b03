"""The playground's server, which only this machine's own pages may talk to."""

import asyncio
import errno
import json
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from tornado import httpserver, netutil, web, websocket

from descentlab.playground.page import html
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.session import Session
from descentlab.support.options import option

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 100_000
#: Work that is cancelled notices within a chunk of steps, or a compile.
STOPPING_SECONDS = 5


class _Guarded(web.Application):
    """It checks every request's origin, and its host name, which gives away another site that has
    pointed its own name at this machine."""

    def find_handler(self, request: Any, **options: Any) -> Any:
        headers, hosts = request.headers, self.settings["hosts"]
        is_ours = headers.get("Host") in hosts
        is_ours &= headers.get("Origin") in (None, *(f"http://{host}" for host in hosts))
        # A link from elsewhere may open the page, but another site may not embed it.
        is_opened = headers.get("Sec-Fetch-Dest") in ("document", "websocket")
        is_ours &= is_opened or headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if not is_ours:
            return self.get_handler_delegate(request, web.ErrorHandler, {"status_code": 403})
        return super().find_handler(request, **options)


class _Page(web.RequestHandler):
    def get(self) -> None:
        self.set_header("X-Frame-Options", "DENY")
        self.write(html("served", " ".join(f"ws://{host}" for host in self.settings["hosts"])))


class _Socket(websocket.WebSocketHandler):
    """The page holds its own settings, so one that comes back needs nothing from the last."""

    def open(self, *_: str, **__: str) -> None:
        loop = asyncio.get_running_loop()

        def send(message: str) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(self._write, message)

        self.set_nodelay(True)
        self._session = Session(self.settings["registry"], send)
        self.settings["sessions"].add(self._session)

    def _write(self, message: str) -> None:
        with suppress(websocket.WebSocketClosedError):
            self.write_message(message).add_done_callback(
                lambda sent: sent.cancelled() or sent.exception()
            )

    def on_message(self, message: str | bytes) -> None:
        with suppress(ValueError, RecursionError):
            self._session.receive(json.loads(message))

    def on_close(self) -> None:
        self._session.close()


def serve(registry: ProblemRegistry, port: int, when_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 stands for any that is free."""
    try:
        sockets = netutil.bind_sockets(port, LOOPBACK)
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        cause = "is already in use" if is_taken else f"cannot be used ({error.strerror})"
        raise OSError(
            f"Port {port} {cause}. Choose another with {option('port', ...)}, or leave it out."
        ) from error
    port, sessions = sockets[0].getsockname()[1], WeakSet[Session]()
    logging.getLogger("tornado.access").setLevel(logging.ERROR)

    async def run() -> None:
        application = _Guarded(
            [("/", _Page), ("/ws", _Socket)],
            hosts=[f"{name}:{port}" for name in ("localhost", LOOPBACK)],
            registry=registry,
            sessions=sessions,
            websocket_max_message_size=MAX_REQUEST_BYTES,
        )
        listener = httpserver.HTTPServer(application)
        listener.add_sockets(sockets)
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for interruption in (signal.SIGINT, signal.SIGTERM):
            signal.signal(interruption, lambda *_: loop.call_soon_threadsafe(stop.set))
        when_ready(f"http://{LOOPBACK}:{port}/")
        await stop.wait()
        # Requests that are cut short on the way out are no news, nor is a second Ctrl-C.
        logging.disable()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        listener.stop()
        for seconds in (0, STOPPING_SECONDS):
            for session in list(sessions):
                session.close(seconds)

    asyncio.run(run())
