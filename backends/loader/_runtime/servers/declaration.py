"""A server's declaration, in the one form that both frameworks and the commands share."""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from .. import BakedError, Json
from ..artifact.folder import Artifact

if TYPE_CHECKING:
    import httpx2

State = Literal["down", "timeout", "needs-auth", "missing-variable", "misconfigured", "changed"]
Mark = Literal["destructive", "writes"]


class ServerError(BakedError):
    """Why a server cannot be used. `reason` never holds a URL, a header or a variable's value."""

    def __init__(self, server: str, state: State, reason: str) -> None:
        super().__init__(server, state, reason)
        self.server = server
        self.state = state
        self.reason = reason
        self.may_have_run = False
        """It ended a call that the server may have read."""

    def __str__(self) -> str:
        return f"server `{self.server}` ({self.state}): {self.reason}"


def origin(error: BaseException) -> str:
    """An unexpected error's type and place, without its text, which may quote a token."""
    places = [
        f" at {frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return "".join([type(error).__name__, *places[-1:]])


@dataclass(frozen=True)
class Restriction:
    """Marks a server that the project does not vouch for.

    It starts no process and gets no variables, credentials, tokens or proxies.
    """

    session: str
    """Connections are shared only within one session."""
    transport: Callable[[], httpx2.AsyncBaseTransport]
    """Makes the transport that carries every request, and so decides where one may go."""
    allowed: tuple[str, ...] = ()
    """The networks that the transport admits. A connection serves only agents with the same."""


@dataclass(frozen=True, eq=False)
class Server:
    """One server of one build."""

    artifact: Artifact = field(repr=False)
    location: Path
    """Where the artifact is installed, which places the project and the data folders."""
    id: str
    plugin: str | None
    transport: str
    connection: Json = field(repr=False)
    prefix: str
    tools: list[str] | None
    approve: bool | list[str]
    approve_marked: Mark | None
    approval_message: str | None
    scope: Literal["conversation", "user", "shared"]
    scope_from: Literal["setting", "default", "data"]
    max_connections: int | None
    timeout: float | None
    read_timeout: float | None
    required: bool
    allow_env: list[str]
    pinned: bool
    restriction: Restriction | None = None

    @classmethod
    def of(cls, artifact: Artifact, entry: Json, location: Path | None = None) -> Server:
        """From an entry in the manifest's form. Keys that a later release adds are ignored."""
        known = {key: value for key, value in entry.items() if key in cls.__dataclass_fields__}
        return cls(artifact, location or artifact.root, **known)

    @property
    def local(self) -> bool:
        return self.transport == "stdio"

    @property
    def takes_credentials(self) -> bool:
        return not (self.local or self.restriction)

    @property
    def table(self) -> str:
        """Where its settings go, for a message."""
        return f"[servers.{json.dumps(self.id, ensure_ascii=False)}] in agentbake.toml"

    @property
    def connection_limit(self) -> int:
        return self.max_connections or int(self.limit("processes" if self.local else "sessions"))

    @property
    def connect_seconds(self) -> float:
        return self.timeout or self.limit("connect_seconds")

    @property
    def call_seconds(self) -> float:
        return self.timeout or max(self.limit("call_seconds"), self.read_timeout or 0)

    @cached_property
    def pins(self) -> list[Json]:
        """Every tool that the server had when it was pinned."""
        return list(self.artifact.document("tools.json")["servers"][self.id])

    @cached_property
    def identity(self) -> str:
        """Equal for two builds exactly when a connection of one may serve the other."""
        limits = [self.timeout, self.read_timeout, self.max_connections, self.scope_from]
        networks = self.restriction and self.restriction.allowed
        return json.dumps([self.destination, limits, networks])

    @cached_property
    def destination(self) -> str:
        """Equal for two builds exactly when a call to either reaches the same program and data."""
        session = self.restriction and self.restriction.session
        how = [self.transport, self.connection, self.allow_env, self.scope, self._code()]
        return json.dumps([self.id, session, self.artifact.manifest["name"], how], sort_keys=True)

    def _code(self) -> list[str]:
        """The baked files that the process may be running: editing a skill restarts nothing."""
        if not (self.local and self.plugin):
            return []
        skills = f"bundle/{self.plugin}/skills/"
        runs_from_skills = "skills/" in json.dumps(self.connection)
        return [
            self.artifact.files[path]["blake3"]
            for path in self.artifact.files_under(f"bundle/{self.plugin}")
            if runs_from_skills or not path.startswith(skills)
        ]

    def limit(self, name: str) -> float:
        return float(self.artifact.limits[name])

    def fault(self, state: State, reason: str) -> ServerError:
        return ServerError(self.id, state, reason)

    def needs_user(self) -> ServerError:
        reason = 'it has scope = "user", and a run has no known user; pass user= to the agent'
        return self.fault("misconfigured", reason)


def shared_keys(entry: Json, connection: Json) -> Json:
    """A server's values that both frameworks' files spell alike, by the manifest's names."""
    place = ("command", "args", "env", "cwd", "url", "headers")
    return {
        "connection": {key: connection[key] for key in place if key in connection},
        "timeout": connection.get("timeout"),
        "read_timeout": connection.get("sse_read_timeout"),
        "prefix": entry["tool_name_prefix"],
        **{key: entry[key] for key in ("scope", "scope_from", "max_connections")},
    }
