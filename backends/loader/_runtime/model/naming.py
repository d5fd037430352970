"""From what servers list to the names that the model calls their tools by."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from .. import Json, suggest
from ..artifact.folder import Artifact
from ..servers.declaration import Server, ServerError
from ..servers.tool import ServerTool, is_marked, waits


@dataclass(frozen=True)
class Listed:
    """The tools that one server has for one user."""

    server: Server
    specs: Collection[Json]
    doubts: tuple[str, ...] = ()
    """Names in `approve` that nobody has been offered yet, and that may be typos."""

    def exposed(self) -> Iterator[Json]:
        wanted = self.server.tools
        return (spec for spec in self.specs if wanted is None or spec["name"] in wanted)

    def waits(self, spec: Json) -> bool:
        if waits(self.server, spec):
            return True
        if not self.doubts:
            return False
        name = spec["name"].lower()
        spellings = [name, f"{self.server.prefix}_{name}".lower()]
        resembles = any(get_close_matches(it.lower(), spellings) for it in self.doubts)
        return resembles or is_marked("destructive", spec)


def unknown_names(server: Server, offered: Collection[str]) -> dict[str, ServerError]:
    """The names in `approve` and `tools` that are not among `offered`, each with its fault."""
    faults = {}
    for key, names in (("approve", server.approve), ("tools", server.tools)):
        for name in names if isinstance(names, list) else []:
            if name not in offered and name not in faults:
                reason = f"`{key}` names `{name}`, which the server does not offer."
                faults[name] = server.fault("misconfigured", reason + suggest(name, offered))
    return faults


def named(listings: Sequence[Listed], baked: Artifact) -> list[ServerTool]:
    """Name each exposed tool `<prefix>_<tool>`, adding a hash where that is too long or not unique."""
    claims: defaultdict[str, list[tuple[Listed, Json, bool]]] = defaultdict(list)
    for listed, spec in ((it, spec) for it in listings for spec in it.exposed()):
        prefix = listed.server.prefix
        wanted = f"{prefix}_{spec['name']}" if prefix else spec["name"]
        valid = re.sub(r"^(?![A-Za-z_])", "_", re.sub(r"[^A-Za-z0-9_-]", "_", wanted))
        claims[valid].append((listed, spec, valid == wanted))
    tools = []
    longest, reserved = baked.limits["tool_name_characters"], baked.manifest["reserved_tools"]
    families: defaultdict[Server, set[str]] = defaultdict(set)
    for name, rivals in claims.items():
        # No server wins a name from another: the winner would change while one of them is down.
        # A restricted one has no claim against the project's own.
        claimants = [it for it in rivals if not it[0].server.restriction] or rivals
        owners = {listed.server for listed, _, _ in claimants}
        free = len(name) <= longest and name not in reserved and len(owners) == 1
        for listed, spec, verbatim in rivals:
            server = listed.server
            plain = free and server in owners and (verbatim or len(claimants) == 1)
            shown = name if plain else _hashed(name[: longest - 9], server, spec)
            families[server].add(shown)
            tools.append(ServerTool(shown, server, spec, listed.waits(spec), families[server]))
    return tools


def _hashed(name: str, server: Server, spec: Json) -> str:
    identity = f"{server.id}\0{spec['name']}".encode(errors="replace")
    return f"{name}_{hashlib.sha256(identity).hexdigest()[:8]}"
