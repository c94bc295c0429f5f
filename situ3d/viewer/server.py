"""The viser server, which only this machine's own pages may talk to."""

import contextlib
import io
import re
import socket
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, Self
from unittest.mock import patch

import viser
import websockets.asyncio.server

from ..modeling import InputError

_HOST, _DEFAULT_PORT = "127.0.0.1", 8080
_OWN_PAGES = [None, re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")]


def check_port(port: int | None) -> None:
    """viser would move to another port without a word."""
    if port:
        try:
            socket.create_server((_HOST, port)).close()
        except (OSError, OverflowError):
            raise InputError(f"port {port} is in use or not allowed: choose another with --port") from None


class _Unshared(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a tunnel to the internet for any page that asked."""


class Viewer:
    """A running page. `tab` fills it for each browser tab that opens it, and tabs share nothing."""

    def __init__(self, tab: Callable[[Any], object], port: int | None) -> None:
        # Any web site can open a socket to loopback, and viser has no setting that checks where a page is from.
        serve = partial(websockets.asyncio.server.serve, origins=_OWN_PAGES)
        with patch.object(websockets.asyncio.server, "serve", serve), contextlib.redirect_stdout(io.StringIO()):
            self.server = _Unshared(_HOST, _DEFAULT_PORT if port is None else port, "situ3d", verbose=False)
        self.server.gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False
        )
        self.server.scene.configure_environment_map(None)
        self.server.scene.configure_default_lights(cast_shadow=False)
        self.server.scene.add_light_ambient("/light", intensity=1.6)

        @self.server.on_client_connect
        def _(client: Any) -> None:
            tab(client)

        self.url = f"http://{_HOST}:{self.server.get_port()}"

    def wait(self) -> NoReturn:
        """Until the process is interrupted."""
        while True:
            time.sleep(3600)

    def stop(self) -> None:
        self.server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
