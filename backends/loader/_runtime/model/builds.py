"""The newest good build, as one framework's file wires it."""

from collections.abc import Callable

from .. import ROOT, Json
from ..artifact.folder import Artifact
from ..artifact.follower import Follower
from ..artifact.selection import Only
from ..loop import in_thread
from ..servers.pool import POOL
from .capabilities import Build, Capabilities


class Builds:
    """Follows this artifact's rebuilds for one framework. Creating one does no I/O."""

    def __init__(self, read_servers: Callable[[Artifact], dict[str, Json]]) -> None:
        self._read_servers = read_servers
        self._follower = Follower(ROOT, self._derive)
        self._build: Build | None = None
        self._selections: dict[Only, Capabilities] = {}

    def current(self, only: Only) -> Capabilities:
        """Touches the disk."""
        return self._selected(self._follower.current(), only)

    async def acurrent(self, only: Only) -> Capabilities:
        """`current`, reading any new build in a thread."""
        build = self._build
        if build is None or not self._follower.is_current():
            build = await in_thread(self._follower.current)
        return self._selected(build, only)

    def _selected(self, build: Build, only: Only) -> Capabilities:
        known = self._selections.get(only)
        if known is None or known.build is not build:
            known = self._selections[only] = Capabilities([build], only)
        return known

    def _derive(self, artifact: Artifact) -> Build:
        build = Build.of(artifact, self._read_servers(artifact))
        # A build that lacks what a running agent's `only` names is refused, like a broken one.
        self._selections = {only: Capabilities([build], only) for only in list(self._selections)}
        if self._build:
            POOL.rebuilt(self._build.servers.values(), build.servers.values())
        self._build = build
        return build
