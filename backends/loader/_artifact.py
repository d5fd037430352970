"""An artifact folder as a value, and the holder that follows its rebuilds.

`Artifact.load`, `Artifact.read`, `Artifact.missing` and `Holder.current` touch the disk, so
async callers run them in a thread.
"""

from __future__ import annotations

import difflib
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

FORMAT = 1

_MARKER = ".building"
_SWAP_SECONDS = 2.0
_REBUILD = "run `agentbake build`"

_log = logging.getLogger(__package__)

Json = dict[str, Any]
T = TypeVar("T")


class BakedError(Exception):
    """The base of every error that the loader raises."""


class Artifact:
    """One finished build. Any folder with the JSON files will do: none of its code is imported.

    The JSON files are read together, so that they all come from one build, and each is parsed
    when it is first needed.
    """

    def __init__(self, root: Path, documents: dict[str, bytes]) -> None:
        self.root = root
        self.resolved_root = root.resolve()
        self._raw = documents
        self._parsed: dict[str, Json] = {}
        self.manifest = self.document("manifest.json")

    @classmethod
    def load(cls, root: str | os.PathLike[str]) -> Artifact:
        """Read the artifact at `root`, waiting briefly for a build that is swapping files in."""
        folder = Path(root).absolute()
        deadline = time.monotonic() + _SWAP_SECONDS
        while True:
            before = _stamp(folder)
            if before is not None:
                try:
                    documents = {path.name: path.read_bytes() for path in folder.glob("*.json")}
                except OSError as error:
                    if _stamp(folder) == before:
                        raise BakedError(f"cannot read the artifact: {error}") from None
                else:
                    if _stamp(folder) == before:
                        return cls(folder, documents)
            if time.monotonic() > deadline:
                raise BakedError(f"a build of {folder} did not finish; {_REBUILD}")
            time.sleep(0.02)

    @property
    def digest(self) -> str:
        """Changes whenever anything in the artifact does."""
        return str(self.manifest["digest"])

    def document(self, name: str) -> Json:
        """One of the artifact's JSON files, such as `adk.json`. Does no I/O."""
        if name not in self._parsed:
            if name not in self._raw:
                raise self._absent(name)
            try:
                document = json.loads(self._raw[name])
            except ValueError as error:
                raise BakedError(f"{self.root / name} is damaged ({error}); {_REBUILD}") from None
            found = document.get("format") if isinstance(document, dict) else None
            if found != FORMAT:
                raise BakedError(
                    f"{self.root / name} has format {found}, and this loader reads format "
                    f"{FORMAT}; {_REBUILD} and restart the agent"
                )
            self._parsed[name] = document
        return self._parsed[name]

    @cached_property
    def files(self) -> dict[str, Json]:
        """The entries of `files.json`, by path, in sorted order."""
        return {file["path"]: file for file in self.document("files.json")["files"]}

    def files_under(self, folder: str = "") -> list[str]:
        """The paths of the baked files in `folder`, at any depth."""
        prefix = f"{folder}/" if folder else ""
        return [path for path in self.files if path.startswith(prefix)]

    def path(self, path: str) -> Path:
        """Where a baked file or folder is. Names are UTF-8 on disk, whatever the locale."""
        return self.root / os.fsdecode(path.encode())

    def read(self, path: str) -> bytes:
        """The bytes of a baked file."""
        try:
            return self.path(path).read_bytes()
        except FileNotFoundError:
            raise self._absent(path) from None
        except OSError as error:
            raise BakedError(f"cannot read the baked file {path}: {error.strerror}") from None

    def missing(self, folder: str = "") -> list[str]:
        """The baked files in `folder` that are not on disk. Costs one `stat` a file."""
        return [path for path in self.files_under(folder) if not self.path(path).is_file()]

    def require(self, folder: str) -> None:
        """Raise, naming the file, unless all of `folder` is on disk."""
        if missing := self.missing(folder):
            raise self._absent(missing[0])

    def _absent(self, path: str) -> BakedError:
        return BakedError(
            f"the baked file {path} is missing from {self.root}; {_REBUILD}, and check that no "
            "ignore file or packaging rule leaves it out of the deployment"
        )


class Holder(Generic[T]):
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
        return _identity(self._manifest) == self._seen or _stamp(self._root) is None

    def current(self) -> T:
        """The value for this turn, at the cost of two `stat` calls when nothing has changed.

        Raises `BakedError` only until one build has loaded. After that, a build that is
        unfinished, or that the loader or `derive` refuses, leaves the last good value in place.
        """
        with self._lock:
            stamp = _stamp(self._root)
            if self._held is None or stamp not in (None, self._seen):
                try:
                    artifact = Artifact.load(self._root)
                    if self._held is None or self._held[0] != artifact.digest:
                        self._held = (artifact.digest, self._derive(artifact))
                except BakedError as error:
                    if self._held is None:
                        raise
                    _log.warning("keeping the previous build: %s", error)
                self._seen = stamp
            return self._held[1]


def select(
    artifacts: Sequence[Artifact], kind: Literal["skills", "servers"], only: Iterable[str] | None
) -> list[tuple[Artifact, Json]]:
    """The manifest entries of one kind that `only` names, by themselves or by their plugin.

    `None` selects everything. A name that is no plugin, skill or server is an error. Only the
    first artifact is narrowed: the others are attached to a session, and join whole.
    """
    entries = [(artifact, entry) for artifact in artifacts for entry in artifact.manifest[kind]]
    if only is None:
        return entries
    wanted = {only} if isinstance(only, str) else set(only)
    keys = {"plugins": "name", "skills": "name", "servers": "id"}
    baked = artifacts[0]
    known = {entry[key] for section, key in keys.items() for entry in baked.manifest[section]}
    if unknown := sorted(wanted - known):
        raise BakedError(
            f"only= names `{unknown[0]}`, which is no plugin, skill or server."
            + suggest(unknown[0], known)
        )
    return [
        (artifact, entry)
        for artifact, entry in entries
        if artifact is not baked or {entry[keys[kind]], entry["plugin"]} & wanted
    ]


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the names nearest to `name`; or nothing."""
    close = difflib.get_close_matches(name[:256], list(known), n=3)
    return f" Did you mean {' or '.join(f'`{match}`' for match in close)}?" if close else ""


def _stamp(root: Path) -> tuple[int, ...] | None:
    """Tells one build from the next without reading it. `None` while a build is under way."""
    return None if os.path.lexists(f"{root}/{_MARKER}") else _identity(f"{root}/manifest.json")


def _identity(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
