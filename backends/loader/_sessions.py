"""Which attached plugins a run has: the `attached=` and `allow_networks=` of an agent."""

from __future__ import annotations

import dataclasses
import ipaddress
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ._artifact import Json
from ._attach import Attachment, Unpacked, known, restore, state_of
from ._loop import answer_now, answer_of, in_thread
from ._server import Restriction, Server
from ._turn import Build, Only, Turn

if TYPE_CHECKING:
    import httpx2

State: TypeAlias = "Attachment | Mapping[str, Any] | None"
Attached: TypeAlias = "State | Callable[[Any], State | Awaitable[State]]"
"""What `attach` returned for a session, or a callable from the run's context to that."""


class Sessions:
    """Adds each run's own attached plugins to the turn that all runs share."""

    def __init__(self, attached: Attached, allow_networks: Iterable[str], only: Only) -> None:
        names = [allow_networks] if isinstance(allow_networks, str) else allow_networks
        self._allowed = tuple(ipaddress.ip_network(name) for name in names)
        self._attached = attached
        self._only = only

    def turn(self, shared: Turn, context: Any) -> Turn:
        """For a synchronous run. Blocks."""
        if self._attached is None:
            return shared
        given = self._attached
        state = state_of(answer_now(given, context) if callable(given) else given)
        if state is None:
            return shared
        return self._joined(shared, state, restore(state, shared.build.artifact.digest))

    async def aturn(self, shared: Turn, context: Any) -> Turn:
        """`turn`, with whatever may block in a thread."""
        if self._attached is None:
            return shared
        given = self._attached
        state = state_of(await answer_of(given, context) if callable(given) else given)
        if state is None:
            return shared
        digest = shared.build.artifact.digest
        unpacked = known(state, digest) or await in_thread(restore, state, digest)
        return self._joined(shared, state, unpacked)

    def _joined(self, shared: Turn, state: Json, unpacked: Unpacked) -> Turn:
        key = (shared.build, self._only, self._allowed)
        if key not in unpacked.turns:
            artifact = unpacked.artifact
            restriction = Restriction(state["id"], self._transport, tuple(map(str, self._allowed)))
            # A remote server needs none of the plugin's files, so its connections do not keep them.
            servers = {
                entry["id"]: dataclasses.replace(
                    Server.of(shared.build.artifact, entry), restriction=restriction
                )
                for entry in artifact.manifest["servers"]
            }
            unpacked.turns[key] = Turn([shared.build, Build(artifact, servers)], self._only)
        turn: Turn = unpacked.turns[key]
        return turn

    def _transport(self) -> httpx2.AsyncBaseTransport:
        from ._guard import Guard

        return Guard(self._allowed)
