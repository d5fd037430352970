"""The newest good build, as one framework's file wires it."""

import threading
from collections.abc import Callable

from .. import LOG, ROOT, BakedError, Json
from ..artifact.folder import Artifact, identity_of, stamp_of
from ..artifact.selection import Only
from ..loop import in_thread
from ..servers.pool import POOL
from .capabilities import Build, Capabilities

_MANIFEST = str(ROOT / "manifest.json")


class Builds:
    """Follows this artifact's rebuilds for one framework. Creating one does no I/O."""

    def __init__(self, read_servers: Callable[[Artifact], dict[str, Json]]) -> None:
        self._read_servers = read_servers
        self._lock = threading.Lock()
        self._seen: tuple[int, ...] | None = None
        self._build: Build | None = None
        self._selections: dict[Only, Capabilities] = {}

    def __deepcopy__(self, _: object) -> "Builds":
        """A copy of an agent follows the same builds, and shares their connections."""
        return self

    def current(self, only: Only) -> Capabilities:
        """Costs two `stat` calls when nothing has changed.

        Raises `BakedError` only until one build has loaded. After that, a build that is
        unfinished or refused leaves the last good one in place.
        """
        with self._lock:
            stamp = stamp_of(ROOT)
            if self._build is None or stamp not in (None, self._seen):
                try:
                    self._adopt(Artifact.load(ROOT))
                except BakedError as error:
                    if self._build is None:
                        raise
                    LOG.warning("keeping the previous build: %s", error)
                self._seen = stamp
            assert self._build
            if only not in self._selections:
                self._selections[only] = Capabilities([self._build], only)
            return self._selections[only]

    async def acurrent(self, only: Only) -> Capabilities:
        """`current`, reading any new build in a thread."""
        known = self._selections.get(only)
        if known and (identity_of(_MANIFEST) == self._seen or stamp_of(ROOT) is None):
            return known
        return await in_thread(self.current, only)

    def _adopt(self, artifact: Artifact) -> None:
        if self._build and self._build.artifact.digest == artifact.digest:
            return
        build = Build.of(artifact, self._read_servers(artifact))
        # A build that lacks what a running agent's `only` names is refused, like a broken one.
        self._selections = {only: Capabilities([build], only) for only in self._selections}
        if self._build:
            POOL.rebuilt(self._build.servers.values(), build.servers.values())
        self._build = build
