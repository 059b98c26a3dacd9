"""Serves a workspace on this computer only, from a thread of its own."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from fitline.errors import FitlineError
from fitline.studio.app import build_app
from fitline.studio.feed import Feed
from fitline.studio.workspace import Workspace

_HOST = "127.0.0.1"
USUAL_PORT = 8765


@contextmanager
def serving(workspace: Workspace, port: int | None = None) -> Iterator[str]:
    """Yields the page's address. With no port it takes the usual one, or else any that is free."""
    feed = Feed(workspace)
    config = uvicorn.Config(
        build_app(feed),
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listening(port) as listener:
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address
        finally:
            feed.is_closed = server.should_exit = True
            workspace.close()
            thread.join(5)


def _listening(port: int | None) -> socket.socket:
    # Naming TCP makes asyncio send each frame at once, rather than gather small writes.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if sys.platform != "win32":  # there it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((_HOST, USUAL_PORT if port is None else port))
        listener.listen()
    except OSError as error:
        listener.close()
        if port is None:
            return _listening(0)
        raise FitlineError(
            f"Cannot listen on port {port}: {error.strerror}. Give another --port, or leave it out."
        ) from None
    return listener
