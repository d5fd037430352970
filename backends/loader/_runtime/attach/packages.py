"""Packages that join one session after the build. The `agentbake` binary does all the checking."""

import contextlib
import functools
import json
import os
import secrets
import shutil
import subprocess
import sysconfig
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import ROOT, BakedError, Json
from ..artifact.folder import Artifact
from ..platform import lock

_FORMAT = 1
_HOME = "agentbake-attached-"


class PluginError(BakedError):
    """Why plugins were not attached. Below status 500, the message is for whoever sent them."""

    def __init__(self, code: str, status: int, message: str) -> None:
        super().__init__(code, status, message)
        self.code = code
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Attachment:
    """What `attach` returns."""

    metadata: list[dict[str, str]]
    """Each plugin's `name`, and the `sha256` of its ZIP."""
    warnings: list[str]
    """Among them, each skill or server that was skipped for a fault of its own."""
    state: Json = field(repr=False)
    """JSON to store with the session. It holds the packages, so keep it out of responses."""


@dataclass(frozen=True, eq=False)
class Unpacked:
    """One session's plugins, as an artifact that lasts as long as anything refers to it."""

    artifact: Artifact
    joined: dict[Any, Any] = field(default_factory=dict)
    """What agents have derived from it, which should go when it does."""


_unpacked: OrderedDict[str, Unpacked] = OrderedDict()
_lock = threading.Lock()


def attach(plugins: Sequence[Mapping[str, Any]]) -> Attachment:
    """Check packages for one session, and give the state by which an agent gets them.

    Blocks for a few milliseconds, and raises `PluginError`.
    """
    baked = Artifact.load(ROOT)
    answer, unpacked = _check(plugins)
    metadata = answer["plugins"]
    kept = [
        {**plugin, **found, "source": dict(plugin["source"])}
        for plugin, found in zip(plugins, metadata, strict=True)
    ]
    state = {"format": _FORMAT, "id": secrets.token_hex(16), "plugins": kept}
    _remember(state, baked, unpacked)
    return Attachment(metadata, [it["message"] for it in answer["diagnostics"]], state)


def state_of(attached: object) -> Json | None:
    """The state in what `attached=` gave, or `None` for a session without plugins."""
    state = attached.state if isinstance(attached, Attachment) else attached
    if state is None:
        return None
    if not isinstance(state, Mapping) or not {"format", "id", "plugins"} <= state.keys():
        raise BakedError("attached= must give the `state` that attach() returned, or None")
    if state["format"] != _FORMAT:
        raise BakedError(
            f"the attached state has format {state['format']}, and this loader reads format "
            f"{_FORMAT}; build with a newer agentbake"
        )
    return dict(state) if state["plugins"] else None


def known(state: Json, baked: Artifact) -> Unpacked | None:
    """The state's plugins, if they have been checked against that build."""
    key = _key(state, baked)
    with _lock:
        if key in _unpacked:
            _unpacked.move_to_end(key)
        return _unpacked.get(key)


def restore(state: Json, baked: Artifact) -> Unpacked:
    """`known`, or else checked anew: after a restart, or a rebuild. Blocks."""
    return known(state, baked) or _remember(state, baked, _check(state["plugins"])[1])


def _key(state: Json, baked: Artifact) -> str:
    return json.dumps([baked.digest, state["id"], [it["sha256"] for it in state["plugins"]]])


def _remember(state: Json, baked: Artifact, unpacked: Unpacked) -> Unpacked:
    with _lock:
        unpacked = _unpacked.setdefault(_key(state, baked), unpacked)
        while len(_unpacked) > baked.limits["attached_sessions"]:
            _unpacked.popitem(last=False)
    return unpacked


def _check(plugins: Sequence[Mapping[str, Any]]) -> tuple[Json, Unpacked]:
    if not isinstance(plugins, list | tuple):
        raise PluginError("plugin_invalid", 422, "the plugins must be a list")
    if not _home().is_dir():
        # The system has cleared its temporary folder.
        _home.cache_clear()
    work = Path(tempfile.mkdtemp(dir=_home()))
    try:
        answer = _run(plugins, work)
        if "error" in answer:
            raise PluginError(answer["error"], answer["status"], answer["message"])
        artifact = Artifact.load(work / "artifact")
    except BaseException:
        _remove(work, os.getpid())
        raise
    weakref.finalize(artifact, _remove, work, os.getpid())
    return answer, Unpacked(artifact)


@functools.cache
def _home() -> Path:
    """This process's folder, locked for as long as it runs.

    A server that ends by a signal, as uvicorn does, cleans up nothing. So each process removes the
    folders that nobody holds.
    """
    for mark in Path(tempfile.gettempdir()).glob(f"{_HOME}*/in-use"):
        with contextlib.suppress(OSError):
            with mark.with_name("lock").open("rb") as held:
                lock(held.fileno())
            shutil.rmtree(mark.parent)
    folder = Path(tempfile.mkdtemp(prefix=_HOME))
    lock(os.open(folder / "lock", os.O_RDWR | os.O_CREAT))
    # Others look for this, so they never take a folder that is about to be locked.
    (folder / "in-use").touch()
    return folder


def _run(plugins: Sequence[Mapping[str, Any]], work: Path) -> Json:
    binary = _binary()
    command = [binary, "attach", "--baked", str(ROOT), "--work", str(work)]
    # The binary may refuse before it has read everything. Writing to a file, it never waits for us.
    with (work / "answer").open("w+b") as answer:
        try:
            with (
                contextlib.suppress(BrokenPipeError),
                subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=answer, stderr=subprocess.DEVNULL
                ) as process,
            ):
                assert process.stdin
                for item in ({"format": _FORMAT, "count": len(plugins)}, *plugins):
                    process.stdin.write(_line(item))
            answer.seek(0)
            return dict(json.load(answer))
        except (OSError, ValueError) as error:
            reason = f"{binary} did not answer ({error}); use the release that built the artifact"
            raise PluginError("internal_error", 500, reason) from None


def _line(item: object) -> bytes:
    try:
        return json.dumps(item).encode() + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise PluginError("plugin_invalid", 422, f"a plugin is not JSON: {error}") from None


def _binary() -> str:
    # A service is often started by its interpreter's path, with its environment not on the PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if found := os.environ.get("AGENTBAKE_BIN") or shutil.which("agentbake", path=path):
        return found
    reason = "attaching needs the `agentbake` binary; install it, or name it in AGENTBAKE_BIN"
    raise PluginError("internal_error", 500, reason)


def _remove(folder: Path, owner: int) -> None:
    # The child of a fork inherits the finaliser, and its parent still needs the files.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
