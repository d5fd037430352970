"""Servers that a test starts on loopback, in threads of its own process."""

import logging
import socket
import threading
import time

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import Response
from tool_server import make_server

# The servers share the test's process, and their log of URLs is not the loader's.
logging.getLogger("uvicorn.access").disabled = True


def until(condition, seconds=60):
    """Wait for a condition, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class WebServer:
    """Serves `make_app()`. It keeps its port while stopped, and refuses connections on it."""

    def __init__(self, make_app, **options):
        self._make_app = make_app
        self._options = options
        self._server = None
        self.port = 0
        self._bind()
        self.origin = f"http://127.0.0.1:{self.port}"

    def _bind(self):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", self.port))
        self.port = self._socket.getsockname()[1]

    def start(self):
        config = uvicorn.Config(
            self._make_app(),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=0,
            timeout_keep_alive=600,
            interface="asgi3",
            **self._options,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self._thread.start()
        until(lambda: self._server.started)
        return self

    def stop(self):
        if self._server:
            self._server.should_exit = True
            self._thread.join(30)
            self._server = None
            self._bind()

    def close(self):
        self.stop()
        self._socket.close()

    @property
    def connections(self):
        return len(self._server.server_state.connections)


class RemoteServer(WebServer):
    """The tool server over HTTP.

    `gate(scope, headers)` may answer a request in the server's place. `sessions` makes it speak
    only the older protocol, which keeps a session per client.
    """

    def __init__(self, transport="streamable-http", extra=None, sessions=False, **options):
        super().__init__(self._app, **options)
        self.transport = transport
        self.path = "/sse" if transport == "sse" else "/mcp"
        self.url = self.origin + self.path
        self.extra = extra
        self.sessions = sessions
        self.gate = lambda scope, headers: None
        self.journal = []
        self.requests = []

    def config(self, **more):
        return {"type": self.transport, "url": self.url, **more}

    def require(self, accepts):
        """Answer 401 unless `accepts(token)`."""

        def gate(scope, headers):
            if not accepts(headers.get("authorization", "").removeprefix("Bearer ")):
                return Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})

        self.gate = gate
        return self

    def _app(self):
        self.mcp = make_server("remote", self.journal.append, self.extra)
        make = self.mcp.sse_app if self.transport == "sse" else self.mcp.streamable_http_app
        app = make(
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False)
        )

        async def gated(scope, receive, send):
            answer = None
            if scope["type"] == "http":
                headers = Headers(scope=scope)
                self.requests.append(headers)
                answer = self.gate(scope, headers)
                if not answer and self.sessions and headers.get("mcp-method") == "server/discover":
                    answer = Response(status_code=400)
            await (answer or app)(scope, receive, send)

        return gated
