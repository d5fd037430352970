"""The transport of local servers: a process group, and its pipes as the SDK's pair of streams.

The SDK's own adds host variables to the environment, and leaves the server's children running
when the server itself exits.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Callable

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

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
                # Servers print banners and logs to stdout too.
                with contextlib.suppress(ValueError):
                    text = line.decode(errors="replace")
                    return SessionMessage(
                        jsonrpc_message_adapter.validate_json(text, by_name=False)
                    )
        raise StopAsyncIteration

    async def aclose(self) -> None:
        pass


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
            start_new_session=True,
        )
    assert pipes.stdin and pipes.stdout
    try:
        yield (_Pipes(pipes.stdin, pipes.stdout),) * 2
    finally:
        with anyio.CancelScope(shield=True):
            pipes.stdin.close()
            await _stop(transport)


async def _stop(transport: asyncio.SubprocessTransport) -> None:
    def exited() -> bool:
        return transport.get_returncode() is not None

    def signalled(number: int) -> bool:
        try:
            os.killpg(transport.get_pid(), number)
        except OSError:
            return False
        return True

    await _wait(exited)
    if signalled(signal.SIGTERM) and not await _wait(lambda: not signalled(0)):
        signalled(signal.SIGKILL)
    await _wait(exited)
    transport.close()


async def _wait(condition: Callable[[], bool]) -> bool:
    with anyio.move_on_after(_STOP_SECONDS):
        while not condition():
            await anyio.sleep(0.01)
    return condition()
