"""Every connection of this artifact, behind methods that are safe from any thread and any loop."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from .. import LOG
from ..loop import LOOP
from ..platform import after_fork
from .calls import Calls
from .capacity import Sockets
from .conversation import Conversation
from .credentials import Credential
from .declaration import Server, ServerError
from .installation import remove_temporary_folders
from .listing import Listing
from .service import Service
from .tool import Call

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from .connection import Connection

_EXIT_SECONDS = 10.0

T = TypeVar("T")


class Pool:
    def __init__(self) -> None:
        self.reset()
        self.notes: dict[tuple[str, str], ServerError] = {}
        """Faults that belong to no connection, by server and by who noted them."""

    def reset(self) -> None:
        """Forget the connections without closing them, as the child of a fork must."""
        self._services: dict[str, Service] = {}
        self._running: dict[Connection, asyncio.Task[None]] = {}
        self._replaced: frozenset[str] = frozenset()
        self._calls = Calls()
        self.sockets = Sockets()
        self._sweeper: asyncio.Task[None] | None = None
        self._closed = False

    def note(self, key: tuple[str, str], fault: ServerError) -> None:
        if str(self.notes.get(key)) != str(fault):
            LOG.warning("%s", fault)
        self.notes[key] = ServerError(*fault.args)

    def faults(self, session: str | None = None) -> list[ServerError]:
        """Those of the project's servers, and of the servers that are attached to `session`."""
        services = [
            service
            for service in list(self._services.values())
            if not (restriction := service.server.restriction) or restriction.session == session
        ]
        return [
            *list(self.notes.values()),
            *(it for service in services for it in service.faults()),
        ]

    def known(
        self, server: Server, credential: Credential, conversation: Conversation
    ) -> Listing | bool:
        """What needs no waiting: the tools, or else whether the server is known to be down."""
        service = self._services.get(server.identity)
        return service.known(credential, conversation) if service else False

    def offers(self, server: Server, name: str) -> bool:
        """Whether the server has this tool for anybody, as far as is known."""
        service = self._services.get(server.identity)
        accounts = list(service.accounts.values()) if service else []
        return any(it.listing and name in it.listing.tools for it in accounts)

    async def discover(self, server: Server, credential: Credential) -> Listing:
        """Connect, unless connected, and give the server's tools. Raises `ServerError`."""
        return await self._run(server, credential, lambda it: it.discover(credential))

    async def require(
        self, server: Server, conversation: Conversation, credential: Credential
    ) -> Listing:
        """The conversation's tools. Raises `ServerError` unless the server works now."""
        return await self._run(server, credential, lambda it: it.require(credential, conversation))

    async def call(self, call: Call, credential: Credential) -> CallToolResult:
        """Raises `ServerError`."""
        make = functools.partial(self._calls.make, credential=credential, call=call)
        return await self._run(call.tool.server, credential, make)

    def forget(self, server: Server, credential: Credential) -> None:
        """Drop a credential that has been replaced."""
        # An auth object may well give its next token, in the same session.
        if not credential.sources and (service := self._services.get(server.identity)):
            LOOP.soon(service.forget, credential)

    def leave(self, conversation: Conversation) -> None:
        """Close the connections of a conversation that cannot go on."""
        for service in list(self._services.values()):
            LOOP.soon(service.leave, conversation)

    def rebuilt(self, before: Iterable[Server], after: Iterable[Server]) -> None:
        """Close the connections that the new build has no use for, once their calls finish."""
        self.notes.clear()
        if LOOP.started:
            new = {server.identity: server for server in after}
            self._replaced = self._replaced.union(it.identity for it in before).difference(new)
            LOOP.soon(self._follow, new)

    def close(self) -> None:
        """End every connection and child process, for good."""
        if LOOP.started:
            LOOP.wait(self._close())
            LOOP.stop()
        remove_temporary_folders()

    def hold(
        self,
        connection: Connection,
        admission: contextlib.AbstractAsyncContextManager[None],
        closed: Callable[[], None],
    ) -> None:
        """Run a connection, and remember it until it has fully ended."""

        def forget() -> None:
            self._running.pop(connection, None)
            self.sockets.forget(connection)

        self._running[connection] = LOOP.spawn(connection.run(admission), forget, closed)
        if self._closed:
            connection.close()

    async def take_over(self, connection: Connection, *, patiently: bool) -> None:
        """End the earlier processes in the connection's place, of this build or of another.

        Unless `patiently`, one that is still in a call is not waited for.
        """
        if connection.server.identity in self._replaced:
            raise connection.server.fault("down", "it was rebuilt during this turn; call it again")
        earlier = []
        for other, task in self._running.items():
            if other is connection:
                break
            in_place = (other.server.id, other.user) == (connection.server.id, connection.user)
            if in_place and other.server.local and (patiently or not (other.alive or other.busy)):
                other.retire()
                earlier.append(task)
        if earlier:
            await asyncio.wait(earlier)

    async def _run(
        self, server: Server, credential: Credential, work: Callable[[Service], Awaitable[T]]
    ) -> T:
        # The application's own auth object may look in the context for its user.
        return await LOOP.run(self._with(server, work), in_context=bool(credential.sources))

    async def _with(self, server: Server, work: Callable[[Service], Awaitable[T]]) -> T:
        if server.identity not in self._services:
            self._services[server.identity] = Service(self, server)
            self._sweeper = self._sweeper or LOOP.spawn(
                self._sweep(server.limit("quiet_seconds") / 10)
            )
        service = self._services[server.identity]
        service.visitors += 1
        try:
            return await work(service)
        finally:
            service.visitors -= 1
            service.room.trim()
            if server.identity in self._replaced:
                self._drop(service)

    def _follow(self, servers: dict[str, Server]) -> None:
        for identity, service in list(self._services.items()):
            service.server = servers.get(identity, service.server)
            for connection in service.room.connections:
                connection.server = service.server
            if identity in self._replaced:
                self._drop(service)

    def _drop(self, service: Service) -> None:
        if not service.visitors:
            del self._services[service.server.identity]
            service.end()

    async def _sweep(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            for service in list(self._services.values()):
                service.sweep()
                if not (service.accounts or service.room.connections):
                    self._drop(service)

    async def _close(self) -> None:
        self._closed = True
        for service in self._services.values():
            service.end()
        for connection in self._running:
            connection.close()
        if self._running:
            await asyncio.wait(self._running.values(), timeout=_EXIT_SECONDS)


POOL = Pool()
atexit.register(POOL.close)
after_fork(LOOP.reset)
after_fork(POOL.reset)
