"""Servers' tools as the model meets them: filtered, named, and past a budget, found on demand."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from ._artifact import Artifact, Json, suggest
from ._conversation import Conversation
from ._search import Index
from ._server import Mark, Server, ServerError
from ._skills import Skills, SkillTool
from ._target import host

FIND_TOOLS = "find_tools"
LOAD_SKILL = "load_skill"
NEEDS_PERSON = "anthropic/requiresUserInteraction"
"""The key in a tool's `_meta` by which its server asks that a person approve each call."""

_NAME_LENGTH = 64
_RESERVED = re.compile(
    "find_tools|list_skills|load_skill|load_skill_resource|run_skill_script"
    "|transfer_to_agent|set_model_response|adk_request_(credential|confirmation|input)"
)
_FOUND_AT_ONCE = 8
_FOUND_KEPT = 100
"""Leaves room for the agent's other tools, under the 128 that some providers allow."""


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
        return [self.spec["name"], self.server.destination, host(self.server)]


@dataclass(frozen=True)
class Call:
    tool: ServerTool
    arguments: Json
    meta: Any
    approved: bool
    conversation: Conversation
    history: Callable[[], Iterable[str]]
    """The names of the tools whose results the conversation holds."""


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


@dataclass(frozen=True)
class Listed:
    """The tools that one server has for one user."""

    server: Server
    specs: Collection[Json]
    doubts: tuple[str, ...] = ()
    """Names in `approve` that nobody has been offered yet, and that may be typos."""

    def waits(self, spec: Json) -> bool:
        if waits(self.server, spec):
            return True
        if not self.doubts:
            return False
        name = spec["name"].lower()
        spellings = [name, f"{self.server.prefix}_{name}".lower()]
        resembles = any(get_close_matches(it.lower(), spellings) for it in self.doubts)
        return resembles or is_marked("destructive", spec)


Tool = SkillTool | ServerTool


@dataclass(frozen=True)
class Loaded:
    """In a conversation: a skill was loaded."""

    skill: object


@dataclass(frozen=True)
class Found:
    """In a conversation: `find_tools` gave this result."""

    result: object

    def names(self) -> list[str]:
        tools = self.result.get("tools") if isinstance(self.result, dict) else None
        return [str(tool.get("name")) for tool in tools or [] if isinstance(tool, dict)]


History = Iterable[Loaded | Found]
"""What a conversation has unlocked, newest first."""


class Offer:
    """Every tool that an agent has, given what each server lists. Immutable."""

    def __init__(self, skills: Skills, listings: Sequence[Listed], budget: int) -> None:
        self._skills = skills
        exposed = _named([(it, spec) for it in listings for spec in _exposed(it)])
        pinned = {tool.name: tool for tool in exposed if tool.server.pinned}
        self._deferred = pinned if len(pinned) > budget else {}
        self._always: list[Tool] = [*skills.tools]
        if self._deferred:
            self._always.append(self._finder())
        self._always += [tool for tool in exposed if tool.name not in self._deferred]
        self.by_name: dict[str, Tool] = {tool.name: tool for tool in self._always}
        self.by_name |= self._deferred

    def tools(self, history: History | None) -> list[Tool]:
        """What the model is offered now. Without a conversation to go by, that is everything."""
        if not self._deferred:
            return self._always
        if history is None:
            return [tool for name, tool in self.by_name.items() if name != FIND_TOOLS]
        return [*self._always, *(self._deferred[name] for name in sorted(self._unlocked(history)))]

    def is_locked(self, name: str, history: History) -> bool:
        return name in self._deferred and name not in self._unlocked(history)

    def _unlocked(self, history: History) -> set[str]:
        unlocked: set[str] = set()
        for step in history:
            if isinstance(step, Found):
                names = [name for name in step.names() if name in self._deferred]
            else:
                plugin = self._skills.plugin_of(str(step.skill))
                names = self._by_plugin.get(plugin, []) if plugin else []
            if unlocked and len(unlocked.union(names)) > _FOUND_KEPT:
                break
            unlocked.update(names[:_FOUND_KEPT])
        return unlocked

    @cached_property
    def _by_plugin(self) -> dict[str | None, list[str]]:
        names = defaultdict(list)
        for name, tool in self._deferred.items():
            names[tool.server.plugin].append(name)
        return dict(names)

    def _finder(self) -> SkillTool:
        tools = self._deferred
        index = Index(
            (name, f"{tool.description} {tool.server.id}") for name, tool in tools.items()
        )

        def find_tools(query: str) -> Json:
            names = index.search(query)
            found = [
                {"name": name, "description": tools[name].description[:400]}
                for name in names[:_FOUND_AT_ONCE]
            ]
            hint = "You can call these now." if found else "Nothing matched. Try other words."
            return {"tools": found, "total": len(names), "hint": hint}

        servers = ", ".join(dict.fromkeys(tool.server.id for tool in tools.values()))
        if len(servers) > 2000:
            servers = servers[:2000].rpartition(", ")[0] + " and more"
        query = {"type": "string", "description": "A few keywords for the action, or a tool name."}
        return SkillTool(
            FIND_TOOLS,
            f"Search {len(tools)} more tools, best match first. A tool can be called once this "
            f"has returned it. They come from: {servers}.",
            {"type": "object", "properties": {"query": query}, "required": ["query"]},
            find_tools,
        )


def unknown_names(server: Server, offered: Collection[str]) -> dict[str, ServerError]:
    """The names in `approve` and `tools` that are not among `offered`, each with its fault."""
    faults = {}
    for key, names in (("approve", server.approve), ("tools", server.tools)):
        for name in names if isinstance(names, list) else []:
            if name not in offered and name not in faults:
                reason = f"`{key}` names `{name}`, which the server does not offer."
                faults[name] = server.fault("misconfigured", reason + suggest(name, offered))
    return faults


def _exposed(listed: Listed) -> Iterator[Json]:
    wanted = listed.server.tools
    return (spec for spec in listed.specs if wanted is None or spec["name"] in wanted)


def _named(specs: list[tuple[Listed, Json]]) -> list[ServerTool]:
    """Name each tool `<prefix>_<tool>`, adding a hash where that is too long or not unique."""
    claims: defaultdict[str, list[tuple[Listed, Json, bool]]] = defaultdict(list)
    for listed, spec in specs:
        prefix = listed.server.prefix
        wanted = f"{prefix}_{spec['name']}" if prefix else spec["name"]
        valid = re.sub(r"^(?![A-Za-z_])", "_", re.sub(r"[^A-Za-z0-9_-]", "_", wanted))
        claims[valid].append((listed, spec, valid == wanted))
    tools = []
    families: defaultdict[Server, set[str]] = defaultdict(set)
    for name, rivals in claims.items():
        # No server wins a name from another: the winner would change while one of them is down.
        # A restricted one has no claim against the project's own.
        claimants = [it for it in rivals if not it[0].server.restriction] or rivals
        owners = {listed.server for listed, _, _ in claimants}
        free = len(name) <= _NAME_LENGTH and not _RESERVED.fullmatch(name) and len(owners) == 1
        for listed, spec, verbatim in rivals:
            server = listed.server
            plain = free and server in owners and (verbatim or len(claimants) == 1)
            shown = name if plain else _hashed(name, server, spec)
            families[server].add(shown)
            tools.append(ServerTool(shown, server, spec, listed.waits(spec), families[server]))
    return tools


def _hashed(name: str, server: Server, spec: Json) -> str:
    identity = f"{server.id}\0{spec['name']}".encode(errors="replace")
    return f"{name[: _NAME_LENGTH - 9]}_{hashlib.sha256(identity).hexdigest()[:8]}"
