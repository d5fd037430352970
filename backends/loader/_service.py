"""One server's connections: which conversation gets which, and what a fault does to the others.

Everything here runs on the loader's loop, except `Service.known` and `Service.faults`.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import AsyncIterator, Hashable, Iterator
from typing import TYPE_CHECKING

from . import _data
from ._account import Account
from ._capacity import Room
from ._conversation import Conversation
from ._credentials import SHARED, Credential
from ._listing import Listing
from ._loop import LOOP, in_thread, preload
from ._pins import drift, refusals
from ._server import Server, ServerError

if TYPE_CHECKING:
    from ._connection import Connection
    from ._pool import Pool

QUIET_SECONDS = 300.0
PROCESS_IDLE_SECONDS = 900.0
SESSION_IDLE_SECONDS = 3600.0

_GRACE_SECONDS = 0.3
_SPARE_DELAY_SECONDS = 0.05

_log = logging.getLogger(__package__)


class Service:
    def __init__(self, pool: Pool, server: Server) -> None:
        self._pool = pool
        self.server = server
        self.room = Room(server)
        self.accounts: dict[Credential, Account] = {}
        self._held: dict[Hashable, Connection] = {}
        self.names: frozenset[str] = frozenset()
        """Every tool that anybody has been offered."""
        self._single = server.scope_from == "data"
        self._watch = (
            _data.Watch(server) if server.local and server.scope_from == "default" else None
        )
        self._claim: _data.Claim | None = None
        self._hung: asyncio.Future[ServerError] = asyncio.Future()
        """Done while the server answers nobody."""
        self._answered = 0.0
        self._reported: Listing | None = None
        self._ended = False
        self.visitors = 0
        """How many tasks are working with it."""

    @property
    def _shared(self) -> bool:
        return self._single or self.server.scope == "shared"

    @property
    def _is_running(self) -> bool:
        return any(it.usable for it in self.room.connections)

    def known(self, credential: Credential, conversation: Conversation) -> Listing | bool:
        """The conversation's tools, or else whether it is known that there are none for now."""
        own = self._held.get(self._key(credential, conversation))
        account = self.accounts.get(credential)
        if account:
            account.used = time.monotonic()
            if account.retry_due:
                LOOP.soon(self._retry, account)
        if own and own.usable and own.listing:
            own.used = time.monotonic()
            return own.listing
        return (account.listing or account.fault is not None) if account else False

    def faults(self) -> Iterator[ServerError]:
        listings = {it.listing for it in list(self.room.connections)}
        for account in list(self.accounts.values()):
            listings.add(account.listing)
            if fault := account.fault:
                yield fault
        for listing in filter(None, listings if self.server.pinned else ()):
            yield from refusals(self.server, listing.tools)

    async def discover(self, credential: Credential) -> Listing:
        """The tools, also of a server that this worker may list but not call."""
        account = await self._enter(credential)
        try:
            await self._wait(account, self._common(account))
        except ServerError as fault:
            if not account.listing or str(fault) != str(_data.taken(self.server)):
                raise
        assert account.listing
        return account.listing

    async def require(self, credential: Credential, conversation: Conversation) -> Listing:
        """The conversation's tools. Raises `ServerError` unless the server works now."""
        account = await self._enter(credential)
        own = self._held.get(self._key(credential, conversation))
        if self.server.local and self.server.scope == "user":
            own = await self.reach(credential, conversation)
        elif self.server.local and account.listing and self._is_running:
            return (own and own.usable and own.listing) or account.listing
        connection = own if own and own.usable else self._common(account)
        # Over streamable HTTP, nothing but a request tells that a server has gone.
        if connection.usable and self.server.transport == "streamable-http":
            if (fault := await connection.check(credential)) and connection.usable:
                self.fail(account, fault)
                raise fault
            if not connection.usable:
                connection = self._common(account)
        await self._wait(account, connection)
        self.succeed(account)
        assert connection.listing
        return connection.listing

    async def reach(self, credential: Credential, conversation: Conversation) -> Connection:
        """The open connection that the conversation's calls go to. Raises `ServerError`."""
        if self.server.scope == "user" and conversation.user is None:
            raise self.server.needs_user()
        account = await self._enter(credential)
        key = self._key(credential, conversation)
        while True:
            own = self._held.get(key)
            if not (own and own.alive):
                is_private = not self._shared and (self.server.local or account.stateful)
                own = self._take(account, key, conversation) if is_private else None
            connection = own or self._common(account)
            await self._wait(account, connection)
            # Only an open connection shows whether a remote server keeps sessions.
            if own or self._shared or not connection.stateful:
                return connection

    def fail(self, account: Account, fault: ServerError) -> None:
        is_news = all(str(it.fault) != str(fault) for it in self.accounts.values())
        if is_news and not self._ended:
            _log.warning("%s", fault)
        account.fail(fault)
        if account.credential == SHARED:
            LOOP.later(account.delay, self._retry_if_in_use, account)

    def succeed(self, account: Account) -> None:
        self._answered = time.monotonic()
        if self._hung.done():
            self._hung = asyncio.Future()
        # That one process answers does not mean that a second can start.
        if not self.server.local:
            self._recover(account)

    async def notice_data(self) -> None:
        """From when its data folder holds files, a server with no `scope` runs once."""
        if not (self._watch and await self._watch.keeps_data()):
            return
        claim = await in_thread(_data.Claim.take, self.server) if self._held else None
        if self._single:
            return claim.release() if claim else None
        _log.warning(
            "server `%s` keeps data in PLUGIN_DATA, so one process serves every user; "
            "set `scope` under %s to choose otherwise",
            self.server.id,
            self.server.table,
        )
        self._single, self._watch = True, None
        used = [it for it in self.room.connections if it.usable and it.has_state]
        kept = used[0] if claim and len(used) == 1 else None
        for connection in self.room.connections:
            if connection is not kept:
                connection.retire(abruptly=not connection.has_state)
        self._held.clear()
        if kept:
            self._claim, self.accounts[SHARED].common = claim, kept
        elif claim:
            claim.release()

    def forget(self, credential: Credential) -> None:
        """Drop a credential that has been replaced."""
        self.accounts.pop(credential, None)
        for connection in self.room.connections:
            if connection.credential == credential:
                connection.retire()

    def leave(self, conversation: Conversation) -> None:
        """Close what a conversation that cannot go on has held."""
        for connection in self.room.connections:
            if connection.owner and connection.owner.id == conversation.id:
                connection.retire()

    def end(self) -> None:
        self._ended = True
        for connection in self.room.connections:
            connection.retire()

    def sweep(self) -> None:
        now = time.monotonic()
        limit = PROCESS_IDLE_SECONDS if self.server.local else SESSION_IDLE_SECONDS
        for connection in self.room.connections:
            idle = 0 if connection.busy else now - connection.used
            if self.server.local and self._shared and connection.has_state:
                continue
            if idle > (limit if connection.has_state or self.server.local else QUIET_SECONDS):
                connection.retire()
            elif idle > QUIET_SECONDS and self.server.transport == "streamable-http":
                connection.release_sockets()
        for credential, account in list(self.accounts.items()):
            is_lasting = credential == SHARED and not self.server.restriction
            is_empty = not (account.listing or account.fault or account.common or self.visitors)
            if is_empty or (now - account.used > limit and not is_lasting):
                del self.accounts[credential]

    def _key(self, credential: Credential, conversation: Conversation) -> Hashable:
        holder = conversation.user if self.server.scope == "user" else conversation
        # An object that gives a known user's token may be made anew for each call.
        return (holder, credential if conversation.user is None else credential.key)

    async def _enter(self, credential: Credential) -> Account:
        if credential not in self.accounts:
            self.accounts[credential] = Account(credential)
        account = self.accounts[credential]
        account.used = time.monotonic()
        try:
            await preload("._connection")
        except ImportError as error:
            reason = f"{error}; install the artifact's requirements file"
            self.fail(account, fault := self.server.fault("misconfigured", reason))
            raise fault from None
        await self.notice_data()
        return account

    def _common(self, account: Account) -> Connection:
        if not (account.common and account.common.alive):
            self._refuse_if_hung(account)
            account.common = self._open(account, None)
        return account.common

    def _take(self, account: Account, key: Hashable, conversation: Conversation) -> Connection:
        """Give the conversation, or its user, a connection that nobody has used."""
        self._refuse_if_hung(account)
        user = conversation.user if self.server.local and self.server.scope == "user" else None
        spare = account.common
        if user is None and spare and spare.alive and not spare.has_state:
            connection, account.common = spare, None
        else:
            connection = self._open(account, user)
        connection.owner = None if self.server.scope == "user" else conversation
        connection.key, self._held[key] = key, connection
        if self.server.local and user is None:
            # A moment later, so that this conversation's own call goes first.
            LOOP.later(_SPARE_DELAY_SECONDS, self._prepare, account)
        return connection

    def _prepare(self, account: Account) -> None:
        """Have an unused connection ready, which also tells the tools of a new conversation."""
        is_ready = account.common and account.common.alive
        if not (is_ready or self._ended or account.fault) and self.room.has_space:
            account.common = self._open(account, None)

    def _refuse_if_hung(self, account: Account) -> None:
        if account.fault and account.fault.state == "timeout":
            self._retry(account)
            raise ServerError(*account.fault.args)

    async def _wait(self, account: Account, connection: Connection) -> None:
        """Until the connection is open. Nobody waits for a server that is known to hang."""
        self._pool.sockets.touch(connection)
        if not connection.opened.done():
            if account.fault and account.fault.state == "timeout":
                raise ServerError(*account.fault.args)
            hung = self._hung
            with connection.in_use():
                # It may have been another user's credential that made it hang.
                if hung.done():
                    await asyncio.wait([connection.opened], timeout=_GRACE_SECONDS)
                else:
                    either: list[asyncio.Future[ServerError] | asyncio.Future[ServerError | None]]
                    either = [connection.opened, hung]
                    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not connection.opened.done():
                account.fail(hung.result())
                raise ServerError(*hung.result().args)
        if fault := connection.opened.result():
            raise ServerError(*fault.args)

    def _retry_if_in_use(self, account: Account) -> None:
        if time.monotonic() - account.used < QUIET_SECONDS:
            self._retry(account)

    def _retry(self, account: Account) -> None:
        """Try again in the background, if it is time to."""
        if self._ended or not account.retry_due:
            return
        account.back_off()
        if account.common and account.common.usable:
            LOOP.spawn(self._check(account, account.common))
        elif self.room.has_space:
            account.common = self._open(account, None)

    async def _check(self, account: Account, connection: Connection) -> None:
        if fault := await connection.check(account.credential):
            self.fail(account, fault)
        else:
            self.succeed(account)
            self._recover(account)

    def _recover(self, account: Account) -> None:
        if account.fault:
            _log.info("server `%s` is back", self.server.id)
            account.recover()

    def _open(self, account: Account, user: str | None) -> Connection:
        from ._connection import Connection

        connection = Connection(
            self.server,
            account.credential,
            user,
            on_tools=functools.partial(self._listed, account),
            on_open=functools.partial(self._opened, account),
        )
        self.room.connections[connection] = None
        closed = functools.partial(self._closed, account, connection)
        self._pool.hold(connection, self._admit(account, connection), closed)
        return connection

    @contextlib.asynccontextmanager
    async def _admit(self, account: Account, connection: Connection) -> AsyncIterator[None]:
        if self.server.local and (self._shared or connection.user is not None):
            # The process before it may still be saving its data, or hold a port.
            await self._pool.take_over(connection, patiently=self._single or not self._shared)
        async with self.room.admit(connection):
            if self._single and not self._claim:
                self._claim = await in_thread(_data.Claim.take, self.server)
            if self._single and not self._claim:
                if account.listing:
                    raise _data.taken(self.server)
                connection.only_lists = _data.taken(self.server)
            yield

    def _listed(self, account: Account, connection: Connection) -> None:
        listing = connection.listing
        assert listing
        self.names = self.names.union(listing.tools)
        if self.server.pinned and listing is not self._reported:
            self._reported = listing
            for change in drift(self.server, list(listing.tools.values())):
                _log.warning(
                    "server `%s` %s since it was pinned; the model still sees the pin. "
                    "Review it with `agentbake pin`",
                    self.server.id,
                    change,
                )
        # A list that has seen one conversation's calls, or one user's data, is theirs alone.
        if connection.user is None and (connection is account.common or not connection.has_state):
            account.listing = listing
        elif listing is not account.listing and connection.user is None:
            self._prepare(account)

    def _opened(
        self, account: Account, connection: Connection, fault: ServerError | None
    ) -> ServerError | None:
        if fault is None:
            account.stateful = connection.stateful
            if not (connection.stateful or self._shared):
                connection.ignore_cookies()
            if self.server.local and self.server.scope == "user" and connection.user is None:
                connection.retire()
            self.succeed(account)
            self._recover(account)
            return None
        if self.server.local and self._is_running and connection.started:
            hint = (
                "another copy of it is running; if it needs a port or a lock to itself, "
                f'set scope = "shared" under {self.server.table}'
            )
            fault = self.server.fault(fault.state, f"{fault.reason}; {hint}")
        is_silent = fault.state == "timeout" and self._answered < connection.started
        if is_silent and not self._hung.done():
            self._hung.set_result(fault)
        self.fail(account, fault)
        return fault

    def _closed(self, account: Account, connection: Connection) -> None:
        del self.room.connections[connection]
        if self._held.get(connection.key) is connection:
            del self._held[connection.key]
        if account.common is connection:
            account.common = None
        if self._claim and not self.room.connections:
            self._claim.release()
            self._claim = None
