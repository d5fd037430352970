"""One session with one server, from its start to its end, on the MCP SDK's client.

Importing the SDK takes about a second, so this module is imported when a server is first needed.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import httpcore2  # noqa: F401  (creates its loggers, so that they can be muted below)
import httpx2
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from mcp.types import METHOD_NOT_FOUND, CallToolResult, TextContent, ToolListChangedNotification

from . import _http, _target
from ._artifact import Json
from ._credentials import Credential
from ._diagnosis import Diagnosis, causes_of
from ._loop import LOOP
from ._secrets import Secrets
from ._server import Server, ServerError
from ._sse import watch_opening
from ._stdio import stdio

_MESSAGE_BYTES = 64 * 1024 * 1024
_GOODBYE_SECONDS = 3.0
_MAX_PAGES = 1000

# These libraries log URLs, response headers and proxy passwords. What they say about this
# artifact's connections is dropped, and the loader reports each fault in its own words.
for _name in list(logging.root.manager.loggerDict):
    if _name.partition(".")[0] in ("httpx2", "httpcore2", "mcp", "client"):
        logging.getLogger(_name).addFilter(lambda _: not LOOP.is_current())


class Stale(Exception):
    """The session was gone before the call reached the tool, so it is safe to send again."""


class Connection:
    """Lives on the loader's loop. `run` owns the session; any number of tasks may call on it."""

    def __init__(
        self,
        server: Server,
        credential: Credential,
        on_tools: Callable[[list[Json], list[str]], None],
    ) -> None:
        """`on_tools` gets each listing, and the names of the tools that held a token."""
        self._server = server
        self._credential = credential
        self._on_tools = on_tools
        self._client: Client | None = None
        self._scope = anyio.CancelScope()
        self._ending = asyncio.Event()
        self._retired = False
        self._secrets = Secrets()
        self._diagnosis = Diagnosis(server, credential, self._secrets)
        self._names: set[str] = set()
        self.calls = 0
        self.opened: asyncio.Future[ServerError | None] = asyncio.Future()
        """Done when the tools are known, or with the reason that they will not be."""

    @property
    def usable(self) -> bool:
        return self._client is not None and not self._retired and not self._ending.is_set()

    async def run(self) -> None:
        """Connect, and hold the session open until it is closed or lost. Never raises."""
        timer = LOOP.spawn(self._expire(self._server.connect_seconds))
        try:
            with self._scope:
                if not await self._session("auto" if self._probes else "legacy"):
                    await self._session("auto")
        except Exception as error:  # noqa: BLE001
            self._settle(self._diagnosis.explain(error))
        finally:
            timer.cancel()
            self._ending.set()
            self._settle(self._server.fault("down", "the connection was closed"))

    def retire(self) -> None:
        """Take no more calls, and close once those under way have finished."""
        self._retired = True
        if not self.calls:
            self.close()

    def close(self) -> None:
        self._ending.set()
        grace = _GOODBYE_SECONDS if self._client else -math.inf
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + grace)

    async def call(self, name: str, arguments: Json, meta: Any) -> CallToolResult:
        """Send one call, once. Raises `Stale` or `ServerError`."""
        assert self._client
        if name not in self._names:
            return failure(f"The server `{self._server.id}` no longer offers this tool.")
        self.calls += 1
        try:
            return await self._client.call_tool(
                name, arguments, self._server.call_seconds, meta=meta
            )
        except Exception as error:  # noqa: BLE001
            await self._secrets.read_tokens()
            return self._failed(name, error)
        finally:
            self.calls -= 1
            if self._retired:
                self.retire()

    async def responds(self) -> bool:
        """Whether the server still answers. Refreshes its tools."""
        with anyio.move_on_after(self._server.connect_seconds), contextlib.suppress(Exception):
            assert self._client
            await self._list(self._client)
            return True
        return False

    def _failed(self, name: str, error: Exception) -> CallToolResult:
        server = self._server
        if isinstance(error, _http.Refusal) and error.stale:
            raise Stale from None
        if isinstance(error, _http.Refusal) and error.status in (403, 429):
            return failure(f"The server `{server.id}` refused this call with HTTP {error.status}.")
        unknown = f"`{name}` may or may not have run, and was not repeated"
        if isinstance(error, RequestTimeoutError):
            reason = f"no answer in {server.call_seconds:g} s; {unknown}"
            raise server.fault("timeout", reason) from None
        if isinstance(error, (ConnectionClosedError, OAuthError)):
            fault = self._diagnosis.explain(error)
            unsent = fault.state == "needs-auth" or isinstance(error.__cause__, httpx2.ConnectError)
            raise fault if unsent else server.fault("down", f"{fault.reason}; {unknown}") from None
        return failure(f"`{name}` failed: {self._secrets.masked(str(error))}")

    @property
    def _probes(self) -> bool:
        # Over a pipe or an SSE stream, older servers exit or stay silent when the first message
        # is not `initialize`. Over plain HTTP they just refuse it.
        return self._server.transport == "streamable-http"

    async def _session(self, mode: str) -> bool:
        """Hold one session. False when the server declines the `initialize` handshake."""
        async with self._transport() as (reader, writer):
            streams: Any = contextlib.nullcontext((_Watched(reader, self._lost), writer))
            client = Client(streams, mode=mode, cache=None, message_handler=self._notified)
            async with contextlib.AsyncExitStack() as stack:
                try:
                    await stack.enter_async_context(client)
                    await self._list(client)
                except Exception as error:  # noqa: BLE001
                    if mode == "legacy" and type(next(causes_of(error))) is MCPError:
                        return False
                    await self._secrets.read_tokens()
                    # Settled now, because stopping a process can take seconds.
                    self._settle(self._diagnosis.explain(error))
                    return True
                self._client = client
                self._settle(None)
                await self._ending.wait()
        return True

    @contextlib.asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self._server
        self._secrets.add(_target.variables(server))
        if server.local:
            process = await asyncio.to_thread(_target.process, server)
            async with stdio(process, _MESSAGE_BYTES) as streams:
                yield streams
            return
        endpoint = await asyncio.to_thread(_target.endpoint, server, self._credential.headers)
        self._secrets.add([endpoint.url, *" ".join(endpoint.headers.values()).split()])
        self._diagnosis.sends_authorization = "authorization" in endpoint.headers
        http = await asyncio.to_thread(_http.client, server, endpoint, self._credential)
        self._secrets.auth = http.auth
        await self._secrets.read_tokens()
        if server.transport == "sse":
            watch_opening(http, endpoint.url)
            async with sse_client(
                endpoint.url,
                httpx_client_factory=lambda *_, **__: http,
                max_sse_event_size=_MESSAGE_BYTES,
            ) as streams:
                yield streams
            return
        async with (
            http,
            streamable_http_client(
                endpoint.url,
                http_client=http,
                max_sse_event_size=_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _list(self, client: Client) -> None:
        tools: dict[str, Json] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            try:
                page = await client.list_tools(cursor=cursor)
            except MCPError as error:
                # A server may offer only prompts or resources.
                if error.code == METHOD_NOT_FOUND and not client.server_capabilities.tools:
                    break
                raise
            for tool in page.tools:
                tools[tool.name] = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
            if not (cursor := page.next_cursor):
                break
        else:
            raise self._server.fault("down", f"its tool list has over {_MAX_PAGES} pages")
        await self._secrets.read_tokens()
        try:
            shown = self._secrets.without_tokens(tools)
        except ValueError:
            reason = "the name of one of its tools or arguments holds a credential"
            raise self._server.fault("misconfigured", reason) from None
        self._names = set(tools)
        self._on_tools(list(shown.values()), [it for it in tools if shown[it] != tools[it]])

    async def _notified(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification) and self._client:
            LOOP.spawn(self.responds())

    def _lost(self) -> None:
        # Before the session opens, its handshake fails by itself and with a better reason.
        if self._client:
            self.close()

    async def _expire(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if not self.opened.done():
            self._settle(self._server.fault("timeout", f"no answer in {seconds:g} s"))
            self.close()

    def _settle(self, outcome: ServerError | None) -> None:
        if not self.opened.done():
            self.opened.set_result(outcome)


class _Watched:
    """A read stream that reports its end. The SDK only does so when the next call fails."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Any:
        return self._stream.__aiter__()

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        self._on_end()
        await self._stream.aclose()


def failure(text: str) -> CallToolResult:
    """A failed call, in the form that a tool reports its own failure in."""
    return CallToolResult(content=[TextContent(text=text)], is_error=True)
