"""Checks that an artifact can run where it is: files, packages, variables, commands, servers."""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import Literal, NamedTuple

from . import _target
from ._artifact import Artifact
from ._credentials import SHARED
from ._pins import drift, refusals
from ._pool import POOL
from ._server import Server, ServerError
from ._tools import unknown_names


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
        wanted = re.findall(r"(?m)^([\w.-]+)(?:\[.*\])?>=([\d.]+)", artifact.read(file).decode())
        found = {name: _installed(name) for name, _ in wanted}
        fix = f"run `pip install -r {artifact.path(file)}`"
        framework = wanted[0][0]
        if found[framework] is None:
            absent.append(f"{backend}: {framework} is not installed; {fix}")
        elif unmet := [
            f"{name} {least} (found {found[name] or 'none'})"
            for name, least in wanted
            if _release(found[name] or "0") < _release(least)
        ]:
            yield _Finding("FAIL", f"{backend}: needs at least {', '.join(unmet)}; {fix}")
        else:
            yield _Finding("ok", f"{backend}: {framework} {found[framework]}")
    for text in absent:
        yield _Finding("FAIL" if len(absent) == len(backends) else "note", text)


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


async def _server(server: Server, *, connect: bool) -> _Finding:
    name = f"server `{server.id}`"
    try:
        if not connect:
            if server.local:
                _target.process(server)
                return _Finding("ok", f"{name}: its variables are set and its command is found")
            _target.endpoint(server, {})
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
