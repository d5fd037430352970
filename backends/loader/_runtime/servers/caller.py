"""Whom a run acts for, and its calls to servers in that person's name."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from .. import Json
from .conversation import Conversation, History
from .credentials import SHARED, Credential, Credentials, ask
from .declaration import Server, ServerError
from .pool import POOL
from .tool import Call, ServerTool

if TYPE_CHECKING:
    from mcp.types import CallToolResult

T = TypeVar("T")
Send = Callable[[Json, Any], Awaitable["CallToolResult"]]
"""Calls a tool once, with these arguments and this `_meta`. Raises `ServerError`."""


@dataclass(frozen=True)
class Caller:
    credentials: Credentials | None
    context: Any
    """What the application's callables are given."""
    conversation: Conversation
    history: Callable[[], History] = tuple

    def sender(self, tool: ServerTool, *, approved: bool) -> Send:
        async def send(arguments: Json, meta: Any) -> CallToolResult:
            call = Call(tool, arguments, meta, approved, self.conversation, self.history)
            credential = await self.credential(tool.server)
            return await self.attempt(tool.server, credential, lambda it: POOL.call(call, it))

        return send

    async def credential(self, server: Server) -> Credential:
        key = (server.id, "credentials")
        try:
            found = await ask(self.credentials, server, self.context)
        except ServerError as fault:
            POOL.note(key, fault)
            raise
        POOL.notes.pop(key, None)
        return found

    async def attempt(
        self, server: Server, credential: Credential, action: Callable[[Credential], Awaitable[T]]
    ) -> T:
        """Act, and once more if the server refuses the credential unread and there is a newer one."""
        try:
            return await action(credential)
        except ServerError as fault:
            if (
                fault.state != "needs-auth"
                or (newer := await self.credential(server)) == credential
            ):
                raise
        if credential != SHARED:
            POOL.forget(server, credential)
        return await action(newer)
