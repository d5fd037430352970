"""What one agent has for one turn, and what it does to reach it. Both frameworks run on this."""

from __future__ import annotations

import asyncio
import functools
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ._artifact import Artifact, BakedError, Holder, Json, select
from ._caller import Caller
from ._credentials import SHARED
from ._listing import Listing
from ._loop import LOOP, in_thread
from ._pool import POOL
from ._server import Server, ServerError
from ._skills import Skills
from ._tools import Listed, Offer, Tool, unknown_names

Only = tuple[str, ...] | None

ROOT = Path(__file__).absolute().parent

_OFFERS_KEPT = 128

_Lists = tuple[frozenset[tuple[Server, Listing, tuple[str, ...]]], frozenset[Server]]
"""What an offer depends on: the unpinned servers' tools and doubts, and the servers left out."""


@dataclass(frozen=True, eq=False)
class Build:
    """An artifact, with its servers as one framework's file wires them."""

    artifact: Artifact
    servers: dict[str, Server]

    @classmethod
    def of(cls, artifact: Artifact, wiring: dict[str, Json]) -> Build:
        """`wiring` has, for each server's id, keys that replace those of its manifest entry."""
        entries = {entry["id"]: entry for entry in artifact.manifest["servers"]}
        return cls(artifact, {id: Server.of(artifact, entries[id] | wiring[id]) for id in entries})


class Turn:
    """The skills and servers of one or more builds, narrowed by `only`. Does no I/O to create."""

    def __init__(self, builds: Sequence[Build], only: Only) -> None:
        artifacts = [build.artifact for build in builds]
        servers = {build.artifact: build.servers for build in builds}
        self.build = builds[0]
        self.skills = Skills(artifacts, only)
        self._servers = [
            servers[it][entry["id"]] for it, entry in select(artifacts, "servers", only)
        ]
        self._budget: int = artifacts[0].manifest["tool_budget"]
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
            offer = Offer(self.skills, listed, self._budget)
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


class Loader:
    """Follows this artifact's rebuilds for one framework. Creating one does no I/O."""

    def __init__(self, wire: Callable[[Artifact], dict[str, Json]]) -> None:
        self._wire = wire
        self._holder = Holder(ROOT, self._derive)
        self._build: Build | None = None
        self._turns: dict[Only, tuple[Build, Turn]] = {}

    def turn(self, only: Only) -> Turn:
        """The turn for the newest good build. Touches the disk."""
        return self._turn_of(self._holder.current(), only)

    def _turn_of(self, build: Build, only: Only) -> Turn:
        known = self._turns.get(only)
        if known is None or known[0] is not build:
            known = self._turns[only] = (build, Turn([build], only))
        return known[1]

    async def aturn(self, only: Only) -> Turn:
        """`turn`, reading any new build in a thread."""
        build = self._build
        if build is None or not self._holder.is_current():
            build = await in_thread(self._holder.current)
        return self._turn_of(build, only)

    def _derive(self, artifact: Artifact) -> Build:
        build = Build.of(artifact, self._wire(artifact))
        # A build that lacks what a running agent's `only` names is refused, like a broken one.
        self._turns = {only: (build, Turn([build], only)) for only in list(self._turns)}
        if self._build:
            POOL.rebuilt(self._build.servers.values(), build.servers.values())
        self._build = build
        return build


def narrowed(only: Iterable[str] | None) -> Only:
    """The `only=` argument in the form that turns are kept by."""
    return None if only is None else tuple(sorted({only} if isinstance(only, str) else set(only)))


def agent_name(only: Only) -> str:
    """Differs between artifacts, and between selections from one."""
    return f"agentbake-{hashlib.sha256(ascii((ROOT, only)).encode()).hexdigest()[:8]}"


def refuse_clashes(ours: Iterable[Tool], others: Iterable[str]) -> None:
    """Neither framework checks names: of two tools with one name, the last would win."""
    if clashes := sorted({tool.name for tool in ours}.intersection(others)):
        raise BakedError(
            f"this agent already has a tool named `{clashes[0]}`, and so does the artifact in "
            f"{ROOT}. Give the server another prefix, narrow one side with only=, or build both "
            "into one artifact"
        )
