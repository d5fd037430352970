"""Adds the plugins that are attached to one session to what was baked."""

from __future__ import annotations

import dataclasses
import ipaddress
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import Json
from ..artifact.selection import Only
from ..model.capabilities import Build, Capabilities
from ..servers.declaration import Restriction, Server
from .packages import Attachment, Unpacked

if TYPE_CHECKING:
    import httpx2

State: TypeAlias = "Attachment | Mapping[str, Any] | None"
Attached: TypeAlias = "State | Callable[[Any], State | Awaitable[State]]"
"""What `attach` returned for a session, or a callable from the run's context to that."""


class AttachedPlugins:
    def __init__(self, allow_networks: Iterable[str], only: Only) -> None:
        names = [allow_networks] if isinstance(allow_networks, str) else allow_networks
        self._allowed = tuple(ipaddress.ip_network(name) for name in names)
        self._only = only

    def joined(self, shared: Capabilities, state: Json, unpacked: Unpacked) -> Capabilities:
        key = (shared.build, self._only, self._allowed)
        if key not in unpacked.joined:
            artifact = unpacked.artifact
            restriction = Restriction(state["id"], self._transport, tuple(map(str, self._allowed)))
            # A remote server needs none of the plugin's files, so its connections do not keep them.
            servers = {
                entry["id"]: dataclasses.replace(
                    Server.of(shared.build.artifact, entry), restriction=restriction
                )
                for entry in artifact.manifest["servers"]
            }
            unpacked.joined[key] = Capabilities(
                [shared.build, Build(artifact, servers)], self._only
            )
        joined: Capabilities = unpacked.joined[key]
        return joined

    def _transport(self) -> httpx2.AsyncBaseTransport:
        from .public_network import PublicNetwork

        return PublicNetwork(self._allowed)
