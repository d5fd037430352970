"""What one agent has for one turn, and what it does to reach it. Both frameworks run on this."""

from __future__ import annotations

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ._artifact import Artifact, BakedError, Holder, Json, select
from ._credentials import SHARED, Credential, Credentials, ask
from ._loop import LOOP
from ._pool import POOL, Listing
from ._server import Server, ServerError
from ._skills import Skills
from ._tools import Offer, ServerTool, Tool

if TYPE_CHECKING:
    from mcp.types import CallToolResult

T = TypeVar("T")
Only = tuple[str, ...] | None

ROOT = Path(__file__).absolute().parent

_log = logging.getLogger(__package__)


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


@dataclass(frozen=True)
class User:
    """Whom a turn runs for."""

    credentials: Credentials | None
    context: Any

    async def call(self, tool: ServerTool, arguments: Json, meta: Any = None) -> CallToolResult:
        """Call a tool whose approval, if it needs one, has been given. Raises `ServerError`."""
        server, name = tool.server, tool.spec["name"]
        return await self.attempt(
            server,
            await self.credential(server),
            lambda credential: POOL.call(server, credential, name, arguments, meta),
        )

    async def credential(self, server: Server) -> Credential:
        key = (server.id, "credentials")
        try:
            # A callable that blocks must not hold up everybody's connections.
            found = await ask(self.credentials, server, self.context, in_thread=LOOP.is_current())
        except ServerError as fault:
            if str(POOL.notes.get(key)) != str(fault):
                _log.warning("%s", fault)
            POOL.notes[key] = ServerError(*fault.args)
            raise
        POOL.notes.pop(key, None)
        return found

    async def attempt(
        self, server: Server, credential: Credential, action: Callable[[Credential], Awaitable[T]]
    ) -> T:
        """Act, and once more if the server refuses the credential and there is a newer one."""
        try:
            return await action(credential)
        except ServerError as fault:
            if (
                fault.state != "needs-auth"
                or (newer := await self.credential(server)) == credential
            ):
                raise
        POOL.forget(server, credential)
        return await action(newer)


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
        self._offer = functools.lru_cache(maxsize=16)(self._make_offer)

    async def offer(self, user: User, *, enforce: bool = True) -> Offer:
        """The user's tools. Connects, concurrently, to the servers that have no pin.

        Raises `ServerError` for an unknown name in `tools` or `approve`, and with `enforce` for a
        required server that is down. Any other server that is down is left out.
        """
        listings: dict[Server, Listing | None] = {}
        pending: dict[Server, Callable[[], Awaitable[Listing | None]]] = {}
        for server in self._live:
            required = server.required and enforce
            if server.pinned and not required:
                continue
            if not required and (user.credentials is None or server.local):
                settled, listings[server] = POOL.settled(server, SHARED)
                if settled:
                    continue
            pending[server] = functools.partial(_discover, server, user, required=required)
        if pending:
            found = await asyncio.gather(*(discover() for discover in pending.values()))
            listings.update(zip(pending, found, strict=True))
        return self._offer(tuple(listings.get(it) for it in self._servers if not it.pinned))

    def offer_blocking(self, user: User, *, enforce: bool = True) -> Offer:
        """`offer`, for synchronous callers."""
        return LOOP.wait(self.offer(user, enforce=enforce)) if self._live else self._offer(())

    def _make_offer(self, live: tuple[Listing | None, ...]) -> Offer:
        listings = iter(live)
        specs = []
        for server in self._servers:
            if server.pinned:
                specs.append((server, server.pins))
            elif listing := next(listings):
                specs.append((server, listing.tools))
        try:
            return Offer(self.skills, specs, self._budget)
        except ServerError as fault:
            POOL.notes[fault.server, "names"] = ServerError(*fault.args)
            raise


async def _discover(server: Server, user: User, *, required: bool) -> Listing | None:
    try:
        credential = await user.credential(server)
        if not required:
            settled, listing = POOL.settled(server, credential)
            if settled:
                return listing
        return await user.attempt(server, credential, functools.partial(POOL.discover, server))
    except ServerError:
        if required:
            raise
        return None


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
            build = await asyncio.to_thread(self._holder.current)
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


def refuse_clashes(ours: Iterable[Tool], others: Iterable[str]) -> None:
    """Neither framework checks names: of two tools with one name, the last would win."""
    if clashes := sorted({tool.name for tool in ours}.intersection(others)):
        raise BakedError(
            f"this agent already has a tool named `{clashes[0]}`, and so does the artifact in "
            f"{ROOT}. Give the server another prefix, narrow one side with only=, or build both "
            "into one artifact"
        )


def approval_prompt(tool: Tool) -> str:
    """What the person who must approve a call is asked."""
    if isinstance(tool, ServerTool):
        default = f"Allow `{tool.spec['name']}` to run on the server `{tool.server.id}`?"
        return tool.server.approval_message or default
    return f"Allow `{tool.name}` to run?"


REJECTED = "The user rejected this call, so it was not run."
