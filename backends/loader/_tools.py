"""Servers' tools as the model meets them: filtered, named, and past a budget, found on demand."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ._artifact import Json, suggest
from ._search import Index
from ._server import Server
from ._skills import Skills, SkillTool

FIND_TOOLS = "find_tools"
LOAD_SKILL = "load_skill"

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

    @property
    def description(self) -> str:
        return str(self.spec.get("description", ""))

    @property
    def needs_approval(self) -> bool:
        approve = self.server.approve
        return approve if isinstance(approve, bool) else self.spec["name"] in approve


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

    def __init__(
        self, skills: Skills, listings: Sequence[tuple[Server, list[Json]]], budget: int
    ) -> None:
        self._skills = skills
        exposed = _named([(it, spec) for it, specs in listings for spec in _exposed(it, specs)])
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


def check_names(server: Server, specs: list[Json]) -> None:
    """Raise if `tools` or `approve` names a tool that the server lacks."""
    offered = {spec["name"] for spec in specs}
    for key, names in (("approve", server.approve), ("tools", server.tools)):
        for name in names if isinstance(names, list) else []:
            if name not in offered:
                reason = f"`{key}` names `{name}`, which the server does not offer."
                raise server.fault("misconfigured", reason + suggest(name, offered))


def _exposed(server: Server, specs: list[Json]) -> Iterator[Json]:
    check_names(server, specs)
    return (spec for spec in specs if server.tools is None or spec["name"] in server.tools)


def _named(specs: list[tuple[Server, Json]]) -> list[ServerTool]:
    """Name each tool `<prefix>_<tool>`, adding a hash where that is too long or not unique."""
    claims: defaultdict[str, list[tuple[Server, Json, bool]]] = defaultdict(list)
    for server, spec in specs:
        wanted = f"{server.prefix}_{spec['name']}" if server.prefix else spec["name"]
        valid = re.sub(r"^(?![A-Za-z_])", "_", re.sub(r"[^A-Za-z0-9_-]", "_", wanted))
        claims[valid].append((server, spec, valid == wanted))
    tools = []
    for name, rivals in claims.items():
        # No server wins a name from another: the winner would change while one of them is down.
        # A restricted one has no claim against the project's own.
        claimants = [it for it in rivals if not it[0].restriction] or rivals
        owners = {server for server, _, _ in claimants}
        free = len(name) <= _NAME_LENGTH and not _RESERVED.fullmatch(name) and len(owners) == 1
        for server, spec, verbatim in rivals:
            plain = free and server in owners and (verbatim or len(claimants) == 1)
            tools.append(ServerTool(name if plain else _hashed(name, server, spec), server, spec))
    return tools


def _hashed(name: str, server: Server, spec: Json) -> str:
    identity = f"{server.id}\0{spec['name']}".encode(errors="replace")
    return f"{name[: _NAME_LENGTH - 9]}_{hashlib.sha256(identity).hexdigest()[:8]}"
