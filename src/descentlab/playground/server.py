"""The playground's server, which only this machine's own pages may talk to."""

import asyncio
import errno
import logging
import secrets
import signal
from collections.abc import Callable
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado import httpserver, ioloop, netutil, web

from descentlab.playground.page import Page
from descentlab.playground.registry import ProblemRegistry
from descentlab.support.options import option

LOOPBACK = "127.0.0.1"


class _Guarded(BokehTornado):
    """Bokeh checks the origin of its websocket alone. This checks every request's origin, and its
    host name, which gives away another site that has pointed its own name at this machine."""

    hosts: list[str]

    def find_handler(self, request: Any, **options: Any) -> Any:
        headers = request.headers
        is_ours = headers.get("Host") in self.hosts
        is_ours &= headers.get("Origin") in (None, *(f"http://{host}" for host in self.hosts))
        # A link from elsewhere may open the page, but another site may not embed it.
        is_ours &= headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin") or headers.get(
            "Sec-Fetch-Dest"
        ) in ("document", "websocket")
        if not is_ours:
            return self.get_handler_delegate(request, web.ErrorHandler, {"status_code": 403})
        return super().find_handler(request, **options)


def serve(registry: ProblemRegistry, port: int, when_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 stands for any that is free."""
    try:
        sockets = netutil.bind_sockets(port, LOOPBACK)
    except OSError as error:
        cause = (
            "is already in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be used ({error.strerror})"
        )
        raise OSError(
            f"Port {port} {cause}. Choose another with {option('port', ...)}, or leave it out."
        ) from error
    port = sockets[0].getsockname()[1]
    hosts = [f"{name}:{port}" for name in ("localhost", LOOPBACK)]
    logging.getLogger("tornado.access").setLevel(logging.ERROR)

    def open_page(document: Any) -> None:
        Page(document, registry)

    async def run() -> None:
        application = _Guarded(
            {"/": Application(FunctionHandler(open_page))},
            extra_websocket_origins=hosts,
            secret_key=secrets.token_bytes(32),
            sign_sessions=True,
            # Nothing of the browser's other sites on localhost is any of our business.
            include_headers=[],
            include_cookies=[],
        )
        application.hosts = hosts
        listener = httpserver.HTTPServer(application)
        listener.add_sockets(sockets)
        BaseServer(ioloop.IOLoop.current(), application, listener).start()
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for interruption in (signal.SIGINT, signal.SIGTERM):
            signal.signal(interruption, lambda *_: loop.call_soon_threadsafe(stop.set))
        when_ready(f"http://{LOOPBACK}:{port}/")
        await stop.wait()
        # Requests that are cut short on the way out are no news.
        logging.disable()
        listener.stop()

    asyncio.run(run())
