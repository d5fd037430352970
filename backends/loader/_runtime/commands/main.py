"""The arguments of `python -m baked`, and its `tools` command."""

import argparse
import asyncio
import json
import logging
import sys
from pathlib import Path

from .. import LOG, PACKAGE, ROOT, BakedError, Json, suggest
from ..artifact.folder import Artifact
from ..servers.credentials import SHARED
from ..servers.declaration import Server, ServerError
from ..servers.pins import pinned_form
from ..servers.pool import POOL
from .doctor import doctor, printable


def main() -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {PACKAGE}")
    commands = parser.add_subparsers(dest="command", required=True)
    checking = commands.add_parser("doctor", help="check that this artifact can run here")
    checking.add_argument("--connect", action="store_true", help="also try each server")
    signing = commands.add_parser("login", help="sign in to a remote server, in a browser")
    signing.add_argument("servers", nargs=1, metavar="SERVER")
    listing = commands.add_parser("tools", help="print each server's tools, as JSON lines")
    for command in (signing, listing):
        command.add_argument("--location", type=Path, metavar="DIR", help="the installed artifact")
    listing.add_argument("servers", nargs="*", metavar="SERVER")
    parser.set_defaults(location=None, servers=[])
    options = parser.parse_args()

    # Each command prints its own faults.
    LOG.addHandler(logging.NullHandler())
    try:
        artifact = Artifact.load(ROOT)
        location = options.location and options.location.absolute()
        known = {it["id"]: Server.of(artifact, it, location) for it in artifact.manifest["servers"]}
        for name in options.servers:
            if name not in known:
                near = [id for id in known if id.endswith(f"/{name}")]
                hint = f" Did you mean `{near[0]}`?" if near else suggest(name, known)
                parser.error(printable(f"no server is named `{name}`.{hint}"))
        servers = [known[name] for name in dict.fromkeys(options.servers or known)]
        if options.command == "doctor":
            fine = asyncio.run(doctor(artifact, servers, connect=options.connect))
        elif options.command == "tools":
            fine = asyncio.run(_tools(servers))
        else:
            from .login import login

            asyncio.run(login(servers[0]))
            print(printable(f"Signed in to `{servers[0].id}`."))
            fine = True
    except BakedError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        return 1
    except ImportError as error:
        print(f"error: {error}; install the requirements file in {ROOT}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0 if fine else 1


async def _tools(servers: list[Server]) -> bool:
    async def report(server: Server) -> bool:
        line: Json = {"server": server.id}
        try:
            listing = await POOL.discover(server, SHARED)
            line["tools"] = [pinned_form(tool) for tool in listing.tools.values()]
            if listing.redacted:
                line["redacted"] = listing.redacted
        except ServerError as error:
            line["error"] = f"{error.state}: {error.reason}"
        POOL.forget(server, SHARED)
        print(json.dumps(line), flush=True)
        return "tools" in line

    return all(await asyncio.gather(*map(report, servers)))
