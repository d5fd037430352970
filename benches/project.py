"""Generates a project to benchmark against. The same arguments give the same bytes.

    python benches/project.py DIR SKILLS [--seed N] [--servers N] [--tools N]

A tenth of the skills are the project's own, and the rest are in Agent Plugins packages of 25.
Sizes vary as those of published skills do: a description of about 250 characters, a body of about
6 KB with a long tail, and about three reference files. Servers are the project's own, and run offline.
"""

import argparse
import json
import random
from pathlib import Path

SKILLS_PER_PLUGIN = 25

VERBS = """
    analyse archive audit benchmark classify compare convert debug deploy draft estimate export
    forecast import index migrate monitor plan publish reconcile review schedule summarise triage
""".split()  # noqa: SIM905
NOUNS = """
    alerts backups budgets campaigns certificates clusters contracts dashboards datasets deployments
    incidents invoices ledgers licences logs metrics orders payments pipelines policies queries
    receipts releases reports schemas shipments spreadsheets suppliers tickets transcripts
""".split()  # noqa: SIM905
TOPICS = """
    analytics billing compliance design finance hiring identity legal logistics marketing mobile
    network payroll platform privacy research sales security storage support
""".split()  # noqa: SIM905

SERVER = '''\
"""A stdio server with as many echoing tools as its argument says."""

import sys

from mcp.server.mcpserver import MCPServer

name, count = sys.argv[1:]
server = MCPServer(name, log_level="WARNING")


async def echo(text: str, repeat: int = 1) -> str:
    return text * repeat


for number in range(int(count)):
    server.add_tool(echo, f"echo{number}", description=f"Repeat a text, as tool {number} of {name}.")
server.run()
'''
DECLARATION = """\
import sys

from agentbake import MCPClient


def client():
    return MCPClient.stdio(sys.executable, "server.py", "{name}", "{tools}")
"""


def generate(
    directory: str | Path, skills: int, seed: int = 0, servers: int = 0, tools: int = 5
) -> Path:
    """Write a project into `directory`, which must be empty or absent, and return its path.

    Server `i` is named `server<i>`, and its tools `echo0`, `echo1` and so on.
    """
    root = Path(directory)
    root.mkdir(parents=True, exist_ok=True)
    if any(root.iterdir()):
        raise FileExistsError(f"{root} is not empty")
    chance = random.Random(seed)
    _write(root / "agentbake.toml", 'name = "benchmark"\n')

    own = skills // 10
    for number in range(skills):
        home = root
        if number >= own:
            plugin, position = divmod(number - own, SKILLS_PER_PLUGIN)
            home = root / "plugins" / f"{TOPICS[plugin % len(TOPICS)]}-{plugin}"
            if position == 0:
                _plugin(home, chance)
        _skill(home / "skills", number, chance)

    if servers:
        _write(root / "server.py", SERVER)
    for number in range(servers):
        name = f"server{number}"
        _write(root / "mcp" / f"{name}.py", DECLARATION.format(name=name, tools=tools))
    return root


def _plugin(folder: Path, chance: random.Random) -> None:
    manifest = {
        "$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json",
        "name": folder.name,
        "version": f"1.{chance.randrange(20)}.0",
        "description": _sentence(chance),
        "license": "Apache-2.0",
    }
    _write(folder / "plugin.json", json.dumps(manifest, indent=2) + "\n")
    _write(folder / "README.md", _markdown(folder.name, 1500, chance))


def _skill(parent: Path, number: int, chance: random.Random) -> None:
    verb, noun = chance.choice(VERBS), chance.choice(NOUNS)
    name = f"{verb}-{noun}-{number}"
    description = " ".join(
        [
            f"Use when asked to {verb} {chance.choice(TOPICS)} {noun}.",
            *(_sentence(chance) for _ in range(chance.randint(2, 5))),
        ]
    )
    references = [f"references/{topic}.md" for topic in chance.sample(TOPICS, chance.randint(0, 6))]
    _write(
        parent / name / "SKILL.md",
        f"---\nname: {name}\ndescription: {description}\nlicense: Apache-2.0\n"
        f'metadata:\n  version: "1.{chance.randrange(10)}"\n---\n\n'
        + _markdown(name, 6000, chance)
        + "".join(f"- Read [{path}]({path}) for details.\n" for path in references),
    )
    for path in references:
        _write(parent / name / path, _markdown(path, 4000, chance))


def _markdown(title: str, median_bytes: int, chance: random.Random) -> str:
    room = min(median_bytes * chance.lognormvariate(0, 0.7), 100_000)
    sections = [f"# {title}\n\n"]
    while room > 0:
        verb, noun = chance.choice(VERBS), chance.choice(NOUNS)
        paragraph = " ".join(_sentence(chance) for _ in range(5))
        steps = "".join(f"{step}. {_sentence(chance)}\n" for step in (1, 2, 3))
        sections.append(
            f"## {verb.title()} {noun}\n\n{paragraph}\n\n{steps}\n```sh\n{verb} --all {noun}\n```\n\n"
        )
        room -= len(sections[-1])
    return "".join(sections)


def _sentence(chance: random.Random) -> str:
    first, second = chance.choices(VERBS, k=2)
    these, those = chance.choices(NOUNS, k=2)
    return f"{first.title()} the {chance.choice(TOPICS)} {these}, and then {second} any {those} in them."


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("skills", metavar="SKILLS", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--servers", type=int, default=0, help="stdio servers (default: none)")
    parser.add_argument("--tools", type=int, default=5, help="tools on each server (default: 5)")
    try:
        generate(**vars(parser.parse_args()))
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
