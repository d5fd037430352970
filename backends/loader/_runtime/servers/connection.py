"""One session with one server, from its start to its end, on the MCP SDK's client.

Importing the SDK takes about a second, so this module is imported when a server is first needed.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import itertools
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import anyio
import httpcore2  # noqa: F401  (creates its loggers, so that they can be muted below)
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError, RequestTimeoutError
from mcp.types import METHOD_NOT_FOUND, CallToolResult, TextContent, ToolListChangedNotification

from .. import LOG, Json
from ..loop import LOOP, in_thread
from .conversation import Conversation
from .credentials import SHARED, Credential
from .declaration import Server, ServerError
from .diagnosis import Diagnosis, causes_of
from .http import EXCHANGE, Exchange, HttpClient, Refusal, Sender, sender_of
from .listing import Listing
from .messages import MESSAGE_BYTES, Incoming
from .secrets import Secrets
from .sse import watch_opening
from .stdio import Manner, stdio
from .tool import Call
from .variables import Endpoint, endpoint_of, process_of, variables_of

_GOODBYE_SECONDS = 3.0
_MAX_PAGES = 1000
_LONGEST_RELIST_SECONDS = 60.0

_serials = itertools.count()

# These libraries log URLs, response headers and proxy passwords. What they say about this
# artifact's connections is dropped, and the loader reports each fault in its own words.
for _name in list(logging.root.manager.loggerDict):
    if _name.partition(".")[0] in ("httpx2", "httpcore2", "mcp", "client"):
        logging.getLogger(_name).addFilter(lambda _: not LOOP.is_current())


class Unread(Exception):
    """The session was gone before the call reached the tool, so it is safe to send again."""


class Connection:
    """Lives on the loader's loop. `run` owns the session; any number of tasks may call on it."""

    def __init__(
        self,
        server: Server,
        credential: Credential,
        user: str | None,
        on_tools: Callable[[Connection], None],
        on_open: Callable[[Connection, ServerError | None], ServerError | None],
    ) -> None:
        """`on_open` is told how the opening went, and may add to the fault."""
        self.server = server
        self.credential = credential
        self.user = user
        """Whose own data folder the process has."""
        self.serial = next(_serials)
        self.keys: list[Hashable] = []
        """What its holder finds it by."""
        self.owner: Conversation | None = None
        self.only_lists: ServerError | None = None
        """Why it ends as soon as its tools are known."""
        self.listing: Listing | None = None
        self.opened: asyncio.Future[ServerError | None] = asyncio.Future()
        """Done when the tools are known, or with the reason that they will not be."""
        self.started = 0.0
        self.used = time.monotonic()
        self.busy = 0
        self._on_tools = on_tools
        self._on_open = on_open
        self._client: Client | None = None
        self._http: HttpClient | None = None
        self._incoming: Incoming | None = None
        self._scope: anyio.CancelScope | None = None
        self._ending = asyncio.Event()
        self._retired = self._abrupt = self._called = self._refused = False
        self._secrets = Secrets()
        self._diagnosis = Diagnosis(server, credential, self._secrets)
        self._listed_at = 0.0
        self._changed = False
        self._relisting: asyncio.Task[None] | None = None
        self._prompted = asyncio.Event()

    @property
    def alive(self) -> bool:
        """Open or opening, and not told to end."""
        failed = self.opened.done() and self.opened.result() is not None
        return not (failed or self._retired or self._ending.is_set())

    @property
    def usable(self) -> bool:
        return self._client is not None and self.alive

    @property
    def stateful(self) -> bool:
        return self._http is None or self._http.has_session

    @property
    def has_state(self) -> bool:
        """Whether the server may remember somebody's calls on it."""
        return self._called and self.stateful

    async def run(self, admission: contextlib.AbstractAsyncContextManager[None]) -> None:
        """Connect, and hold the session open until it is closed or lost. Never raises."""
        try:
            with anyio.CancelScope() as self._scope:
                if self._ending.is_set():
                    return
                async with admission:
                    self.started = time.monotonic()
                    loop = asyncio.get_running_loop()
                    timer = loop.call_later(self.server.connect_seconds, self._expire)
                    self.opened.add_done_callback(lambda _: timer.cancel())
                    if not await self._session("auto" if self._probes else "legacy"):
                        await self._session("auto")
        except Exception as error:  # noqa: BLE001
            self._settle(self._diagnosis.explain(error))
        finally:
            self._ending.set()
            if self._relisting:
                self._relisting.cancel()
            if not self.opened.done():
                self.opened.set_result(self.server.fault("down", "the connection was closed"))

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps it from being closed as idle."""
        self.busy += 1
        try:
            yield
        finally:
            self.busy -= 1
            self.used = time.monotonic()
            if self._retired:
                self.retire()

    def retire(self, *, abruptly: bool = False) -> None:
        """Take no more calls, and close once those under way have finished.

        `abruptly` gives a process no chance to save, over newer data, what it read at its start.
        """
        self._retired = True
        self._abrupt |= abruptly
        if not self.busy:
            self.close()

    def close(self) -> None:
        self._ending.set()
        if self._scope:
            grace = _GOODBYE_SECONDS if self._client else -math.inf
            end = asyncio.get_running_loop().time() + grace
            self._scope.deadline = min(self._scope.deadline, end)

    def release_sockets(self) -> None:
        if self._http and self.server.transport == "streamable-http":
            LOOP.spawn(self._sleep(self._http))
        else:
            self.retire()

    def ignore_cookies(self) -> None:
        """From now on, a cookie could carry one conversation's state into another's request."""
        assert self._http
        self._http.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    async def call(self, credential: Credential, call: Call) -> CallToolResult:
        """Send one call, once. Raises `Unread` or `ServerError`."""
        assert self._client and self._incoming
        name = call.tool.spec["name"]
        with self.in_use():
            exchange = await self._exchange(credential)
            self._called = True
            self._incoming.expect()
            token = EXCHANGE.set(exchange)
            try:
                return await self._client.call_tool(
                    name, call.arguments, self.server.call_seconds, meta=call.meta
                )
            except Exception as error:  # noqa: BLE001
                failed = error
            finally:
                EXCHANGE.reset(token)
                self._prompted.set()
            return await self._failed(name, failed, accepted=bool(exchange and exchange.accepted))

    async def refresh(self, credential: Credential) -> ServerError | None:
        """List the tools again if that is due. Without a session, a new release goes unnoticed."""
        if self.stateful or time.monotonic() - self._listed_at < self.server.limit("fresh_seconds"):
            return None
        return await self.check(credential)

    async def check(self, credential: Credential, seconds: float = 0) -> ServerError | None:
        """Why the server does not answer now. Refreshes its tools, and ends a forgotten session."""
        assert self._client
        seconds = seconds or self.server.connect_seconds
        try:
            with self.in_use():
                await self._exchange(credential)
                await asyncio.wait_for(self._list(self._client), seconds)
        except TimeoutError:
            return self.server.fault("timeout", f"no answer in {seconds:g} s")
        except Exception as error:  # noqa: BLE001
            if isinstance(error, Refusal) and error.blames_session:
                self.retire()
            return self._noted(self._diagnosis.explain(error))
        return None

    async def _exchange(self, credential: Credential) -> Exchange | None:
        if (http := self._http) is None:
            return None
        if http.wake():
            self._follow_change()
        if credential != self.credential:
            self.credential = credential
            http.sender = dataclasses.replace(http.sender, auth=credential.auth)
            self._secrets.auth = credential.auth
        elif self._refused and credential == SHARED:
            # Somebody may have signed in, or set a variable, since.
            self._refused = False
            _, http.sender = await self._endpoint()
        return Exchange(http.sender)

    async def _failed(self, name: str, error: Exception, *, accepted: bool) -> CallToolResult:
        await self._secrets.read_tokens()
        if isinstance(error, Refusal) and error.blames_session and not accepted:
            # The status alone proves nothing: a server may answer so after it has run the call.
            await self.check(self.credential)
            if not self.usable:
                raise Unread from None
        if isinstance(error, RequestTimeoutError) and self.stateful:
            LOOP.spawn(self._end_if_hung())
        outcome = self._diagnosis.of_call(name, error, accepted=accepted)
        if isinstance(outcome, str):
            return failure(outcome)
        raise self._noted(outcome) from None

    def _noted(self, fault: ServerError) -> ServerError:
        self._refused |= fault.state == "needs-auth"
        return fault

    async def _end_if_hung(self) -> None:
        # A server that has other work to do may be too busy to answer.
        if self.usable and not self.busy:
            fault = await self.check(self.credential, self.server.limit("hung_seconds"))
            if fault and fault.state == "timeout" and self.usable:
                LOG.warning("server `%s` has stopped answering, and is replaced", self.server.id)
                self.retire()

    async def _sleep(self, http: HttpClient) -> None:
        if not self.busy:
            await http.sleep()

    @property
    def _probes(self) -> bool:
        # Over a pipe or an SSE stream, older servers exit or stay silent when the first message
        # is not `initialize`. Over plain HTTP they just refuse it.
        return self.server.transport == "streamable-http"

    async def _session(self, mode: str) -> bool:
        """Hold one session. False when the server declines the `initialize` handshake."""
        async with self._transport() as (reader, writer):
            self._incoming = Incoming(reader, self._lost)
            streams: Any = contextlib.nullcontext((self._incoming, writer))
            client = Client(
                streams,
                mode=mode,
                cache=None,
                message_handler=self._notified,
                # A server's own pattern could keep this loop, and so everybody, busy for hours.
                validate_tool_results=False,
            )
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
                if self.only_lists:
                    self._abrupt, self.started = True, 0.0
                    self._settle(self.only_lists)
                    return True
                self._client = client
                self._settle(None)
                if self._changed:
                    self._follow_change()
                await self._ending.wait()
        return True

    @contextlib.asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self.server
        self._secrets.add(variables_of(server))
        if server.local:
            process = await in_thread(process_of, server, self.user)
            async with stdio(process, self._manner) as streams:
                yield streams
            return
        url, sender = await self._endpoint()
        http = self._http = await in_thread(HttpClient, server, sender, self._secrets.add_header)
        # Events that are too large have been replaced before the SDK measures them.
        limit = MESSAGE_BYTES + 1024
        if server.transport == "sse":
            watch_opening(http, url)
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=limit
            ) as streams:
                yield streams
            return
        async with (
            http,
            streamable_http_client(
                url, http_client=http, max_sse_event_size=limit, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def _manner(self) -> Manner:
        # A process that is still starting would not notice its closed input for a while.
        return "kill" if self._abrupt else "close" if self.listing else "terminate"

    async def _endpoint(self) -> tuple[str, Sender]:
        def resolve() -> tuple[Endpoint, Sender]:
            endpoint = endpoint_of(self.server, self.credential.headers)
            return endpoint, sender_of(self.server, endpoint, self.credential)

        endpoint, sender = await in_thread(resolve)
        self._secrets.add([endpoint.url, *" ".join(endpoint.headers.values()).split()])
        self._diagnosis.sends_authorization = "authorization" in endpoint.headers
        self._secrets.auth = sender.auth
        await self._secrets.read_tokens()
        return endpoint.url, sender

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
            raise self.server.fault("down", f"its tool list has over {_MAX_PAGES} pages")
        await self._secrets.read_tokens()
        try:
            shown = self._secrets.without_tokens(tools)
        except ValueError:
            reason = "the name of one of its tools or arguments holds a credential"
            raise self.server.fault("misconfigured", reason) from None
        self.listing = Listing.of(shown, [it for it in tools if shown[it] != tools[it]])
        self._listed_at = time.monotonic()
        self._on_tools(self)

    async def _notified(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._follow_change()

    def _follow_change(self) -> None:
        self._changed = True
        if self._client and (self._relisting is None or self._relisting.done()):
            self._relisting = LOOP.spawn(self._relist(self._client))

    async def _relist(self, client: Client) -> None:
        """List again, ever more rarely while the server keeps announcing changes unprompted."""
        pause = 0.25
        while self._changed and self.usable:
            self._changed = False
            self._prompted.clear()
            with contextlib.suppress(Exception):
                await asyncio.wait_for(self._list(client), self.server.connect_seconds)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._prompted.wait(), pause)
            pause = min(pause * 2, _LONGEST_RELIST_SECONDS)

    def _lost(self) -> None:
        # Before the session opens, its handshake fails by itself and with a better reason.
        if self._client:
            self.close()

    def _expire(self) -> None:
        seconds = self.server.connect_seconds
        self._settle(self.server.fault("timeout", f"no answer in {seconds:g} s"))
        self.close()

    def _settle(self, outcome: ServerError | None) -> None:
        if not self.opened.done():
            self.opened.set_result(self._on_open(self, outcome))


def failure(text: str) -> CallToolResult:
    """A failed call, in the form that a tool reports its own failure in."""
    return CallToolResult(content=[TextContent(text=text)], is_error=True)


def prefaced(result: CallToolResult, text: str) -> CallToolResult:
    return result.model_copy(update={"content": [TextContent(text=text), *result.content]})
