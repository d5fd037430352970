"""Resolves a server's references, when it connects, into a process to start or a URL to reach.

Everything here may touch the disk.
"""

import ipaddress
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .. import BakedError, Json
from ..platform import check_arguments, find_program, inherited, variable_name
from .declaration import Server
from .installation import data_folder, temporary_folder

Text = str | list[str | Json]

_PROTOCOL_HEADERS = re.compile(
    r"accept|content-(type|length)|host|last-event-id|transfer-encoding"
    r"|mcp-(session-id|protocol-version|method|name|param-.*)"
)


@dataclass(frozen=True, repr=False)
class Process:
    command: str
    args: list[str]
    env: dict[str, str]
    cwd: Path


@dataclass(frozen=True, repr=False)
class Endpoint:
    url: str
    headers: dict[str, str]
    """By lower-case name."""


def variables_of(server: Server) -> list[str]:
    """The values of the variables that the server's declaration refers to or is allowed."""
    names = [part["env"] for part in _references(server) if "env" in part]
    return [os.environ.get(name, "") for name in [*names, *server.allow_env]]


def needs_data_folder(server: Server) -> bool:
    return {"ref": "plugin_data"} in _references(server)


def host_of(server: Server) -> str | None:
    """The host and port that a remote server's URL has now, which a variable may decide."""
    if server.local:
        return None
    url = _expand(server.connection["url"], defaultdict(str))
    return re.split(r"[/?#]", url.partition("://")[2])[0].rpartition("@")[2]


def process_of(server: Server, user: str | None = None) -> Process:
    """How to start a local server, for one `user` if its scope says so. Creates its data folder."""
    if server.restriction:
        raise server.fault("misconfigured", "an attached server may not start a process")
    _require_variables(server)
    # A process that only lists the tools for everybody must see nobody's data.
    data = data_folder(server, (user or "") if server.scope == "user" else None)
    if data is None and needs_data_folder(server):
        raise server.fault(
            "misconfigured",
            "it needs a data folder, and none can be written; set AGENTBAKE_PLUGIN_DATA_DIR",
        )
    places = _places(server) | {"plugin_data": str(data or temporary_folder(server.plugin, user))}
    declared = server.connection
    env = inherited([*server.artifact.manifest["host_variables"]["servers"], *server.allow_env])
    env |= {variable_name(name): _expand(text, places) for name, text in declared["env"].items()}
    env |= {"PLUGIN_ROOT": places["plugin_root"], "PLUGIN_DATA": places["plugin_data"]}
    cwd = _working_folder(server, places)
    program = find_program(_expand(declared["command"], places), cwd, env)
    command = f"its command `{_shown(declared['command'], places)}`"
    if not program:
        raise server.fault("misconfigured", f"{command} is missing or not executable")
    arguments = [_expand(text, places) for text in declared["args"]]
    try:
        check_arguments(program, arguments)
    except ValueError as error:
        raise server.fault("misconfigured", f"{command} was not started: {error}") from None
    return Process(program, arguments, env, cwd)


def endpoint_of(server: Server, own_headers: Mapping[str, str]) -> Endpoint:
    """Where a remote server is. `own_headers` replace the declared headers of the same name."""
    own = {name.lower(): value for name, value in own_headers.items()}
    texts: dict[str, Text] = {
        name.lower(): text for name, text in server.connection["headers"].items()
    }
    texts |= own
    _require_variables(server, [server.connection["url"], *texts.values()])
    places = _places(server)
    url = _expand(server.connection["url"], places).strip()
    if not _is_secure(url):
        raise server.fault("misconfigured", "its URL must be https://, or http:// on loopback")
    headers = {
        name: _expand(text, places).strip()
        for name, text in texts.items()
        if not _PROTOCOL_HEADERS.fullmatch(name) and not _is_unfilled(name, text, places)
    }
    for name, value in headers.items():
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            raise server.fault("misconfigured", f"its header {name!r} has a control character")
    return Endpoint(url, headers)


def _is_unfilled(name: str, text: Text, places: dict[str, str]) -> bool:
    """Whether a header says nothing, as `Bearer ${KEY:-}` does without its key."""
    value = _expand(text, places).strip()
    blanks = [_expand([part], places) for part in _parts(text) if not isinstance(part, str)]
    signs = [
        name == "authorization",
        value.lower() in ("bearer", "basic", "token"),
        bool(blanks) and not "".join(blanks).strip(),
    ]
    # One sign alone is normal: `X-Auth-Type: basic`, or `X-Client: ours ${VERSION:-}`.
    return not value or sum(signs) > 1


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_secure(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = parts.hostname or ""
    return bool(host) and (
        parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host))
    )


def _places(server: Server) -> dict[str, str]:
    project = (server.location / server.artifact.manifest["project"]).resolve()
    root = server.artifact.path(f"bundle/{server.plugin}").resolve() if server.plugin else project
    return {"plugin_root": str(root), "project_root": str(project), "python": sys.executable}


def _working_folder(server: Server, places: dict[str, str]) -> Path:
    if server.plugin:
        try:
            server.artifact.require(f"bundle/{server.plugin}")
        except BakedError as error:
            raise server.fault("misconfigured", str(error)) from None
    declared = server.connection["cwd"]
    cwd = Path(places["plugin_root"], _expand(declared, places)).resolve()
    if declared[:1] == [{"ref": "plugin_data"}]:
        if not cwd.is_relative_to(places["plugin_data"]):
            raise server.fault("misconfigured", "its `cwd` leads out of its data folder")
        cwd.mkdir(parents=True, exist_ok=True)
    elif server.plugin and cwd == Path(places["plugin_root"]) and not cwd.exists():
        # A plugin that is only a declaration has no baked files, and so no folder.
        return temporary_folder(server.plugin)
    if not cwd.is_dir():
        shown = _shown(declared, places)
        raise server.fault("misconfigured", f"its working folder {shown} does not exist")
    return cwd


def _references(server: Server, texts: list[Text] | None = None) -> Iterator[Json]:
    if texts is None:
        declared = server.connection
        texts = [declared[key] for key in ("command", "cwd", "url") if key in declared]
        texts += declared.get("args", [])
        texts += [*declared.get("env", {}).values(), *declared.get("headers", {}).values()]
    return (part for text in texts for part in _parts(text) if not isinstance(part, str))


def _require_variables(server: Server, texts: list[Text] | None = None) -> None:
    references = list(_references(server, texts))
    if server.restriction and references:
        raise server.fault("misconfigured", "an attached server may not use variables")
    if not server.local and {"ref": "plugin_data"} in references:
        raise server.fault("misconfigured", "a remote server has no data folder")
    required = {part["env"] for part in references if part.keys() == {"env"}}
    # A secret that a deployment lacks usually arrives as an empty variable.
    if unset := sorted(name for name in required if not os.environ.get(name, "").strip()):
        names = ", ".join(f"{it} (now empty)" if it in os.environ else it for it in unset)
        raise server.fault("missing-variable", f"set {names} in the agent's environment")


def _parts(text: Text) -> list[str | Json]:
    return [text] if isinstance(text, str) else text


def _expand(text: Text, places: dict[str, str]) -> str:
    def value(part: Json) -> str:
        if "ref" in part:
            return places[part["ref"]]
        return os.environ.get(part["env"]) or str(part.get("default", ""))

    return "".join(part if isinstance(part, str) else value(part) for part in _parts(text))


def _shown(text: Text, places: dict[str, str]) -> str:
    """The text for a message, with variables by name."""
    return _expand(
        [
            f"${{{part['env']}}}" if isinstance(part, dict) and "env" in part else part
            for part in _parts(text)
        ],
        places,
    )
