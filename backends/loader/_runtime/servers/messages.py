"""Bounds on what a server sends, so that one answer or one flood costs nobody else anything."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from typing import Any

from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, JSONRPCNotification

MESSAGE_BYTES = 64 * 1024 * 1024
TOO_LARGE = "it ran, but its answer is over the limit of 64 MiB, and was dropped"

REST_SECONDS = 0.01
"""How long a server that floods its connection is left unread, over and over."""

_BURST = 20
_ENDS = 256
_VERSION = rb'"jsonrpc"\s*:\s*"2\.0"'
_ID_FIRST = re.compile(rb'[^{]*\{\s*(?:%s\s*,\s*)?"id"\s*:\s*(\d+)' % _VERSION)
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d+)\s*(?:,\s*%s\s*)?\}\s*$' % _VERSION)


class Lines:
    """Gathers bytes into whole lines. A line over the limit becomes an error for its request."""

    def __init__(self, prefix: bytes = b"") -> None:
        """`prefix` is what the transport puts before each message."""
        self._prefix = prefix
        self._parts: list[bytes] = []
        self._size = 0

    @property
    def overflows(self) -> bool:
        """Whether the line so far is over the limit."""
        return self._size > MESSAGE_BYTES

    def feed(self, chunk: bytes) -> bytes:
        """The lines that `chunk` completes."""
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self._keep(chunk)
            return b""
        first = min(at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0)
        self._keep(chunk[:first])
        line = b"".join(self._parts)
        if self.overflows:
            line = self._prefix + _failure(line[:_ENDS], line[-_ENDS:])
        self._parts, self._size = [chunk[end:]], len(chunk) - end
        return line + chunk[first:end]

    def _keep(self, part: bytes) -> None:
        self._parts.append(part)
        self._size += len(part)
        if self.overflows:
            whole = b"".join(self._parts)
            self._parts = [whole[:_ENDS], whole[-_ENDS:]]


def _failure(start: bytes, end: bytes) -> bytes:
    found = _ID_FIRST.match(start) or _ID_LAST.search(end)
    error = {"code": INTERNAL_ERROR, "message": TOO_LARGE}
    return json.dumps({"jsonrpc": "2.0", "id": found and int(found[1]), "error": error}).encode()


class Incoming:
    """A session's read stream. It reports its end, which the SDK does only when a call fails."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end
        self._allowance = _BURST

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def expect(self) -> None:
        """A request is going out, so more may come in without a rest."""
        self._allowance = _BURST

    async def __aiter__(self) -> AsyncIterator[SessionMessage | Exception]:
        async for item in self._stream:
            self._allowance -= 1
            if self._allowance < 0:
                self._allowance = _BURST
                await asyncio.sleep(REST_SECONDS)
            match item:
                case SessionMessage(message=JSONRPCNotification(method="notifications/message")):
                    continue
            yield item

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        self._on_end()
        await self._stream.aclose()
