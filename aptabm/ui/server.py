"""Bokeh's server, for a browser on this machine and for no other site's pages."""

import asyncio
from collections.abc import Callable
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.web import ErrorHandler

from aptabm.files import explaining_failure
from aptabm.ui.page import Page
from aptabm.ui.session import Session

ADDRESS = "127.0.0.1"


class _Guarded(BokehTornado):
    """Refuses other sites' requests, and DNS rebinding. Bokeh checks only a WebSocket's origin."""

    def find_handler(self, request: Any, **options: Any) -> Any:
        headers = request.headers
        host = headers.get("Host", "")
        if (
            (host if ":" in host else f"{host}:80") in self.websocket_origins
            and headers.get("Origin", f"http://{host}") == f"http://{host}"
            and headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        ):
            return super().find_handler(request, **options)
        return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})


async def serve(source: str, port: int, on_start: Callable[[str], object]) -> None:
    """Serve until cancelled. `on_start` is told the address, and port 0 takes any that is free."""
    with explaining_failure(f"Cannot listen on port {port}"):
        sockets = bind_sockets(port, ADDRESS)
    port, session = sockets[0].getsockname()[1], Session(source)

    def open_tab(document: Any) -> None:
        Page(session, document)

    hosts = [f"{name}:{port}" for name in (ADDRESS, "localhost")]
    application = _Guarded(Application(FunctionHandler(open_tab)), extra_websocket_origins=hosts)
    http = HTTPServer(application)
    http.add_sockets(sockets)
    server = BaseServer(IOLoop.current(), application, http)
    server.start()
    try:
        on_start(f"http://{ADDRESS}:{port}/")
        await asyncio.Event().wait()
    finally:
        server.stop()
