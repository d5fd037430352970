"""Servers' tools as the model meets them: all at once, or past a budget, found on demand."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from .. import ROOT, BakedError, Json
from ..artifact.folder import Artifact
from ..search import Index
from ..servers.conversation import Called, History, Returned
from ..servers.tool import ServerTool
from ..skills.catalogue import Skills
from ..skills.tool import SkillTool, object_schema, text_schema
from .naming import Listed, named

FIND_TOOLS = "find_tools"

_FOUND_AT_ONCE = 8
_FOUND_KEPT = 100
"""Leaves room for the agent's other tools, under the 128 that some providers allow."""


Tool = SkillTool | ServerTool


class Offer:
    """Every tool that an agent has, given what each server lists. Immutable."""

    def __init__(self, skills: Skills, listings: Sequence[Listed], baked: Artifact) -> None:
        self._skills = skills
        exposed = named(listings, baked)
        pinned = {tool.name: tool for tool in exposed if tool.server.pinned}
        self._deferred = pinned if len(pinned) > baked.manifest["tool_budget"] else {}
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
            match step:
                case Returned("find_tools", result):
                    names = [name for name in _found_in(result) if name in self._deferred]
                case Called("load_skill", {"name": skill}):
                    plugin = self._skills.plugin_of(str(skill))
                    names = self._by_plugin.get(plugin, []) if plugin else []
                case _:
                    continue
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
        return SkillTool(
            FIND_TOOLS,
            f"Search {len(tools)} more tools, best match first. A tool can be called once this "
            f"has returned it. They come from: {servers}.",
            object_schema(
                ["query"], query=text_schema("A few keywords for the action, or a tool name.")
            ),
            find_tools,
        )


def _found_in(result: Any) -> list[str]:
    """The names in a result of `find_tools`. It may be an error, or have been cleared."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        found = json.loads(result) if isinstance(result, str) else result
        return [str(tool["name"]) for tool in found["tools"]]
    return []


def refuse_clashes(ours: Iterable[str], others: Iterable[str]) -> None:
    """Neither framework checks names: of two tools with one name, the last would win."""
    if clashes := sorted(set(ours).intersection(others)):
        raise BakedError(
            f"this agent already has a tool named `{clashes[0]}`, and so does the artifact in "
            f"{ROOT}. Give the server another prefix, narrow one side with only=, or build both "
            "into one artifact"
        )
