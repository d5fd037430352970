"""Where an installed artifact keeps what must outlive a rebuild: plugin data and tokens."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from ..artifact.folder import Artifact
from .declaration import Server

_temporary: dict[tuple[int, str | None, str | None], Path] = {}


def data_folder(server: Server, user: str | None = None) -> Path | None:
    """The lasting data folder of the server's plugin, created. `None` when it cannot be written.

    With a `user`, it is that user's own, which lies outside the installation's.
    """
    if (home := _home(server)) is None:
        return None
    if user is not None:
        home = home / "_users" / hashlib.sha256(user.encode(errors="surrogatepass")).hexdigest()
    folder = home / (server.plugin or "_project")
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.resolve() if folder.is_dir() and os.access(folder, os.W_OK) else None


def temporary_folder(plugin: str | None, user: str | None = None) -> Path:
    """Stands in for a plugin's data folder until this process exits."""
    made = Path(tempfile.mkdtemp(prefix="agentbake-")).resolve()
    folder = _temporary.setdefault((os.getpid(), plugin, user), made)
    if folder != made:
        made.rmdir()
    return folder


def remove_temporary_folders() -> None:
    """Leaves those of the process that this one was forked from."""
    for (owner, *_), folder in list(_temporary.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)


def token_folder(server: Server) -> Path | None:
    """Where `login` keeps the server's tokens: beside the plugins' data, in none of it."""
    home = _home(server)
    return home and home / "_tokens" / _short_hash(server.id.encode())


def lock_file(server: Server) -> Path | None:
    """What the one worker that runs the server holds."""
    home = _home(server)
    return home and home / "_locks" / _short_hash(server.id.encode())


def answers_folder(artifact: Artifact) -> Path | None:
    """Where each approval that has been used leaves a file."""
    home = _home_of(artifact, artifact.root)
    return home and home / "_answers"


def _home(server: Server) -> Path | None:
    try:
        return _home_of(server.artifact, server.location)
    except ValueError as error:
        raise server.fault("misconfigured", str(error)) from None


def _home_of(artifact: Artifact, location: Path) -> Path | None:
    name = os.environ.get("AGENTBAKE_INSTALLATION") or artifact.manifest["name"]
    if not name:
        location = location.resolve()
        label = re.sub(r"[^A-Za-z0-9_-]", "_", location.parent.name)[:40]
        name = f"{label}-{_short_hash(os.fsencode(location))}"
    if name == ".." or Path(name).name != name:
        raise ValueError("AGENTBAKE_INSTALLATION must be a name, not a path")
    if base := os.environ.get("AGENTBAKE_PLUGIN_DATA_DIR"):
        return Path(os.path.abspath(os.path.expanduser(base)), name)
    # A relative XDG path is invalid by its spec, and `~` stays as it is for a user with no home.
    shared = (os.environ.get("XDG_DATA_HOME", ""), os.path.expanduser("~/.local/share"))
    return next((Path(it, "agentbake/plugins", name) for it in shared if os.path.isabs(it)), None)


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
