"""The transport of local servers: a process group, and its pipes as the SDK's pair of streams.

The SDK's own adds host variables to the environment, and leaves the server's children running
when the server itself exits.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Literal

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import PARSE_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, jsonrpc_message_adapter

from ..loop import in_thread
from ..platform import LEADER, Group
from .messages import REST_SECONDS, Lines
from .variables import Process

_STOP_SECONDS = 2.0
_CHUNK_BYTES = 256 * 1024
_PARSING_BYTES = _CHUNK_BYTES // 20
"""What a line that only looks like a message counts for."""


Manner = Literal["close", "terminate", "kill"]
"""The first step in stopping a process. The later ones follow if it stays."""


class _Pipes(contextlib.nullcontext[None]):
    """Both streams in one. They close with the process, not with the session."""

    def __init__(self, stdin: asyncio.StreamWriter, stdout: asyncio.StreamReader) -> None:
        super().__init__()
        self._stdin = stdin
        self._stdout = stdout
        self._lines = Lines()
        self._waiting: deque[bytes] = deque()
        self._wasted = 0

    async def send(self, item: SessionMessage) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        try:
            self._stdin.write(f"{line}\n".encode())
            await self._stdin.drain()
        except ConnectionError:
            raise anyio.BrokenResourceError from None

    def __aiter__(self) -> _Pipes:
        return self

    async def __anext__(self) -> SessionMessage:
        while True:
            while self._waiting:
                if message := _message(self._waiting.popleft().decode("utf-8-sig", "replace")):
                    return SessionMessage(message)
                await self._waste(_PARSING_BYTES)
            if not (chunk := await self._stdout.read(_CHUNK_BYTES)):
                raise StopAsyncIteration
            whole = self._lines.feed(chunk)
            if b'"jsonrpc"' in whole:
                self._waiting.extend(it for it in whole.split(b"\n") if b'"jsonrpc"' in it)
            if whole or self._lines.overflows:
                await self._waste(len(whole or chunk) - sum(map(len, self._waiting)))

    async def _waste(self, size: int) -> None:
        """Count output that is no message, and rest when there is much of it."""
        self._wasted += size
        if self._wasted > _CHUNK_BYTES:
            self._wasted = 0
            await asyncio.sleep(REST_SECONDS)

    async def aclose(self) -> None:
        pass


def _message(line: str) -> JSONRPCMessage | None:
    """`None` for a banner or a log line. An answer is never dropped, or its call would wait."""
    with contextlib.suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return None
    # JavaScript servers cut text in the middle of an emoji, and the SDK refuses the half.
    with contextlib.suppress(ValueError, RecursionError):
        whole = json.dumps(parsed, ensure_ascii=False).encode(errors="replace")
        return jsonrpc_message_adapter.validate_json(whole, by_name=False)
    match parsed:
        case {"jsonrpc": _, "id": int(id)} if "method" not in parsed and type(id) is int:
            error = ErrorData(code=PARSE_ERROR, message="the answer is not valid MCP")
            return JSONRPCError(jsonrpc="2.0", id=id, error=error)
    return None


@contextlib.asynccontextmanager
async def stdio(
    process: Process, manner: Callable[[], Manner]
) -> AsyncIterator[tuple[_Pipes, _Pipes]]:
    """Run the process, which shares our stderr. Nothing in its group outlives this context.

    `manner` says, when the time comes, how to stop it.
    """
    loop = asyncio.get_running_loop()
    with anyio.CancelScope(shield=True):
        transport, pipes = await loop.subprocess_exec(
            lambda: asyncio.subprocess.SubprocessStreamProtocol(_CHUNK_BYTES, loop),
            process.command,
            *process.args,
            env=process.env,
            cwd=process.cwd,
            stderr=None,
            **LEADER,
        )
    assert pipes.stdin and pipes.stdout
    group = Group(transport.get_pid())
    try:
        with anyio.CancelScope(shield=True):
            await in_thread(group.tie)
        yield (_Pipes(pipes.stdin, pipes.stdout),) * 2
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(transport, pipes.stdin, group, manner())


async def _stop(
    transport: asyncio.SubprocessTransport,
    stdin: asyncio.StreamWriter,
    group: Group,
    manner: Manner,
) -> None:
    def exited() -> bool:
        return transport.get_returncode() is not None

    if manner == "close":
        stdin.close()
        await _wait(exited)
    if manner != "kill":
        group.terminate()
        stdin.close()
        await _wait(lambda: not group.is_alive())
    group.kill()
    await _wait(exited)
    transport.close()


async def _wait(condition: Callable[[], bool]) -> bool:
    with anyio.move_on_after(_STOP_SECONDS):
        while not condition():
            await anyio.sleep(0.01)
    return condition()
