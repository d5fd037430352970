"""An artifact folder as a value. `load`, `read` and `missing` touch the disk."""

from __future__ import annotations

import json
import os
import time
from functools import cached_property
from pathlib import Path

from .. import BakedError, Json

FORMAT = 1

_MARKER = ".building"
_SWAP_SECONDS = 2.0
_REBUILD = "run `agentbake build`"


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
        if "limits" not in self.manifest:
            raise BakedError(f"an older agentbake built {root}; {_REBUILD} with this release")
        self.limits: Json = self.manifest["limits"]

    @classmethod
    def load(cls, root: str | os.PathLike[str]) -> Artifact:
        """Read the artifact at `root`, waiting briefly for a build that is swapping files in."""
        folder = Path(root).absolute()
        deadline = time.monotonic() + _SWAP_SECONDS
        while True:
            before = stamp_of(folder)
            if before is not None:
                try:
                    documents = {path.name: path.read_bytes() for path in folder.glob("*.json")}
                except OSError as error:
                    if stamp_of(folder) == before:
                        raise BakedError(f"cannot read the artifact: {error}") from None
                else:
                    if stamp_of(folder) == before:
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


def stamp_of(root: Path) -> tuple[int, ...] | None:
    """Tells one build from the next without reading it. `None` while a build is under way."""
    return None if os.path.lexists(f"{root}/{_MARKER}") else identity_of(f"{root}/manifest.json")


def identity_of(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
