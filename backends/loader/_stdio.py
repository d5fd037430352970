"""The transport of local servers: a process group, and its pipes as the SDK's pair of streams.

The SDK's own adds host variables to the environment, and leaves the server's children running
when the server itself exits.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import PARSE_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, jsonrpc_message_adapter

from ._platform import LEADER, Group
from ._target import Process

_STOP_SECONDS = 2.0


class _Pipes(contextlib.nullcontext[None]):
    """Both streams in one. They close with the process, not with the session."""

    def __init__(self, stdin: asyncio.StreamWriter, stdout: asyncio.StreamReader) -> None:
        super().__init__()
        self._stdin = stdin
        self._stdout = stdout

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
        # A line over the limit ends the stream, so that its call fails rather than waits.
        with contextlib.suppress(ValueError):
            while line := await self._stdout.readline():
                if message := _message(line.decode("utf-8-sig", "replace")):
                    return SessionMessage(message)
        raise StopAsyncIteration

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
async def stdio(process: Process, message_bytes: int) -> AsyncIterator[tuple[_Pipes, _Pipes]]:
    """Run the process, which shares our stderr. Nothing in its group outlives this context."""
    loop = asyncio.get_running_loop()
    with anyio.CancelScope(shield=True):
        transport, pipes = await loop.subprocess_exec(
            lambda: asyncio.subprocess.SubprocessStreamProtocol(message_bytes, loop),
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
            await asyncio.to_thread(group.tie)
        yield (_Pipes(pipes.stdin, pipes.stdout),) * 2
    finally:
        with anyio.CancelScope(shield=True):
            pipes.stdin.close()
            await _stop(transport, group)


async def _stop(transport: asyncio.SubprocessTransport, group: Group) -> None:
    def exited() -> bool:
        return transport.get_returncode() is not None

    await _wait(exited)
    group.terminate()
    await _wait(lambda: not group.is_alive())
    group.kill()
    await _wait(exited)
    transport.close()


async def _wait(condition: Callable[[], bool]) -> bool:
    with anyio.move_on_after(_STOP_SECONDS):
        while not condition():
            await anyio.sleep(0.01)
    return condition()
