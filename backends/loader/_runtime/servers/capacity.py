"""Bounds on connections: how many a server has, how many start at once, and how many hold sockets."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from ..platform import descriptor_limit
from .declaration import Server

if TYPE_CHECKING:
    from .connection import Connection


class Room:
    """The connections of one server, from their admission until they have fully ended."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.connections: dict[Connection, None] = {}
        self._places = asyncio.Semaphore(server.connection_limit)
        # Processes that all start at once all start slowly, and would run out of time.
        starts = 2 * (os.cpu_count() or 2) if server.local else server.connection_limit
        self._starts = asyncio.Semaphore(starts)

    @property
    def has_space(self) -> bool:
        """Whether one more fits, at the cost of nobody who has been here lately."""
        staying = [it for it in self.connections if it.alive and _is_recent(it)]
        return len(staying) < self._server.connection_limit

    def trim(self) -> None:
        """Close the idle connections that are too many, sparing recent state for as long as it can."""
        limit = self._server.connection_limit
        if len(self.connections) <= limit:
            return
        alive = [it for it in self.connections if it.alive]
        idle = sorted(
            (it for it in alive if not it.busy),
            key=lambda it: (_is_recent(it), it.has_state, it.used),
        )
        for connection in idle[: max(0, len(alive) - limit)]:
            connection.retire()

    @contextlib.asynccontextmanager
    async def admit(self, connection: Connection) -> AsyncIterator[None]:
        """Wait for a place, and hold it. Raises `ServerError`."""
        server = self._server
        self.trim()
        try:
            await asyncio.wait_for(self._places.acquire(), server.call_seconds)
        except TimeoutError:
            reason = f"all {server.connection_limit} of its connections are busy"
            raise server.fault("down", f"{reason}; raise `max-connections`") from None
        try:
            await self._starts.acquire()
            connection.opened.add_done_callback(lambda _: self._starts.release())
            yield
        finally:
            self._places.release()


def _is_recent(connection: Connection) -> bool:
    idle = time.monotonic() - connection.used
    return bool(connection.busy) or idle < connection.server.limit("quiet_seconds")


class Sockets:
    """The remote connections that hold sockets, across all servers. The last to be used stay."""

    def __init__(self) -> None:
        self._streamable: OrderedDict[Connection, None] = OrderedDict()
        self._sse: OrderedDict[Connection, None] = OrderedDict()
        # A session over SSE ends with its socket, so it gets all that can be spared.
        self._sse_limit = descriptor_limit() // 4

    def touch(self, connection: Connection) -> None:
        if connection.server.local:
            return
        is_sse = connection.server.transport == "sse"
        holders = self._sse if is_sse else self._streamable
        limit = self._sse_limit if is_sse else connection.server.limit("listening")
        holders[connection] = None
        holders.move_to_end(connection)
        while len(holders) > limit:
            oldest = next((it for it in holders if it.usable and not it.busy), None)
            if oldest is None:
                return
            del holders[oldest]
            oldest.release_sockets()

    def forget(self, connection: Connection) -> None:
        self._streamable.pop(connection, None)
        self._sse.pop(connection, None)
