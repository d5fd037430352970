"""A server's tool, a call to it, and whether that waits for a person."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from .. import Json
from ..artifact.folder import Artifact
from .conversation import Conversation, History
from .declaration import Mark, Server
from .variables import host_of

NEEDS_PERSON = "anthropic/requiresUserInteraction"
"""The key in a tool's `_meta` by which its server asks that a person approve each call."""


@dataclass(frozen=True, eq=False)
class ServerTool:
    name: str
    """What the model calls it."""
    server: Server
    spec: Json
    """The server's own declaration, in wire form."""
    needs_approval: bool
    family: Collection[str]
    """What the model calls each tool of the same server."""

    @property
    def description(self) -> str:
        return str(self.spec.get("description", ""))

    @property
    def artifact(self) -> Artifact:
        return self.server.artifact

    def destination(self, arguments: Json) -> object:
        """Where a call runs. A yes holds only while this stays the same."""
        return [self.spec["name"], self.server.destination, host_of(self.server)]


@dataclass(frozen=True)
class Call:
    tool: ServerTool
    arguments: Json
    meta: Any
    approved: bool
    conversation: Conversation
    history: Callable[[], History]


def needs_person(spec: Json) -> bool:
    return (spec.get("_meta") or {}).get(NEEDS_PERSON) is True


def is_marked(mark: Mark | None, spec: Json) -> bool:
    """Whether the server's own words put the tool in that class."""
    hints = spec.get("annotations") or {}
    writes = hints.get("readOnlyHint") is not True
    fits = writes and (mark == "writes" or hints.get("destructiveHint") is True)
    return mark is not None and (fits or needs_person(spec))


def waits(server: Server, spec: Json) -> bool:
    """Whether the server's settings make the tool wait for a person."""
    approve = server.approve
    named = approve if isinstance(approve, bool) else spec["name"] in approve
    return named or is_marked(server.approve_marked, spec)
