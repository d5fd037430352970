"""Checks that an artifact can run where it is: files, packages, variables, commands, servers."""

import asyncio
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import Literal, NamedTuple

from ..artifact.folder import Artifact
from ..model.naming import unknown_names
from ..servers.credentials import SHARED
from ..servers.declaration import Server, ServerError
from ..servers.pins import drift, refusals
from ..servers.pool import POOL
from ..servers.variables import endpoint_of, process_of


class _Finding(NamedTuple):
    level: Literal["ok", "note", "FAIL"]
    text: str


async def doctor(artifact: Artifact, servers: list[Server], *, connect: bool) -> bool:
    """Print one line a finding. False if any is a fault."""
    findings = [*_files(artifact), *_packages(artifact)]
    findings += await asyncio.gather(*(_server(server, connect=connect) for server in servers))
    for level, text in findings:
        print(f"{level:4}  {printable(text)}")
    return all(level != "FAIL" for level, _ in findings)


def printable(text: str) -> str:
    """Escape what a terminal would obey, or could not show."""
    shown = "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def _files(artifact: Artifact) -> Iterator[_Finding]:
    missing = artifact.missing()
    for path in missing[:10]:
        yield _Finding("FAIL", f"files: {path} is missing")
    if missing:
        yield _Finding(
            "FAIL",
            f"files: {len(missing)} of {len(artifact.files)} missing; run `agentbake build`, and "
            "check that no ignore file or packaging rule leaves them out",
        )
    else:
        yield _Finding("ok", f"files: all {len(artifact.files)} are here")


def _packages(artifact: Artifact) -> Iterator[_Finding]:
    """An artifact may be built for two frameworks and deployed with one, which is no fault."""
    absent = []
    backends = artifact.manifest["backends"]
    for backend in backends:
        file = f"requirements-{backend}.txt"
        if not artifact.path(file).is_file():
            continue
        wanted = []
        # Each framework needs `packaging`, so neither is installed without it.
        if _installed("packaging"):
            from packaging.requirements import Requirement

            lines = artifact.read(file).decode().splitlines()
            wanted = [Requirement(it) for it in lines if it and not it.startswith("#")]
        found = {it.name: _installed(it.name) for it in wanted}
        fix = f"run `pip install -r {artifact.path(file)}`"
        framework = wanted[0].name if wanted else "its framework"
        if found.get(framework) is None:
            absent.append(f"{backend}: {framework} is not installed; {fix}")
        elif unmet := [
            f"{it.name}{it.specifier} (found {version or 'none'})"
            for it in wanted
            if not (
                (version := found[it.name]) and it.specifier.contains(version, prereleases=True)
            )
        ]:
            yield _Finding("FAIL", f"{backend}: needs {', '.join(unmet)}; {fix}")
        else:
            yield _Finding("ok", f"{backend}: {framework} {found[framework]}")
    for text in absent:
        yield _Finding("FAIL" if len(absent) == len(backends) else "note", text)


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


async def _server(server: Server, *, connect: bool) -> _Finding:
    name = f"server `{server.id}`"
    try:
        if not connect:
            if server.local:
                process_of(server)
                return _Finding("ok", f"{name}: its variables are set and its command is found")
            endpoint_of(server, {})
            return _Finding("ok", f"{name}: its variables are set")
        listing = await POOL.discover(server, SHARED)
        for fault in unknown_names(server, listing.tools).values():
            raise fault
    except ServerError as error:
        return _Finding("FAIL", str(error))
    finally:
        if connect:
            POOL.forget(server, SHARED)
    tools = list(listing.tools.values())
    for fault in refusals(server, listing.tools) if server.pinned else ():
        return _Finding("FAIL", str(fault))
    if server.pinned and (changes := drift(server, tools)):
        return _Finding("note", f"{name} {', and '.join(changes)} since it was pinned")
    return _Finding("ok", f"{name}: connected, {len(tools)} tool{'s' * (len(tools) != 1)}")
