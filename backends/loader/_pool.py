"""The connections of this artifact, one per server and credential: their faults and their ends."""

from __future__ import annotations

import asyncio
import atexit
import json
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._artifact import Json
from ._credentials import SHARED, Credential
from ._installation import remove_temporary_folders
from ._loop import LOOP, preload
from ._pins import drift
from ._platform import after_fork
from ._server import Server, ServerError

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from ._connection import Connection

IDLE_SECONDS = 300.0
CONNECTIONS_PER_SERVER = 64
FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 60.0

_EXIT_SECONDS = 10.0

_log = logging.getLogger(__package__)


@dataclass(frozen=True)
class Listing:
    """A server's tools in wire form. Equal listings let users share the work of naming them."""

    text: str
    tools: list[Json] = field(compare=False)
    redacted: list[str] = field(compare=False)
    """The tools in which the server repeated a token from sign-in."""


class _Link:
    """What is known about one server under one credential. Changes only on the loader's loop."""

    def __init__(self, pool: Pool, server: Server, credential: Credential) -> None:
        self._pool = pool
        self.server = server
        self.credential = credential
        self.connection: Connection | None = None
        self.listing: Listing | None = None
        self.fault: ServerError | None = None
        self.users = 0
        self.used = time.monotonic()
        self._attempt: asyncio.Task[Connection | ServerError] | None = None
        self._delay = 0.0
        self._retry_at = 0.0
        self._ended = False

    @property
    def retry_due(self) -> bool:
        return bool(self.fault and not self._attempt and time.monotonic() >= self._retry_at)

    async def reach(self) -> Connection:
        """The open connection, or a new one. A server that has timed out is not waited for."""
        if self.connection and self.connection.usable:
            return self.connection
        if self.fault and self.fault.state == "timeout":
            self.retry()
            raise ServerError(*self.fault.args)
        outcome = await asyncio.shield(self._connect())
        if isinstance(outcome, ServerError):
            raise ServerError(*outcome.args)
        return outcome

    def retry(self) -> None:
        """Try again in the background, if it is time to."""
        if self.retry_due and not self._ended:
            self._connect()

    async def call(self, name: str, arguments: Json, meta: Any) -> CallToolResult:
        for _ in range(2):
            connection = await self.reach()
            from ._connection import Stale

            try:
                return await connection.call(name, arguments, meta)
            except Stale:
                connection.retire()
            except ServerError as fault:
                if fault.state == "timeout":
                    # One slow call is no reason to drop a session, and the state it holds.
                    _log.warning("%s", fault)
                    LOOP.spawn(self._drop_if_hung(connection, fault))
                else:
                    self._fail(fault, connection)
                raise
        raise self.server.fault("down", "it rejects its own sessions")

    def disconnect(self) -> None:
        if self.connection:
            self.connection.retire()
            self.connection = None

    def end(self) -> None:
        self._ended = True
        self.disconnect()

    def _connect(self) -> asyncio.Task[Connection | ServerError]:
        self._attempt = self._attempt or LOOP.spawn(self._open())
        return self._attempt

    async def _open(self) -> Connection | ServerError:
        try:
            await preload("._connection")
        except ImportError as error:
            missing = f"{error}; install the artifact's requirements file"
            self._attempt = None
            return self._fail(self.server.fault("misconfigured", missing))
        from ._connection import Connection

        self.disconnect()
        connection = self.connection = Connection(self.server, self.credential, self._listed)
        self._pool.hold(connection)
        fault = await connection.opened
        self._attempt = None
        if fault:
            return self._fail(fault)
        if self.fault:
            _log.info("server `%s` is back", self.server.id)
        self.fault, self._delay = None, 0.0
        if self._ended:
            self.disconnect()
        return connection

    def _fail(self, fault: ServerError, connection: Connection | None = None) -> ServerError:
        if connection:
            connection.retire()
            if connection is not self.connection:
                return fault
        if str(fault) != str(self.fault) and not self._ended:
            _log.warning("%s", fault)
        self.fault = ServerError(*fault.args)
        self._delay = min(max(self._delay * 2, FIRST_RETRY_SECONDS), LAST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + self._delay
        if self.credential == SHARED:
            LOOP.spawn(self._retry_later())
        return fault

    async def _retry_later(self) -> None:
        await asyncio.sleep(self._delay)
        if time.monotonic() - self.used < IDLE_SECONDS:
            self.retry()

    async def _drop_if_hung(self, connection: Connection, fault: ServerError) -> None:
        # A server that has other work to do may be too busy to answer.
        if not connection.calls and not await connection.responds() and connection.usable:
            self._fail(fault, connection)

    def _listed(self, tools: list[Json], redacted: list[str]) -> None:
        listing = Listing(json.dumps(tools), tools, redacted)
        if self.server.pinned and listing != self.listing:
            for change in drift(self.server, tools):
                _log.warning(
                    "server `%s` %s since it was pinned; the model still sees the pin. "
                    "Review it with `agentbake pin`",
                    self.server.id,
                    change,
                )
        self.listing = listing


class Pool:
    """Safe to use from any thread and any event loop."""

    def __init__(self) -> None:
        self.reset()
        self.notes: dict[tuple[str, str], ServerError] = {}
        """Faults that belong to no connection, by server and by who noted them."""

    def reset(self) -> None:
        """Forget the connections without closing them, as the child of a fork must."""
        self._links: dict[tuple[str, Credential], _Link] = {}
        self._running: dict[Connection, asyncio.Task[None]] = {}
        self._replaced: frozenset[str] = frozenset()
        self._sweeper: asyncio.Task[None] | None = None
        self._closed = False

    def faults(self, session: str | None = None) -> list[ServerError]:
        """Those of the project's servers, and of the servers that are attached to `session`."""
        links = [
            link
            for link in list(self._links.values())
            if not (restriction := link.server.restriction) or restriction.session == session
        ]
        return [*list(self.notes.values()), *(fault for link in links if (fault := link.fault))]

    def settled(self, server: Server, credential: Credential) -> tuple[bool, Listing | None]:
        """Whether `discover` would have nothing to wait for, and then its answer."""
        link = self._links.get((server.wiring, credential))
        if link is None or not (link.listing or link.fault):
            return False, None
        link.used = time.monotonic()
        if link.retry_due:
            LOOP.post(self._retry(link))
        return True, link.listing

    async def discover(self, server: Server, credential: Credential) -> Listing:
        """Connect, unless connected, and give the server's tools. Raises `ServerError`."""
        return await LOOP.run(self._discover(server, credential))

    async def call(
        self, server: Server, credential: Credential, name: str, arguments: Json, meta: Any
    ) -> CallToolResult:
        """Call a tool by the server's own name for it. Raises `ServerError`."""
        return await LOOP.run(self._call(server, credential, name, arguments, meta))

    def forget(self, server: Server, credential: Credential) -> None:
        """Drop a credential that has been replaced."""
        LOOP.post(self._end([(server.wiring, credential)]))

    def rebuilt(self, before: Iterable[Server], after: Iterable[Server]) -> None:
        """Close the connections that the new build has no use for, once their calls finish."""
        self.notes.clear()
        if LOOP.started:
            old, new = ({server.wiring for server in servers} for servers in (before, after))
            replaced = self._replaced = (self._replaced | old) - new
            LOOP.post(self._end([key for key in list(self._links) if key[0] in replaced]))

    def close(self) -> None:
        """End every connection and child process, for good."""
        if LOOP.started:
            LOOP.wait(self._close())
            LOOP.stop()
        remove_temporary_folders()

    def hold(self, connection: Connection) -> None:
        """Run a connection, and remember it until it has fully ended."""
        task = self._running[connection] = LOOP.spawn(connection.run())
        task.add_done_callback(lambda _: self._running.pop(connection, None))
        if self._closed:
            connection.close()

    async def _discover(self, server: Server, credential: Credential) -> Listing:
        link = self._enter(server, credential)
        try:
            # Over streamable HTTP, nothing but a request tells that a server has gone.
            held = link.connection if server.transport == "streamable-http" else None
            if server.required and held and held.usable and not await held.responds():
                held.retire()
            await link.reach()
        finally:
            self._leave(link)
        assert link.listing
        return link.listing

    async def _call(
        self, server: Server, credential: Credential, name: str, arguments: Json, meta: Any
    ) -> CallToolResult:
        link = self._enter(server, credential)
        try:
            return await link.call(name, arguments, meta)
        finally:
            self._leave(link)

    def _enter(self, server: Server, credential: Credential) -> _Link:
        key = (server.wiring, credential)
        if key not in self._links:
            self._links[key] = _Link(self, server, credential)
            self._sweeper = self._sweeper or LOOP.spawn(self._sweep())
        link = self._links[key]
        link.server = server
        link.users += 1
        return link

    def _leave(self, link: _Link) -> None:
        link.users -= 1
        link.used = time.monotonic()
        wiring = link.server.wiring
        if wiring in self._replaced:
            self._drop(link)
        elif len(self._links) > CONNECTIONS_PER_SERVER:
            peers = [peer for key, peer in self._links.items() if key[0] == wiring]
            peers.sort(key=lambda peer: peer.used, reverse=True)
            for peer in peers[CONNECTIONS_PER_SERVER:]:
                self._drop(peer)

    def _drop(self, link: _Link) -> None:
        if not link.users:
            self._links.pop((link.server.wiring, link.credential), None)
            link.end()

    async def _end(self, keys: list[tuple[str, Credential]]) -> None:
        for key in keys:
            if link := self._links.get(key):
                self._drop(link)

    async def _retry(self, link: _Link) -> None:
        link.retry()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 10)
            for link in list(self._links.values()):
                if link.server.local or link.users or time.monotonic() - link.used < IDLE_SECONDS:
                    continue
                if link.credential == SHARED and not link.server.restriction:
                    link.disconnect()
                else:
                    self._drop(link)

    async def _close(self) -> None:
        self._closed = True
        for link in self._links.values():
            link.end()
        for connection in self._running:
            connection.close()
        if self._running:
            await asyncio.wait(self._running.values(), timeout=_EXIT_SECONDS)


POOL = Pool()
atexit.register(POOL.close)
after_fork(LOOP.reset)
after_fork(POOL.reset)
