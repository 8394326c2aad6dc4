"""A server for one user: on loopback only, and for requests that carry its token and its own host name."""

import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from seaglint.errors import SeaglintError
from seaglint.reports.page import render

HOST = "127.0.0.1"
MAX_BODY_BYTES = 20_000_000
Handler = Callable[[Mapping[str, Any]], Any]
"""Takes the query, or the JSON that was posted. Gives JSON values, or the bytes of a JPEG."""
_POLICY = (
    "default-src 'none'; img-src 'self' data:; connect-src 'self'; style-src 'unsafe-inline'; "
    "script-src 'nonce-{}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Site:
    """One page and what it may ask. No address names a file."""

    template: str
    context: Callable[[], Mapping[str, Any]]
    get: Mapping[str, Handler]
    post: Mapping[str, Handler]


def application(site: Site, port: int, token: str) -> Starlette:
    hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    async def answer(request: Request, nonce: str) -> Response:
        host, name = request.headers.get("host"), request.path_params["name"]
        has_token = secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode())
        if (
            not has_token
            or host not in hosts
            or request.headers.get("origin") not in (None, f"http://{host}")
        ):
            return PlainTextResponse("Open the whole address that `seaglint review` printed.", 403)
        if request.method == "POST" and name in site.post:
            if int(request.headers.get("content-length", MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
                return PlainTextResponse(f"A request may have {MAX_BODY_BYTES:,} bytes.", 413)
            body = await request.body()
            return await run_in_threadpool(_respond, lambda: site.post[name](json.loads(body)))
        if request.method == "GET" and name in site.get:
            return await run_in_threadpool(_respond, lambda: site.get[name](request.query_params))
        if request.method == "GET" and not name:
            return await run_in_threadpool(
                _respond, lambda: render(site.template, nonce=nonce, **site.context())
            )
        return PlainTextResponse("There is no such page.", 404)

    async def endpoint(request: Request) -> Response:
        response = await answer(request, nonce := secrets.token_urlsafe())
        response.headers.update({**_HEADERS, "Content-Security-Policy": _POLICY.format(nonce)})
        return response

    return Starlette(routes=[Route("/{name:path}", endpoint, methods=["GET", "POST"])])


def _respond(make: Callable[[], Any]) -> Response:
    try:
        made = make()
    except (ValidationError, json.JSONDecodeError, UnicodeDecodeError):
        return PlainTextResponse("The request is not one that this page sends.", 400)
    except (SeaglintError, OSError) as error:
        return PlainTextResponse(str(error).encode(errors="backslashreplace"), 400)
    if isinstance(made, bytes):
        return Response(made, media_type="image/jpeg")
    if isinstance(made, str):
        return HTMLResponse(made.encode(errors="backslashreplace"))
    return Response(json.dumps(made), media_type="application/json")


def serve(site: Site, port: int, browser: bool) -> None:
    """Print the page's address, and serve until interrupted. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise SeaglintError(f"Port {port} cannot be opened ({error}). Choose another --port.") from error
    with listener:
        # Small replies would otherwise wait 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe()
        app = application(site, port, token)
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=5
        )
        server = uvicorn.Server(config)
        # In a thread of its own, since a notebook's main thread already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(server.run, [listener])
            try:
                address = f"http://{HOST}:{port}/?token={token}"
                print(f"{address}\nEach change is stored at once. Press Ctrl-C to stop.", flush=True)
                if browser:
                    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
                # Windows does not interrupt a wait with no end.
                while not wait([running], 0.5).done:
                    pass
                running.result()
            except KeyboardInterrupt:
                pass
            finally:
                server.should_exit = True
