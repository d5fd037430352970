"""Follows the rebuilds of an artifact folder."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from .. import LOG, BakedError
from .folder import Artifact, identity_of, stamp_of

T = TypeVar("T")


class Follower(Generic[T]):
    """Keeps `derive(artifact)` for the newest good build of a folder. Creating one does no I/O."""

    def __init__(self, root: str | os.PathLike[str], derive: Callable[[Artifact], T]) -> None:
        self._root = Path(root)
        self._manifest = str(self._root / "manifest.json")
        self._derive = derive
        self._lock = threading.Lock()
        self._seen: tuple[int, ...] | None = None
        self._held: tuple[str, T] | None = None

    def is_current(self) -> bool:
        """Whether `current` has nothing to read. Takes no lock, so an event loop may ask."""
        if self._held is None:
            return False
        return identity_of(self._manifest) == self._seen or stamp_of(self._root) is None

    def current(self) -> T:
        """The value for this turn, at the cost of two `stat` calls when nothing has changed.

        Raises `BakedError` only until one build has loaded. After that, a build that is
        unfinished, or that the loader or `derive` refuses, leaves the last good value in place.
        """
        with self._lock:
            stamp = stamp_of(self._root)
            if self._held is None or stamp not in (None, self._seen):
                try:
                    artifact = Artifact.load(self._root)
                    if self._held is None or self._held[0] != artifact.digest:
                        self._held = (artifact.digest, self._derive(artifact))
                except BakedError as error:
                    if self._held is None:
                        raise
                    LOG.warning("keeping the previous build: %s", error)
                self._seen = stamp
            return self._held[1]
