"""The skills and servers that one agent has, and the tools that they give each caller."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from .. import Json
from ..artifact.folder import Artifact
from ..artifact.selection import Only, select
from ..loop import LOOP
from ..servers.caller import Caller
from ..servers.credentials import SHARED
from ..servers.declaration import Server, ServerError
from ..servers.listing import Listing
from ..servers.pool import POOL
from ..skills.catalogue import Skills
from .naming import Listed, unknown_names
from .offer import Offer

_OFFERS_KEPT = 128

_Lists = tuple[frozenset[tuple[Server, Listing, tuple[str, ...]]], frozenset[Server]]
"""What an offer depends on: the unpinned servers' tools and doubts, and the servers left out."""


@dataclass(frozen=True, eq=False)
class Build:
    """An artifact, with its servers as one framework's file wires them."""

    artifact: Artifact
    servers: dict[str, Server]

    @classmethod
    def of(cls, artifact: Artifact, wired: dict[str, Json]) -> Build:
        """`wired` has, for each server's id, keys that replace those of its manifest entry."""
        entries = {entry["id"]: entry for entry in artifact.manifest["servers"]}
        return cls(artifact, {id: Server.of(artifact, entries[id] | wired[id]) for id in entries})


class Capabilities:
    """The skills and servers of one or more builds, narrowed by `only`. Does no I/O to create."""

    def __init__(self, builds: Sequence[Build], only: Only) -> None:
        artifacts = [build.artifact for build in builds]
        servers = {build.artifact: build.servers for build in builds}
        self.build = builds[0]
        self.skills = Skills(artifacts, only)
        self._servers = [
            servers[it][entry["id"]] for it, entry in select(artifacts, "servers", only)
        ]
        self._live = [server for server in self._servers if server.required or not server.pinned]
        self._personal = frozenset(it for it in self._servers if it.scope == "user")
        self._offers: dict[_Lists, Offer] = {}

    async def offer(self, caller: Caller, *, enforce: bool = True) -> Offer:
        """The caller's tools. Connects, concurrently, to the servers that have no pin.

        Raises `ServerError` for an unknown name in `tools` or `approve`, and with `enforce` for a
        required server that is down. Any other server that is down is left out.
        """
        absent = self._absent(caller, enforce=enforce)
        listings: dict[Server, Listing | None] = {}
        pending: dict[Server, Callable[[], Awaitable[Listing | None]]] = {}
        for server in self._live:
            required = server.required and enforce
            if server in absent or (server.pinned and not required):
                continue
            is_quick = not (required or (caller.credentials and server.takes_credentials))
            if is_quick and (known := POOL.known(server, SHARED, caller.conversation)):
                listings[server] = None if known is True else known
                continue
            pending[server] = functools.partial(_discover, server, caller, required=required)
        if pending:
            found = await asyncio.gather(*(discover() for discover in pending.values()))
            listings.update(zip(pending, found, strict=True))
        lists = [
            (server, listing, _doubts(server, listing, caller))
            for server, listing in listings.items()
            if listing and not server.pinned
        ]
        return self._offer((frozenset(lists), absent))

    def offer_blocking(self, caller: Caller, *, enforce: bool = True) -> Offer:
        """`offer`, for synchronous callers."""
        if self._live:
            return LOOP.wait(self.offer(caller, enforce=enforce))
        return self._offer((frozenset(), self._absent(caller, enforce=enforce)))

    def _absent(self, caller: Caller, *, enforce: bool) -> frozenset[Server]:
        """The servers that a run does not get because its user is not known."""
        if caller.conversation.user is not None:
            for server in self._personal:
                POOL.notes.pop((server.id, "user"), None)
            return frozenset()
        for server in self._personal:
            POOL.note((server.id, "user"), fault := server.needs_user())
            if server.required and enforce:
                raise fault
        return self._personal

    def _offer(self, lists: _Lists) -> Offer:
        # Threads may race here, and then only repeat some work.
        if (offer := self._offers.pop(lists, None)) is None:
            live, absent = lists
            found = {
                server: Listed(server, it.tools.values(), doubts) for server, it, doubts in live
            }
            found |= {it: Listed(it, it.pins) for it in self._servers if it.pinned}
            listed = [found[it] for it in self._servers if it in found and it not in absent]
            offer = Offer(self.skills, listed, self.build.artifact)
            for oldest in list(self._offers)[:-_OFFERS_KEPT]:
                self._offers.pop(oldest, None)
        self._offers[lists] = offer
        return offer


async def _discover(server: Server, caller: Caller, *, required: bool) -> Listing | None:
    try:
        credential = await caller.credential(server)
        if required:
            action = functools.partial(POOL.require, server, caller.conversation)
        elif known := POOL.known(server, credential, caller.conversation):
            return None if known is True else known
        else:
            action = functools.partial(POOL.discover, server)
        return await caller.attempt(server, credential, action)
    except ServerError:
        if required:
            raise
        return None


def _doubts(server: Server, listing: Listing, caller: Caller) -> tuple[str, ...]:
    """The names in `approve` that may be typos. Raises where a name can be nothing else."""
    if server.tools is None and not isinstance(server.approve, list):
        return ()
    key = (server.id, "names")
    missing = unknown_names(server, listing.tools)
    unseen = [fault for name, fault in missing.items() if not POOL.offers(server, name)]
    if unseen:
        POOL.note(key, unseen[0])
    else:
        POOL.notes.pop(key, None)
    # Where each user has a list of their own, the tool may be on one that is yet to be seen.
    is_personal = caller.credentials and server.takes_credentials
    if unseen and not is_personal:
        raise unseen[0]
    guarded = server.approve if isinstance(server.approve, list) else []
    return tuple(
        it for it in guarded if it in missing and (missing[it] in unseen or not is_personal)
    )
