"""One server's connections: which conversation gets which, and what a fault does to the others.

Everything here runs on the loader's loop, except `Service.known` and `Service.faults`.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Hashable, Iterator
from typing import TYPE_CHECKING

from .. import LOG
from ..loop import LOOP, in_thread, preload
from .account import Account
from .capacity import Room
from .conversation import Conversation
from .credentials import SHARED, Credential
from .data import Claim, DataWatch, claimed_elsewhere
from .declaration import Server, ServerError
from .listing import Listing
from .pins import drift, refusals

if TYPE_CHECKING:
    from .connection import Connection
    from .pool import Pool

_GRACE_SECONDS = 0.3
_SPARE_DELAY_SECONDS = 0.05


class Service:
    def __init__(self, pool: Pool, server: Server) -> None:
        self._pool = pool
        self.server = server
        self.room = Room(server)
        self.accounts: dict[tuple[Credential, str | None], Account] = {}
        self._held: dict[Hashable, Connection] = {}
        self._single = server.scope_from == "data"
        self._watch = DataWatch(server) if server.local and server.scope_from == "default" else None
        self._claim: Claim | None = None
        self._claiming = asyncio.Lock()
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
        own = self._own(credential, conversation)
        account = self.accounts.get((credential, None))
        if account:
            account.used = time.monotonic()
            if account.retry_due:
                LOOP.soon(self._retry, account)
        if own and own.usable and own.listing:
            own.used = time.monotonic()
            return own.listing
        return (account.listing or account.fault is not None) if account else False

    def account_of(self, credential: Credential, conversation: Conversation | None) -> Account:
        key = (credential, self._data_user(conversation) if conversation else None)
        if key not in self.accounts:
            self.accounts[key] = Account(self.server, *key)
        self.accounts[key].used = time.monotonic()
        return self.accounts[key]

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
        account = await self._enter(credential, None)
        try:
            await self._wait(account, self._common(account))
        except ServerError as fault:
            if not account.listing or str(fault) != str(claimed_elsewhere(self.server)):
                raise
        assert account.listing
        return account.listing

    async def require(self, credential: Credential, conversation: Conversation) -> Listing:
        """The conversation's tools. Raises `ServerError` unless the server works now."""
        account = await self._enter(credential, conversation)
        own = self._own(credential, conversation)
        if self.server.local and account.user is None and account.listing and self._is_running:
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
        account = await self._enter(credential, conversation)
        # A user's own account has one process, which all of that user's conversations share.
        may_share = self._shared or account.user is not None
        while True:
            own = self._own(credential, conversation)
            if not (own or may_share) and (self.server.local or account.stateful):
                own = self._take(account, credential, conversation)
            connection = own or self._common(account)
            await self._wait(account, connection)
            # Only an open connection shows whether a remote server keeps sessions.
            if own or may_share or not connection.stateful:
                return connection

    def fail(self, account: Account, fault: ServerError) -> None:
        is_news = all(str(it.fault) != str(fault) for it in self.accounts.values())
        if is_news and not self._ended:
            LOG.warning("%s", fault)
        account.fail(fault)
        if account.credential == SHARED:
            asyncio.get_running_loop().call_later(account.delay, self._retry_if_in_use, account)

    def succeed(self, account: Account) -> None:
        self._answered = time.monotonic()
        if self._hung.done():
            self._hung = asyncio.Future()
        # That one process answers does not mean that a second can start.
        if not self.server.local:
            self._recover(account)

    async def notice_data(self, caller: Connection | None = None) -> None:
        """From when its data folder holds files, a server with no `scope` runs once.

        `caller` has just finished a call.
        """
        if not (self._watch and await self._watch.keeps_data(after_call=caller is not None)):
            return
        if self._single:
            return
        LOG.warning(
            "server `%s` keeps data in PLUGIN_DATA, so one process serves every user; "
            "set `scope` under %s to choose otherwise",
            self.server.id,
            self.server.table,
        )
        self._single, self._watch = True, None
        # The others have read older data. The writer serves only its own conversation, and ends
        # when a second one needs the server.
        for connection in self.room.connections:
            if connection is not caller:
                connection.retire(abruptly=True)
        if caller and not await self._has_claim():
            caller.retire(abruptly=True)

    async def _has_claim(self) -> bool:
        async def take() -> bool:
            async with self._claiming:
                self._claim = self._claim or await in_thread(Claim.take, self.server)
                self._release_if_unused()
                return self._claim is not None

        # A claim that a cancelled caller never saw would lock this worker out too.
        return await asyncio.shield(LOOP.spawn(take()))

    def _release_if_unused(self) -> None:
        if self._claim and not self.room.connections:
            self._claim.release()
            self._claim = None

    def forget(self, credential: Credential) -> None:
        """Drop a credential that has been replaced."""
        self.accounts.pop((credential, None), None)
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
        quiet = self.server.limit("quiet_seconds")
        limit = self.server.limit(f"{'process' if self.server.local else 'session'}_idle_seconds")
        for connection in self.room.connections:
            idle = 0 if connection.busy else now - connection.used
            if self.server.local and self._shared and connection.has_state:
                continue
            if idle > (limit if connection.has_state or self.server.local else quiet):
                connection.retire()
            elif idle > quiet and self.server.transport == "streamable-http":
                connection.release_sockets()
        for key, account in list(self.accounts.items()):
            is_lasting = key == (SHARED, None) and not self.server.restriction
            is_empty = not (account.listing or account.fault or account.common or self.visitors)
            if is_empty or (now - account.used > limit and not (is_lasting or account.common)):
                del self.accounts[key]

    def _data_user(self, conversation: Conversation) -> str | None:
        return conversation.user if self.server.local and self.server.scope == "user" else None

    def _keys(self, credential: Credential, conversation: Conversation) -> list[Hashable]:
        if self.server.scope == "user":
            return [(conversation.user, credential)]
        keys: list[Hashable] = [(conversation, credential)]
        # An object that gives a known user's token may be made anew for each call.
        if credential.sources and conversation.user is not None:
            keys.append((conversation, credential.key, credential.giver))
        return keys

    def _own(self, credential: Credential, conversation: Conversation) -> Connection | None:
        """The connection that the conversation, or its user, has to itself."""
        if (user := self._data_user(conversation)) is None:
            found = [self._held.get(key) for key in self._keys(credential, conversation)]
        else:
            account = self.accounts.get((credential, user))
            found = [account.common] if account else []
        return next((it for it in found if it and it.alive), None)

    async def _enter(self, credential: Credential, conversation: Conversation | None) -> Account:
        account = self.account_of(credential, conversation)
        try:
            await preload(".servers.connection")
        except ImportError as error:
            reason = f"{error}; install the artifact's requirements file"
            self.fail(account, fault := self.server.fault("misconfigured", reason))
            raise fault from None
        await self.notice_data()
        return account

    def _common(self, account: Account) -> Connection:
        if not (account.common and account.common.alive):
            self._refuse_if_hung(account)
            account.common = self._open(account)
        return account.common

    def _take(
        self, account: Account, credential: Credential, conversation: Conversation
    ) -> Connection:
        """Give the conversation, or its user, a connection that nobody has used."""
        connection, account.common = self._common(account), None
        connection.owner = None if self.server.scope == "user" else conversation
        connection.keys = self._keys(credential, conversation)
        self._held |= dict.fromkeys(connection.keys, connection)
        if self.server.local:
            # A moment later, so that this conversation's own call goes first.
            asyncio.get_running_loop().call_later(_SPARE_DELAY_SECONDS, self._prepare, account)
        return connection

    def _prepare(self, account: Account) -> None:
        """Have an unused connection ready, which also tells the tools of a new conversation."""
        is_ready = account.common and account.common.alive
        if not (is_ready or self._ended or self._single or account.fault) and self.room.has_space:
            account.common = self._open(account)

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
        if time.monotonic() - account.used < self.server.limit("quiet_seconds"):
            self._retry(account)

    def _retry(self, account: Account) -> None:
        """Try again in the background, if it is time to."""
        if self._ended or not account.retry_due:
            return
        account.back_off()
        if account.common and account.common.usable:
            LOOP.spawn(self._check(account, account.common))
        elif self.room.has_space:
            account.common = self._open(account)

    async def _check(self, account: Account, connection: Connection) -> None:
        if fault := await connection.check(account.credential):
            self.fail(account, fault)
        else:
            self.succeed(account)
            self._recover(account)

    def _recover(self, account: Account) -> None:
        if account.fault:
            LOG.info("server `%s` is back", self.server.id)
            account.recover()

    def _open(self, account: Account) -> Connection:
        from .connection import Connection

        connection = Connection(
            self.server,
            account.credential,
            account.user,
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
            if self._single and not await self._has_claim():
                if account.listing:
                    raise claimed_elsewhere(self.server)
                connection.only_lists = claimed_elsewhere(self.server)
            yield

    def _listed(self, account: Account, connection: Connection) -> None:
        listing = connection.listing
        assert listing
        if self.server.pinned and listing is not self._reported:
            self._reported = listing
            for change in drift(self.server, list(listing.tools.values())):
                LOG.warning(
                    "server `%s` %s since it was pinned; the model still sees the pin. "
                    "Review it with `agentbake pin`",
                    self.server.id,
                    change,
                )
        # A list that has seen one conversation's calls is that conversation's alone.
        if connection is account.common or not connection.has_state:
            account.listing = listing
        elif listing is not account.listing:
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
        # One user's own data may be what makes a process hang.
        if is_silent and account.user is None and not self._hung.done():
            self._hung.set_result(fault)
        self.fail(account, fault)
        return fault

    def _closed(self, account: Account, connection: Connection) -> None:
        del self.room.connections[connection]
        for key in connection.keys:
            if self._held.get(key) is connection:
                del self._held[key]
        if account.common is connection:
            account.common = None
        self._release_if_unused()
