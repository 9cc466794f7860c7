"""The local web server: who may ask, and what."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from labelfix.errors import InputError
from labelfix.report.cards import as_json
from labelfix.report.page import served_page
from labelfix.review.review import Review
from labelfix.review.views import Views

HOST = "127.0.0.1"
HOST_NAMES = [HOST, "localhost"]
"""With any port, since a tunnel's own may differ."""
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ACTIONS = ("state", "cards", "counts", "decide", "accept", "undo", "rename", "audit", "export")


class Server:
    def __init__(self, review: Review, port: int, browser: bool) -> None:
        self.views, self.browser = Views(review), browser
        self.token = secrets.token_urlsafe(24)
        # A browser's command line is there for other users to read, so it gets a token of one use.
        self.tickets = {secrets.token_urlsafe(24)} if browser else set()
        self._reopening = threading.Lock()
        try:
            self.socket = socket.create_server((HOST, port))
        except OSError as error:
            why = os.strerror(error.errno or 0)
            raise InputError(f"Cannot listen on port {port}: {why}. Leave --port out.") from error
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self.socket.getsockname()[1]
        self.origin = f"http://{HOST}:{port}"
        url = f"{self.origin}/{self.token}/"
        self.summary = {"run": str(review.run.folder), "url": url, "port": port}
        routes = [
            Route("/{token}/", self._page),
            Route("/{token}/pictures/{run}/{row:int}/{size}", self._picture),
            Route("/{token}/{action}", self._act, methods=["POST"]),
        ]
        guards = [Middleware(TrustedHostMiddleware, HOST_NAMES), Middleware(self._guard)]
        app = Starlette(routes=routes, middleware=guards, exception_handlers={InputError: _refusal})
        options: dict[str, Any] = {"log_level": "error", "lifespan": "off", "ws": "none"}
        self.uvicorn = uvicorn.Server(uvicorn.Config(app, **options))

    def serve(self) -> None:
        """Answer until Ctrl+C."""
        # Without a desktop, Python would start a text browser in this terminal.
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        for ticket in self.tickets if desktop else ():
            opening = [f"{self.origin}/{ticket}/"]
            threading.Thread(target=webbrowser.open, args=opening, daemon=True).start()
        with self.socket, suppress(KeyboardInterrupt):
            self.uvicorn.run([self.socket])
        if not self.views.review.run.replaced:
            self.views.review.publish(page=True)

    def _guard(self, app: ASGIApp) -> ASGIApp:
        """The token is in the path, as a cookie would go to every other port on this machine."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            headers, token = Headers(scope=scope), scope["path"][1:].partition("/")[0]
            own = f"http://{headers.get('host')}"
            answer = app
            if headers.get("origin", own) != own:
                answer = PlainTextResponse("Other sites may not use this server.", 403)
            elif token in self.tickets:
                self.tickets.remove(token)
                answer = RedirectResponse(f"/{self.token}/")
            elif not secrets.compare_digest(ascii(token), ascii(self.token)):
                answer = PlainTextResponse("Open the address that labelfix review printed.", 403)
            await answer(scope, receive, send)

        return guarded

    def _current(self) -> Views:
        """Follow the folder when `clean` puts a new run there."""
        with self._reopening:
            if self.views.review.run.replaced:
                self.views = Views(Review(self.views.review.run.folder))
            return self.views

    def _page(self, request: Request) -> Response:
        views = self._current()
        return Response(served_page(views.review.run, views.content()), 200, HEADERS, "text/html")

    def _picture(self, request: Request) -> Response:
        views, asked = self._current(), request.path_params
        is_current = asked["run"] == views.review.run.stamp
        found = is_current and views.picture(asked["row"], full=asked["size"] == "full")
        if not found:
            return PlainTextResponse("There is no such picture.", 404, HEADERS)
        return Response(
            found[0], 200, HEADERS | {"Cache-Control": "private, max-age=3600"}, found[1]
        )

    async def _act(self, request: Request) -> Response:
        if (name := request.path_params["action"]) not in ACTIONS:
            return PlainTextResponse("There is no such action.", 404, HEADERS)
        views = await run_in_threadpool(self._current)
        action: Callable[..., Any] = getattr(views, name)
        try:
            asked = dict(await request.json())
            if asked.pop("run") != views.review.run.stamp:  # the page's row numbers are another's
                return PlainTextResponse("The run was replaced.", 409, HEADERS)
            answer = await run_in_threadpool(lambda: as_json(action(**asked)))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"That is not a request of the review page: {error!r}") from error
        except OSError as error:
            raise InputError(
                f"{error.filename or views.review.run.folder}: {error.strerror}."
            ) from error
        return Response(answer, 200, HEADERS, "application/json")


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="backslashreplace"), 400, HEADERS)
