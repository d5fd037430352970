"""One call's way to its server: never twice, never unapproved, and with word of any lost state."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import TYPE_CHECKING

from .. import LOG
from .account import Account
from .conversation import Returned
from .credentials import SHARED, Credential
from .declaration import ServerError
from .pins import refusal
from .service import Service
from .tool import Call, is_marked

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from .connection import Connection

_REMEMBERED = 50_000
_STATE_LOST = (
    "Note: the server `{}` has started a new session since this conversation last used it. "
    "Whatever it held only in memory is lost. The result of this call follows.\n\n"
)


class Calls:
    """Lives on the loader's loop."""

    def __init__(self) -> None:
        self._met: OrderedDict[Hashable, tuple[int, ...]] = OrderedDict()
        """For a server and a conversation, the last few stateful connections that it has used."""

    async def make(self, service: Service, credential: Credential, call: Call) -> CallToolResult:
        for _ in range(2):
            connection = await service.reach(credential, call.conversation)
            from .connection import Unread, failure, prefaced

            account = service.account_of(credential, call.conversation)
            if fault := await connection.refresh(credential):
                _report(service, account, connection, fault)
                raise fault
            if reason := _objection(connection, call):
                return failure(reason)
            is_news = self._is_new_state(connection, call)
            if not is_news:
                self._meet(connection, call)
            try:
                result = await connection.call(credential, call)
            except Unread:
                continue
            except ServerError as fault:
                _report(service, account, connection, fault)
                raise
            service.succeed(account)
            await service.notice_data(connection)
            if not is_news:
                return result
            self._meet(connection, call)
            return prefaced(result, _STATE_LOST.format(service.server.id))
        raise service.server.fault("down", "it rejects its own sessions")

    def _is_new_state(self, connection: Connection, call: Call) -> bool:
        if met := self._met.get(_key(call)):
            return connection.serial not in met
        # The state was in another worker, or in this one before a restart.
        used = (it.tool for it in call.history() if isinstance(it, Returned) and it.succeeded)
        return connection.stateful and any(name in call.tool.family for name in used)

    def _meet(self, connection: Connection, call: Call) -> None:
        key = _key(call)
        earlier = [it for it in self._met.pop(key, ()) if it != connection.serial]
        if connection.stateful:
            self._met[key] = (connection.serial, *earlier[:3])
        if len(self._met) > _REMEMBERED:
            self._met.popitem(last=False)


def _key(call: Call) -> Hashable:
    return (call.tool.server.id, call.conversation)


def _objection(connection: Connection, call: Call) -> str | None:
    """Why the tool, as this connection has it, is not the one that the model was offered."""
    tool, server = call.tool, call.tool.server
    live = connection.listing and connection.listing.tools.get(tool.spec["name"])
    if not live:
        return f"The server `{server.id}` no longer offers this tool."
    if server.pinned and (fault := refusal(server, tool.spec, live)):
        return f"This call was not run: {fault}"
    if is_marked(server.approve_marked, live) and not call.approved:
        return "This call was not run: the tool now needs a person's approval. Call it again."
    return None


def _report(service: Service, account: Account, connection: Connection, fault: ServerError) -> None:
    """Only a fault that says something about the next call, too, counts against the server."""
    credential = account.credential
    is_lost = connection is account.common and not connection.usable
    if is_lost or not fault.may_have_run:
        service.fail(account, fault)
    else:
        LOG.warning("%s", fault)
    if fault.state == "needs-auth" and credential != SHARED and not credential.sources:
        connection.retire()
