"""Keeps a server that holds data in `PLUGIN_DATA` from running twice, which would lose writes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..loop import in_thread
from ..platform import after_fork, lock
from .declaration import Server, ServerError
from .installation import data_folder, lock_file
from .variables import needs_data_folder, process_of

_CODE_BYTES = 8 * 1024 * 1024


class DataWatch:
    """Finds out, for a server that the build could not judge, whether it keeps data."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._folder: Path | None = None
        self._stamp: int | None = None
        self._has_looked = self._was_empty = False

    async def keeps_data(self, *, after_call: bool) -> bool:
        """Costs one `stat` while the data folder stays as it is."""
        if self._has_looked and _stamp(self._folder) == self._stamp:
            return False
        return await in_thread(self._look, after_call)

    def _look(self, after_call: bool) -> bool:
        server, is_first = self._server, not self._has_looked
        if is_first and _names_folder(server):
            return True
        self._folder = self._folder or data_folder(server)
        neighbours = [
            Server.of(server.artifact, it, server.location)
            for it in server.artifact.manifest["servers"]
            if (it["plugin"], it["transport"]) == (server.plugin, "stdio") and it["id"] != server.id
        ]
        stamp, has_files = _stamp(self._folder), False
        with contextlib.suppress(OSError):
            has_files = bool(self._folder and any(self._folder.iterdir()))
        # Neighbours share the folder, and their files must not open this server to everybody.
        if has_files and (
            not neighbours
            or (after_call and self._was_empty)
            or _has_claimed(server)
            or (is_first and not any(map(_may_have_written, neighbours)))
        ):
            return True
        self._stamp, self._has_looked, self._was_empty = stamp, True, not has_files
        return False


def _has_claimed(server: Server) -> bool:
    """Whether any worker has ever found it to keep data."""
    path = lock_file(server)
    return path is not None and os.path.exists(path)


def _may_have_written(server: Server) -> bool:
    return server.scope_from == "setting" or _has_claimed(server) or _names_folder(server)


def _stamp(folder: Path | None) -> int | None:
    try:
        return os.stat(folder).st_mtime_ns if folder else None
    except OSError:
        return None


def _names_folder(server: Server) -> bool:
    if server.scope_from == "data" or needs_data_folder(server):
        return True
    with contextlib.suppress(OSError, ValueError, ServerError):
        for path in () if server.plugin else _own_code(server):
            with path.open("rb") as file:
                if b"PLUGIN_DATA" in file.read(_CODE_BYTES):
                    return True
    return False


def _own_code(server: Server) -> Iterator[Path]:
    """The project's files that the command line names. A build does not read those."""
    process = process_of(server)
    words = [process.command, *process.args]
    for before, word in zip(["", *words], words, strict=False):
        module = Path(process.cwd, word.replace(".", "/"))
        files = [Path(f"{module}.py"), *module.glob("*.py")] if before == "-m" else []
        for path in [process.cwd / word, *files]:
            if os.path.isfile(path) and path.resolve().is_relative_to(process.env["PLUGIN_ROOT"]):
                yield path


class Claim:
    """One worker's right to run a server. The system frees it however the worker ends."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        _claims.add(self)

    @classmethod
    def take(cls, server: Server) -> Claim | None:
        """`None` while another worker has it. Touches the disk."""
        path = lock_file(server)
        try:
            if path is None:
                raise FileNotFoundError
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = path.open("ab")
        except OSError:
            return cls(None)  # Nothing lasting can be written, so each worker has its own folder.
        try:
            lock(file.fileno())
        except OSError:
            file.close()
            return None
        return cls(file)

    def release(self) -> None:
        _claims.discard(self)
        if self._file:
            self._file.close()


def claimed_elsewhere(server: Server) -> ServerError:
    return server.fault(
        "misconfigured",
        "it keeps data in PLUGIN_DATA and another worker runs it, so a second copy could lose "
        f'writes. Run one worker; or under {server.table} set scope = "shared" if copies can '
        'safely share that folder, or scope = "user" to give each user a folder',
    )


_claims: set[Claim] = set()


def _release_all() -> None:
    """The child of a fork must not keep its parent's claims alive."""
    for claim in list(_claims):
        claim.release()


after_fork(_release_all)
